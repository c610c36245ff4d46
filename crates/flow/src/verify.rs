//! Checks that each value is defined before it is used.

use crate::{Flow, Segment, token_order, tokens};
use cranelift_entity::SecondaryMap;
use ovir_ir::{Diagnostic, Function, Inst, Meaning, Module, Sequential, Value};
use rayon::prelude::*;

/// The whole verifier: structure and types, then dominance, then the order of tokens.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    verify_in(module, |_| true)
}

/// The same, in those of the [units](Module::units) whose indices `is_picked`.
pub fn verify_in(
    module: &Module,
    is_picked: impl Fn(usize) -> bool + Sync,
) -> Result<(), Diagnostic> {
    ovir_ir::verify_ops_in(module, &is_picked)?;
    let units = module.units().enumerate().filter(|&(index, _)| is_picked(index));
    units.find_map_first(|(_, unit)| verify_unit(unit).err()).map_or(Ok(()), Err)
}

fn verify_unit(f: &Function) -> Result<(), Diagnostic> {
    let flow = Flow::new(f);
    verify_dominance(f, &flow)?;
    token_order::verify_signature(f)?;
    if tokens::has_tokens(f) { token_order::verify_body(f, &flow) } else { Ok(()) }
}

/// How a message names `value`.
pub(crate) fn describe(f: &Function, value: Value) -> String {
    f.value_name(value).map_or("a value".into(), |name| format!("`%{name}`"))
}

fn verify_dominance(f: &Function, flow: &Flow) -> Result<(), Diagnostic> {
    let definitions = Definitions::new(f, flow);
    for (user, value) in definitions.loose_uses() {
        if !definitions.reaches_from_outside_or_graph(value, user) {
            let name = describe(f, value);
            let message =
                format!("`{}` uses {name}, whose definition does not dominate it", f.op(user).name);
            return Err(
                Diagnostic::new(f.loc(user), message).note(f.value_loc(value), "defined here")
            );
        }
    }
    Ok(())
}

/// Whether each value of a verified function is defined before it is used. In a graph region one
/// need not be, and may even be defined by itself.
pub fn is_ordered(f: &Function) -> bool {
    if !f.all_insts().any(|inst| is_graph(f, inst) && !f.regions(inst).is_empty()) {
        return true;
    }
    let flow = Flow::new(f);
    let definitions = Definitions::new(f, &flow);
    let is_captured = |(user, value)| {
        definitions
            .holder(value, user)
            .is_some_and(|(holder, segment)| definitions.dominates(value, holder, segment))
    };
    definitions.loose_uses().all(is_captured)
}

/// Whether a sole block of the op's may use a value before defining it, as MLIR allows.
fn is_graph(f: &Function, op: Inst) -> bool {
    matches!(f.op(op).meaning, Meaning::Unknown | Meaning::Module)
        && f.op(op).interface::<Sequential>().is_none()
}

struct Definitions<'a> {
    f: &'a Function,
    flow: &'a Flow,
    /// Each live value's segment, and how many of that segment's instructions end before it exists.
    sites: SecondaryMap<Value, Option<(Segment, u32)>>,
    positions: SecondaryMap<Inst, u32>,
}

impl<'a> Definitions<'a> {
    fn new(f: &'a Function, flow: &'a Flow) -> Self {
        let (mut sites, mut positions) = (SecondaryMap::new(), SecondaryMap::new());
        sites.resize(f.value_capacity());
        positions.resize(f.inst_capacity());
        for segment in flow.segments() {
            for (position, &inst) in (0..).zip(flow.insts(f, segment)) {
                positions[inst] = position;
                f.results(inst).iter().for_each(|&v| sites[v] = Some((segment, position + 1)));
            }
            // A later segment corrects the results of the op with regions that ends this one.
            flow.params(f, segment).iter().for_each(|&param| sites[param] = Some((segment, 0)));
        }
        Self { f, flow, sites, positions }
    }

    #[inline]
    fn dominates(&self, value: Value, user: Inst, segment: Segment) -> bool {
        self.sites[value].is_some_and(|(definer, position)| match definer == segment {
            true => position <= self.positions[user],
            false => self.flow.dominates(definer, segment),
        })
    }

    /// The uses that the dominator tree alone does not justify.
    fn loose_uses(&self) -> impl Iterator<Item = (Inst, Value)> {
        self.flow.preorder().iter().flat_map(move |&segment| {
            self.flow.insts(self.f, segment).iter().flat_map(move |&user| {
                let operands = self.f.operands(user).iter().map(move |&value| (user, value));
                operands.filter(move |&(user, value)| !self.dominates(value, user, segment))
            })
        })
    }

    /// The op that holds `user` in the region that defines `value`, and its segment.
    fn holder(&self, value: Value, user: Inst) -> Option<(Inst, Segment)> {
        let f = self.f;
        let region = f.region_of(self.flow.block(self.sites[value]?.0));
        let mut holders = std::iter::successors(Some(user), |&inst| f.parent(inst));
        let holder = holders
            .find(|&inst| f.block_of(inst).is_some_and(|block| f.region_of(block) == region))?;
        Some((holder, self.flow.segment_of(holder)?))
    }

    fn reaches_from_outside_or_graph(&self, value: Value, user: Inst) -> bool {
        let f = self.f;
        self.holder(value, user).is_some_and(|(holder, segment)| {
            let is_sole_block =
                f.region_of(self.flow.block(segment)).is_some_and(|r| f.blocks(r).len() == 1);
            is_sole_block && f.parent(holder).is_some_and(|op| is_graph(f, op))
                || self.dominates(value, holder, segment)
        })
    }
}
