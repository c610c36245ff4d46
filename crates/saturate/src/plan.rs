//! Decides which instructions the result has, and where.
//!
//! *Serving* replays the walk that built the e-graph. Where the source defines a value, it reuses a
//! copy of that class that dominates the spot, or makes one in the chosen form. That form may need a
//! leaf that is out of scope here, or an op that may trap and that the source did not run here; the
//! source's own form, which is always right, then stands in.
//!
//! *Placing* is Click's global code motion: each copy that something uses goes to the least
//! loop-nested segment between its operands and its uses, and the latest on a tie.

use crate::analysis::{is_safe, may_be_made};
use crate::choose::{Choices, same_form};
use crate::cost::weighed;
use crate::script::{Script, Step};
use crate::weights::Weights;
use crate::{CostModel, EGraph, Node};
use cranelift_entity::SecondaryMap;
use egg::Id;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Function, Inst, Meaning, Memory, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(crate) enum Kind<'a> {
    /// A value that the skeleton defines.
    Defined(Value),
    /// The value of its one operand, an item of an outer scope.
    Captured,
    /// An instruction of the skeleton.
    Kept(Inst),
    /// A floating instruction of the source, in its own form.
    Reused(Inst, &'a Node),
    /// A new instruction, made to serve the given value.
    Made(Value, &'a Node),
}

pub(crate) struct Item<'a> {
    pub kind: Kind<'a>,
    /// The class that it is a copy of. An instruction of the skeleton has none.
    pub class: Option<usize>,
    /// A range of [`Plan::operands`].
    pub operands: Range<usize>,
    /// Where it was asked for.
    home: Segment,
    earliest: Segment,
    /// Above this it may rest on a cell that was never written, which upstream reads as poison.
    trusted_from: Segment,
    /// The common dominator of its uses, and in the end its place. `None` if nothing uses it.
    pub place: Option<Segment>,
    /// Whether it is a constant that stands at the top of its scope.
    pub is_pooled: bool,
}

impl<'a> Item<'a> {
    pub fn node(&self) -> Option<&'a Node> {
        match self.kind {
            Kind::Reused(_, node) | Kind::Made(_, node) => Some(node),
            _ => None,
        }
    }
}

/// Items come after their operands.
#[derive(Default)]
pub(crate) struct Plan<'a> {
    pub items: Vec<Item<'a>>,
    pub operands: Vec<usize>,
    /// If not, copies keep the source's forms, and the plan only shares and removes.
    pub takes_choices: bool,
    /// The item that serves each value, kept only if inner scopes or an observer will ask.
    pub served: SecondaryMap<Value, usize>,
    /// For an observer, the class that kept a value from having its chosen form.
    pub obstacles: FxHashMap<Value, usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Planner<'a, 'f> {
    pub f: &'f Function,
    pub flow: &'a Flow,
    pub egraph: &'a EGraph,
    pub script: &'a Script,
    pub choices: &'a Choices<'a>,
    pub costs: &'a CostModel,
    pub weights: Weights<'a>,
    pub is_observed: bool,
}

impl<'a> Planner<'a, '_> {
    /// A plan that takes the choices, whatever that costs.
    pub fn follow(self) -> Plan<'a> {
        self.serve(true).place(self)
    }

    /// A plan that costs no more than the source, with each op weighed where it stands.
    pub fn plan(self) -> Plan<'a> {
        let cost = |node, place| weighed(self.costs.of(self.egraph, node), self.weights.at(place));
        let best = self.follow();
        // Extraction pays for a class once, but scopes can force several copies of it. So what is
        // made must be paid for by what is dropped or hoisted.
        let (mut debt, mut places) = (0.0, SecondaryMap::<Inst, Option<Segment>>::new());
        for item in &best.items {
            match (&item.kind, item.place) {
                (Kind::Made(_, node), Some(place)) => debt += cost(node, place),
                (&Kind::Reused(inst, _), place) => places[inst] = place,
                _ => {}
            }
        }
        let mut here = self.flow.preorder()[0];
        for step in &self.script.steps {
            match *step {
                _ if debt <= 0.0 => break,
                Step::Enter(segment) => here = segment,
                Step::Float { inst, ref form, .. } if places[inst] != Some(here) => {
                    debt -= cost(form, here) - places[inst].map_or(0.0, |place| cost(form, place));
                }
                Step::Alias(..) => debt -= weighed(self.costs.of_one_op(), self.weights.at(here)),
                _ => {}
            }
        }
        if debt <= 0.0 {
            return best;
        }
        self.serve(false).place(self)
    }

    fn serve(self, takes_choices: bool) -> Plan<'a> {
        let entry = self.flow.preorder()[0];
        let items = Vec::with_capacity(self.script.steps.len());
        let mut server = Server {
            planner: self,
            plan: Plan { items, takes_choices, ..Plan::default() },
            here: entry,
            copies: vec![None; self.choices.class_count()],
            is_stuck: vec![false; self.choices.class_count()],
            pending: Vec::new(),
        };
        self.script.steps.iter().for_each(|step| server.step(step));
        server.plan
    }
}

struct Server<'a, 'f> {
    planner: Planner<'a, 'f>,
    plan: Plan<'a>,
    here: Segment,
    /// The last copy of each class. One that no longer dominates the walk never will again.
    copies: Vec<Option<usize>>,
    /// The classes whose chosen form has failed once, and is not tried again.
    is_stuck: Vec<bool>,
    pending: Vec<usize>,
}

impl<'a> Server<'a, '_> {
    fn step(&mut self, step: &'a Step) {
        let Planner { f, choices, script, .. } = self.planner;
        let (value, item) = match *step {
            Step::Enter(segment) => return self.here = segment,
            Step::Keep { states: Some([before, after]), .. }
                if choices.number(before) == choices.number(after) =>
            {
                return;
            }
            Step::Keep { inst, ref operands, .. } => {
                let operands = self.operands(&script.operands[operands.clone()]);
                let item = self.push(Kind::Kept(inst), None, operands);
                return self.plan.items[item].place = Some(self.here);
            }
            Step::Capture(value, class) => {
                let (class, start) = (choices.number(class), self.plan.operands.len());
                self.plan.operands.push(self.plan.served[value]);
                self.push(Kind::Captured, Some(class), start..start + 1);
                return;
            }
            Step::Define(value, class) => {
                let class = choices.number(class);
                let is_constant = choices.node(class).is_some_and(|node| node.constant().is_some());
                let copy = self.copy(class).or_else(|| {
                    (is_constant && self.plan.takes_choices).then(|| self.make(class, value))?
                });
                (value, copy.unwrap_or_else(|| self.push(Kind::Defined(value), Some(class), 0..0)))
            }
            Step::Alias(inst, class) => {
                let copy = self.make(choices.number(class), f.result(inst));
                (f.result(inst), copy.expect("an alias names a constant or a dominating value"))
            }
            Step::Float { inst, class, ref form, floor, sure_from } => {
                (f.result(inst), self.float(inst, choices.number(class), form, [floor, sure_from]))
            }
        };
        if !script.captured.is_empty() || self.planner.is_observed {
            self.plan.served[value] = item;
        }
    }

    fn float(
        &mut self,
        inst: Inst,
        class: usize,
        own: &'a Node,
        [floor, sure_from]: [Segment; 2],
    ) -> usize {
        let Planner { f, egraph, choices, .. } = self.planner;
        if let Some(copy) = self.copy(class) {
            return copy;
        }
        let has_better = self.plan.takes_choices
            && choices.node(class).is_some_and(|node| !same_form(egraph, node, own));
        has_better.then(|| self.make(class, f.result(inst))).flatten().unwrap_or_else(|| {
            let operands = self.operands(&own.children);
            let item = self.push(Kind::Reused(inst, own), Some(class), operands);
            if !is_safe(egraph, own) {
                let (item, flow) = (&mut self.plan.items[item], self.planner.flow);
                item.earliest = flow.later(item.earliest, floor);
                item.trusted_from = flow.later(item.trusted_from, sure_from);
            }
            item
        })
    }

    /// The copy of `class` that dominates the walk.
    #[inline]
    fn copy(&self, class: usize) -> Option<usize> {
        self.copies[class]
            .filter(|&copy| self.planner.flow.dominates(self.plan.items[copy].home, self.here))
    }

    /// Finds or makes a copy of `class`, and of what it needs, in their chosen forms.
    fn make(&mut self, class: usize, serving: Value) -> Option<usize> {
        let Planner { flow, egraph, choices, .. } = self.planner;
        // Inside an unknown op a name may mean something else, or nothing.
        let sees_symbols = flow.scope(self.here) == flow.preorder().first().copied();
        self.pending.push(class);
        while let Some(&wanted) = self.pending.last() {
            if self.copy(wanted).is_some() {
                self.pending.pop();
                continue;
            }
            let is_usable = |node: &&Node| match node.head.op.meaning {
                Meaning::Call if !sees_symbols => false,
                _ => !node.is_leaf() && may_be_made(egraph, node),
            };
            let Some(node) =
                choices.node(wanted).filter(|_| !self.is_stuck[wanted]).filter(is_usable)
            else {
                self.pending.drain(..).for_each(|class| self.is_stuck[class] = true);
                if self.planner.is_observed {
                    self.plan.obstacles.insert(serving, wanted);
                }
                return None;
            };
            let children = node.children.iter().map(|&child| choices.number(child));
            match children.clone().find(|&child| self.copy(child).is_none()) {
                Some(missing) => self.pending.push(missing),
                None => {
                    let operands = self.operands(&node.children);
                    self.push(Kind::Made(serving, node), Some(wanted), operands);
                }
            }
        }
        self.copy(class)
    }

    fn operands(&mut self, classes: &[Id]) -> Range<usize> {
        let start = self.plan.operands.len();
        for &class in classes {
            let copy = self.copy(self.planner.choices.number(class));
            self.plan.operands.push(copy.expect("an operand is served before its user"));
        }
        start..self.plan.operands.len()
    }

    fn push(&mut self, kind: Kind<'a>, class: Option<usize>, operands: Range<usize>) -> usize {
        let Planner { flow, costs, .. } = self.planner;
        let (here, top) = (self.here, flow.scope(self.here).unwrap_or(self.here));
        let mut item = Item {
            kind,
            class,
            operands,
            home: here,
            earliest: here,
            trusted_from: top,
            place: None,
            is_pooled: false,
        };
        if let Some(node) = item.node() {
            let is_pooled = node.constant().is_some() && costs.target.pools_constants();
            let op = node.head.op;
            let is_new_call = matches!((&item.kind, &op.meaning), (Kind::Made(..), Meaning::Call));
            item.earliest = if is_new_call { here } else { top };
            for &operand in &self.plan.operands[item.operands.clone()] {
                item.earliest = flow.later(item.earliest, self.plan.items[operand].earliest);
                item.trusted_from =
                    flow.later(item.trusted_from, self.plan.items[operand].trusted_from);
            }
            // Facts prove such an op safe only if its operands are real values.
            if op.as_pure().is_some_and(|pure| !pure.hazards.is_empty())
                || matches!(op.meaning, Meaning::Memory(Memory::Load))
            {
                item.earliest = flow.later(item.earliest, item.trusted_from);
            }
            (item.is_pooled, item.home) = (is_pooled, if is_pooled { top } else { here });
        } else if let Kind::Captured = item.kind {
            (item.home, item.earliest) = (top, top);
        }
        self.plan.items.push(item);
        class.into_iter().for_each(|class| self.copies[class] = Some(self.plan.items.len() - 1));
        self.plan.items.len() - 1
    }
}

impl<'a> Plan<'a> {
    fn place(mut self, planner: Planner<'a, '_>) -> Self {
        let Planner { f, flow, egraph, weights: Weights { placement, .. }, .. } = planner;
        for index in (0..self.items.len()).rev() {
            let item = &self.items[index];
            let Some(latest) = item.place else { continue };
            let place = match item.node() {
                // Memory may change or be freed on the way down.
                Some(node)
                    if matches!(node.head.op.meaning, Meaning::Memory(_))
                        && !is_safe(egraph, node) =>
                {
                    placement.between(item.earliest, flow.common_dominator(item.home, latest))
                }
                Some(_) if !item.is_pooled => placement.between(item.earliest, latest),
                _ => item.home,
            };
            // An unknown op may care where its operands are defined, as affine ops do.
            let holds_back = match item.kind {
                Kind::Kept(inst) => matches!(f.op(inst).meaning, Meaning::Unknown),
                _ => matches!(item.kind, Kind::Captured),
            };
            for &operand in &self.operands[item.operands.clone()] {
                let operand = &mut self.items[operand];
                let user = if holds_back { operand.home } else { place };
                operand.place =
                    Some(operand.place.map_or(user, |other| flow.common_dominator(other, user)));
            }
            self.items[index].place = Some(place);
        }
        self
    }
}
