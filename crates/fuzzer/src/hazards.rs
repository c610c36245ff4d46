//! Tells when an op is sure to do no harm.

use ovir_facts::{Abstract, Facts};
use ovir_ir::{Scalar, Term};

/// Whether no hazard can hold if the last operand is `last`, or anything if that is `None`.
pub fn are_excluded(
    hazards: &[&Term],
    operands: &[Scalar],
    last: Option<u64>,
    result: Scalar,
) -> bool {
    let facts = operands.iter().enumerate().map(|(at, &scalar)| {
        let last = last.filter(|_| at + 1 == operands.len());
        (last.map_or(Facts::unknown(scalar), |bits| Facts::constant(scalar, bits)), scalar)
    });
    let facts: Vec<_> = facts.collect();
    hazards.iter().all(|hazard| hazard.eval(&mut Abstract, &facts, result).as_constant() == Some(0))
}
