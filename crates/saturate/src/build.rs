//! Builds the e-graph, in one walk of the dominator tree, and records that walk as a script.
//!
//! The walk knows which edges cannot be taken, so a parameter whose other inputs are dead takes its
//! one live input's class, and a chain of decided branches folds in a single pass.

use crate::language::LEAF;
use crate::rewrite::Rewriter;
use crate::{ClassData, Head, Node};
use cranelift_entity::{EntitySet, SecondaryMap};
use egg::Id;
use ovir_facts::Facts;
use ovir_flow::{Flow, Frontiers, Incoming, Segment};
use ovir_ir::{
    Attrs, Choice, Counter, DYNAMIC, Function, Inst, Meaning, Memory, Term, Type, Value,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What the walk met, in order.
pub(crate) enum Step {
    Enter(Segment),
    /// The skeleton defines a value.
    Define(Value, Id),
    /// A scope uses a value of an outer one. It is in sight from the scope's entry.
    Capture(Value, Id),
    /// An op that the e-graph holds. The node's children are in the order of the operands.
    Float(Inst, Id, Node),
    /// An op that only names a class anew.
    Alias(Inst, Id),
    /// An op of the skeleton, with the range of [`Script::operands`] that are its operands.
    Keep(Inst, Range<usize>),
}

#[derive(Default)]
pub(crate) struct Script {
    pub steps: Vec<Step>,
    pub operands: Vec<Id>,
    /// The values that an inner scope uses, with their classes in their own scopes.
    pub captured: Vec<(Value, Id)>,
    /// The attributes of each global's address, by its node's detail.
    pub globals: indexmap::IndexSet<Attrs>,
}

/// Returns `None` for code that has no order to walk it in, as a graph region need not.
pub(crate) fn build(f: &Function, flow: &Flow, rewriter: &mut Rewriter<'_>) -> Option<Script> {
    let defines_on_edges = |segment| {
        flow.exit(segment)
            .is_some_and(|(inst, _)| !f.successors(inst).is_empty() && !f.results(inst).is_empty())
    };
    if flow.preorder().len() != flow.len() || flow.segments().any(defines_on_edges) {
        return None;
    }
    let mut builder = Builder {
        f,
        flow,
        rewriter,
        script: Script {
            steps: Vec::with_capacity(f.inst_capacity() + 2 * flow.len()),
            ..Script::default()
        },
        classes: SecondaryMap::new(),
        captures: FxHashMap::default(),
        visits: SecondaryMap::new(),
        scope: *flow.preorder().first()?,
        memory: 0,
        serial: 0,
    };
    builder.classes.resize(f.value_capacity());
    builder.visits.resize(flow.len());
    let memory_joins = memory_joins(f, flow);
    for &segment in flow.preorder() {
        builder.enter(segment, memory_joins.contains(segment));
        flow.insts(f, segment).iter().try_for_each(|&inst| builder.add_inst(inst))?;
        builder.visits[segment].memory = Some(builder.memory);
    }
    Some(builder.script)
}

/// The segments at whose top memory may not be as their dominator left it.
fn memory_joins(f: &Function, flow: &Flow) -> EntitySet<Segment> {
    let writes =
        |&segment: &Segment| flow.insts(f, segment).iter().any(|&inst| f.op(inst).writes_memory());
    let writers: Vec<_> = flow.segments().filter(writes).collect();
    let mut joins = EntitySet::new();
    if !writers.is_empty() {
        joins.extend(Frontiers::new(flow).joins(&writers));
    }
    joins
}

#[derive(Clone, Copy, Default)]
struct Visit {
    /// The state of memory at the segment's end, once the walk has been there.
    memory: Option<u64>,
    is_dead: bool,
    /// The edge that it is known to take, by its case.
    case: Option<Option<u64>>,
}

struct Builder<'a, 'r> {
    f: &'a Function,
    flow: &'a Flow,
    rewriter: &'a mut Rewriter<'r>,
    script: Script,
    /// Each value's class, and the scope that defines it.
    classes: SecondaryMap<Value, Option<(Id, Segment)>>,
    captures: FxHashMap<(Value, Segment), Id>,
    visits: SecondaryMap<Segment, Visit>,
    scope: Segment,
    memory: u64,
    /// The last number given to a leaf or a state of memory.
    serial: u64,
}

impl Builder<'_, '_> {
    fn enter(&mut self, segment: Segment, is_memory_join: bool) {
        let (f, flow) = (self.f, self.flow);
        self.script.steps.push(Step::Enter(segment));
        self.scope = flow.scope(segment).unwrap_or(segment);
        let inherited = flow.dominator(segment).and_then(|dominator| self.visits[dominator].memory);
        self.memory = inherited.filter(|_| !is_memory_join).unwrap_or_else(|| self.next_serial());

        let live: smallvec::SmallVec<[_; 4]> =
            flow.incoming(segment).filter(|i| self.may_take(i)).collect();
        self.visits[segment].is_dead = live.is_empty() && segment != self.scope;
        let is_settled = live.iter().all(|incoming| {
            self.visits[incoming.from].memory.is_some()
                && incoming.transfer.choice != Choice::Unknown
        });
        let counter = live.iter().find_map(|incoming| match incoming.transfer.choice {
            Choice::StartCount(counter) => Some(counter),
            _ => None,
        });
        let params = flow.params(f, segment);
        for (index, &param) in params.iter().enumerate() {
            let class = match counter.filter(|counter| counter.value == param) {
                Some(counter) => {
                    let facts = self.counter_facts(counter);
                    self.leaf(f.ty(param), facts)
                }
                None if is_settled => self.join(param, params.len() - index, &live),
                None => self.leaf(f.ty(param), None),
            };
            self.define(param, class);
        }
    }

    fn may_take(&self, incoming: &Incoming<'_>) -> bool {
        let from = self.visits[incoming.from];
        !from.is_dead && from.case.is_none_or(|case| case == incoming.edge.case)
    }

    /// The class of a parameter, `from_last` before the end, all of whose inputs are known.
    fn join(&mut self, param: Value, from_last: usize, edges: &[Incoming<'_>]) -> Id {
        let f = self.f;
        let args = edges.iter().map(|edge| f.operands(edge.inst)[edge.edge.args.end - from_last]);
        let classes: smallvec::SmallVec<[Id; 4]> = args.filter_map(|arg| self.class(arg)).collect();
        if let Some(&first) =
            classes.first().filter(|&first| classes.iter().all(|class| class == first))
        {
            return first;
        }
        let facts = classes.iter().map(|&class| self.rewriter.egraph[class].data.facts);
        let facts = facts.reduce(|a, b| Some(a?.join(&b?))).flatten();
        self.leaf(f.ty(param), facts)
    }

    /// A counter stays below its upper bound, and above its lower one unless a step can wrap.
    fn counter_facts(&mut self, counter: Counter) -> Option<Facts> {
        let scalar = self.f.ty(counter.value).scalar()?;
        let [lower, upper, step] = [counter.lower, counter.upper, counter.step].map(|bound| {
            let class = self.class(bound)?;
            let facts = self.rewriter.egraph[class].data.facts?;
            let (signed, unsigned) = (facts.signed_bounds(), facts.unsigned_bounds());
            Some::<(i128, i128)>(match counter.is_unsigned {
                true => (unsigned.0.into(), unsigned.1.into()),
                false => (signed.0.into(), signed.1.into()),
            })
        });
        let (lower, last, step) = (lower?, upper?.1 - 1, step?);
        let min = if counter.is_unsigned { 0 } else { -i128::from(scalar.sign_bit()) };
        let never_wraps = step.0 >= 0 && last + step.1 <= min + i128::from(scalar.mask());
        let first = if never_wraps { lower.0 } else { min };
        // A loop with no trips has an empty range, which establishes nothing.
        match counter.is_unsigned {
            true => Facts::unsigned_range(scalar, first.try_into().ok()?, last.try_into().ok()?),
            false => Facts::signed_range(scalar, first.try_into().ok()?, last.try_into().ok()?),
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Id {
        self.rewriter.add(self.rewriter.egraph.analysis.constant_node(ty, bits))
    }

    fn leaf(&mut self, ty: Type, facts: Option<Facts>) -> Id {
        if let Some(bits) = facts.and_then(|facts| facts.as_constant()) {
            return self.constant(ty, bits);
        }
        let node = Node::atom(&LEAF, ty, self.next_serial());
        let class = self.rewriter.add(node);
        if facts.is_some() {
            self.rewriter.egraph[class].data = ClassData::new(ty, facts);
        }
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

    fn capture(&mut self, value: Value, outer: Id) -> Id {
        if let Some(&class) = self.captures.get(&(value, self.scope)) {
            return class;
        }
        let class = self.leaf(self.f.ty(value), self.rewriter.egraph[outer].data.facts);
        self.captures.insert((value, self.scope), class);
        self.script.captured.push((value, outer));
        self.script.steps.push(Step::Capture(value, class));
        class
    }

    fn add_inst(&mut self, inst: Inst) -> Option<()> {
        let f = self.f;
        let mut children = smallvec::SmallVec::new();
        for &operand in f.operands(inst) {
            children.push(self.class(operand)?);
        }
        let Some(detail) = self.detail(inst) else {
            self.keep(inst, &children);
            return Some(());
        };
        let result = f.result(inst);
        let class = if let Some(class) = self.alias(inst, &children) {
            self.script.steps.push(Step::Alias(inst, class));
            class
        } else {
            let node = Node { head: Head { op: f.op(inst), detail, ty: f.ty(result) }, children };
            let class = self.rewriter.add(node.clone());
            self.script.steps.push(Step::Float(inst, class, node));
            class
        };
        self.classes[result] = Some((class, self.scope));
        Some(())
    }

    /// The [`Head::detail`] of an instruction that floats.
    fn detail(&mut self, inst: Inst) -> Option<u64> {
        let attrs = self.f.attrs(inst);
        match self.f.op(inst).meaning {
            _ if attrs.is_annotated() => None,
            Meaning::Constant => self.f.constant(self.f.result(inst)),
            Meaning::Pure(_) | Meaning::Memory(Memory::Offset | Memory::Dim | Memory::Cast) => {
                Some(0)
            }
            Meaning::Memory(Memory::Load) => Some(self.memory),
            Meaning::Memory(Memory::GlobalAddress) => {
                Some(self.script.globals.insert_full(attrs.clone()).0 as u64)
            }
            _ => None,
        }
    }

    /// The class that a floating instruction merely repeats, if there is one.
    fn alias(&mut self, inst: Inst, operands: &[Id]) -> Option<Id> {
        let f = self.f;
        match &f.op(inst).meaning {
            Meaning::Pure(pure) if matches!(pure.term, Term::Operand(0)) => Some(operands[0]),
            Meaning::Memory(Memory::Cast) if f.ty(f.result(inst)) == f.ty(f.operands(inst)[0]) => {
                Some(operands[0])
            }
            Meaning::Memory(Memory::Dim) => {
                let buffer = f.operands(inst)[0];
                let shape = f.ty(buffer).as_buffer()?.shape.as_ref()?;
                let index =
                    usize::try_from(self.rewriter.egraph[operands[1]].data.constant?).ok()?;
                if *shape.get(index)? != DYNAMIC {
                    return Some(self.constant(Type::INDEX, shape[index] as u64));
                }
                let allocation = f.defining_inst(buffer)?;
                let is_local = self.classes[buffer]?.1 == self.scope;
                let allocates = matches!(
                    f.op(allocation).meaning,
                    Meaning::Memory(Memory::Slot | Memory::Alloc)
                );
                let earlier = shape[..index].iter().filter(|&&size| size == DYNAMIC).count();
                self.class(*f.operands(allocation).get(earlier).filter(|_| allocates && is_local)?)
            }
            _ => None,
        }
    }

    fn keep(&mut self, inst: Inst, operands: &[Id]) {
        let (f, flow) = (self.f, self.flow);
        let start = self.script.operands.len();
        self.script.operands.extend(operands);
        self.script.steps.push(Step::Keep(inst, start..self.script.operands.len()));
        if f.op(inst).writes_memory() {
            self.memory = self.next_serial();
        }
        // The results of an op with regions are the parameters of the segment after it.
        if !matches!(f.op(inst).meaning, Meaning::Regions(_)) {
            for &result in f.results(inst) {
                let class = self.leaf(f.ty(result), None);
                self.define(result, class);
            }
        }
        if let Some(segment) = flow.segment_of(inst)
            && let Some((_, transfer)) = flow.exit(segment).filter(|&(exit, _)| exit == inst)
            && let Choice::Case(selector) = transfer.choice
        {
            let selector =
                self.class(selector).and_then(|class| self.rewriter.egraph[class].data.constant);
            self.visits[segment].case =
                selector.and_then(|bits| transfer.edge_for(bits)).map(|edge| edge.case);
        }
    }
}
