//! The passes over branches that give the rules more to match.

pub(crate) mod comparison;
mod if_convert;
mod known;
mod sccp;
mod thread;

use ovir_facts::{Abstract, Facts};
use ovir_ir::{Function, Inst, Value};
use ovir_pass::PassDef;
use smallvec::SmallVec;

pub(crate) fn passes() -> [PassDef; 3] {
    [sccp::pass(), thread::pass(), if_convert::pass()]
}

/// What a pure op on numbers gives, if `known` tells anything about its operands.
pub(crate) fn evaluate(
    f: &Function,
    inst: Inst,
    mut known: impl FnMut(Value) -> Option<Facts>,
) -> Option<Facts> {
    let pure = f.op(inst).as_pure().filter(|_| !f.attrs(inst).is_annotated())?;
    let told: SmallVec<[_; 3]> = f.operands(inst).iter().map(|&value| known(value)).collect();
    let result = f.ty(f.result(inst)).scalar().filter(|_| told.iter().any(Option::is_some))?;
    let operands = f.operands(inst).iter().zip(told).map(|(&value, told)| {
        Some((told.or_else(|| plain_facts(f, value))?, f.ty(value).scalar()?))
    });
    Some(pure.term.eval(&mut Abstract, &operands.collect::<Option<SmallVec<[_; 3]>>>()?, result))
}

/// What a number's own definition says of it.
fn plain_facts(f: &Function, value: Value) -> Option<Facts> {
    let scalar = f.ty(value).scalar()?;
    Some(f.constant(value).map_or(Facts::unknown(scalar), |bits| Facts::constant(scalar, bits)))
}

/// The constant that a pure op gives, if `known` has enough of its operands.
pub(crate) fn fold(f: &Function, inst: Inst, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    let facts = |value| Some(Facts::constant(f.ty(value).scalar()?, known(value)?));
    evaluate(f, inst, facts)?.as_constant()
}
