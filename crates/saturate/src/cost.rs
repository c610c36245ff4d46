//! What a node costs once it is written out.

use crate::analysis::is_in_range;
use crate::weights::HEAVIEST;
use crate::{EGraph, Node};
use ovir_ir::{Body, Form, Target};
use ovir_rules::{Costs, Measure};
use std::sync::Arc;

/// How many parts a unit of the measure has. Each op costs one part more, so fewer ops win a tie,
/// and no op is free.
const PARTS: u64 = 1 << 10;
/// The cost of what the target cannot write. The source may hold such an op; no rule adds one.
const UNWRITABLE: u64 = 1 << 40;
/// The most units that a callee's body counts for, which keeps a call below [`UNWRITABLE`].
const WORK_LIMIT: u64 = 1 << 20;

/// A cost in units of the measure, unless it is that of what cannot be written.
pub(crate) fn in_units(cost: u64) -> Option<f64> {
    (cost < UNWRITABLE).then(|| cost as f64 / PARTS as f64)
}

/// What an op of this cost comes to with its weight. No loop makes up for what cannot be written.
#[inline]
pub(crate) fn weighed(cost: u64, weight: u64) -> f64 {
    cost as f64 * if cost < UNWRITABLE { weight } else { HEAVIEST } as f64
}

#[derive(Clone)]
pub struct CostModel {
    pub measure: Measure,
    /// What a cost file puts in the place of the measure.
    pub listed: Arc<Costs>,
    pub target: Arc<dyn Target>,
}

impl CostModel {
    /// The cost of an op that only copies a value.
    pub(crate) fn of_one_op(&self) -> u64 {
        PARTS + 1
    }

    pub(crate) fn of(&self, egraph: &EGraph, node: &Node) -> u64 {
        let cost = self.of_one_lane(egraph, node);
        let is_per_lane = node.head.ty.is_tile() && node.constant().is_none();
        match is_per_lane && cost < UNWRITABLE {
            true => (cost * node.head.ty.lane_count() as u64).min(UNWRITABLE - 1),
            false => cost,
        }
    }

    #[inline]
    fn of_one_lane(&self, egraph: &EGraph, node: &Node) -> u64 {
        let (op, result) = (node.head.op, node.head.ty.element());
        if op == &crate::language::LEAF {
            return 0;
        }
        let mut operands = node.children.iter().map(|&child| &egraph[child].data).peekable();
        let operand = operands.peek().map_or(result, |first| first.ty.element());
        let constant = node.constant().or_else(|| operands.find_map(|it| it.constant));
        let form = Form { op, operand, result, constant, in_range: is_in_range(egraph, node) };
        let price = match op.body() {
            Some(body) if !self.target.has_defined_ops() => self.unfolded(egraph, node, body),
            _ => self.price(&form),
        };
        let Some((units, size)) = price else { return UNWRITABLE };
        let units = self.listed.of(&form).map_or(units, u64::from);
        let body = egraph.analysis.callees.of(node).map_or(0, |callee| callee.work);
        let body = u64::from(body).min(WORK_LIMIT);
        match self.measure {
            Measure::Latency => (units + body) * PARTS + size,
            // A callee's body only breaks ties.
            Measure::Count => units * PARTS + size + body.min(PARTS / 2),
        }
    }

    /// What the measure charges for `form`, and how many ops are written for it.
    fn price(&self, form: &Form) -> Option<(u64, u64)> {
        let size = u64::from(self.target.size(form)?);
        match self.measure {
            Measure::Latency => Some(((u64::from(form.op.cost) + size).saturating_sub(1), size)),
            Measure::Count => Some((size, size)),
        }
    }

    /// The price of a node that is written as `body`. It counts one op more, so that on a tie the
    /// body's own nodes win, which can be shared and moved.
    fn unfolded(&self, egraph: &EGraph, node: &Node, body: &Body) -> Option<(u64, u64)> {
        let operands = node.children.iter().map(|&child| &egraph[child].data);
        let constant = egraph.analysis.constant_node(node.head.ty, 0).head.op;
        let forms = body.forms(
            operands.map(|it| (it.constant, it.ty.element())),
            node.head.ty.element(),
            constant,
        );
        forms.iter().try_fold((0, 1), |(all_units, all_size), form| {
            let (units, size) = self.price(form)?;
            Some((all_units + self.listed.of(form).map_or(units, u64::from), all_size + size))
        })
    }
}
