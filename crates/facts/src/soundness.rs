//! Checks that facts never exclude a value that the concrete primitives give.

use crate::{Abstract, Facts};
use ovir_ir::Prim::{self, *};
use ovir_ir::{Concrete, Domain, Scalar};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const UNARY: [Prim; 5] = [Popcount, Clz, Ctz, UResize, SResize];
const BINARY: [Prim; 22] = [
    Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, SMin,
    SMax, UMin, UMax, Eq, Slt, Ult,
];

fn allows(facts: &Facts, value: u64) -> bool {
    value & facts.bits.zeros == 0
        && !value & facts.bits.ones == 0
        && (facts.umin..=facts.umax).contains(&value)
        && (facts.smin..=facts.smax).contains(&facts.scalar.signed(value))
}

/// Facts, with some or all of the values that they allow.
#[derive(Clone, Debug)]
struct Set {
    facts: Facts,
    values: Vec<u64>,
}

fn hull(scalar: Scalar, values: &[u64]) -> Option<Facts> {
    values.iter().map(|&value| Facts::constant(scalar, value)).reduce(|a, b| a.join(&b))
}

/// All the facts of a width, each with all of its values.
fn every_set(width: u8) -> Vec<Set> {
    let scalar = Scalar::Int(width);
    let all = || 0..=scalar.mask();
    let closed = (1..1u32 << (1 << width)).filter_map(|members| {
        let values: Vec<u64> = all().filter(|value| members >> value & 1 == 1).collect();
        let facts = hull(scalar, &values)?;
        all().filter(|&v| allows(&facts, v)).eq(values.clone()).then_some(Set { facts, values })
    });
    closed.collect()
}

fn check_unary(a: &Set, target: Scalar) {
    let from = a.facts.scalar;
    for prim in UNARY {
        let to = prim.result(from, target);
        let result = Abstract.apply(prim, from, to, &[a.facts]);
        for &x in &a.values {
            let value = Concrete.apply(prim, from, to, &[x]);
            assert!(allows(&result, value), "{prim:?} of {x} in {a:?} is not in {result:?}");
        }
    }
}

fn check_binary(a: &Set, b: &Set) {
    let from = a.facts.scalar;
    for prim in BINARY {
        let to = prim.result(from, from);
        let result = Abstract.apply(prim, from, to, &[a.facts, b.facts]);
        for (&x, &y) in a.values.iter().flat_map(|x| b.values.iter().map(move |y| (x, y))) {
            let value = prim.apply(from, to, [x, y, 0]);
            assert!(allows(&result, value), "{prim:?} {x} {y} in {a:?} {b:?} gave {result:?}");
        }
    }
    let either =
        Abstract.apply(Select, from, from, &[Facts::unknown(Scalar::BOOL), a.facts, b.facts]);
    assert!(a.values.iter().chain(&b.values).all(|&value| allows(&either, value)));
}

#[test]
fn primitives_are_sound_on_all_facts_of_up_to_three_bits() {
    for sets in (1..=3).map(every_set) {
        for a in &sets {
            (1..=5).for_each(|width| check_unary(a, Scalar::Int(width)));
            sets.iter().for_each(|b| check_binary(a, b));
        }
    }
}

#[test]
fn meet_is_the_intersection_on_all_facts_of_three_bits() {
    let sets = every_set(3);
    for (a, b) in sets.iter().flat_map(|a| sets.iter().map(move |b| (a, b))) {
        let shared: Vec<u64> = a.values.iter().copied().filter(|v| b.values.contains(v)).collect();
        match a.facts.meet(&b.facts) {
            None => assert_eq!(shared, []),
            Some(both) => {
                assert!((0..8).filter(|&value| allows(&both, value)).eq(shared.iter().copied()));
                assert_eq!((both.umin, both.umax), (shared[0], shared[shared.len() - 1]));
                assert_eq!(both.tightened(), Some(both));
            }
        }
    }
}

/// A few values that lie close together, or that differ in a few bits.
fn set(scalar: Scalar) -> impl Strategy<Value = Set> {
    let of_any_size = || (any::<i64>(), 0..64).prop_map(|(bits, shift)| (bits >> shift) as u64);
    let base = prop_oneof![Just(0), Just(scalar.sign_bit()), 0..70u64, of_any_size()];
    let offsets = prop::collection::vec(of_any_size(), 1..5);
    (base, offsets, of_any_size(), 0..8).prop_map(move |(base, offsets, varying, shift)| {
        let value = |offset: &u64| base.wrapping_add((offset & varying) << shift) & scalar.mask();
        let values: Vec<u64> = offsets.iter().map(value).collect();
        Set { facts: hull(scalar, &values).unwrap(), values }
    })
}

fn scalar() -> impl Strategy<Value = Scalar> {
    prop_oneof![Just(8), Just(32), Just(64), Just(64), 4..=64u8].prop_map(Scalar::Int)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn primitives_are_sound_at_wide_types(
        (a, b) in scalar().prop_flat_map(|scalar| (set(scalar), set(scalar))),
        target in scalar(),
    ) {
        check_unary(&a, target);
        check_binary(&a, &b);
        let unknown = Set { facts: Facts::unknown(a.facts.scalar), ..a.clone() };
        check_binary(&unknown, &b);
        check_binary(&b, &unknown);
        for &value in a.values.iter().filter(|&&value| allows(&b.facts, value)) {
            prop_assert!(a.facts.meet(&b.facts).is_some_and(|both| allows(&both, value)));
        }
    }
}
