//! How a loop counts: from where, by how much, and under which test.
//!
//! The parts are drawn freely and the count is then played through, so any predicate, direction and
//! wrapping is allowed that turns out to end soon.

use super::{Builder, SMALL};
use ovir_ir::{Concrete, Op, Prim, Scalar, Type, Value};

/// The most trips of a loop, and of one that no other loop surrounds.
const FEW_TRIPS: u64 = 5;
const MANY_TRIPS: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Upwards by a signed or an unsigned `<`, and never past the end of the type.
    For {
        is_unsigned: bool,
    },
    TestsFirst,
    /// After the body, it tests either the counter's next value or its present one.
    TestsLast {
        tests_next: bool,
    },
}

pub(super) struct Count {
    pub shape: Shape,
    pub start: Value,
    pub step: Value,
    pub bound: Value,
    pub test: Test,
    pub most_trips: u32,
    /// Every value that the body may see, if they are known.
    pub values: Option<Vec<u64>>,
}

#[derive(Clone, Copy)]
pub(super) struct Test {
    op: Op,
    is_bound_first: bool,
    /// What the comparison gives while the loop goes on.
    pub goes_on_if: bool,
}

impl Test {
    fn operands<T>(self, counter: T, bound: T) -> [T; 2] {
        if self.is_bound_first { [bound, counter] } else { [counter, bound] }
    }

    fn goes_on(self, scalar: Scalar, counter: u64, bound: u64) -> bool {
        let operands = self.operands(counter, bound).map(|bits| (bits & scalar.mask(), scalar));
        let term = &self.op.as_pure().expect("a comparison is pure").term;
        (term.eval(&mut Concrete, &operands, Scalar::BOOL) == 1) == self.goes_on_if
    }

    /// The counter on each trip, unless there are more than `limit` or the shape forbids the count.
    fn play(self, shape: Shape, scalar: Scalar, parts: [u64; 3], limit: u64) -> Option<Vec<u64>> {
        let [mut counter, step, bound] = parts.map(|bits| bits & scalar.mask());
        let mut seen = Vec::new();
        if matches!(shape, Shape::For { .. }) && scalar.signed(step) <= 0 {
            return None;
        }
        while seen.len() as u64 <= limit {
            let next = counter.wrapping_add(step) & scalar.mask();
            if !matches!(shape, Shape::TestsLast { .. }) && !self.goes_on(scalar, counter, bound) {
                return Some(seen);
            }
            seen.push(counter);
            match shape {
                Shape::For { .. } if !self.goes_on(scalar, counter, next) => return None,
                Shape::TestsLast { tests_next }
                    if !self.goes_on(scalar, if tests_next { next } else { counter }, bound) =>
                {
                    return Some(seen);
                }
                _ => counter = next,
            }
        }
        None
    }
}

impl Builder<'_> {
    pub(super) fn count(&mut self, shape: Shape) -> Count {
        let ty = self.counter_type();
        if !matches!(shape, Shape::TestsLast { .. }) && self.one_in(4) {
            return self.count_from_anywhere(shape, ty);
        }
        let scalar = ty.scalar().expect("a counter is a number");
        let limit = if self.trips == 1 && self.one_in(6) { MANY_TRIPS } else { FEW_TRIPS };
        loop {
            let (test, parts) = (self.test(shape, ty), self.count_parts(scalar, limit));
            // One of the three, most often the bound, may get a small number that is not constant.
            let blurred = self.rng.pick(&[None, None, None, Some(0), Some(1), Some(2), Some(2)]);
            let play = |extra| {
                let mut parts = parts;
                blurred.inspect(|&at: &usize| parts[at] = parts[at].wrapping_add(extra));
                test.play(shape, scalar, parts, limit)
            };
            let runs: Option<Vec<_>> = (0..blurred.map_or(1, |_| SMALL)).map(play).collect();
            let Some(runs) = runs else { continue };
            let most_trips = runs.iter().map(Vec::len).max().unwrap_or(0) as u32;
            // Most tests that are drawn fail at once.
            if most_trips < 2 && !self.one_in(8) {
                continue;
            }
            let [start, step, bound] = std::array::from_fn(|at| match blurred == Some(at) {
                true => {
                    let extra = self.small(ty);
                    self.with_constant(Prim::Add, extra, parts[at])
                }
                false => self.constant(ty, parts[at]),
            });
            let values = Some(runs.concat());
            return Count { shape, start, step, bound, test, most_trips, values };
        }
    }

    /// A start, a step, and a bound at or beside the place where up to `limit` steps lead.
    fn count_parts(&mut self, scalar: Scalar, limit: u64) -> [u64; 3] {
        let step = match self.rng.u8(..8) {
            0..3 => 1,
            3 => u64::MAX,
            4..7 => self.rng.signed(-4..8),
            _ => self.rng.constant(Type::number(scalar)),
        };
        let distance = step.wrapping_mul(self.rng.u64(..=limit));
        let edge = self.rng.pick(&[0, scalar.sign_bit()]).wrapping_add(self.rng.signed(-2..2));
        let start = match self.rng.u8(..8) {
            0..3 => 0,
            3..5 => self.rng.signed(-2..9),
            5 => edge,
            _ => edge.wrapping_sub(distance),
        };
        let miss = self.rng.pick(&[0, 0, 0, 1, u64::MAX]);
        [start, step, start.wrapping_add(distance).wrapping_add(miss)]
    }

    /// A few steps from any value. A test for `<` fails at once if the bound has wrapped.
    fn count_from_anywhere(&mut self, shape: Shape, ty: Type) -> Count {
        let (start, trips) = (self.value(ty), self.small(ty));
        let (prim, step) = match shape {
            Shape::For { is_unsigned } => (less_than(is_unsigned), 1),
            _ if self.rng.bool() => (less_than(self.rng.bool()), 1),
            _ => (Prim::Eq, self.rng.constant(ty)),
        };
        let distance = self.with_constant(Prim::Mul, trips, step);
        let (step, bound) =
            (self.constant(ty, step), self.primitive(Prim::Add, &[start, distance]));
        let test = self.plain_test(prim, ty);
        Count { shape, start, step, bound, test, most_trips: SMALL as u32, values: None }
    }

    fn test(&mut self, shape: Shape, ty: Type) -> Test {
        if let Shape::For { is_unsigned } = shape {
            return self.plain_test(less_than(is_unsigned), ty);
        }
        Test {
            op: self.comparison(ty),
            is_bound_first: self.one_in(4),
            goes_on_if: !self.one_in(3),
        }
    }

    /// Goes on while the counter is less than the bound, or until it is equal.
    fn plain_test(&self, prim: Prim, ty: Type) -> Test {
        let op = self.generator.primitive(prim, &[ty; 2], Type::I1);
        Test { op, is_bound_first: false, goes_on_if: prim != Prim::Eq }
    }

    /// The comparison of `counter` with the bound. See [`Test::goes_on_if`].
    pub(super) fn compare(&mut self, count: &Count, counter: Value) -> Value {
        self.add_value(count.test.op, &count.test.operands(counter, count.bound), Type::I1)
    }
}

fn less_than(is_unsigned: bool) -> Prim {
    if is_unsigned { Prim::Ult } else { Prim::Slt }
}
