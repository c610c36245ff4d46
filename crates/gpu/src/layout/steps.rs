//! Contiguity, constancy and divisibility of tiles of integers, pointers and masks.
//!
//! One affine form says all three. A lane's value is a *base* plus a *step* for each set bit of the
//! lane's number whose step is known. The base depends only on the other bits, and is a multiple of
//! a known power of two. Steps of 1, 2 and 4 are eight consecutive values, and steps of 0 are equal
//! ones. Sums wrap, so the form is exact for `add` and `mul`. Widening and comparing keep only the
//! steps that fit below the base's lowest set bit, since only those can cause no carry.

use super::solve::{Facts, solve};
use super::{bits, cell_bytes, lane_count, lane_of, source_lane};
use ovir_flow::Flow;
use ovir_ir::{Domain, Function, Inst, Lane, Meaning, Memory, Prim, Scalar, Type, Value};

const LANE_BITS: usize = Type::LANE_LIMIT.ilog2() as usize;

/// What is known of the lanes of a tile. A pointer counts as its address in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Steps {
    /// For each bit of a lane's number. A bit that the tile lacks has a step of 0.
    steps: [Option<u64>; LANE_BITS],
    /// How many of the base's low bits are zero.
    zeros: u32,
    /// The bits of the one value in every lane.
    pub constant: Option<u64>,
}

impl Steps {
    /// The same multiple of `1 << zeros` in every lane.
    fn uniform(zeros: u32) -> Self {
        Self { steps: [Some(0); LANE_BITS], zeros, constant: None }
    }

    fn of_constant(bits: u64) -> Self {
        Self { constant: Some(bits), ..Self::uniform(bits.trailing_zeros()) }
    }

    fn of_tile(ty: Type, zeros: u32, step: impl Fn(u32) -> Option<u64>) -> Self {
        let steps =
            |bit: usize| if 1_u32 << bit < lane_count(ty) { step(1 << bit) } else { Some(0) };
        Self { steps: std::array::from_fn(steps), zeros, constant: None }
    }

    pub fn unknown(ty: Type) -> Self {
        Self::of_tile(ty, 0, |_| None)
    }

    /// What setting `bit`, a power of two, in a lane's number adds to its value.
    pub fn step(&self, bit: u32) -> Option<u64> {
        self.steps[bit.ilog2() as usize]
    }

    /// How many low bits are zero in the lanes whose numbers have none of `bits`.
    pub fn zeros_without(&self, bits: u32) -> u32 {
        self.keeping(|bit, _| bits >> bit & 1 == 1).zeros
    }

    /// Moves each step that `keep` rejects into the base.
    fn keeping(mut self, keep: impl Fn(usize, u64) -> bool) -> Self {
        for (bit, known) in self.steps.iter_mut().enumerate() {
            if let Some(step) = known.take_if(|step| !keep(bit, *step)) {
                (self.zeros, self.constant) = (self.zeros.min(step.trailing_zeros()), None);
            }
        }
        self
    }

    fn join(&self, other: &Self) -> Self {
        let [a, b] = [(self, other), (other, self)]
            .map(|(one, other)| one.keeping(|bit, step| other.steps[bit] == Some(step)));
        let constant = a.constant.filter(|_| a.constant == b.constant);
        Self { zeros: a.zeros.min(b.zeros), constant, ..a }
    }

    fn plus(self, other: Self, to: Scalar) -> Self {
        let [a, b] = [(self, other), (other, self)]
            .map(|(one, other)| one.keeping(|bit, _| other.steps[bit].is_some()));
        let sum = |x: Option<u64>, y: Option<u64>| Some(x?.wrapping_add(y?) & to.mask());
        let steps = std::array::from_fn(|bit| sum(a.steps[bit], b.steps[bit]));
        Self { steps, zeros: a.zeros.min(b.zeros), constant: sum(a.constant, b.constant) }
    }

    fn times(self, factor: u64, to: Scalar) -> Self {
        let scale = |x: Option<u64>| Some(x?.wrapping_mul(factor) & to.mask());
        let zeros = (self.zeros + factor.trailing_zeros()).min(64);
        Self { steps: self.steps.map(scale), zeros, constant: scale(self.constant) }
    }

    /// With as many steps as can stay while together they fit in the base's low zeros, and in
    /// `limit` bits. Adding them then changes no other bit.
    fn confined(self, limit: u32) -> Self {
        let within = |low: u32| {
            let kept = self.keeping(|_, step| step >> low == 0);
            let sum: u128 = kept.steps.iter().flatten().map(|&step| u128::from(step)).sum();
            (kept.zeros >= low && sum >> low == 0).then_some(kept)
        };
        (0..=limit.min(self.zeros)).rev().find_map(within).expect("no step is left within 0 bits")
    }

    /// Any function of `args`, which is a multiple of `1 << zeros`.
    fn of_any(args: &[Self], zeros: u32) -> Self {
        let is_level = |bit: usize| args.iter().all(|arg| arg.steps[bit] == Some(0));
        let steps = std::array::from_fn(|bit| is_level(bit).then_some(0));
        Self { steps, zeros: zeros.min(64), constant: None }
    }
}

struct Affine;

impl Domain for Affine {
    type Value = Steps;

    fn constant(&mut self, _: Scalar, bits: u64) -> Steps {
        Steps::of_constant(bits)
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Steps]) -> Steps {
        use Prim::*;
        let zeros = |arg: Steps| arg.zeros_without(0);
        let below_sign = from.width() - 1;
        match (prim, args) {
            (Add, &[a, b]) => a.plus(b, to),
            (Sub, &[a, b]) => a.plus(b.times(u64::MAX, to), to),
            (Mul, &[a, Steps { constant: Some(factor), .. }])
            | (Mul, &[Steps { constant: Some(factor), .. }, a]) => a.times(factor, to),
            (Shl, &[a, Steps { constant: Some(amount), .. }]) => {
                a.times(1 << (amount % u64::from(to.width())), to)
            }
            (Mul, &[a, b]) => Steps::of_any(args, zeros(a) + zeros(b)),
            (Shl, &[a, _]) => Steps::of_any(args, zeros(a)),
            (And, &[a, b]) => Steps::of_any(args, zeros(a).max(zeros(b))),
            (Or | Xor | SMin | SMax | UMin | UMax | SRem | URem, &[a, b]) => {
                Steps::of_any(args, zeros(a).min(zeros(b)))
            }
            (UResize | SResize, &[a]) if to.width() <= from.width() => a.times(1, to),
            (UResize | SResize, &[a]) => {
                let constant = a.constant.map(|bits| prim.apply(from, to, [bits, 0, 0]));
                Steps { constant, ..a.confined(below_sign) }
            }
            // What is added below a bound's lowest set bit cannot reach the bound.
            (Slt | Ult, &[a, b]) => {
                let a = a.confined(zeros(b).min(below_sign));
                Steps::of_any(&[Steps { steps: a.steps.map(|step| step.and(Some(0))), ..a }, b], 0)
            }
            (Select, &[condition, a, b]) => {
                a.join(&b).keeping(|bit, _| condition.steps[bit] == Some(0))
            }
            _ => Steps::of_any(args, 0),
        }
    }
}

/// The steps of each value of a kernel, whose parameters have these counts of low zeros.
pub fn analyse(f: &Function, flow: &Flow, zeros: impl Iterator<Item = u32>) -> Facts<Steps> {
    let transfer = |inst, result, facts: &_| {
        transfer(f, inst, result, facts).or(Some(Steps::unknown(f.ty(result))))
    };
    solve(f, flow, zeros.map(Steps::uniform), transfer, Steps::join)
}

fn transfer(f: &Function, inst: Inst, result: Value, facts: &Facts<Steps>) -> Option<Steps> {
    const ADDRESS: Scalar = Scalar::Int(64);
    let (ty, operands) = (f.ty(result), f.operands(inst));
    let scalar = |ty: Type| ty.element().scalar().unwrap_or(ADDRESS);
    if let Some(source) = source_lane(f, inst) {
        let from = facts[operands[0]]?;
        let step = |bit| bits(source(bit)).next().map_or(Some(0), |bit| from.step(bit));
        return Some(Steps { constant: from.constant, ..Steps::of_tile(ty, from.zeros, step) });
    }
    Some(match &f.op(inst).meaning {
        Meaning::Constant => Steps::of_constant(f.attrs(inst).number(ovir_ir::attr::VALUE)?),
        Meaning::Pure(pure) => {
            let known = operands.iter().map(|&v| Some((facts[v]?, scalar(f.ty(v)))));
            pure.term.eval(&mut Affine, &known.collect::<Option<Vec<_>>>()?, scalar(ty))
        }
        Meaning::Memory(Memory::Offset) => {
            let cell = cell_bytes(ty.element().cell()?).into();
            facts[operands[0]]?.plus(facts[operands[1]]?.times(cell, ADDRESS), ADDRESS)
        }
        _ if matches!(lane_of(f, inst)?, Lane::Number) => {
            Steps::of_tile(ty, 64, |bit| Some(u64::from(bit) & scalar(ty).mask()))
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use ovir_ir::Concrete;

    const LANES: usize = 32;
    const BYTE: Scalar = Scalar::Int(8);

    type Sample = (Steps, [u64; LANES]);

    fn apply(prim: Prim, from: Scalar, to: Scalar, args: &[Sample]) -> Sample {
        let lane = |lane: usize| {
            let args: Vec<_> = args.iter().map(|arg| arg.1[lane]).collect();
            Concrete.apply(prim, from, to, &args)
        };
        let facts: Vec<_> = args.iter().map(|arg| arg.0).collect();
        let (fact, lanes) = (Affine.apply(prim, from, to, &facts), std::array::from_fn(lane));
        for (lane, &value) in (0..).zip(&lanes) {
            let steps: u64 = bits(lane).filter_map(|bit| fact.step(bit)).sum();
            let known: u32 = bits(lane).filter(|&bit| fact.step(bit).is_some()).sum();
            let base = lanes[(lane - known) as usize];
            let is_right = value == (base + steps) & to.mask()
                && base.trailing_zeros() >= fact.zeros
                && fact.constant.is_none_or(|constant| constant == value);
            assert!(is_right, "{prim:?} of {args:?} is {lanes:?}, and not {fact:?}");
        }
        (fact, lanes)
    }

    fn range() -> Sample {
        let ty = Type::tile(&[LANES as i64], Type::I8);
        (Steps::of_tile(ty, 64, |bit| Some(bit.into())), std::array::from_fn(|lane| lane as u64))
    }

    fn multiple(value: u64) -> Sample {
        (Steps::uniform(value.trailing_zeros()), [value; LANES])
    }

    /// Bytes wrap so often that a carry which the analysis overlooked would soon show.
    #[test]
    fn every_fact_holds_in_random_expressions() {
        use Prim::*;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut pool = vec![range(); 2];
            for _ in 0..2 {
                let [known, unknown] = [(); 2].map(|()| (random.u64(..) << random.u8(..6)) & 0xFF);
                pool.extend([(Steps::of_constant(known), [known; LANES]), multiple(unknown)]);
            }
            for _ in 0..6 {
                let [a, b, c] = [(); 3].map(|()| pool[random.usize(..pool.len())]);
                let prims = [Add, Add, Add, Sub, Mul, Shl, And, Or, SMin, SRem, URem, Slt, Ult];
                pool.push(match random.choice(prims).unwrap() {
                    less @ (Slt | Ult) => {
                        apply(Select, BYTE, BYTE, &[apply(less, BYTE, Scalar::BOOL, &[a, b]), a, c])
                    }
                    prim => apply(prim, BYTE, BYTE, &[a, b]),
                });
                for resize in [SResize, UResize] {
                    for to in [3, 16] {
                        apply(resize, BYTE, Scalar::Int(to), &pool[pool.len() - 1..]);
                    }
                }
            }
        }
    }

    #[test]
    fn a_run_survives_as_far_as_its_start_and_its_bound_are_aligned() {
        let steps = |(fact, _): Sample| [1, 2, 4, 8, 16].map(|bit| fact.step(bit));
        let index = apply(Prim::Add, BYTE, BYTE, &[multiple(120), range()]);
        let wide = apply(Prim::SResize, BYTE, Scalar::Int(64), &[index]);
        assert_eq!(steps(wide), [Some(1), Some(2), Some(4), None, None]);
        let mask = apply(Prim::Slt, BYTE, Scalar::BOOL, &[index, multiple(124)]);
        assert_eq!(steps(mask), [Some(0), Some(0), None, None, None]);
    }
}
