//! SSA construction: turns reads and writes of variables into values.
//!
//! This is Cytron's method. Each variable gets a *candidate* parameter on the iterated frontier of
//! its writes, and one walk of the dominator tree finds what reaches each read and each candidate.
//! Candidates that only ever receive one value, or that nothing needs, are dropped before the IR is
//! touched, so a parameter appears only where the variable is live and differs.

mod sites;

use crate::params::{add_args, add_param, is_carrying};
use crate::{Flow, Join, Segment, replace_uniform};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use indexmap::IndexMap;
use ovir_ir::{Edge, Function, Inst, NewInst, Op, Substitution, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::ops::Range;

/// What an instruction does to a variable, which is an index into the list of variables.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    /// Its result is the variable's value.
    Read(usize),
    Write(usize, Value),
}

pub struct Variable<'a> {
    pub ty: Type,
    /// The name for its parameters.
    pub name: &'a str,
    pub home: Home,
}

/// Where a variable starts afresh, with no value.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// At the top of its scope.
    Scope,
    /// At a segment that dominates its reads and writes.
    At(Segment),
    /// At the last such segment.
    Nearest,
}

/// What [`construct`] did.
pub struct Constructed {
    /// By variable.
    pub is_promoted: Vec<bool>,
    /// The reads and writes of those variables, which the caller must remove.
    pub spent: EntitySet<Inst>,
}

/// Replaces each read by the value that reaches it, and removes reads and writes. Where no write
/// reaches, the value is the result of a new `undefined` op at the top of the scope.
///
/// A variable is left alone if it is used in two scopes, or needs a parameter where an unknown op
/// branches. Returns whether each was promoted. `flow` is stale afterwards.
pub fn promote(
    f: &mut Function,
    flow: &Flow,
    variables: &[Variable<'_>],
    undefined: Op,
    access: impl Fn(&Function, Inst) -> Option<Access>,
) -> Vec<bool> {
    let Constructed { is_promoted, spent } = construct(f, flow, variables, undefined, access);
    for block in f.walk_blocks() {
        f.retain_insts(block, |inst| !spent.contains(inst));
    }
    is_promoted
}

/// As [`promote`], but leaves the reads and writes where they stand.
pub fn construct(
    f: &mut Function,
    flow: &Flow,
    variables: &[Variable<'_>],
    undefined: Op,
    access: impl Fn(&Function, Inst) -> Option<Access>,
) -> Constructed {
    let mut accesses = Lists::default();
    for segment in visiting_order(flow) {
        let insts = flow.insts(f, segment).iter();
        accesses.set(segment, insts.filter_map(|&inst| Some((inst, access(f, inst)?))));
    }
    let (is_promoted, mut sites) = sites::place(f, flow, variables, &accesses);
    // In preorder, and within a segment in the order of the variables.
    sites.sort_by_key(|&(segment, _)| flow.preorder_index(segment));

    let mut construction = Construction {
        flow,
        variables,
        undefined,
        first_new: f.value_capacity(),
        joins: Vec::with_capacity(sites.len()),
        candidates_at: Lists::default(),
        inputs: Lists::default(),
        undefined_values: IndexMap::default(),
        replaced: Substitution::default(),
        spent: EntitySet::with_capacity(f.inst_capacity()),
    };
    sites.chunk_by(|a, b| a.0 == b.0).for_each(|sites| construction.add_candidates(f, sites));
    construction.rename(f, &accesses, &is_promoted);
    replace_uniform(f, flow, &construction.joins, &mut construction.replaced);
    construction.materialize(f);
    Constructed { is_promoted, spent: construction.spent }
}

fn visiting_order(flow: &Flow) -> impl Iterator<Item = Segment> {
    let unreachable = flow.segments().filter(|&segment| !flow.is_reachable(segment));
    flow.preorder().iter().copied().chain(unreachable)
}

/// A list for each segment, all in one allocation.
struct Lists<T> {
    items: Vec<T>,
    ranges: SecondaryMap<Segment, Range<usize>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ranges: SecondaryMap::new() }
    }
}

impl<T> Lists<T> {
    fn set(&mut self, segment: Segment, items: impl IntoIterator<Item = T>) {
        let start = self.items.len();
        self.items.extend(items);
        self.ranges[segment] = start..self.items.len();
    }

    fn of(&self, segment: Segment) -> &[T] {
        &self.items[self.ranges[segment].clone()]
    }
}

#[derive(Clone, Copy)]
struct Candidate {
    variable: usize,
    /// A pending value, until found to be needed.
    param: Value,
}

/// A variable's definitions in the dominators of the current segment, and stale ones.
type Stack = SmallVec<[(Segment, Value); 2]>;

struct Construction<'a> {
    flow: &'a Flow,
    variables: &'a [Variable<'a>],
    undefined: Op,
    /// The index of the first candidate's parameter. The others follow, then the undefined values.
    first_new: usize,
    /// One for each candidate, in the order of their parameters.
    joins: Vec<Join>,
    candidates_at: Lists<Candidate>,
    /// What the edges out of a segment bring, in turn, to each candidate of their destination.
    inputs: Lists<Value>,
    /// By variable and scope. They are in no block until found to be needed.
    undefined_values: IndexMap<(usize, Segment), Value, FxBuildHasher>,
    replaced: Substitution,
    spent: EntitySet<Inst>,
}

impl Construction<'_> {
    /// `sites` are the variables that may need a parameter at one segment.
    fn add_candidates(&mut self, f: &mut Function, sites: &[(Segment, usize)]) {
        let candidates = sites.iter().map(|&(segment, variable)| {
            let param = f.create_pending(self.variables[variable].ty);
            self.joins.push(Join { param, segment, inputs: SmallVec::new() });
            Candidate { variable, param }
        });
        self.candidates_at.set(sites[0].0, candidates);
    }

    /// The indices of the candidates that `edge` feeds.
    fn fed_by(&self, edge: &Edge) -> Range<usize> {
        self.flow.segment_at(edge.to).map_or(0..0, |to| self.candidates_at.ranges[to].clone())
    }

    fn rename(&mut self, f: &mut Function, accesses: &Lists<(Inst, Access)>, is_promoted: &[bool]) {
        let flow = self.flow;
        let mut stacks = vec![Stack::new(); self.variables.len()];
        let mut inputs = Vec::new();
        for segment in visiting_order(flow) {
            for &Candidate { variable, param } in self.candidates_at.of(segment) {
                stacks[variable].push((segment, param));
            }
            for &(inst, access) in accesses.of(segment) {
                match access {
                    Access::Read(v) | Access::Write(v, _) if !is_promoted[v] => continue,
                    Access::Write(variable, value) => match stacks[variable].last_mut() {
                        Some(last) if last.0 == segment => last.1 = value,
                        _ => stacks[variable].push((segment, value)),
                    },
                    Access::Read(variable) => {
                        let mut value = self.current(f, &mut stacks, variable, segment);
                        // Where uses may precede definitions, a read may get its own result.
                        if self.replaced.resolve(value) == f.result(inst) {
                            value = self.undefined(f, variable, segment);
                        }
                        self.replaced.replace(f.result(inst), value);
                    }
                }
                self.spent.insert(inst);
            }
            for edge in flow.exit(segment).iter().flat_map(|(_, transfer)| &transfer.edges) {
                for index in self.fed_by(edge) {
                    let variable = self.candidates_at.items[index].variable;
                    let value = self.current(f, &mut stacks, variable, segment);
                    self.joins[index].inputs.extend(flow.is_reachable(segment).then_some(value));
                    inputs.push(value);
                }
            }
            self.inputs.set(segment, inputs.drain(..));
        }
    }

    fn current(
        &mut self,
        f: &mut Function,
        stacks: &mut [Stack],
        variable: usize,
        segment: Segment,
    ) -> Value {
        let flow = self.flow;
        while let Some(&(writer, value)) = stacks[variable].last() {
            if writer == segment || flow.is_reachable(segment) && flow.dominates(writer, segment) {
                return value;
            }
            stacks[variable].pop();
        }
        self.undefined(f, variable, segment)
    }

    fn undefined(&mut self, f: &mut Function, variable: usize, segment: Segment) -> Value {
        let scope = self.flow.scope(segment).unwrap_or(segment);
        *self.undefined_values.entry((variable, scope)).or_insert_with(|| {
            let Variable { ty, name, .. } = self.variables[variable];
            let new = NewInst { results: &[ty], ..NewInst::new(self.undefined, f.loc(f.root())) };
            let inst = f.create(new);
            f.set_value_name(f.result(inst), name);
            f.result(inst)
        })
    }

    /// Finds the candidates and undefined values that the remaining instructions need.
    fn needed(&mut self, f: &Function) -> EntitySet<Value> {
        let flow = self.flow;
        let mut needed = EntitySet::new();
        if f.value_capacity() == self.first_new {
            return needed;
        }
        let mut pending = Vec::new();
        for segment in flow.segments() {
            let kept = flow.insts(f, segment).iter().filter(|&&inst| !self.spent.contains(inst));
            let stray = if flow.is_reachable(segment) { &[] } else { self.inputs.of(segment) };
            let used = kept.flat_map(|&inst| f.operands(inst)).chain(stray);
            let used = used.map(|&value| self.replaced.resolve(value));
            pending.extend(used.filter(|value| value.index() >= self.first_new));
        }
        while let Some(value) = pending.pop() {
            let index = value.index().wrapping_sub(self.first_new);
            let (true, Some(join)) = (needed.insert(value), self.joins.get(index)) else {
                continue;
            };
            pending.extend(join.inputs.iter().map(|&input| self.replaced.resolve(input)));
            // Destinations that share their arguments must all take a new one.
            let variable = self.candidates_at.items[index].variable;
            for incoming in flow.incoming(join.segment).filter(|i| f.successors(i.inst).is_empty())
            {
                let shares = |edge: &&Edge| is_carrying(f, incoming.inst, edge);
                for edge in incoming.transfer.edges.iter().filter(shares) {
                    let at = &self.candidates_at.items[self.fed_by(edge)];
                    let found = at.binary_search_by_key(&variable, |candidate| candidate.variable);
                    pending.extend(found.map(|found| at[found].param));
                }
            }
        }
        needed
    }

    fn materialize(&mut self, f: &mut Function) {
        let flow = self.flow;
        let needed = self.needed(f);
        let candidates = self.candidates_at.items.iter().zip(&self.joins);
        for (candidate, join) in candidates.filter(|(_, join)| needed.contains(join.param)) {
            let Variable { ty, name, .. } = self.variables[candidate.variable];
            let param = add_param(f, flow, join.segment, ty);
            f.set_value_name(param, name);
            if !self.replaced.is_replaced(join.param) {
                self.replaced.replace(join.param, param);
            }
        }
        for segment in flow.segments().filter(|&segment| !self.inputs.of(segment).is_empty()) {
            let mut inputs = self.inputs.of(segment).iter();
            add_args(f, flow, segment, |edge| {
                let fed = self.candidates_at.items[self.fed_by(edge)].iter().zip(&mut inputs);
                fed.filter_map(|(to, &input)| needed.contains(to.param).then_some(input)).collect()
            });
        }
        // An unreachable segment may start in the middle of a block that runs.
        let (mut before, mut blocks) = (SecondaryMap::<Inst, Vec<Inst>>::new(), EntitySet::new());
        for (&(_, scope), &value) in &self.undefined_values {
            if needed.contains(value) {
                before[flow.insts(f, scope)[0]].extend(f.defining_inst(value));
                blocks.insert(flow.block(scope));
            }
        }
        for block in blocks.iter() {
            for inst in f.take_insts(block) {
                before[inst].iter().chain([&inst]).for_each(|&inst| f.append(block, inst));
            }
        }
        self.replaced.apply(f);
    }
}
