//! Chooses the calls to inline, and the order in which to do it.
//!
//! Inlining callees first would copy the end of a chain of calls once for each link. So the choices
//! are made callees first, but a function's own calls are expanded ahead of time only if its body is
//! needed twice or more. Any other is copied as it is, and its calls are expanded in the copy. Time
//! is then linear in the size of the result. Functions that wait for no other are expanded in
//! parallel.

use crate::expand::{Body, Call, expand};
use crate::traits::Traits;
use crate::{CallGraph, calls_of_itself};
use ovir_ir::{
    Attrs, Copier, Diagnostic, Function, Inst, Module, Staples, Straight, Symbols, attr,
};
use ovir_pass::{Changed, Stats};
use rayon::prelude::*;

/// The most ops that inlining may add to a module.
pub const OP_LIMIT: u64 = 10_000_000;

/// A call that may legally be inlined.
pub struct Candidate<'a> {
    pub caller: &'a Function,
    pub call: Inst,
    /// How many ops would stand in the place of the call, once the callee's own calls are inlined.
    pub size: u64,
    /// Whether the callee goes with this call.
    pub is_only_use: bool,
    /// Whether ops with regions would have to become blocks, so that a return can leave them.
    pub returns_early: bool,
    /// Whether only an explicit wish should inline it: the call is annotated, or the callee is
    /// pinned, holds an op that Ovir does not understand, would make a frame much larger, or would
    /// bring control flow to where there should be none.
    pub is_delicate: bool,
    /// How many ops the module had, and how many the choices so far add.
    pub module_size: u64,
    pub growth: u64,
}

/// Inlines each call that `wants` picks, and removes the private functions that lose their last use
/// by that, or that never had one unless `keeps_unused`.
pub fn inline(
    module: &mut Module,
    staples: Staples,
    keeps_unused: bool,
    wants: impl Fn(&Candidate<'_>) -> bool,
    stats: &mut Stats,
) -> Result<Changed, Diagnostic> {
    let graph = CallGraph::new(module)?;
    let mut in_use = graph.in_use(|_| false);
    if keeps_unused {
        in_use.fill(true);
    }
    let mut plan = Plan::new(module, &graph, &in_use);
    plan.choose(module, &graph, wants)?;
    let inlined = plan.nodes.iter().map(|node| node.copies).sum();
    let stays: Vec<_> = (0..in_use.len())
        .map(|f| in_use[f] && plan.nodes[f + 1].stays(graph.linkage.is_exposed(f)))
        .collect();
    plan.carry_out(module, &stays, staples);
    module.remove_functions(|function| !stays[function]);
    let removed = stays.len() - module.functions.len();
    stats.add("calls inlined", inlined);
    stats.add("calls that are recursive, `no_inline` or otherwise must stay", plan.illegal);
    stats.add("functions removed", removed);
    Ok(Changed::from(inlined + removed > 0))
}

/// Puts a copy of `f` in the place of each call that it makes of itself, if that adds at most
/// `limit` ops, and it has no slot and no unknown op. Returns how many there were.
pub fn inline_into_itself(f: &mut Function, staples: Staples, limit: u64) -> usize {
    let calls: Vec<_> = calls_of_itself(f).map(|inst| Call { inst, callee: 0 }).collect();
    if calls.is_empty() || f.attrs(f.root()).has(attr::NO_INLINE) {
        return 0;
    }
    let body = Body::new(f);
    let traits = Traits::new(f, &body.exits, &body.slots);
    let is_plain = traits.is_copyable && !traits.has_unknown_ops && !traits.has_slots;
    let may_go = |call: &Call| {
        !f.attrs(call.inst).has(attr::NO_INLINE) && !stands_in_straight_code(f, call.inst)
    };
    if !is_plain || !calls.iter().all(may_go) || traits.size * calls.len() as u64 > limit {
        return 0;
    }
    let source = [f.clone()];
    expand(f, &calls, &source, &[body], &mut Copier::default(), staples);
    calls.len()
}

fn stands_in_straight_code(f: &Function, call: Inst) -> bool {
    f.parent(call).is_some_and(|op| f.op(op).interface::<Straight>().is_some())
}

/// What is planned for one of [`Module::units`].
#[derive(Clone, Copy, Default)]
struct Node {
    traits: Traits,
    /// How many calls and function values name it, and how many of those are inlined.
    uses: usize,
    copies: usize,
}

impl Node {
    fn stays(&self, is_exposed: bool) -> bool {
        is_exposed || self.copies == 0 || self.uses > self.copies
    }
}

struct Plan {
    nodes: Vec<Node>,
    bodies: Vec<Body>,
    /// The units in use, callees first.
    order: Vec<usize>,
    /// How many calls of functions with a body cannot be inlined.
    illegal: usize,
}

impl Plan {
    fn new(module: &Module, graph: &CallGraph, in_use: &[bool]) -> Self {
        let linkage = &graph.linkage;
        let functions = graph.callees_first().iter().filter(|&&f| in_use[f]).map(|f| f + 1);
        let order: Vec<_> = functions.chain([0]).collect();
        let (mut nodes, bodies): (Vec<_>, Vec<_>) = (module.units().enumerate())
            .map(|(unit, f)| {
                let is_called = unit > 0 && !linkage.calls_to(unit - 1).is_empty();
                let body = if is_called { Body::new(f) } else { Body::default() };
                let traits = match is_called || !linkage.calls_in(unit).is_empty() {
                    true => Traits::new(f, &body.exits, &body.slots),
                    false => Traits::default(),
                };
                (Node { traits, ..Node::default() }, body)
            })
            .unzip();
        for &unit in &order {
            let uses = linkage.calls_in(unit).iter().chain(linkage.values_in(unit));
            uses.for_each(|&(_, named)| nodes[named + 1].uses += 1);
        }
        Self { nodes, bodies, order, illegal: 0 }
    }

    fn choose(
        &mut self,
        module: &Module,
        graph: &CallGraph,
        wants: impl Fn(&Candidate<'_>) -> bool,
    ) -> Result<(), Diagnostic> {
        let (symbols, linkage) = (Symbols::new(module)?, &graph.linkage);
        let (module_size, mut growth) = (self.nodes.iter().map(|n| n.traits.size + 1).sum(), 0);
        for &unit in &self.order {
            let caller = module.unit(unit);
            let is_recursive =
                unit > 0 && (graph.is_recursive(unit - 1) || graph.recurs_by_value(unit - 1));
            for &(call, index) in linkage.calls_in(unit) {
                let (callee, Node { traits, uses, .. }) =
                    (&module.functions[index], self.nodes[index + 1]);
                let place = module.anchor_of(unit).unwrap_or(call);
                let is_legal = traits.is_copyable
                    && !graph.is_recursive(index)
                    && !callee.attrs(callee.root()).has(attr::NO_INLINE)
                    && !caller.attrs(call).has(attr::NO_INLINE)
                    && (!traits.needs_top_level
                        || unit > 0 && caller.parent(call) == Some(caller.root()))
                    && symbols.agree(place, module.anchors()[index]);
                let is_only_use = uses == 1 && !linkage.is_exposed(index);
                let candidate = || Candidate {
                    caller,
                    call,
                    size: traits.size,
                    is_only_use,
                    returns_early: traits.returns_early,
                    is_delicate: traits.has_unknown_ops
                        || traits.has_heavy_slots
                        || traits.has_slots && is_recursive
                        || traits.has_control_flow && stands_in_straight_code(caller, call)
                        || caller.attrs(call).is_annotated()
                        || module.is_pinned(callee),
                    module_size,
                    growth,
                };
                self.illegal += usize::from(!is_legal && callee.is_final());
                if !is_legal || !wants(&candidate()) {
                    continue;
                }
                growth += if is_only_use { 0 } else { traits.size.saturating_sub(1) };
                if growth > OP_LIMIT {
                    let message = format!(
                        "inlining would add more than {OP_LIMIT} ops; a function that is public, or \
                         is called twice, is copied and not moved"
                    );
                    return Err(Diagnostic::refusal(caller.loc(call), message));
                }
                self.nodes[unit].traits.absorb(&traits);
                self.nodes[index + 1].copies += 1;
                self.bodies[unit].calls.push(Call { inst: call, callee: index });
            }
        }
        Ok(())
    }

    /// The units to expand, in waves of which each needs only those before it.
    fn waves(&self, stays: &[bool]) -> Vec<Vec<usize>> {
        let (mut waves, mut ready_after) = (Vec::<Vec<_>>::new(), vec![0; self.nodes.len()]);
        for &unit in &self.order {
            let calls = self.bodies[unit].calls.iter();
            let Some(wave) = calls.map(|call| ready_after[call.callee + 1]).max() else { continue };
            let is_expanded = unit == 0 || stays[unit - 1] || self.nodes[unit].copies > 1;
            ready_after[unit] = wave + usize::from(is_expanded);
            if is_expanded {
                waves.resize(waves.len().max(wave + 1), Vec::new());
                waves[wave].push(unit);
            }
        }
        waves
    }

    fn carry_out(&mut self, module: &mut Module, stays: &[bool], staples: Staples) {
        for wave in self.waves(stays) {
            let take = |&unit: &usize| {
                let f = module.unit_mut(unit);
                let stand_in = Function::new(f.op(f.root()), Attrs::EMPTY, f.loc(f.root()));
                (std::mem::replace(f, stand_in), std::mem::take(&mut self.bodies[unit]))
            };
            let mut taken: Vec<_> = wave.iter().map(take).collect();
            let (functions, bodies) = (&module.functions[..], &self.bodies[1..]);
            taken.par_iter_mut().zip(&wave).for_each_init(
                Copier::default,
                |copier, ((f, body), &unit)| {
                    expand(f, &body.calls, functions, bodies, copier, staples);
                    if self.nodes[unit].copies > 0 {
                        *body = Body::new(f);
                    }
                },
            );
            for ((f, body), unit) in taken.into_iter().zip(wave) {
                (*module.unit_mut(unit), self.bodies[unit]) = (f, body);
            }
        }
    }
}
