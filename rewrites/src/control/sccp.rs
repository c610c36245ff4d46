//! `sccp`: Wegman and Zadeck's sparse conditional constant propagation, across calls.
//!
//! Each value starts as never computed and each segment as never reached, so a constant survives a
//! loop or a recursion that only a dead branch would have spoilt. A value changes at most twice.
//! Functions are solved in parallel as far as they can be alone, and then trade what their calls
//! pass and return.

use super::fold;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use ovir_alias::Summaries;
use ovir_flow::tokens::by_position;
use ovir_flow::{Edit, Flow, Point, Segment, is_transparent};
use ovir_ir::{Choice, Destination, Diagnostic, Function, Inst, Linkage, Meaning, Module};
use ovir_ir::{Staples, Value, ValueDef};
use ovir_pass::{Changed, Pass, PassDef, Stats};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) fn pass() -> PassDef {
    let doc =
        "Finds the values that are constant if dead branches are ignored, across loops and calls.";
    PassDef::new("sccp", doc, &[], |options| {
        let (staples, context) = (options.context.staples(), options.context);
        let is_constant_free = context.target.pools_constants() && context.time_counts;
        Pass::module(move |module, stats| propagate(module, staples, is_constant_free, stats))
    })
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    NotComputed,
    Constant(u64),
    Varying,
}

impl State {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::NotComputed, state) | (state, Self::NotComputed) => state,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }

    fn constant(self) -> Option<u64> {
        if let Self::Constant(bits) = self { Some(bits) } else { None }
    }
}

/// News for another function, about the parameter or the result at an index.
#[derive(Clone, Copy)]
enum Message {
    Argument { callee: usize, index: usize, state: State },
    Result { callee: usize, index: usize, state: State },
}

fn propagate(
    module: &mut Module,
    staples: Staples,
    is_constant_free: bool,
    stats: &mut Stats,
) -> Result<Changed, Diagnostic> {
    let linkage = Linkage::new(module)?;
    let is_solved: Vec<_> = module.functions.par_iter().map(is_transparent).collect();
    let sees_results = |callee: usize| is_solved[callee] && module.functions[callee].is_final();
    let sees_arguments = |callee: usize| {
        let is_seen = |unit: usize| unit > 0 && is_solved[unit - 1];
        linkage.is_only_called(callee)
            && !module.is_pinned(&module.functions[callee])
            && linkage.calls_to(callee).iter().all(|site| is_seen(site.unit))
    };
    let start = |(index, f): (usize, _)| {
        let calls = linkage.calls_in(index + 1).iter();
        let calls = calls.map(|&(call, callee)| (call, (callee, sees_results(callee)))).collect();
        is_solved[index].then(|| Solver::new(f, index, calls, sees_arguments(index)))
    };
    let mut solvers: Vec<_> = module.functions.par_iter().enumerate().map(start).collect();
    let mut messages: Vec<_> =
        solvers.iter_mut().flatten().flat_map(|s| s.sent.drain(..)).collect();
    while let Some(message) = messages.pop() {
        let mut tell = |function: usize, pick: &dyn Fn(&Function) -> Value, state| {
            if let Some(solver) = &mut solvers[function] {
                solver.raise(pick(solver.f), state);
                solver.solve();
                messages.append(&mut solver.sent);
            }
        };
        match message {
            Message::Argument { callee, index, state } => {
                tell(callee, &|f| f.params(f.blocks(f.body())[0])[index], state);
            }
            Message::Result { callee, index, state } => {
                for site in linkage.calls_to(callee).iter().filter(|site| site.unit > 0) {
                    tell(site.unit - 1, &|f| f.results(site.inst)[index], state);
                }
            }
        }
    }
    let found: Vec<_> = (solvers.into_par_iter())
        .map(|solver| solver.map(|solver| solver.findings(is_constant_free)).unwrap_or_default())
        .collect();
    let count = found.iter().map(Vec::len).sum();
    let functions = module.functions.par_iter_mut().zip(found);
    functions
        .filter(|(_, found)| !found.is_empty())
        .for_each(|(f, found)| replace(f, staples, found));
    stats.add("constants found", count);
    Ok(Changed::from(count > 0))
}

fn replace(f: &mut Function, staples: Staples, found: Vec<(Value, u64, Point)>) {
    let mut edit = Edit::new(f, staples);
    for (value, bits, point) in found {
        let constant = edit.build(point, |b| b.constant(staples.constant, b.f.ty(value), bits));
        edit.f.inherit_name(constant, value);
        edit.replaced.replace(value, constant);
    }
    edit.finish();
    by_position(f, staples.begin, |f| {
        ovir_simplify::simplify(f, staples, &Summaries::default(), &mut Stats::default());
    });
}

/// The propagation in one function.
struct Solver<'a> {
    f: &'a Function,
    index: usize,
    flow: Flow,
    /// Each call's callee, and whether that will tell its results.
    calls: FxHashMap<Inst, (usize, bool)>,
    states: SecondaryMap<Value, State>,
    results: SmallVec<[State; 2]>,
    /// Each value's last use so far, as an index into `uses` plus one.
    last_use: SecondaryMap<Value, u32>,
    /// The uses in reached code: the user, the operand's position, and the use before it.
    uses: Vec<(Inst, u32, u32)>,
    reached: EntitySet<Segment>,
    /// The segments whose exits may take any edge.
    opened: EntitySet<Segment>,
    new_segments: Vec<Segment>,
    raised: Vec<Value>,
    sent: Vec<Message>,
}

impl<'a> Solver<'a> {
    fn new(
        f: &'a Function,
        index: usize,
        calls: FxHashMap<Inst, (usize, bool)>,
        sees_arguments: bool,
    ) -> Self {
        let flow = Flow::new(f);
        let mut solver = Self {
            f,
            index,
            calls,
            states: SecondaryMap::with_capacity(f.value_capacity()),
            results: SmallVec::from_elem(State::NotComputed, f.signature().1.len()),
            last_use: SecondaryMap::with_capacity(f.value_capacity()),
            uses: Vec::new(),
            reached: EntitySet::new(),
            opened: EntitySet::new(),
            new_segments: flow.preorder()[..1].to_vec(),
            raised: Vec::new(),
            sent: Vec::new(),
            flow,
        };
        for &param in f.params(f.blocks(f.body())[0]).iter().filter(|_| !sees_arguments) {
            solver.states[param] = State::Varying;
        }
        solver.solve();
        solver
    }

    fn raise(&mut self, value: Value, state: State) {
        let joined = self.states[value].join(state);
        if std::mem::replace(&mut self.states[value], joined) != joined {
            self.raised.push(value);
        }
    }

    fn solve(&mut self) {
        loop {
            if let Some(value) = self.raised.pop() {
                let mut next = self.last_use[value];
                while let Some(at) = next.checked_sub(1) {
                    let (user, position, before) = self.uses[at as usize];
                    self.visit(user, position as usize..position as usize + 1);
                    next = before;
                }
            } else if let Some(segment) = self.new_segments.pop() {
                self.reach(segment);
            } else {
                return;
            }
        }
    }

    fn reach(&mut self, segment: Segment) {
        let f = self.f;
        if !self.reached.insert(segment) {
            return;
        }
        for &inst in self.flow.insts(f, segment) {
            for (position, &operand) in (0..).zip(f.operands(inst)) {
                if self.states[operand] != State::Varying {
                    self.uses.push((inst, position, self.last_use[operand]));
                    self.last_use[operand] = self.uses.len() as u32;
                }
            }
            self.visit(inst, 0..f.operands(inst).len());
        }
    }

    /// Looks at `inst` anew, now that its operands at `changed` have risen.
    fn visit(&mut self, inst: Inst, changed: std::ops::Range<usize>) {
        let (f, operands) = (self.f, self.f.operands(inst));
        let state = match f.op(inst).meaning {
            Meaning::Constant if !f.attrs(inst).is_annotated() => {
                f.constant(f.result(inst)).map_or(State::Varying, State::Constant)
            }
            Meaning::Pure(_) => {
                if operands.iter().any(|&value| self.states[value] == State::NotComputed) {
                    return;
                }
                let folded = fold(f, inst, |value| self.states[value].constant());
                folded.map_or(State::Varying, State::Constant)
            }
            Meaning::Return => {
                for index in changed {
                    let state = self.results[index].join(self.states[operands[index]]);
                    if std::mem::replace(&mut self.results[index], state) != state && f.is_final() {
                        self.sent.push(Message::Result { callee: self.index, index, state });
                    }
                }
                return;
            }
            Meaning::Jump | Meaning::Branch | Meaning::Switch | Meaning::Yield => {
                return self.leave(inst, changed);
            }
            Meaning::Regions(_) => return self.leave(inst, changed),
            Meaning::Call if self.calls.contains_key(&inst) => {
                let (callee, sees_results) = self.calls[&inst];
                let state = |index: usize| self.states[operands[index]];
                let news =
                    changed.map(|index| Message::Argument { callee, index, state: state(index) });
                self.sent.extend(news);
                if sees_results { State::NotComputed } else { State::Varying }
            }
            Meaning::Unknown if f.op(inst).is_terminator => {
                // It may return anything.
                let (callee, state) = (self.index, State::Varying);
                let indices = 0..self.results.len();
                return self.sent.extend(indices.map(|index| Message::Result {
                    callee,
                    index,
                    state,
                }));
            }
            _ => State::Varying,
        };
        f.results(inst).iter().for_each(|&result| self.raise(result, state));
    }

    /// Passes the arguments of `exit` along the edges that it may take.
    fn leave(&mut self, exit: Inst, changed: std::ops::Range<usize>) {
        let (f, flow) = (self.f, &self.flow);
        let Some(segment) = flow.segment_of(exit) else { return };
        let Some((_, transfer)) = flow.exit(segment) else { return };
        let mut raised = SmallVec::<[(Value, State); 8]>::new();
        let only = match transfer.choice {
            Choice::Case(selector) => match self.states[selector] {
                State::NotComputed => return,
                State::Constant(bits) => transfer.edge_for(bits),
                State::Varying => None,
            },
            Choice::StartCount(counter) => {
                raised.push((counter.value, State::Varying));
                None
            }
            _ => None,
        };
        let may_be_new = match only {
            Some(_) => f.operands(exit)[changed.clone()]
                .iter()
                .any(|&v| transfer.choice == Choice::Case(v)),
            None => self.opened.insert(segment),
        };
        // While the set of edges stays, only those with a changed argument need a look.
        let edges = match only {
            Some(edge) => std::slice::from_ref(edge),
            None if may_be_new || f.successors(exit).is_empty() => &transfer.edges,
            None => {
                let first = transfer.edges.partition_point(|edge| edge.args.end <= changed.start);
                let count = transfer.edges[first..].partition_point(|e| e.args.start < changed.end);
                &transfer.edges[first..first + count]
            }
        };
        for edge in edges.iter().filter(|edge| edge.to != Destination::Caller) {
            let (params, args) = (f.destination_params(edge.to), &edge.args);
            let risen = if may_be_new {
                args.clone()
            } else {
                args.start.max(changed.start)..args.end.min(changed.end)
            };
            let param = |at: usize| params[params.len() - (args.end - at)];
            raised.extend(risen.map(|at| (param(at), self.states[f.operands(exit)[at]])));
            self.new_segments.extend(flow.segment_at(edge.to));
        }
        raised.into_iter().for_each(|(param, state)| self.raise(param, state));
    }

    /// Each value in use that is constant without saying so, and where to make that constant.
    fn findings(&self, is_constant_free: bool) -> Vec<(Value, u64, Point)> {
        let (f, flow) = (self.f, &self.flow);
        let finding = |(value, state): (Value, &State)| {
            let bits = state.constant().filter(|_| self.last_use[value] > 0)?;
            let segment = flow.definer(f, value).filter(|_| f.constant(value).is_none())?;
            // Where a constant has a price, a call that is made anyway is the cheaper way to get it.
            let crosses_call = match f.def(value) {
                ValueDef::Result(inst) => self.calls.contains_key(&inst),
                _ => segment.index() == 0,
            };
            (is_constant_free || !crosses_call)
                .then(|| (value, bits, Point::top_of(f, flow, segment)))
        };
        self.states.iter().filter_map(finding).collect()
    }
}
