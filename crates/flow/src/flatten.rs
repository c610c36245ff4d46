//! Lowers ops with regions to blocks and branches, from their [`Transfer`]s alone.
//!
//! An op's block is cut at the op. Its regions' blocks go between the halves, and the op and its
//! yields become the branches that their transfers describe. Where the block's region allows no
//! more blocks, all this happens inside a scope.

use cranelift_entity::EntitySet;
use ovir_ir::{Attr, Block, Choice, Counter, Destination, Edge, Function, Inst, Meaning};
use ovir_ir::{Builder, NewInst, Region, Scope, Staples, Successor, Transfer, Type, Value, attr};
use smallvec::SmallVec;

/// Lowers each op with [`Meaning::Regions`] that `is_picked`, and returns how many there were. A
/// scope stays where its blocks would need another. Tokens pass along as any value does.
pub fn flatten(
    f: &mut Function,
    staples: Staples,
    is_picked: impl Fn(&Function, Inst) -> bool,
) -> usize {
    let is_picked =
        |f: &Function, op| matches!(f.op(op).meaning, Meaning::Regions(_)) && is_picked(f, op);
    let (mut regions, mut lowered) = (vec![f.body()], 0);
    while let Some(region) = regions.pop() {
        if contents(f, region).any(|op| is_picked(f, op)) {
            match f.takes_blocks(region) {
                true => lowered += flatten_region(f, staples, region, &is_picked),
                false => enclose(f, staples, f.blocks(region)[0], |f, op| {
                    is_picked(f, op) && f.op(op).interface::<Scope>().is_none()
                }),
            }
        }
        regions.extend(contents(f, region).flat_map(|op| f.regions(op)));
    }
    lowered
}

/// Lowers the ops that an [exit](ovir_ir::OpDef::is_exit) picked by `is_picked` leaves, so that it
/// stands directly in its function or in the one scope that makes room for it.
pub fn flatten_around_exits(
    f: &mut Function,
    staples: Staples,
    is_picked: impl Fn(&Function, Inst) -> bool,
) -> usize {
    if !f.all_insts().any(|inst| f.op(inst).is_exit) {
        return 0;
    }
    let mut left = EntitySet::new();
    for exit in f.walk().filter(|&inst| f.op(inst).is_exit && is_picked(f, inst)) {
        add_ops_around(f, exit, &mut left);
    }
    if left.is_empty() { 0 } else { flatten(f, staples, |_, op| left.contains(op)) }
}

/// Adds to `ops` each op that an exit at `inst` leaves, as far out as the first that is there.
pub fn add_ops_around(f: &Function, mut inst: Inst, ops: &mut EntitySet<Inst>) {
    while let Some(op) = f.parent(inst)
        && matches!(f.op(op).meaning, Meaning::Regions(_))
        && ops.insert(op)
    {
        inst = op;
    }
}

/// Puts each instruction of `block` that `is_picked` in a scope of its own, which takes over its
/// results.
pub fn enclose(
    f: &mut Function,
    staples: Staples,
    block: Block,
    is_picked: impl Fn(&Function, Inst) -> bool,
) {
    for inst in f.take_insts(block) {
        if !is_picked(f, inst) {
            f.append(block, inst);
            continue;
        }
        let (loc, results, region) = (f.loc(inst), f.results(inst).to_vec(), f.create_region());
        let scope =
            f.add(block, NewInst { regions: &[region], ..NewInst::new(staples.scope, loc) });
        f.set_results(scope, &results);
        f.set_results(inst, &[]);
        let operands: &Vec<_> = &results.iter().map(|&old| f.add_result(inst, f.ty(old))).collect();
        let entry = f.add_block(region);
        f.append(entry, inst);
        f.add(entry, NewInst { operands, ..NewInst::new(staples.leave, loc) });
    }
}

fn contents(f: &Function, region: Region) -> impl Iterator<Item = Inst> {
    f.blocks(region).iter().flat_map(|&block| f.insts(block)).copied()
}

fn flatten_region(
    f: &mut Function,
    staples: Staples,
    region: Region,
    is_picked: &impl Fn(&Function, Inst) -> bool,
) -> usize {
    let mut pending: Vec<_> = f.blocks(region).iter().rev().copied().collect();
    let (mut done, mut lowered) = (Vec::new(), 0);
    while let Some(mut block) = pending.pop() {
        done.push(block);
        if !f.insts(block).iter().any(|&op| is_picked(f, op)) {
            continue;
        }
        let first_new = pending.len();
        for inst in f.take_insts(block) {
            f.append(block, inst);
            if is_picked(f, inst) {
                pending.extend(f.regions(inst).iter().flat_map(|&inner| f.blocks(inner)));
                block = lower(f, staples, inst);
                pending.push(block);
                lowered += 1;
            }
        }
        pending[first_new..].reverse();
    }
    // Nothing comes to the block after an op that is only ever left early.
    let reached = reached_from(f, done[0]);
    f.retain_blocks(region, |_| false);
    done.into_iter().filter(|&b| reached.contains(b)).for_each(|b| f.append_block(region, b));
    lowered
}

fn reached_from(f: &Function, entry: Block) -> EntitySet<Block> {
    let (mut reached, mut pending) = (EntitySet::new(), vec![entry]);
    while let Some(block) = pending.pop() {
        let end = f.insts(block).last().filter(|_| !reached.contains(block));
        pending.extend(end.iter().flat_map(|&&end| f.successors(end)).map(|to| to.block));
        reached.insert(block);
    }
    reached
}

/// Replaces `op`, which ends its block for now, and its yields. Returns the block that follows it.
fn lower(f: &mut Function, staples: Staples, op: Inst) -> Block {
    let blocks = f.regions(op).iter().flat_map(|&region| f.blocks(region));
    let ends = blocks.filter_map(|&block| f.insts(block).last().copied());
    let yields = ends.filter(|&end| matches!(f.op(end).meaning, Meaning::Yield));
    let transfers: SmallVec<[_; 3]> =
        yields.chain([op]).filter_map(|inst| Some((inst, f.transfer(inst)?))).collect();
    let after = f.create_block();
    f.set_params(after, &SmallVec::<[_; 4]>::from_slice(f.results(op)));
    for (inst, transfer) in transfers {
        let block = f.block_of(inst).expect("it ends a block");
        f.pop_inst(block);
        Brancher { f, staples, block, inst, after }.branch(&transfer);
    }
    after
}

/// Writes at the end of `block` the branch that stands for `inst`.
struct Brancher<'a> {
    f: &'a mut Function,
    staples: Staples,
    block: Block,
    inst: Inst,
    after: Block,
}

impl Brancher<'_> {
    fn branch(mut self, transfer: &Transfer) {
        let (f, staples) = (&*self.f, self.staples);
        let mut attrs = f.attrs(self.inst).annotations();
        let mut edges: SmallVec<[&Edge; 2]> = transfer.edges.iter().collect();
        let mut operands = SmallVec::<[Value; 8]>::new();
        let mut count = None;
        let op = match transfer.choice {
            Choice::Always | Choice::Unknown => staples.jump,
            Choice::Case(selector) => {
                operands.push(selector);
                if f.ty(selector) == Type::I1 && edges.iter().map(|e| e.case).eq([Some(1), None]) {
                    staples.branch
                } else {
                    edges.sort_by_key(|edge| edge.case.is_some());
                    let cases = edges.iter().filter_map(|edge| edge.case).collect();
                    attrs = attrs.with(attr::CASES, Attr::Numbers(f.ty(selector), cases));
                    staples.switch
                }
            }
            Choice::StartCount(counter) | Choice::StepCount(counter) => {
                let is_start = matches!(transfer.choice, Choice::StartCount(_));
                let (next, goes_on) = self.count(counter, is_start);
                operands.push(goes_on);
                count = Some(next);
                staples.branch
            }
        };
        let successors = edges.iter().map(|edge| {
            let start = operands.len();
            operands.extend(count.take());
            operands.extend_from_slice(&self.f.operands(self.inst)[edge.args.clone()]);
            let block = if let Destination::Block(block) = edge.to { block } else { self.after };
            Successor { block, arg_count: (operands.len() - start) as u32 }
        });
        let successors: &SmallVec<[_; 2]> = &successors.collect();
        let new = NewInst::new(op, self.f.loc(self.inst));
        self.f.add(self.block, NewInst { operands: &operands, attrs, successors, ..new });
    }

    /// The counter's next value, and whether that is below the bound.
    fn count(&mut self, counter: Counter, is_start: bool) -> (Value, Value) {
        let (staples, ty) = (self.staples, self.f.ty(counter.value));
        let mut builder = Builder { loc: self.f.loc(self.inst), f: self.f, block: self.block };
        let next = match is_start {
            true => counter.lower,
            false => builder.value(staples.add, &[counter.value, counter.step], ty),
        };
        let less = if counter.is_unsigned { staples.ult } else { staples.slt };
        (next, builder.value(less, &[next, counter.upper], Type::I1))
    }
}
