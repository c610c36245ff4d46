//! What the ops demand besides their forms and their meanings.

use ovir_ir::{Function, Inst, Launches, Type, TypeClass, Value, attr};
use ovir_syntax::check_form;

type Check = Result<(), String>;

pub fn of_grid(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    axis(f, op, Launches::AXES).map(drop)
}

pub fn reduction(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    let (from, to) = (f.ty(f.operands(op)[0]), f.ty(f.result(op)));
    numbers(f, f.operands(op)[0])?;
    let mut shape = from.shape().to_vec();
    shape.remove(axis(f, op, shape.len())?);
    match Type::tile(&shape, from.element()) {
        expected if expected == to => Ok(()),
        expected => Err(format!("needs a result of type {expected}, not {to}")),
    }
}

pub fn load(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    numbers(f, f.result(op))
}

pub fn store(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    numbers(f, f.operands(op)[1])
}

pub fn to_shared(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    numbers(f, f.result(op))
}

pub fn launch(f: &Function, op: Inst) -> Check {
    check_form(f, op)?;
    let is_plain = |&ty: &Type| match TypeClass::POINTER.admits(ty) {
        true => ty.cell().is_some_and(is_number),
        false => is_number(ty),
    };
    match f.types(f.operands(op)).find(|ty| !is_plain(ty)) {
        Some(ty) => Err(format!("passes only numbers and pointers to numbers, not {ty}")),
        None => Ok(()),
    }
}

fn axis(f: &Function, op: Inst, rank: usize) -> Result<usize, String> {
    match f.attrs(op).number(attr::AXIS).unwrap_or_default() {
        axis if axis < rank as u64 => Ok(axis as usize),
        axis => Err(format!("needs an axis from 0 to {}, not {}", rank - 1, axis.cast_signed())),
    }
}

fn is_number(ty: Type) -> bool {
    TypeClass::INT.or(TypeClass::FLOAT).admits(ty)
}

fn numbers(f: &Function, value: Value) -> Check {
    match f.ty(value) {
        ty if ty.is_tile() && is_number(ty.element()) => Ok(()),
        ty => Err(format!("needs a tile of numbers, not {ty}")),
    }
}
