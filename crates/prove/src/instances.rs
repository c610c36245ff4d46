//! Chooses the types at which a rule is tested.

use crate::random::Random;
use ovir_ir::{Scalar, Type};
use ovir_rules::{ExprKind, Literal, Rule, TypeBound};

/// The usual widths, tiny ones whose inputs can all be tried, and some that are no power of two.
/// Counterexamples read best at the first.
const WIDTHS: [u64; 10] = [8, 1, 2, 3, 4, 5, 32, 64, 16, 33];

/// `char` stands for every type that is no number.
const OTHERS: [Type; 6] = [Type::INDEX, Type::F32, Type::F64, Type::F16, Type::BF16, Type::CHAR];

/// The assignments of types that `rule` admits: all that the candidates give, or if those are more
/// than `limit`, the admitted ones among that many drawn at random.
pub fn instances(rule: &Rule, limit: usize, random: &mut Random) -> Vec<Vec<Type>> {
    let candidates = candidates(rule);
    let within = |&bound: &TypeBound| match bound {
        TypeBound::Fixed(ty) => vec![ty],
        _ => candidates.iter().copied().filter(|&ty| bound.admits(ty)).collect(),
    };
    let choices: Vec<Vec<Type>> = rule.types.iter().map(within).collect();
    let count = choices.iter().fold(1usize, |count, types| count.saturating_mul(types.len()));

    let mut assignment = Vec::new();
    let admitted = (0..count.min(limit)).filter_map(|mut number| {
        assignment.clear();
        for types in &choices {
            assignment.push(match count <= limit {
                true => types[number % types.len()],
                false => random.pick(types),
            });
            number /= types.len();
        }
        rule.admits(&assignment).then(|| assignment.clone())
    });
    admitted.collect()
}

/// The standard types, and the widths around any that the rule names or may compare `bits` with.
fn candidates(rule: &Rule) -> Vec<Type> {
    let (mut named, mut has_bits) = (Vec::new(), false);
    for part in rule.parts() {
        part.walk(&mut |expr| match expr.kind {
            ExprKind::Literal(Literal::Int(width @ 1..=64)) => named.push(width as u64),
            ExprKind::Bits(_) => has_bits = true,
            _ => {}
        });
    }
    named.retain(|_| has_bits);
    named.extend(rule.types.iter().filter_map(|bound| match bound {
        TypeBound::Fixed(ty) => Some(u64::from(ty.scalar()?.width())),
        TypeBound::Class(_) => None,
    }));

    let mut types = Vec::new();
    let around = named.into_iter().flat_map(|width| width - 1..=width + 1);
    for width in WIDTHS.into_iter().chain(around).filter(|width| (1..=64).contains(width)) {
        let ty = Type::number(Scalar::Int(width as u8));
        if !types.contains(&ty) {
            types.push(ty);
        }
    }
    types.extend(OTHERS);
    types
}
