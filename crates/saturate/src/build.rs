//! Builds the e-graph, in one walk of the dominator tree, and records that walk as a script.

mod calls;
mod memory;
mod params;

use crate::analysis::is_safe;
use crate::language::LEAF;
use crate::rewrite::Rewriter;
use crate::script::{Script, Step};
use crate::{Head, Node};
use cranelift_entity::SecondaryMap;
use egg::Id;
use ovir_alias::{Certainty, Clobbers, Places, State, Summaries};
use ovir_facts::Facts;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Check, Choice, DYNAMIC, Function, Inst, Meaning, Memory, Type, Value, attr};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Returns `None` for code that has no order to walk it in, as a graph region need not.
pub(crate) fn build(
    f: &Function,
    flow: &Flow,
    summaries: &Summaries,
    rewriter: &mut Rewriter<'_>,
) -> Option<Script> {
    let defines_on_edges = |segment| {
        flow.exit(segment)
            .is_some_and(|(inst, _)| !f.successors(inst).is_empty() && !f.results(inst).is_empty())
    };
    // The walk never meets an unreachable segment, so one must use nothing that may be replaced.
    let is_bare = |&inst: &Inst| f.op(inst).is_terminator && f.operands(inst).is_empty();
    let is_walkable =
        |segment| flow.is_reachable(segment) || flow.insts(f, segment).iter().all(is_bare);
    if flow.segments().any(|segment| !is_walkable(segment) || defines_on_edges(segment)) {
        return None;
    }
    let places = Places::new(f, flow);
    let entry = *flow.preorder().first()?;
    let mut builder = Builder {
        f,
        flow,
        clobbers: Clobbers::new(f, flow, &places, summaries),
        places: &places,
        summaries,
        certainty: Certainty::new(f, flow, summaries),
        rewriter,
        script: Script {
            steps: Vec::with_capacity(f.inst_capacity() + 2 * flow.len()),
            ..Script::default()
        },
        classes: SecondaryMap::new(),
        captures: FxHashMap::default(),
        states: FxHashMap::default(),
        shared_calls: FxHashMap::default(),
        visits: SecondaryMap::new(),
        here: entry,
        scope: entry,
        load_op: None,
        leaves: 0,
    };
    builder.classes.resize(f.value_capacity());
    builder.visits.resize(flow.len());
    for &segment in flow.preorder() {
        builder.enter(segment);
        flow.insts(f, segment).iter().try_for_each(|&inst| builder.add_inst(inst))?;
        builder.leave(segment);
    }
    Some(builder.script)
}

#[derive(Clone, Copy, Default)]
struct Visit {
    is_done: bool,
    is_dead: bool,
    /// The edge that it is known to take, by its case.
    case: Option<Option<u64>>,
}

struct Builder<'a, 'r> {
    f: &'a Function,
    flow: &'a Flow,
    places: &'a Places,
    summaries: &'a Summaries,
    clobbers: Clobbers,
    certainty: Certainty,
    rewriter: &'a mut Rewriter<'r>,
    script: Script,
    /// Each value's class, and the scope that defines it.
    classes: SecondaryMap<Value, Option<(Id, Segment)>>,
    captures: FxHashMap<(Value, Segment), Id>,
    states: FxHashMap<State, Id>,
    /// The last of each set of equal calls with several results.
    shared_calls: FxHashMap<Node, (Segment, Inst)>,
    visits: SecondaryMap<Segment, Visit>,
    here: Segment,
    scope: Segment,
    /// The op of the loads met so far.
    load_op: Option<ovir_ir::Op>,
    leaves: u64,
}

impl Builder<'_, '_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Id {
        self.rewriter.add(self.rewriter.egraph.analysis.constant_node(ty, bits))
    }

    fn leaf(&mut self, ty: Type, facts: Option<Facts>) -> Id {
        self.leaf_from(self.here, ty, facts)
    }

    fn leaf_from(&mut self, from: Segment, ty: Type, facts: Option<Facts>) -> Id {
        if let Some(bits) = facts.and_then(|facts| facts.as_constant()) {
            return self.constant(ty, bits);
        }
        self.leaves += 1;
        let node = Node::atom(&LEAF, ty, self.leaves);
        let class = self.rewriter.add(node);
        let data = &mut self.rewriter.egraph[class].data;
        data.facts = facts.or(data.facts);
        data.since = self.flow.preorder_index(from);
        self.rewriter.record(|journal, _| journal.leaves.push((class, facts)));
        class
    }

    fn define(&mut self, value: Value, class: Id) {
        self.classes[value] = Some((class, self.scope));
        self.script.steps.push(Step::Define(value, class));
    }

    /// The class of `value` in the current scope, if the walk has met its definition.
    fn class(&mut self, value: Value) -> Option<Id> {
        let (class, scope) = self.classes[value]?;
        let class = if scope == self.scope { class } else { self.capture(value, class) };
        Some(self.rewriter.egraph.find(class))
    }

    /// The instruction that defines `value`, if it is in this scope, so that its operands may be
    /// used here too.
    fn local_maker(&self, value: Value) -> Option<Inst> {
        let (_, scope) = self.classes[value]?;
        self.f.defining_inst(value).filter(|_| scope == self.scope)
    }

    fn capture(&mut self, value: Value, outer: Id) -> Id {
        if let Some(&class) = self.captures.get(&(value, self.scope)) {
            return class;
        }
        let facts = self.rewriter.egraph[outer].data.facts;
        let class = self.leaf_from(self.scope, self.f.ty(value), facts);
        self.captures.insert((value, self.scope), class);
        self.script.captured.push((value, outer));
        self.script.steps.push(Step::Capture(value, class));
        class
    }

    fn add_inst(&mut self, inst: Inst) -> Option<()> {
        let (f, op) = (self.f, self.f.op(inst));
        let mut children = SmallVec::new();
        for &operand in f.operands(inst) {
            children.push(self.class(operand)?);
        }
        let Some(head) = self.head(inst) else {
            self.keep(inst, &children);
            return Some(());
        };
        if f.results(inst).len() > 1 {
            if !self.share_results(inst, Node { head, children: children.clone() }) {
                self.keep(inst, &children);
            }
            return Some(());
        }
        let result = f.result(inst);
        let class = if let Some(class) = self.alias(inst, &children) {
            self.script.steps.push(Step::Alias(inst, class));
            class
        } else {
            let form = Node { head, children };
            let sure_from = self.certainty.of(inst, self.here).segment;
            let (class, floor) = match op.meaning {
                Meaning::Memory(Memory::Load) => self.load(inst, &form.children, sure_from)?,
                // The shape of a buffer is gone once it is freed.
                Meaning::Memory(_) => (self.rewriter.add(form.clone()), self.here),
                _ => (self.rewriter.add(form.clone()), sure_from),
            };
            self.hold_below(floor, class);
            self.script.steps.push(Step::Float { inst, class, form, floor, sure_from });
            class
        };
        self.classes[result] = Some((class, self.scope));
        Some(())
    }

    /// Records that `class` is not hoisted past `floor`, if it has no form that is safe.
    fn hold_below(&mut self, floor: Segment, class: Id) {
        let (egraph, floor) = (&mut self.rewriter.egraph, self.flow.preorder_index(floor));
        if self.rewriter.weights.at(self.here) > 1
            && egraph[class].data.since < floor
            && !egraph[class].nodes.iter().any(|node| is_safe(egraph, node))
        {
            egraph[class].data.since = floor;
        }
    }

    /// The head of an instruction that does nothing but give its results.
    fn head(&mut self, inst: Inst) -> Option<Head> {
        use Memory::{Cast, Dim, Field, GlobalAddress, Load, Offset};
        let (op, attrs) = (self.f.op(inst), self.f.attrs(inst));
        let detail = match op.meaning {
            _ if attrs.is_annotated() => None,
            Meaning::Call => return self.call_head(inst),
            // A run that never asks for a declared global does not need it to exist.
            Meaning::Memory(GlobalAddress) if !self.summaries.is_defined(self.f, inst) => None,
            Meaning::Constant => self.f.constant(self.f.result(inst)),
            Meaning::Pure(_) | Meaning::Tuple | Meaning::Memory(Offset | Dim | Cast | Load) => {
                Some(0)
            }
            Meaning::Lanes(_) if attrs.is_empty() => Some(0),
            Meaning::Extract
            | Meaning::FunctionValue
            | Meaning::Memory(GlobalAddress | Field)
            | Meaning::Lanes(_)
            | Meaning::Ambient => Some(self.script.attrs.insert_full(attrs.clone()).0 as u64 + 1),
            _ => None,
        };
        Some(Head { op, detail: detail?, ty: self.f.ty(self.f.result(inst)) })
    }

    /// The class that a floating instruction merely repeats, if there is one.
    fn alias(&mut self, inst: Inst, operands: &[Id]) -> Option<Id> {
        let f = self.f;
        match &f.op(inst).meaning {
            _ if f.op(inst).is_copy() => Some(operands[0]),
            Meaning::Memory(Memory::Cast) => {
                (f.ty(f.result(inst)) == f.ty(f.operands(inst)[0])).then_some(operands[0])
            }
            Meaning::Memory(Memory::Dim) => self.dimension(inst, operands),
            Meaning::Extract => {
                let maker = self.local_maker(f.operands(inst)[0]);
                let maker = maker.filter(|&at| matches!(f.op(at).meaning, Meaning::Tuple))?;
                self.class(f.operands(maker)[f.attrs(inst).number(attr::FIELD)? as usize])
            }
            _ => None,
        }
    }

    fn keep(&mut self, inst: Inst, operands: &[Id]) {
        let (f, op) = (self.f, self.f.op(inst));
        let is_plain_store =
            matches!(op.meaning, Meaning::Memory(Memory::Store)) && !f.attrs(inst).is_annotated();
        let states = is_plain_store.then(|| self.store(inst, operands)).flatten();
        let start = self.script.operands.len();
        self.script.operands.extend(operands);
        self.script.steps.push(Step::Keep {
            inst,
            operands: start..self.script.operands.len(),
            states,
        });
        // The results of an op with regions are the parameters of the segment after it.
        if !matches!(op.meaning, Meaning::Regions(_)) {
            for &result in f.results(inst) {
                let facts = f.as_check(inst).and_then(|check| self.established(check));
                let class = self.leaf(f.ty(result), facts);
                self.define(result, class);
            }
        }
    }

    fn facts(&mut self, value: Value) -> Option<Facts> {
        let class = self.class(value)?;
        self.rewriter.egraph[class].data.facts
    }

    /// What is known of a check's result. That is a leaf, so what relies on this stays below the
    /// check. One that cannot pass establishes nothing.
    fn established(&mut self, check: Check) -> Option<Facts> {
        let value = self.facts(check.value)?;
        let [lower, upper] = match check.table {
            Some((buffer, dimension)) => {
                let size = self.f.ty(buffer).as_buffer()?.shape.as_ref()?[dimension];
                let size = if size == DYNAMIC { i64::MAX } else { size };
                [0, size as u64].map(|bound| Some(Facts::constant(Type::INDEX.scalar()?, bound)))
            }
            None => [check.lower, check.upper].map(|bound| self.facts(bound?)),
        };
        value.between(lower, upper).or(Some(value))
    }

    fn leave(&mut self, segment: Segment) {
        self.visits[segment].is_done = true;
        if let Some((_, transfer)) = self.flow.exit(segment)
            && let Choice::Case(selector) = transfer.choice
        {
            let selector =
                self.class(selector).and_then(|class| self.rewriter.egraph[class].data.constant);
            self.visits[segment].case =
                selector.and_then(|bits| transfer.edge_for(bits)).map(|edge| edge.case);
        }
    }
}
