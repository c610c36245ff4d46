//! What each meaning demands of an instruction's operands, results and attributes.

use super::{Check, checks, count, memory, passes, same_type, values};
use crate::{Attr, Bounds, Function, Inst, Meaning, Memory, Type, TypeClass, attr};

#[inline]
pub(super) fn check(f: &Function, inst: Inst) -> Check {
    let op = f.op(inst);
    if let Some(verify) = op.verify {
        verify(f, inst)?;
    }
    check_counts(f, inst)?;
    let ((operands, _), attrs) = (f.data(inst), f.attrs(inst));
    match &op.meaning {
        Meaning::Pure(pure) => {
            pure.signature.check_lanewise(f.types(operands), f.ty(f.result(inst)))
        }
        Meaning::Lanes(lanes) => {
            lanes.check(&Vec::from_iter(f.types(operands)), f.ty(f.result(inst)))
        }
        Meaning::Memory(memory) => memory::check(f, inst, *memory),
        Meaning::Tuple | Meaning::Extract | Meaning::CallValue => values::check(f, inst),
        Meaning::Constant => {
            let ty = f.ty(f.result(inst));
            match attrs.get(attr::VALUE) {
                Some(&Attr::Number(bits, number)) if (number, ty) == (Type::I32, Type::CHAR) => {
                    char::from_u32(bits as u32).map(drop).ok_or("is not a character".into())
                }
                Some(&Attr::Number(_, number)) => same_type("a value", number, ty.element()),
                _ => Err(missing(attr::VALUE, "a number")),
            }
        }
        Meaning::Assert | Meaning::Expect | Meaning::Branch => {
            same_type("a condition", f.ty(operands[0]), Type::I1)
        }
        Meaning::Check(bounds) => checks::check(f, inst, *bounds),
        Meaning::Switch => {
            let selector = f.ty(operands[0]);
            if !TypeClass::INT.admits(selector) {
                return Err(format!("needs an integer to switch on, not {selector}"));
            }
            let cases = attrs.numbers(attr::CASES).unwrap_or_default();
            count("successor", f.successors(inst).len(), cases.len() + 1)
        }
        Meaning::Print => {
            match f.types(operands).find(|ty| ty.scalar().is_none() && ty.cell().is_none()) {
                Some(ty) => Err(format!("cannot print a value of type {ty}")),
                None => Ok(()),
            }
        }
        Meaning::Function => {
            attrs.text(attr::SYM_NAME).ok_or_else(|| missing(attr::SYM_NAME, "a string"))?;
            let ty = attrs.ty(attr::FUNCTION_TYPE).and_then(Type::as_function);
            let (params, _) = ty.ok_or_else(|| missing(attr::FUNCTION_TYPE, "a function type"))?;
            let Some(entry) = f.entry(f.regions(inst)[0]) else { return Ok(()) };
            passes(f, f.params(entry), params.iter().copied(), "to its body, but is declared with")
        }
        Meaning::Global => {
            attrs.text(attr::SYM_NAME).ok_or_else(|| missing(attr::SYM_NAME, "a string"))?;
            let buffer = attrs.ty(attr::GLOBAL_TYPE).and_then(Type::as_buffer);
            buffer.map(drop).ok_or_else(|| missing(attr::GLOBAL_TYPE, "a buffer type"))
        }
        Meaning::Module => count("block", f.blocks(f.regions(inst)[0]).len(), 1),
        _ => Ok(()),
    }
}

pub(super) fn missing(name: &str, kind: &str) -> String {
    format!("needs the attribute `{name}` to be {kind}")
}

#[inline]
fn check_counts(f: &crate::Function, inst: Inst) -> super::Check {
    use {self::Memory::*, Meaning::*};
    const ANY: Option<usize> = None;
    let (operands, results, successors, regions) = match &f.op(inst).meaning {
        Unknown => return Ok(()),
        Pure(_)
        | Lanes(_)
        | Tuple
        | FunctionValue
        | Memory(Slot | Alloc | SizedSlot | SizedAlloc | Load) => (ANY, Some(1), Some(0), Some(0)),
        Constant | Undefined | Ambient | Memory(GlobalAddress | Begin) => {
            (Some(0), Some(1), Some(0), Some(0))
        }
        Nop | Unreachable | Global | Memory(Remem) => (Some(0), Some(0), Some(0), Some(0)),
        Print | Return | Yield | Memory(Store) => (ANY, Some(0), Some(0), Some(0)),
        Assert | Expect | Memory(Free) => (Some(1), Some(0), Some(0), Some(0)),
        Check(Bounds::Both) => (Some(3), Some(1), Some(0), Some(0)),
        Check(_) | Memory(Offset | Dim | Disjoint) => (Some(2), Some(1), Some(0), Some(0)),
        Extract | Memory(Cast | Field) => (Some(1), Some(1), Some(0), Some(0)),
        Memory(Copy) => (Some(2), Some(0), Some(0), Some(0)),
        Call | CallValue => (ANY, ANY, Some(0), Some(0)),
        Jump => (Some(0), Some(0), Some(1), Some(0)),
        Branch => (Some(1), Some(0), Some(2), Some(0)),
        Switch => (Some(1), Some(0), ANY, Some(0)),
        Regions(_) => (ANY, ANY, Some(0), ANY),
        Function | Module => (Some(0), Some(0), Some(0), Some(1)),
    };
    let check = |what, found, expected: Option<_>| count(what, found, expected.unwrap_or(found));
    let tokens = usize::from(f.passes_token(inst));
    if tokens == 1 && f.types(f.results(inst)).next() != Some(Type::TOKEN) {
        return Err("takes a token, so must give one as its first result".into());
    }
    check("operand", f.own_operands(inst).len().saturating_sub(tokens), operands)?;
    check("result", f.results(inst).len() - tokens, results)?;
    check("successor", f.successors(inst).len(), successors)?;
    check("region", f.regions(inst).len(), regions)
}
