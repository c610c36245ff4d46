//! The custom forms that belong to no one dialect.

use crate::Piece::{self, Attributes, Custom, Dictionary};
use crate::{Clause, Draft, Fit, Parsed, Parser, Parts, Printer, Syntax, Ty};
use ovir_ir::{Attr, Meaning, Op, Signature, Slot, Type, attr};

/// `%a, %b : types`, or nothing: the form of returns and yields.
pub static OPERAND_LIST: Syntax = Syntax::new(&[Dictionary, Piece::TYPED_OPERANDS]);

static PURE: Syntax = Syntax::new(&[Custom(&FromSignature)]);
static MIXED: Syntax = Syntax::new(&[Custom(&TypeList)]);
static MODULE: Syntax = Syntax::new(&[Custom(&ModuleName), Attributes, Piece::Graph])
    .properties(&[attr::SYM_VISIBILITY])
    .default_dialect("builtin");

/// The form that an op's meaning gives it.
#[inline]
pub(crate) fn syntax(op: Op) -> Option<&'static Syntax> {
    match &op.meaning {
        Meaning::Pure(pure) if pure.signature.operands.contains(&Slot::U) => Some(&MIXED),
        Meaning::Pure(_) => Some(&PURE),
        Meaning::Module => Some(&MODULE),
        _ => None,
    }
}

/// `%a, %b : T`, and then `to U` for a conversion. A signature without variables writes the type of
/// its first operand in the place of `T`.
struct FromSignature;

fn signature(op: Op) -> &'static Signature {
    &op.as_pure().expect("only a pure op is given this form").signature
}

fn mentions(signature: &Signature, slot: Slot) -> bool {
    signature.result == slot || signature.operands.contains(&slot)
}

fn slot_type(signature: &Signature, slot: Slot) -> Ty {
    match slot {
        Slot::T => Ty::T,
        Slot::Variable(_) => Ty::U,
        _ if signature.operands.first() == Some(&slot) && !mentions(signature, Slot::T) => Ty::T,
        Slot::Fixed(ty) => Ty::Lanes(ty),
    }
}

impl Clause for FromSignature {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let signature = signature(op.op);
        op.gives(slot_type(signature, signature.result));
        for (index, &slot) in signature.operands.iter().enumerate() {
            if index > 0 {
                p.expect(",")?;
            }
            p.operand(op, slot_type(signature, slot))?;
        }
        p.dictionary(op)?;
        p.expect(":")?;
        op.bind(Ty::T, p.ty()?);
        if mentions(signature, Slot::U) {
            p.expect("to")?;
            op.bind(Ty::U, p.ty()?);
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let signature = signature(op.op);
        op.gives(slot_type(signature, signature.result))?;
        for (index, &slot) in signature.operands.iter().enumerate() {
            if index > 0 {
                p.token(",");
            }
            p.value(op.operand(slot_type(signature, slot))?);
        }
        p.dictionary(op);
        p.token(":");
        p.ty(op.bound(Ty::T)?);
        if mentions(signature, Slot::U) {
            p.token("to");
            p.ty(op.bound(Ty::U)?);
        }
        Ok(())
    }
}

/// `%a, %b : T, U`, for operands of several variable types. The variable of a result that shares
/// none of them follows `to`.
struct TypeList;

/// For each variable in the order of first use: the text before its type, the place of that use
/// among the slots, and its number.
fn listed(signature: &Signature) -> impl Iterator<Item = (&'static str, usize, usize)> {
    let slots = signature.slots().enumerate();
    let firsts = slots.filter(|&(at, slot)| !signature.operands[..at].contains(&slot));
    let variables = firsts.filter_map(|(at, slot)| match slot {
        Slot::Variable(number) => Some((at, usize::from(number))),
        Slot::Fixed(_) => None,
    });
    variables.enumerate().map(|(index, (at, number))| match index {
        0 => (":", at, number),
        _ if at == signature.operands.len() => ("to", at, number),
        _ => (",", at, number),
    })
}

/// A fixed type takes the shape of the variables, if those are tiles.
fn listed_type(slot: Slot, variables: &[Type]) -> Type {
    match (slot, variables.iter().find(|ty| ty.is_tile())) {
        (Slot::Fixed(element), Some(tile)) => tile.with_element(element),
        _ => slot.ty(variables),
    }
}

impl Clause for TypeList {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let signature = signature(op.op);
        p.separated(|p| p.operand(op, Ty::Listed))?;
        p.dictionary(op)?;
        let mut variables = [Type::I1; Signature::VARIABLE_LIMIT];
        for (lead, _, number) in listed(signature) {
            if !p.eat(lead) {
                let form: Vec<_> = listed(signature).map(|(lead, ..)| lead).collect();
                let form = form.join(" TYPE ").replace(" ,", ",");
                return Err(op.error(&format!("has several types, to be written `{form} TYPE`")));
            }
            variables[number] = p.ty()?;
        }
        let ty = |slot: &Slot| listed_type(*slot, &variables);
        op.gives(Ty::Is(ty(&signature.result)));
        op.list_types(&Vec::from_iter(signature.operands.iter().map(ty)))
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let signature = signature(op.op);
        let operands = op.operands(signature.operands.len(), Ty::Listed)?;
        let values = [op.listed(), op.results()].concat();
        let mut variables = [Type::I1; Signature::VARIABLE_LIMIT];
        p.separated(operands.iter().copied(), Printer::value);
        p.dictionary(op);
        for (lead, at, number) in listed(signature) {
            variables[number] = op.f.ty(*values.get(at).ok_or("has too few results")?);
            p.token(lead);
            p.ty(variables[number]);
        }
        op.check_types(&values, signature.slots().map(|slot| listed_type(slot, &variables)))
    }
}

struct ModuleName;

impl Clause for ModuleName {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        if p.at("@") {
            op.set(attr::SYM_NAME, Attr::String(p.symbol()?));
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        op.string(attr::SYM_NAME)?.into_iter().for_each(|name| p.symbol(name));
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        &[attr::SYM_NAME]
    }
}
