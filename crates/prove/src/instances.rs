//! Chooses the types at which a rule is tested.

use crate::random::Random;
use ovir_ir::{Relation, Scalar, Type, TypeClass};
use ovir_rules::{ExprKind, Literal, Rule, TypeBound};

/// The usual widths, tiny ones whose inputs can all be tried, and some that are no power of two.
/// Counterexamples read best at the first.
const WIDTHS: [u64; 10] = [8, 1, 2, 3, 4, 5, 32, 64, 16, 33];

/// `char` stands for every type that is no number and no pointer.
const OTHERS: [Type; 6] = [Type::INDEX, Type::F32, Type::F64, Type::F16, Type::BF16, Type::CHAR];

/// The assignments of types that `rule` admits: all that the candidates give, or if those are more
/// than `limit`, the admitted ones among that many drawn at random.
pub fn instances(rule: &Rule, limit: usize, random: &mut Random) -> Vec<Vec<Type>> {
    let candidates = candidates(rule);
    let accesses = || rule.relations.iter().filter(|(relation, ..)| *relation == Relation::Cell);
    let within = |(index, &bound): (usize, &TypeBound)| match bound {
        TypeBound::Fixed(ty) => vec![ty],
        // A stand-in, until the type of its cell is chosen.
        _ if accesses().any(|&(_, pointer, _)| pointer == index) => vec![Type::TOKEN],
        _ => candidates.iter().copied().filter(|&ty| bound.admits(ty)).collect(),
    };
    let choices: Vec<Vec<Type>> = rule.types.iter().enumerate().map(within).collect();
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
        let is_ready =
            |types: &[Type], t: usize, u: usize| types[t] == Type::TOKEN && types[u] != Type::TOKEN;
        while let Some(&(_, t, u)) = accesses().find(|&&(_, t, u)| is_ready(&assignment, t, u)) {
            assignment[t] = Type::pointer(assignment[u]);
        }
        rule.admits(&assignment).then(|| assignment.clone())
    });
    admitted.collect()
}

/// Whether two pointers that the rule types apart have one type here, and so can name one cell.
pub fn lets_places_meet(rule: &Rule, types: &[Type]) -> bool {
    let is_pointer = |index: usize| rule.types[index] == TypeBound::Class(TypeClass::POINTER);
    let pointers = |end| (0..end).filter(move |&index| is_pointer(index));
    pointers(types.len()).any(|a| pointers(a).any(|b| types[a] == types[b]))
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
    if rule.types.contains(&TypeBound::Class(TypeClass::POINTER)) {
        types.push(Type::pointer(Type::I8));
    }
    types
}
