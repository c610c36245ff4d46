//! Counted loops, as regions and as blocks, with the bodies that loop passes look for.
//!
//! Each carries its counter, then its accumulators, then any other values.

use super::checks::Range;
use super::counts::{Count, Shape};
use super::{Builder, SMALL};
use ovir_core::control::{BRANCH, JUMP};
use ovir_direct::ops::{CONDITION, FOR, WHILE, YIELD};
use ovir_ir::{Attr, Attrs, Block, Prim, Type, Value, attr};

struct Loop {
    count: Count,
    /// The first value of all that it carries.
    starts: Vec<Value>,
    types: Vec<Type>,
    accumulators: usize,
    /// Numbers of the counter's type from before the loop.
    invariants: [Value; 2],
    /// The cells that each trip updates, which may be one and the same.
    cells: Vec<Vec<Value>>,
    /// A handle that the counter indexes.
    array: Option<Value>,
    /// Whether the body has other statements too.
    is_mixed: bool,
}

impl Builder<'_> {
    pub(super) fn counted_loop(&mut self) {
        let shape = match self.rng.u8(..8) {
            0..3 => Shape::For { is_unsigned: self.one_in(4) },
            3..6 => Shape::TestsFirst,
            _ => Shape::TestsLast { tests_next: !self.one_in(4) },
        };
        let it = self.plan_loop(shape);
        let results = self.looping(it.count.most_trips, |this| match shape {
            Shape::For { is_unsigned } => this.for_op(&it, is_unsigned),
            _ if this.takes_blocks && !this.one_in(3) => this.loop_of_blocks(&it),
            _ => this.counting_while(&it),
        });
        for result in results {
            if !self.one_in(3) {
                self.observe(result);
            }
        }
        for cell in &it.cells {
            let last = self.load(cell);
            self.observe(last);
        }
    }

    fn plan_loop(&mut self, shape: Shape) -> Loop {
        let (count, is_mixed) = (self.count(shape), self.rng.bool());
        let (ty, accumulators) = (self.f.ty(count.start), self.rng.pick(&[0, 1, 1, 2]));
        let mut types = vec![ty; 1 + accumulators];
        if is_mixed {
            types.extend(self.carried_types());
        }
        let starts = [vec![count.start], self.values(&types[1..])].concat();
        let invariants = [self.value(ty), self.random_constant(ty)];
        let cell_count = if self.is_quiet { 0 } else { self.rng.pick(&[0, 0, 0, 1, 1, 2]) };
        let cells = (0..cell_count).map(|_| self.some_place()).collect();
        let array = (!self.is_quiet && self.one_in(3)).then(|| self.handle());
        Loop { count, starts, types, accumulators, invariants, cells, array, is_mixed }
    }

    fn for_op(&mut self, it: &Loop, is_unsigned: bool) -> Vec<Value> {
        let Count { start: lower, bound: upper, step, .. } = it.count;
        let body = self.open_region(&it.types, false, |this, params| {
            let counter = Range { witness: params[0], value: params[0], lower, upper };
            this.ranges.extend((!is_unsigned).then_some(counter));
            let carried = this.trip(it, params);
            this.yield_or_leave(&carried[1..]);
        });
        let operands = [&[lower, upper, step], &it.starts[1..]].concat();
        let op = self.add_regions(&FOR, &operands, &[body], &it.types[1..]);
        if is_unsigned {
            self.f.set_attrs(op, Attrs::property(attr::UNSIGNED, Attr::Unit));
        }
        self.f.results(op).to_vec()
    }

    fn counting_while(&mut self, it: &Loop) -> Vec<Value> {
        let tests_first = it.count.shape == Shape::TestsFirst;
        let test = self.region(&it.types, &CONDITION, |this, params| {
            let (mut holds, carried) = match tests_first {
                true => (this.compare(&it.count, params[0]), params.to_vec()),
                false => this.trip_and_test(it, params),
            };
            if !it.count.test.goes_on_if {
                holds = this.with_constant(Prim::Xor, holds, 1);
            }
            if this.one_in(6) {
                let wants_to = this.condition();
                holds = this.primitive(Prim::And, &[holds, wants_to]);
            }
            [vec![holds], carried].concat()
        });
        let body = self.region(&it.types, &YIELD, |this, params| match tests_first {
            true => this.trip_and_step(it, params),
            false => params.to_vec(),
        });
        let op = self.add_regions(&WHILE, &it.starts, &[test, body], &it.types);
        self.f.results(op).to_vec()
    }

    fn loop_of_blocks(&mut self, it: &Loop) -> Vec<Value> {
        let [head, exit] = [(); 2].map(|()| self.new_block());
        self.terminate(&JUMP, None, &[(head, it.starts.clone())]);
        let params = self.enter(head, &it.types);
        // Only the head is sure to dominate every way out.
        let visible = self.scope.len();
        let go_on_unless_done = |this: &mut Self, holds, carried: &[Value]| {
            this.go_if(holds, !it.count.test.goes_on_if, exit, carried);
        };
        if it.count.shape == Shape::TestsFirst {
            let holds = self.compare(&it.count, params[0]);
            go_on_unless_done(self, holds, &params);
            self.perhaps_go(exit, &params);
            let mut carried = self.trip_and_step(it, &params);
            self.perhaps_go(exit, &carried);
            if self.perhaps_go(head, &carried) {
                carried = self.trip(it, &carried);
            }
            self.terminate(&JUMP, None, &[(head, carried)]);
        } else {
            self.perhaps_go(exit, &params);
            let (holds, carried) = self.trip_and_test(it, &params);
            let mut edges = [(exit, carried.clone()), (head, carried)];
            edges.rotate_left(it.count.test.goes_on_if.into());
            self.terminate(&BRANCH, Some(holds), &edges);
        }
        self.scope.truncate(visible);
        let results = self.enter(exit, &it.types);
        if self.one_in(4) { params } else { results }
    }

    /// Now and then adds a `break` or a `continue`, and says so.
    fn perhaps_go(&mut self, target: Block, args: &[Value]) -> bool {
        let goes = self.one_in(5);
        if goes {
            let (condition, outcome) = (self.condition(), self.rng.bool());
            self.go_if(condition, outcome, target, args);
        }
        goes
    }

    fn trip_and_test(&mut self, it: &Loop, params: &[Value]) -> (Value, Vec<Value>) {
        let carried = self.trip_and_step(it, params);
        let tests_next = it.count.shape == Shape::TestsLast { tests_next: true };
        (self.compare(&it.count, if tests_next { carried[0] } else { params[0] }), carried)
    }

    fn trip_and_step(&mut self, it: &Loop, params: &[Value]) -> Vec<Value> {
        let mut carried = self.trip(it, params);
        if let Some(array) = it.array.filter(|_| self.one_in(4)) {
            self.walk(array, it, params[0], None);
        }
        carried[0] = match self.f.constant(it.count.step).filter(|_| self.one_in(3)) {
            Some(step) => self.with_constant(Prim::Sub, params[0], step.wrapping_neg()),
            None => self.primitive(Prim::Add, &[params[0], it.count.step]),
        };
        carried
    }
}

/// What one trip does.
impl Builder<'_> {
    /// Gives what the loop carries on, with the counter as it was.
    fn trip(&mut self, it: &Loop, params: &[Value]) -> Vec<Value> {
        let counter = params[0];
        let mut carried = vec![counter];
        for at in 1..=it.accumulators {
            carried.push(self.accumulate(it, params, at));
        }
        for cell in &it.cells {
            self.update(cell, counter);
        }
        if let Some(array) = it.array {
            // After a `continue` the counter has stepped, and may be beyond its known values.
            let is_param = self.f.defining_inst(counter).is_none();
            self.walk(array, it, counter, it.count.values.as_deref().filter(|_| is_param));
        }
        if self.one_in(3) {
            let mut value = self.function_of(it, counter);
            if self.rng.bool() {
                let prim = self.rng.pick(&[Prim::SResize, Prim::UResize]);
                value = self.convert(prim, value, Type::I64);
            }
            self.observe(value);
        }
        if it.is_mixed {
            self.statements();
        }
        carried.extend(self.values(&it.types[1 + it.accumulators..]));
        carried
    }

    /// The next value of the accumulator `params[at]`.
    fn accumulate(&mut self, it: &Loop, params: &[Value], at: usize) -> Value {
        let (old, start) = (params[at], it.starts[at]);
        let term = match self.rng.u8(..8) {
            0 => params[at - 1],
            1 => self.rng.pick(&it.invariants),
            _ => self.function_of(it, params[0]),
        };
        match self.rng.u8(..12) {
            0 => term,
            1 => {
                // It never changes, which only an optimist can see.
                let is_unchanged = self.primitive(Prim::Eq, &[old, start]);
                self.either(is_unchanged, &[self.f.ty(old)], |_, holds| {
                    vec![if holds { old } else { term }]
                })[0]
            }
            2 => {
                let condition = self.condition();
                self.either(condition, &[self.f.ty(old)], |this, holds| {
                    vec![if holds { this.primitive(Prim::Add, &[old, term]) } else { old }]
                })[0]
            }
            3 => self.primitive(Prim::Mul, &[old, term]),
            4 => self.primitive(Prim::Sub, &[old, term]),
            5 => self.primitive(Prim::Sub, &[term, old]),
            _ => self.primitive(Prim::Add, &[old, term]),
        }
    }

    /// A function of the counter, which is most often linear and may wrap.
    fn function_of(&mut self, it: &Loop, counter: Value) -> Value {
        let mut value = counter;
        for _ in 0..self.rng.u8(..3) {
            let other = if self.one_in(8) { counter } else { self.rng.pick(&it.invariants) };
            let prim = self.rng.pick(&[Prim::Mul, Prim::Mul, Prim::Add, Prim::Sub]);
            let operands = if self.one_in(3) { [other, value] } else { [value, other] };
            value = self.primitive(prim, &operands);
        }
        self.scope.push(value);
        value
    }

    /// Reads a cell and writes it back changed, on every trip or on some.
    fn update(&mut self, cell: &[Value], counter: Value) {
        let old = self.load(cell);
        self.scope.push(old);
        let ty = self.f.ty(old);
        let new = match ty == self.f.ty(counter) {
            true => self.primitive(Prim::Add, &[old, counter]),
            false => self.value(ty),
        };
        if !self.one_in(4) {
            return self.store_value(new, cell);
        }
        let condition = self.condition();
        self.either(condition, &[], |this, holds| {
            holds.then(|| this.store_value(new, cell));
            Vec::new()
        });
    }

    /// Updates the cell of `array` that the counter picks: by a linear function if one keeps all of
    /// the counter's `values` in bounds.
    fn walk(&mut self, array: Value, it: &Loop, counter: Value, values: Option<&[u64]>) {
        let (ty, stride) = (self.f.ty(counter), self.rng.pick(&[1, 1, 1, 2, 3, u64::MAX]));
        let scalar = ty.scalar().expect("a counter is a number");
        let offsets = values.into_iter().flatten().map(|value| value.wrapping_mul(stride));
        let offsets = offsets.map(|bits| scalar.signed(bits & scalar.mask()));
        let index = match offsets.clone().min().zip(offsets.max()) {
            Some((least, most)) if most.abs_diff(least) < SMALL => {
                let scaled = self.with_constant(Prim::Mul, counter, stride);
                self.with_constant(Prim::Sub, scaled, least.cast_unsigned())
            }
            _ => {
                let any = self.function_of(it, counter);
                self.make_small(any)
            }
        };
        let place = self.place(array, index);
        self.update(&place, counter);
    }
}
