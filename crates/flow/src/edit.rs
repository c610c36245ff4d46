//! Edits that are collected while a [`Flow`] is in use, and then made in one sweep.

use crate::{Flow, Incoming, Segment, resolve_variables};
use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use ovir_ir::{Attrs, Block, Builder, Function, Inst, Loc, Staples, Substitution, Successor};
use rustc_hash::FxBuildHasher;

/// A place for new instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point {
    anchor: Inst,
    /// On the way to this successor of the anchor, and not before it.
    successor: Option<usize>,
    /// Whether it comes after what else is put there.
    is_late: bool,
}

impl Point {
    pub fn before(inst: Inst) -> Self {
        Self { anchor: inst, successor: None, is_late: true }
    }

    pub fn top_of(f: &Function, flow: &Flow, segment: Segment) -> Self {
        Self { is_late: false, ..Self::before(flow.insts(f, segment)[0]) }
    }

    /// The last point that every run of `edge` passes. Only those runs do, unless the edge enters
    /// a region.
    pub fn end_of(f: &Function, edge: Incoming<'_>) -> Self {
        let successor = (f.successors(edge.inst).len() > 1).then(|| edge.index());
        Self { successor, ..Self::before(edge.inst) }
    }

    /// The first point that only the runs of `edge` pass, if there is one.
    pub fn start_of(f: &Function, flow: &Flow, edge: Incoming<'_>) -> Option<Self> {
        let to = flow.segment_at(edge.edge.to)?;
        if flow.incoming(to).nth(1).is_none() {
            return Some(Self::top_of(f, flow, to));
        }
        let is_branch = f.successors(edge.inst).len() > 1;
        is_branch.then(|| Self { is_late: false, ..Self::end_of(f, edge) })
    }
}

/// Until [`Edit::finish`], every block stays as it was.
pub struct Edit<'f> {
    pub f: &'f mut Function,
    pub replaced: Substitution,
    pub removed: EntitySet<Inst>,
    staples: Staples,
    scratch: Option<Block>,
    /// By anchor and successor, the early instructions and the late ones.
    inserted: IndexMap<(Inst, Option<usize>), [Vec<Inst>; 2], FxBuildHasher>,
}

impl<'f> Edit<'f> {
    pub fn new(f: &'f mut Function, staples: Staples) -> Self {
        let (replaced, removed, inserted) = Default::default();
        Self { f, replaced, removed, staples, scratch: None, inserted }
    }

    /// The instructions that `build` makes, which are nowhere yet, and what it gives.
    pub fn draft<T>(
        &mut self,
        loc: Loc,
        build: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> (Vec<Inst>, T) {
        let block = *self.scratch.get_or_insert_with(|| self.f.create_block());
        let built = build(&mut Builder { f: self.f, block, loc });
        (self.f.take_insts(block), built)
    }

    pub fn insert(&mut self, point: Point, insts: Vec<Inst>) {
        let lists = self.inserted.entry((point.anchor, point.successor)).or_default();
        lists[usize::from(point.is_late)].extend(insts);
    }

    pub fn build<T>(&mut self, point: Point, build: impl FnOnce(&mut Builder<'_>) -> T) -> T {
        let (insts, built) = self.draft(self.f.loc(point.anchor), build);
        self.insert(point, insts);
        built
    }

    /// Makes the edits, and resolves the [variables](crate::Variable) that they use.
    pub fn finish(mut self) {
        let f = self.f;
        if self.inserted.is_empty() && self.removed.is_empty() {
            return self.replaced.apply(f);
        }
        for block in f.walk_blocks() {
            for inst in f.take_insts(block) {
                let before = self.inserted.get(&(inst, None)).into_iter().flatten().flatten();
                let kept = (!self.removed.contains(inst)).then_some(inst);
                before.copied().chain(kept).for_each(|inst| f.append(block, inst));
            }
        }
        for ((branch, successor), insts) in self.inserted {
            let Some(successor) = successor else { continue };
            let block = split_edge(f, self.staples, branch, successor);
            let jump = f.pop_inst(block);
            insts.into_iter().flatten().chain(jump).for_each(|inst| f.append(block, inst));
        }
        self.replaced.apply(f);
        resolve_variables(f, self.staples.undefined);
    }
}

/// Puts a new block, which only jumps on, between `branch` and one of its successors.
pub fn split_edge(f: &mut Function, staples: Staples, branch: Inst, successor: usize) -> Block {
    let (to, args) = f.successor_args(branch).nth(successor).expect("the branch has it");
    let mut operands = f.operands(branch).to_vec();
    let args: Vec<_> = operands.drain(args).collect();
    let block = f.add_block(f.region_of(to).expect("a successor is in a region"));
    Builder { loc: f.loc(branch), f, block }.jump(staples.jump, to, &args);
    f.set_operands(branch, &operands);
    f.successors_mut(branch)[successor] = Successor { block, arg_count: 0 };
    block
}

/// Makes `branch` a jump to one of its successors.
pub fn take_successor(f: &mut Function, staples: Staples, branch: Inst, successor: usize) {
    let (_, args) = f.successor_args(branch).nth(successor).expect("the branch has it");
    let (args, taken) = (f.operands(branch)[args].to_vec(), f.successors(branch)[successor]);
    f.set_op(branch, staples.jump);
    f.set_attrs(branch, Attrs::EMPTY);
    f.set_operands(branch, &args);
    f.set_successors(branch, &[taken]);
}
