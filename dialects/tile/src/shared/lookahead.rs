//! A second copy of a loop's bookkeeping, which can run some trips ahead of the loop.
//!
//! It is the slice of the loop that gives some values and decides whether the loop goes on. That must
//! be pure and safe, since it also runs for trips that the loop never makes. It knows which those
//! are: once a test fails, a flag stays false, even if the counter then wraps back into range.

use indexmap::IndexSet;
use ovir_alias::may_meet_hazard;
use ovir_core::integer::{AND, XOR};
use ovir_flow::{Flow, Incoming, Loop, Segment, Variable};
use ovir_ir::{Builder, Choice, Counter, Function, Inst, Meaning, Memory, NewInst, Staples};
use ovir_ir::{Type, Value, attr};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// The end of a segment that every trip passes, where the loop goes on only if `condition == stays`.
struct Test {
    segment: Segment,
    condition: Value,
    stays: bool,
}

pub(super) struct Lookahead<'a> {
    flow: &'a Flow,
    found: &'a Loop<'a>,
    /// The loop's own segments that every trip passes.
    spine: FxHashSet<Segment>,
    /// In the order in which a trip meets them. The counter's test is not among them.
    tests: Vec<Test>,
    /// For a parameter of the header, what the latch gives it. For another, its only input.
    inputs: FxHashMap<Value, Value>,
    slice: IndexSet<Value, FxBuildHasher>,
}

/// Where the lookahead has got to.
pub(super) struct Cursor {
    exists: Variable,
    params: Vec<(Value, Variable)>,
}

/// One trip's values, as the lookahead has computed them.
pub(super) struct Trip {
    values: FxHashMap<Value, Value>,
    /// Whether the loop gets as far as each test, and lastly past them all.
    gets_to: Vec<Value>,
}

impl Trip {
    pub fn value(&self, original: Value) -> Value {
        *self.values.get(&original).unwrap_or(&original)
    }
}

impl<'a> Lookahead<'a> {
    /// `None` unless the loop has one way in and one way round, and it can be foreseen when it ends.
    pub fn new(f: &Function, flow: &'a Flow, found: &'a Loop<'a>) -> Option<Self> {
        let (_, &[latch]) = (found.entry()?, &found.latches[..]) else { return None };
        let own = found.own_segments.iter().copied();
        let spine = own.filter(|&segment| found.always_passes(flow, segment)).collect();
        let (tests, mut inputs, slice) = (Vec::new(), FxHashMap::default(), IndexSet::default());
        let only_way_in = |&segment: &Segment| {
            let mut incoming = flow.incoming(segment);
            incoming.next().filter(|_| incoming.next().is_none())
        };
        for edge in found.own_segments.iter().filter_map(only_way_in).chain([latch]) {
            inputs.extend(f.bindings(edge.inst, edge.edge));
        }
        let mut ahead = Self { flow, found, spine, tests, inputs, slice };
        found.exits.iter().try_for_each(|&exit| ahead.add_test(f, exit))?;
        ahead.tests.sort_by_key(|test| flow.preorder_index(test.segment));
        Some(ahead)
    }

    fn add_test(&mut self, f: &Function, exit: Incoming<'_>) -> Option<()> {
        let needed = match exit.transfer.choice {
            _ if !self.always_runs(exit.from) => return None,
            Choice::StepCount(counter) if Some(counter) == self.found.counter() => counter.value,
            Choice::Case(condition) if f.ty(condition) == Type::I1 => {
                let leaves = [0, 1].map(|bit| exit.transfer.edge_for(bit) == Some(exit.edge));
                let stays = (leaves[0] != leaves[1]).then_some(leaves[0])?;
                self.tests.push(Test { segment: exit.from, condition, stays });
                condition
            }
            _ => return None,
        };
        self.include(f, &[needed]).then_some(())
    }

    /// Whether each trip that goes round passes `segment` exactly once.
    pub fn always_runs(&self, segment: Segment) -> bool {
        self.spine.contains(&segment)
    }

    /// Adds `values` to what is computed ahead, if they all can be.
    pub fn include(&mut self, f: &Function, values: &[Value]) -> bool {
        let (before, mut pending) = (self.slice.len(), values.to_vec());
        while let Some(value) = pending.pop() {
            if !self.found.defines(f, self.flow, value) || !self.slice.insert(value) {
                continue;
            }
            match (self.inputs.get(&value), f.defining_inst(value)) {
                (Some(&input), _) => pending.push(input),
                _ if self.found.counter().is_some_and(|counter| counter.value == value) => {}
                (_, Some(inst)) if is_harmless(f, inst) => pending.extend(f.operands(inst)),
                _ => {
                    self.slice.truncate(before);
                    return false;
                }
            }
        }
        true
    }

    /// Builds a cursor at the first trip.
    pub fn start(&self, b: &mut Builder<'_>, staples: Staples) -> Cursor {
        let (entry, counter) = (self.found.entries[0], self.found.counter());
        let counted = counter.map(|counter| (counter.value, counter.lower));
        let mut starts: Vec<_> = b.f.bindings(entry.inst, entry.edge).chain(counted).collect();
        starts.retain(|(param, _)| self.slice.contains(param));
        let mut params = Vec::new();
        for (param, start) in starts {
            let name = b.f.value_name(param).map(|name| format!("{name}_ahead"));
            let variable = Variable::named(b.f, b.f.ty(param), &name.unwrap_or_default());
            variable.write(b, start);
            params.push((param, variable));
        }
        let exists = Variable::named(b.f, Type::I1, "more");
        let first = match counter {
            Some(counter) => is_below(b, staples, counter, counter.lower),
            None => b.constant(staples.constant, Type::I1, 1),
        };
        exists.write(b, first);
        Cursor { exists, params }
    }

    /// Builds the trip at `cursor`, and moves that on to the next.
    pub fn advance(&self, b: &mut Builder<'_>, staples: Staples, cursor: &Cursor) -> Trip {
        let values = cursor.params.iter().map(|&(param, ahead)| (param, ahead.read(b))).collect();
        let mut exists = cursor.exists.read(b);
        let mut trip = Trip { values, gets_to: vec![exists] };
        self.found.segments.iter().for_each(|&segment| self.copy_slice(b, segment, &mut trip));
        for &Test { condition, stays, .. } in &self.tests {
            let mut passes = trip.value(condition);
            if !stays {
                let one = b.constant(staples.constant, Type::I1, 1);
                passes = b.value(&XOR, &[passes, one], Type::I1);
            }
            exists = b.value(&AND, &[exists, passes], Type::I1);
            trip.gets_to.push(exists);
        }
        for &(param, variable) in &cursor.params {
            let next = match self.inputs.get(&param) {
                Some(&input) => trip.value(input),
                None => {
                    let counter = self.found.counter().expect("only a counter has no input");
                    let operands = [trip.value(param), counter.step];
                    let next = b.value(staples.add, &operands, b.f.ty(param));
                    let passes = is_below(b, staples, counter, next);
                    exists = b.value(&AND, &[exists, passes], Type::I1);
                    next
                }
            };
            variable.write(b, next);
        }
        cursor.exists.write(b, exists);
        trip
    }

    fn copy_slice(&self, b: &mut Builder<'_>, segment: Segment, trip: &mut Trip) {
        for &param in self.flow.params(b.f, segment) {
            if let Some(&input) = self.inputs.get(&param).filter(|_| segment != self.found.header) {
                trip.values.insert(param, trip.value(input));
            }
        }
        for inst in self.flow.insts(b.f, segment).to_vec() {
            let &[result] = b.f.results(inst) else { continue };
            if self.slice.contains(&result) && !self.inputs.contains_key(&result) {
                let operands: Vec<_> = b.f.operands(inst).iter().map(|&v| trip.value(v)).collect();
                // What holds on the loop's own trips need not hold past them.
                let attrs = b.f.attrs(inst).without(attr::IN_RANGE);
                let (new, results) = (NewInst::new(b.f.op(inst), b.f.loc(inst)), &[b.f.ty(result)]);
                let copy = b.f.add(b.block, NewInst { operands: &operands, results, attrs, ..new });
                trip.values.insert(result, b.f.result(copy));
            }
        }
    }

    /// Whether the loop makes `trip`, and on it gets to `segment`, which [always runs](Self::always_runs).
    pub fn reaches(&self, trip: &Trip, segment: Segment) -> Value {
        let is_earlier = |test: &Test| {
            self.flow.preorder_index(test.segment) < self.flow.preorder_index(segment)
        };
        trip.gets_to[self.tests.partition_point(is_earlier)]
    }
}

fn is_harmless(f: &Function, inst: Inst) -> bool {
    match &f.op(inst).meaning {
        Meaning::Pure(pure) => !may_meet_hazard(f, pure, inst),
        Meaning::Constant | Meaning::Lanes(_) | Meaning::Ambient => true,
        Meaning::Memory(memory) => *memory == Memory::Offset,
        _ => false,
    }
}

fn is_below(b: &mut Builder<'_>, staples: Staples, counter: Counter, count: Value) -> Value {
    let less = if counter.is_unsigned { staples.ult } else { staples.slt };
    b.value(less, &[count, counter.upper], Type::I1)
}
