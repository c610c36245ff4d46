//! `thread-jumps`: decides conditions from the branches that lead to them.
//!
//! A condition that the dominating branches decide becomes a constant. Where only one way into a
//! small block decides its branch, that way gets a copy of the block, which jumps straight on. No
//! loop's header is copied, so no loop gains a second entry.

use super::comparison::Comparison;
use super::known::Known;
use crate::job::{self, Job, is_light};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_flow::{Duplicator, Edit, Flow, Incoming, Point, Segment, take_successor};
use ovir_ir::{Block, Choice, Destination, Function, Inst, Meaning, Staples, Value};
use ovir_pass::{OptionDef, PassDef};
use smallvec::SmallVec;

/// A block with more parameters than this is not looked into.
const PARAM_LIMIT: usize = 32;

const THRESHOLD: OptionDef = OptionDef::count(
    "threshold",
    8,
    "The most ops in a block that is copied. If ops are what is counted, only a test is.",
);

pub(super) fn pass() -> PassDef {
    let doc = "Decides conditions from the branches that lead to them, copying a small block where \
               only one way in does.";
    PassDef::new("thread-jumps", doc, &[THRESHOLD], |options| {
        let threshold = options.count(&THRESHOLD) as usize;
        let branches = |f: &Function| f.block_capacity() > 1;
        job::pass(options.context, "conditions decided", branches, move |job| {
            decide(job, threshold)
        })
    })
}

/// An edge that can go through a copy of `block`, and on to its successor `taken`.
struct Shortcut {
    branch: Inst,
    successor: usize,
    block: Block,
    taken: usize,
}

fn decide(Job { f, flow, staples, time_counts, .. }: Job<'_>, threshold: usize) -> usize {
    let mut headers = EntitySet::new();
    for &from in flow.reverse_postorder() {
        let goes_back = |&to: &Segment| flow.preorder_index(to) <= flow.preorder_index(from);
        headers.extend(flow.successors(from).filter(goes_back));
    }
    let mut walk = Walk {
        flow,
        headers,
        threshold: time_counts.then_some(threshold),
        known: Known::default(),
        is_copyable: SecondaryMap::new(),
        edit: Edit::new(f, staples),
        staples,
        decided: 0,
    };
    let mut shortcuts = Vec::new();
    let mut marks = SecondaryMap::<Segment, usize>::with_capacity(flow.len());
    for &segment in flow.preorder() {
        walk.known.rewind(flow.dominator(segment).map_or(0, |above| marks[above]));
        walk.enter(segment);
        marks[segment] = walk.known.mark();
        shortcuts.extend(flow.outgoing(segment).filter_map(|edge| walk.shortcut(edge)));
    }
    let Walk { edit, decided, .. } = walk;
    edit.finish();
    if !shortcuts.is_empty() {
        let mut duplicator = Duplicator::new(f, staples, shortcuts.iter().map(|cut| cut.block));
        for &Shortcut { branch, successor, block, taken } in &shortcuts {
            let (copy, end) = duplicator.copy(f, block);
            take_successor(f, staples, end, taken);
            f.successors_mut(branch)[successor].block = copy;
        }
        duplicator.finish(f);
    }
    decided + shortcuts.len()
}

struct Walk<'a, 'f> {
    flow: &'a Flow,
    headers: EntitySet<Segment>,
    /// `None` if a copy must add no op.
    threshold: Option<usize>,
    known: Known,
    is_copyable: SecondaryMap<Segment, Option<bool>>,
    edit: Edit<'f>,
    staples: Staples,
    decided: usize,
}

impl Walk<'_, '_> {
    fn enter(&mut self, segment: Segment) {
        let flow = self.flow;
        let mut ways_in = flow.incoming(segment).filter(|edge| !flow.dominates(segment, edge.from));
        if let (Some(only), None) = (ways_in.next(), ways_in.next())
            && flow.dominator(segment) == Some(only.from)
        {
            self.known.assume_edge(self.edit.f, only);
        }
        if self.known.mark() == 0 {
            return;
        }
        for index in 0..flow.insts(self.edit.f, segment).len() {
            self.decide_inst(segment, flow.insts(self.edit.f, segment)[index]);
        }
    }

    fn decide_inst(&mut self, segment: Segment, inst: Inst) {
        let f = &*self.edit.f;
        let Some(&first) = f.operands(inst).first() else { return };
        let exit = self.flow.exit(segment).filter(|&(last, _)| last == inst);
        let chooses = exit.is_some_and(|(_, transfer)| transfer.choice == Choice::Case(first))
            || f.op(inst) == self.staples.select && !f.attrs(inst).is_annotated()
            || matches!(f.op(inst).meaning, Meaning::Assert);
        let result = f.results(inst).first().filter(|&&result| Comparison::of(f, result).is_some());
        let condition = if chooses { Some(first) } else { result.copied() };
        let condition = condition.filter(|&condition| f.constant(condition).is_none());
        let Some((condition, bits)) =
            condition.and_then(|value| Some((value, self.known.constant(f, value, &[])?)))
        else {
            return;
        };
        let (op, ty) = (self.staples.constant, f.ty(condition));
        let constant = self.edit.build(Point::before(inst), |b| b.constant(op, ty, bits));
        if chooses {
            self.edit.f.operands_mut(inst)[0] = constant;
        } else {
            self.edit.replaced.replace(condition, constant);
            self.edit.removed.insert(inst);
        }
        self.decided += 1;
    }

    fn shortcut(&mut self, edge: Incoming<'_>) -> Option<Shortcut> {
        let (f, flow) = (&*self.edit.f, self.flow);
        let Destination::Block(block) = edge.edge.to else { return None };
        let to = flow.segment_at(edge.edge.to).filter(|_| !f.successors(edge.inst).is_empty())?;
        let (end, transfer) = flow.exit(to)?;
        let Choice::Case(selector) = transfer.choice else { return None };
        let is_copyable = *self.is_copyable[to].get_or_insert_with(|| {
            !self.headers.contains(to)
                && flow.incoming(to).nth(1).is_some()
                && f.params(block).len() <= PARAM_LIMIT
                && self.threshold.map_or_else(
                    || only_tests(f, block, selector),
                    |limit| is_light(f, block, limit),
                )
        });
        if !is_copyable || f.successors(end).is_empty() {
            return None;
        }
        let mark = self.known.mark();
        self.known.assume_edge(f, edge);
        let bindings: SmallVec<[_; 8]> = f.bindings(edge.inst, edge.edge).collect();
        let bits = self.known.constant(f, selector, &bindings);
        self.known.rewind(mark);
        let taken = transfer.edge_for(bits?)?;
        let onward = flow.outgoing(to).find(|out| std::ptr::eq(out.edge, taken))?;
        // The loop passes want each loop to have one way in.
        let next = flow.segment_at(taken.to)?;
        let enters_loop = self.headers.contains(next) && !flow.dominates(next, to);
        let (branch, successor, taken) = (edge.inst, edge.index(), onward.index());
        (!enters_loop).then_some(Shortcut { branch, successor, block, taken })
    }
}

/// Whether `block` does nothing but work out `selector` and branch on it.
fn only_tests(f: &Function, block: Block, selector: Value) -> bool {
    let test = f.defining_inst(selector).filter(|&inst| f.block_of(inst) == Some(block));
    is_light(f, block, 1 + usize::from(test.is_some_and(|inst| f.op(inst).as_pure().is_some())))
}
