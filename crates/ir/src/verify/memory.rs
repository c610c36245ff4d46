//! The types of the memory operations.

use super::{Check, count, same_type};
use crate::{DYNAMIC, Function, Inst, Memory, Shaped, Type, TypeData, Value};

pub(super) fn check(f: &Function, inst: Inst, memory: Memory) -> Check {
    let (operands, results) = f.data(inst);
    let operand = |index: usize| f.ty(operands[index]);
    let result = || f.ty(results[0]);
    match memory {
        Memory::Slot | Memory::Alloc => allocation(f, operands, result()),
        Memory::SizedSlot | Memory::SizedAlloc => {
            let (&bytes, sizes) = operands.split_first().ok_or("needs a size in bytes")?;
            same_type("a size in bytes", f.ty(bytes), Type::I64)?;
            allocation(f, sizes, result())
        }
        Memory::Remem => Ok(()),
        Memory::Begin => same_type("a result", result(), Type::TOKEN),
        Memory::Disjoint => Err("belongs in a rule's guard, not in a program".into()),
        Memory::Field => {
            let field = super::values::field(f, inst, pointee(operand(0))?)?;
            same_type("a result", result(), Type::pointer(field))
        }
        Memory::Free => cell(operand(0)).map(drop),
        Memory::Load => same_type("a result", result(), place(f, operands)?),
        Memory::Store => {
            let (&value, rest) = operands.split_first().ok_or("needs a value to store")?;
            same_type("a value", f.ty(value), place(f, rest)?)
        }
        Memory::Offset => {
            pointee(operand(0).element())?;
            same_type("an offset", operand(1), operand(0).with_element(Type::I64))?;
            same_type("a result", result(), operand(0))
        }
        Memory::Copy => compatible(operand(0), operand(1)),
        Memory::Cast => compatible(operand(0), result()),
        Memory::GlobalAddress => buffer(result()).map(drop),
        Memory::Dim => {
            buffer(operand(0))?;
            same_type("a dimension", operand(1), Type::INDEX)?;
            same_type("a result", result(), Type::INDEX)
        }
    }
}

fn allocation(f: &Function, sizes: &[Value], result: Type) -> Check {
    if cell(result)? == Type::TOKEN {
        return Err("cannot allocate room for a token".into());
    }
    if cell(result)?.is_tile() {
        return Err("cannot allocate room for a tile".into());
    }
    match result.data() {
        TypeData::Pointer(_) if sizes.is_empty() => Ok(()),
        TypeData::Pointer(_) => indices(f, "size", sizes, 1, Type::I64),
        _ => {
            let dynamic = shape(result)?.iter().filter(|&&size| size == DYNAMIC).count();
            indices(f, "size", sizes, dynamic, Type::INDEX)
        }
    }
}

fn pointee(ty: Type) -> Result<Type, String> {
    match *ty.data() {
        TypeData::Pointer(cell) => Ok(cell),
        _ => Err(format!("needs a pointer, not {ty}")),
    }
}

/// Checks a base and its indices, and gives the type of the cell that they name.
fn place(f: &Function, operands: &[Value]) -> Result<Type, String> {
    let (&base, rest) = operands.split_first().ok_or("needs a pointer or a buffer")?;
    let element = cell(f.ty(base))?;
    let rank = if f.ty(base).as_buffer().is_some() { shape(f.ty(base))?.len() } else { 0 };
    indices(f, "subscript", rest, rank, Type::INDEX)?;
    Ok(element)
}

fn indices(f: &Function, what: &str, values: &[Value], expected: usize, ty: Type) -> Check {
    count(what, values.len(), expected)?;
    match f.types(values).find(|&found| found != ty) {
        Some(found) => same_type(&format!("a {what}"), found, ty),
        None => Ok(()),
    }
}

fn cell(ty: Type) -> Result<Type, String> {
    ty.cell().ok_or_else(|| format!("needs a pointer or a buffer, not {ty}"))
}

fn buffer(ty: Type) -> Result<&'static Shaped, String> {
    ty.as_buffer().ok_or_else(|| format!("needs a buffer, not {ty}"))
}

pub(super) fn shape(ty: Type) -> Result<&'static [i64], String> {
    buffer(ty)?.shape.as_deref().ok_or_else(|| format!("needs a buffer of known rank, not {ty}"))
}

/// Checks that two buffer types can describe the same elements.
fn compatible(a: Type, b: Type) -> Check {
    let (first, second) = (buffer(a)?, buffer(b)?);
    let agree = |(&x, &y): (&i64, &i64)| x == y || x == DYNAMIC || y == DYNAMIC;
    let shapes = first.shape.as_ref().zip(second.shape.as_ref());
    let shapes_agree = shapes.is_none_or(|(x, y)| x.len() == y.len() && x.iter().zip(y).all(agree));
    if shapes_agree && first.element == second.element {
        return Ok(());
    }
    Err(format!("needs buffers of one shape and element type, not {a} and {b}"))
}
