//! SSA construction: turns reads and writes of variables into values.
//!
//! This is Cytron's method. Each variable gets a *candidate* parameter on the iterated frontier of
//! its writes, and one walk of the dominator tree finds what reaches each read and each candidate.
//! Candidates that only ever receive one value, or that nothing needs, are dropped before the IR is
//! touched, so a parameter appears only where the variable is live and differs.

use crate::params::{add_args, add_param};
use crate::{Flow, Frontiers, Join, Segment, is_carrying, replace_uniform};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use ovir_ir::{Block, Edge, Function, Inst, NewInst, Op, Substitution, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// Where it starts afresh, with no value. That must dominate its reads and writes.
    pub home: Option<Segment>,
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
    let mut accesses = SecondaryMap::<Segment, Vec<(Inst, Access)>>::new();
    for segment in flow.segments() {
        let insts = flow.insts(f, segment).iter();
        accesses[segment] = insts.filter_map(|&inst| Some((inst, access(f, inst)?))).collect();
    }
    let mut construction = Construction {
        flow,
        variables,
        undefined,
        is_promoted: vec![true; variables.len()],
        candidates: Vec::new(),
        candidates_at: SecondaryMap::new(),
        inputs: SecondaryMap::new(),
        undefined_values: IndexMap::new(),
        replaced: Substitution::default(),
    };
    construction.place_candidates(f, &accesses);
    let is_promoted = construction.is_promoted.clone();
    for list in accesses.values_mut() {
        list.retain(|&(_, Access::Read(v) | Access::Write(v, _))| is_promoted[v]);
    }
    construction.rename(f, &accesses);
    construction.drop_uniform_candidates(f);

    let mut removed = EntitySet::new();
    removed.extend(accesses.values().flatten().map(|&(inst, _)| inst));
    construction.materialize(f, &removed);
    Constructed { is_promoted, spent: removed }
}

struct Candidate {
    variable: usize,
    /// Its parameter is a pending value, until found to be needed.
    join: Join,
}

struct Construction<'a> {
    flow: &'a Flow,
    variables: &'a [Variable<'a>],
    undefined: Op,
    is_promoted: Vec<bool>,
    candidates: Vec<Candidate>,
    /// Indices into `candidates`, in the order of their variables.
    candidates_at: SecondaryMap<Segment, Vec<usize>>,
    /// For each edge out of a segment, what it brings to each candidate of its destination.
    inputs: SecondaryMap<Segment, Vec<Vec<Value>>>,
    /// By variable and scope. They are in no block until found to be needed.
    undefined_values: IndexMap<(usize, Segment), Value>,
    replaced: Substitution,
}

impl Construction<'_> {
    fn place_candidates(
        &mut self,
        f: &mut Function,
        accesses: &SecondaryMap<Segment, Vec<(Inst, Access)>>,
    ) {
        let flow = self.flow;
        let count = self.variables.len();
        let mut writers = vec![Vec::new(); count];
        let homes = self.variables.iter().map(|variable| variable.home);
        let mut scopes: Vec<_> = homes.map(|home| home.map(|home| flow.scope(home))).collect();
        // Most variables of a front end's code never outlive a segment, and need no frontier.
        let mut is_read_from_above = vec![false; count];
        for &segment in flow.preorder() {
            for &(_, access) in &accesses[segment] {
                let (Access::Read(v) | Access::Write(v, _)) = access;
                self.is_promoted[v] &=
                    *scopes[v].get_or_insert(flow.scope(segment)) == flow.scope(segment);
                match access {
                    _ if writers[v].last() == Some(&segment) => {}
                    Access::Read(_) => is_read_from_above[v] = true,
                    Access::Write(..) => writers[v].push(segment),
                }
            }
        }
        let mut sealed = EntitySet::new();
        sealed.extend(flow.segments().filter(|&segment| flow.is_sealed(segment)));
        let mut frontiers = Frontiers::new(flow);
        for variable in (0..count).filter(|&variable| is_read_from_above[variable]) {
            let joins = frontiers.joins_where(&writers[variable], |join| {
                let home = self.variables[variable].home;
                home.is_none_or(|home| home != join && flow.dominates(home, join))
            });
            self.is_promoted[variable] &= !joins.iter().any(|&join| sealed.contains(join));
            for segment in joins.into_iter().filter(|_| self.is_promoted[variable]) {
                let param = f.create_pending(self.variables[variable].ty);
                self.candidates_at[segment].push(self.candidates.len());
                self.candidates.push(Candidate {
                    variable,
                    join: Join { param, segment, inputs: SmallVec::new() },
                });
            }
        }
    }

    fn rename(&mut self, f: &mut Function, accesses: &SecondaryMap<Segment, Vec<(Inst, Access)>>) {
        let flow = self.flow;
        // Each variable's definitions in the dominators of the current segment, and stale ones.
        let mut stacks = vec![Vec::<(Segment, Value)>::new(); self.variables.len()];
        let unreachable = flow.segments().filter(|&segment| !flow.is_reachable(segment));
        for segment in flow.preorder().iter().copied().chain(unreachable) {
            for &candidate in &self.candidates_at[segment] {
                let Candidate { variable, join } = &self.candidates[candidate];
                stacks[*variable].push((segment, join.param));
            }
            for &(inst, access) in &accesses[segment] {
                match access {
                    Access::Write(variable, value) => stacks[variable].push((segment, value)),
                    Access::Read(variable) => {
                        let value = self.current(f, &mut stacks, variable, segment);
                        self.replaced.replace(f.result(inst), value);
                    }
                }
            }
            for edge in flow.exit(segment).iter().flat_map(|(_, transfer)| &transfer.edges) {
                let at = flow.segment_at(edge.to).map(|to| self.candidates_at[to].clone());
                let mut inputs = Vec::new();
                for candidate in at.unwrap_or_default() {
                    let value =
                        self.current(f, &mut stacks, self.candidates[candidate].variable, segment);
                    self.candidates[candidate]
                        .join
                        .inputs
                        .extend(flow.is_reachable(segment).then_some(value));
                    inputs.push(value);
                }
                self.inputs[segment].push(inputs);
            }
        }
    }

    fn current(
        &mut self,
        f: &mut Function,
        stacks: &mut [Vec<(Segment, Value)>],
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
        let scope = flow.scope(segment).unwrap_or(segment);
        *self.undefined_values.entry((variable, scope)).or_insert_with(|| {
            let Variable { ty, name, .. } = self.variables[variable];
            let inst = f.create(NewInst {
                results: &[ty],
                ..NewInst::new(self.undefined, f.loc(f.root()))
            });
            f.set_value_name(f.result(inst), name);
            f.result(inst)
        })
    }

    fn drop_uniform_candidates(&mut self, f: &Function) {
        let joins = self.flow.preorder().iter().flat_map(|&segment| &self.candidates_at[segment]);
        let joins = joins.map(|&index| &self.candidates[index]);
        let joins: Vec<_> = joins.map(|candidate| candidate.join.clone()).collect();
        replace_uniform(f, self.flow, &joins, &mut self.replaced);
    }

    /// Finds the candidates and undefined values that the remaining instructions need.
    fn needed(&mut self, f: &Function, removed: &EntitySet<Inst>) -> EntitySet<Value> {
        let flow = self.flow;
        let candidates = self.candidates.iter().enumerate();
        let candidate_of: FxHashMap<_, _> = candidates.map(|(i, c)| (c.join.param, i)).collect();
        let used = f.walk().filter(|&inst| !removed.contains(inst)).flat_map(|i| f.operands(i));
        let mut pending: Vec<_> = used.map(|&value| self.replaced.resolve(value)).collect();
        let unreachable = flow.segments().filter(|&segment| !flow.is_reachable(segment));
        let stray = unreachable.flat_map(|segment| self.inputs[segment].iter().flatten());
        pending.extend(stray.map(|&value| self.replaced.resolve(value)));
        let mut needed = EntitySet::new();
        while let Some(value) = pending.pop() {
            let (true, Some(&index)) = (needed.insert(value), candidate_of.get(&value)) else {
                continue;
            };
            let Candidate { variable, join } = &self.candidates[index];
            pending.extend(join.inputs.iter().map(|&input| self.replaced.resolve(input)));
            // Destinations that share their arguments must all take a new one.
            for incoming in flow.incoming(join.segment).filter(|i| f.successors(i.inst).is_empty())
            {
                let shares = |edge: &&Edge| is_carrying(f, incoming.inst, edge);
                for edge in incoming.transfer.edges.iter().filter(shares) {
                    let at = flow.segment_at(edge.to).map_or(&[][..], |to| &self.candidates_at[to]);
                    let found = at.binary_search_by_key(variable, |&c| self.candidates[c].variable);
                    pending.extend(found.map(|found| self.candidates[at[found]].join.param));
                }
            }
        }
        needed
    }

    fn materialize(mut self, f: &mut Function, removed: &EntitySet<Inst>) {
        let flow = self.flow;
        let needed = self.needed(f, removed);
        for Candidate { variable, join } in &self.candidates {
            if needed.contains(join.param) {
                let Variable { ty, name, .. } = self.variables[*variable];
                let param = add_param(f, flow, join.segment, ty);
                f.set_value_name(param, name);
                if !self.replaced.is_replaced(join.param) {
                    self.replaced.replace(join.param, param);
                }
            }
        }
        for segment in flow.segments() {
            let Some((_, transfer)) = flow.exit(segment) else { continue };
            add_args(f, flow, segment, |edge| {
                let to = flow.segment_at(transfer.edges[edge].to);
                let candidates = to.iter().flat_map(|&to| &self.candidates_at[to]);
                let inputs = candidates.zip(&self.inputs[segment][edge]);
                let inputs =
                    inputs.filter(|&(&c, _)| needed.contains(self.candidates[c].join.param));
                inputs.map(|(_, &input)| input).collect()
            });
        }
        let mut undefined = SecondaryMap::<Block, Vec<Inst>>::new();
        for (&(_, scope), &value) in &self.undefined_values {
            undefined[flow.block(scope)]
                .extend(f.defining_inst(value).filter(|_| needed.contains(value)));
        }
        for (block, first) in undefined.iter().filter(|(_, first)| !first.is_empty()) {
            let rest = f.take_insts(block);
            first.iter().chain(&rest).for_each(|&inst| f.append(block, inst));
        }
        self.replaced.apply(f);
    }
}
