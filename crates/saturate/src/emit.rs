//! Writes a plan back into its function.
//!
//! Items keep the order in which they were served, so what did not move stays as the source had it,
//! a hoisted op lands at the end of its new segment and a sunk one at the start. Hoisting can bring
//! one copy of a class above another; the second then goes.

use crate::analysis::is_in_range;
use crate::plan::{Item, Kind, Plan};
use crate::script::Script;
use crate::{EGraph, Node};
use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Attr, Attrs, Block, Function, Inst, Meaning, NewInst, Value, attr};
use ovir_pass::Changed;
use smallvec::SmallVec;

pub(crate) fn emit(
    f: &mut Function,
    flow: &Flow,
    egraph: &EGraph,
    script: &Script,
    plan: &Plan<'_>,
) -> Changed {
    let mut emitter = Emitter { f, egraph, script, changed: Changed::No };
    let mut values: Vec<Option<Value>> = vec![None; plan.items.len()];
    let classes = plan.items.iter().filter_map(|item| item.class).max().map_or(0, |last| last + 1);
    let mut copies: Vec<Option<(Segment, Value)>> = vec![None; classes];
    let mut bodies = SecondaryMap::<Block, Vec<Inst>>::with_capacity(emitter.f.block_capacity());
    for (index, segment) in in_order(flow, plan) {
        let item = &plan.items[index];
        let copy = item.class.and_then(|class| copies[class]);
        if let Some((_, value)) =
            copy.filter(|&(above, _)| item.node().is_some() && flow.dominates(above, segment))
        {
            values[index] = Some(value);
            continue;
        }
        let operands = plan.operands[item.operands.clone()].iter();
        let operands: SmallVec<[_; 4]> =
            operands.map(|&i| values[i].expect("operands come first")).collect();
        let (inst, value) = emitter.write(item, &operands);
        bodies[flow.block(segment)].extend(inst);
        values[index] = value;
        if let Some((class, value)) = item.class.zip(value) {
            copies[class] = Some((segment, value));
        }
    }
    let Emitter { f, mut changed, .. } = emitter;
    for segment in flow.segments().filter(|&segment| !flow.is_reachable(segment)) {
        bodies[flow.block(segment)].extend(flow.insts(f, segment));
    }
    for segment in flow.segments() {
        if let ovir_ir::Destination::Block(block) = flow.head(segment)
            && f.insts(block) != bodies[block]
        {
            f.clear_insts(block);
            bodies[block].iter().for_each(|&inst| f.append(block, inst));
            changed = Changed::Yes;
        }
    }
    changed
}

/// The live items and their segments, in the order of the result.
fn in_order(flow: &Flow, plan: &Plan<'_>) -> impl Iterator<Item = (usize, Segment)> {
    let keyed = plan.items.iter().enumerate().filter_map(|(index, item)| {
        let segment = item.place?;
        let tier = match item.kind {
            Kind::Captured => 0,
            _ if item.is_pooled => 1,
            Kind::Kept(inst) if flow.exit(segment).is_some_and(|(exit, _)| exit == inst) => 3,
            _ => 2,
        };
        Some((u64::from(flow.preorder_index(segment)) << 34 | tier << 32 | index as u64, segment))
    });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by_key(|&(key, _)| key);
    keyed.into_iter().map(|(key, segment)| (key as u32 as usize, segment))
}

struct Emitter<'a> {
    f: &'a mut Function,
    egraph: &'a EGraph,
    script: &'a Script,
    changed: Changed,
}

impl Emitter<'_> {
    /// The item's instruction, and the value that stands for its class.
    fn write(&mut self, item: &Item<'_>, operands: &[Value]) -> (Option<Inst>, Option<Value>) {
        let inst = match item.kind {
            Kind::Defined(value) => return (None, Some(value)),
            Kind::Captured => return (None, Some(operands[0])),
            Kind::Kept(inst) => {
                self.set_operands(inst, operands);
                // An annotated op is a leaf, which rules take to be no poison.
                let attrs = self.f.attrs(inst);
                if self.f.op(inst).as_pure().is_some() && attrs.iter().any(|attr| attr.is_property)
                {
                    self.f.set_attrs(inst, attrs.annotations());
                    self.changed = Changed::Yes;
                }
                return (Some(inst), None);
            }
            Kind::Reused(inst, node) => {
                self.set_operands(inst, operands);
                // Flags that promise no poison held only for the uses that the source had.
                let attrs = node.head.op.as_pure().map(|_| self.attrs(node));
                if let Some(attrs) = attrs.filter(|attrs| attrs != self.f.attrs(inst)) {
                    self.f.set_attrs(inst, attrs);
                    self.changed = Changed::Yes;
                }
                inst
            }
            Kind::Made(serving, node) => self.create(node, operands, serving),
        };
        (Some(inst), Some(self.f.result(inst)))
    }

    fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        if self.f.operands(inst) != operands {
            self.f.operands_mut(inst).copy_from_slice(operands);
            self.changed = Changed::Yes;
        }
    }

    fn attrs(&self, node: &Node) -> Attrs {
        match &node.head.op.meaning {
            Meaning::Call => {
                let callee = self.egraph.analysis.callees.get(node.head.detail);
                Attrs::property(attr::CALLEE, Attr::Symbol(callee.name))
            }
            _ if node.head.detail != 0 => self.script.attrs[node.head.detail as usize - 1].clone(),
            Meaning::Pure(pure) if pure.poison.is_some() && is_in_range(self.egraph, node) => {
                Attrs::property(attr::IN_RANGE, Attr::Unit)
            }
            _ => Attrs::EMPTY,
        }
    }

    fn create(&mut self, node: &Node, operands: &[Value], serving: Value) -> Inst {
        let (head, loc) = (node.head, self.f.value_loc(serving));
        if let Some(bits) = node.constant() {
            return self.f.create_constant(head.op, head.ty, bits, loc);
        }
        let mut operands = SmallVec::<[_; 4]>::from_slice(operands);
        if head.op.is_commutative && self.f.constant(operands[0]).is_some() {
            operands.swap(0, 1);
        }
        let (results, attrs) = (&[head.ty], self.attrs(node));
        let inst = self.f.create(NewInst {
            operands: &operands,
            results,
            attrs,
            ..NewInst::new(head.op, loc)
        });
        self.f.inherit_name(self.f.result(inst), serving);
        inst
    }
}
