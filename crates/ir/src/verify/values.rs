//! The types of the ops on tuples and on functions as values.

use super::{Check, same_type, shape::missing, symbols::check_call};
use crate::{Function, Inst, Meaning, Type, attr};

pub(super) fn check(f: &Function, inst: Inst) -> Check {
    let operands = f.operands(inst);
    match f.op(inst).meaning {
        Meaning::Tuple if f.types(operands).any(|ty| ty == Type::TOKEN) => {
            Err("cannot hold a token".into())
        }
        Meaning::Tuple => {
            same_type("a result", f.ty(f.result(inst)), Type::tuple(f.types(operands).collect()))
        }
        Meaning::Extract => {
            same_type("a result", f.ty(f.result(inst)), field(f, inst, f.ty(operands[0]))?)
        }
        _ => {
            let signature = f.types(operands).next().and_then(Type::as_function);
            let signature = signature.ok_or("needs a function as its first operand")?;
            check_call(f, &operands[1..], f.results(inst), signature)
        }
    }
}

/// The type of the field of `tuple` that `inst` picks.
pub(super) fn field(f: &Function, inst: Inst, tuple: Type) -> Result<Type, String> {
    let fields = tuple.as_tuple().ok_or_else(|| format!("needs a tuple, not {tuple}"))?;
    let index =
        f.attrs(inst).number(attr::FIELD).ok_or_else(|| missing(attr::FIELD, "a number"))?;
    let field = usize::try_from(index).ok().and_then(|index| fields.get(index));
    field.copied().ok_or_else(|| format!("picks field {index}, which {tuple} does not have"))
}
