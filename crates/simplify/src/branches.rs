//! Folds the choices that are already made.
//!
//! A branch on a constant becomes a jump. An op whose regions would run just one block, or none,
//! gives way to that block. A choice between two empty regions becomes a `select`.

use ovir_ir::{
    Attrs, Block, Choice, Counter, Destination, Edge, Function, Inst, Meaning, NewInst, Prim,
    Staples, Substitution, Successor, Term, Transfer, Type, Value,
};
use ovir_pass::Stats;

/// An op with two regions and their two yields: more selects than this would be a loss.
const SELECT_LIMIT: usize = 3;

pub fn fold(f: &mut Function, staples: Staples, stats: &mut Stats) -> bool {
    let mut folder =
        Folder { f, staples, replaced: Substitution::default(), pending: Vec::new(), folded: 0 };
    let mut blocks: Vec<_> = folder.f.blocks(folder.f.body()).iter().rev().copied().collect();
    while let Some(block) = blocks.pop() {
        folder.fold_block(block, &mut blocks);
    }
    let Folder { mut replaced, folded, .. } = folder;
    replaced.apply(f);
    stats.add("branches folded", folded);
    folded > 0
}

struct Folder<'a> {
    f: &'a mut Function,
    staples: Staples,
    replaced: Substitution,
    /// The rest of the current block, last first.
    pending: Vec<Inst>,
    folded: usize,
}

impl Folder<'_> {
    fn fold_block(&mut self, block: Block, nested: &mut Vec<Block>) {
        self.pending.extend(self.f.insts(block).iter().rev());
        self.f.clear_insts(block);
        while let Some(inst) = self.pending.pop() {
            let is_gone = match self.f.op(inst).meaning {
                Meaning::Assert => self.constant(self.f.operands(inst)[0]) == Some(1),
                Meaning::Regions(_) => self.dissolve(inst),
                Meaning::Branch | Meaning::Switch => {
                    self.fold_terminator(inst);
                    false
                }
                _ => false,
            };
            if is_gone {
                self.folded += 1;
            } else {
                self.f.append(block, inst);
                nested
                    .extend(self.f.regions(inst).iter().flat_map(|&region| self.f.blocks(region)));
            }
        }
    }

    fn constant(&mut self, value: Value) -> Option<u64> {
        self.f.constant(self.replaced.resolve(value))
    }

    fn fold_terminator(&mut self, inst: Inst) {
        self.replaced.apply_to(self.f, inst);
        let Some(transfer) = self.f.transfer(inst) else { return };
        let args = |f: &Function, edge: &Edge| f.operands(inst)[edge.args.clone()].to_vec();
        let taken = self.decide(&transfer).or_else(|| {
            let (first, f) = (&transfer.edges[0], &*self.f);
            let same = |edge: &Edge| edge.to == first.to && args(f, edge) == args(f, first);
            transfer.edges.iter().all(same).then_some(first)
        });
        if let Some(edge @ Edge { to: Destination::Block(block), .. }) = taken {
            let args = args(self.f, edge);
            self.f.set_op(inst, self.staples.jump);
            self.f.set_attrs(inst, Attrs::EMPTY);
            self.f.set_operands(inst, &args);
            self.f
                .set_successors(inst, &[Successor { block: *block, arg_count: args.len() as u32 }]);
            self.folded += 1;
        } else if let (Meaning::Branch, [then, otherwise]) =
            (&self.f.op(inst).meaning, &transfer.edges[..])
            && self.f.attrs(inst).iter().all(|attr| attr.name == ovir_ir::attr::IMPLICIT)
            && let Some(condition) = self.negated(self.f.operands(inst)[0])
        {
            let operands = [vec![condition], args(self.f, otherwise), args(self.f, then)].concat();
            self.f.set_operands(inst, &operands);
            self.f.successors_mut(inst).swap(0, 1);
            self.folded += 1;
        }
    }

    /// The condition of which `value` is the negation.
    fn negated(&mut self, value: Value) -> Option<Value> {
        let inst = self.f.defining_inst(value).filter(|_| self.f.ty(value) == Type::I1)?;
        let term = &self.f.op(inst).as_pure()?.term;
        let is_xor = matches!(term, Term::Apply(Prim::Xor, [Term::Operand(0), Term::Operand(1)]));
        let &[a, b] = self.f.operands(inst) else { return None };
        let (other, _) = [(a, b), (b, a)]
            .into_iter()
            .find(|&(_, one)| is_xor && self.constant(one) == Some(1))?;
        Some(self.replaced.resolve(other))
    }

    /// The edge that `transfer` takes, if that is known. A counted loop is asked about its first trip.
    fn decide<'t>(&mut self, transfer: &'t Transfer) -> Option<&'t Edge> {
        let (counter, steps) = match transfer.choice {
            Choice::Always => return transfer.edges.first(),
            Choice::Case(selector) => return transfer.edge_for(self.constant(selector)?),
            Choice::Unknown => return None,
            Choice::StartCount(counter) => (counter, 0),
            Choice::StepCount(counter) => (counter, self.constant(counter.step)?),
        };
        transfer.edges.get(usize::from(!self.is_below_upper(counter, steps)?))
    }

    fn is_below_upper(&mut self, counter: Counter, offset: u64) -> Option<bool> {
        if offset == 0
            && self.replaced.resolve(counter.lower) == self.replaced.resolve(counter.upper)
        {
            return Some(false);
        }
        let scalar = self.f.ty(counter.value).scalar()?;
        let count = self.constant(counter.lower)?.wrapping_add(offset) & scalar.mask();
        let upper = self.constant(counter.upper)?;
        Some(if counter.is_unsigned {
            count < upper
        } else {
            scalar.signed(count) < scalar.signed(upper)
        })
    }

    /// Replaces an op with regions by straight code, if it can, and says whether it did.
    fn dissolve(&mut self, op: Inst) -> bool {
        let Some(transfer) = self.f.transfer(op) else { return false };
        let Some(edge) = self.decide(&transfer) else {
            let is_selected = self.select_results(op, &transfer);
            if !is_selected {
                self.swap_negated_regions(op, &transfer);
            }
            return is_selected;
        };
        if let Destination::Block(block) = edge.to {
            let Some((end, out)) = self.way_out(op, block) else { return false };
            if let Choice::StartCount(counter) = transfer.choice {
                self.replaced.replace(counter.value, counter.lower);
            }
            self.bind(end, &out);
            self.pending.extend(self.f.insts(block).iter().rev().skip(1));
        }
        self.bind(op, edge);
        true
    }

    fn bind(&mut self, inst: Inst, edge: &Edge) {
        self.f.bindings(inst, edge).for_each(|(param, arg)| self.replaced.replace(param, arg));
    }

    /// The yield of `block` and its edge, if a first run of the block is sure to leave `op`.
    fn way_out(&mut self, op: Inst, block: Block) -> Option<(Inst, Edge)> {
        let end = *self.f.insts(block).last()?;
        let transfer = self.f.transfer(end)?;
        let edge = self.decide(&transfer).filter(|edge| edge.to == Destination::After(op))?;
        Some((end, edge.clone()))
    }

    /// The condition of a two-way choice between regions, and their blocks.
    fn arms(&self, transfer: &Transfer) -> Option<(Value, [Block; 2])> {
        use Destination::Block;
        match (transfer.choice, &transfer.edges[..]) {
            (
                Choice::Case(condition),
                [
                    Edge { to: Block(then), case: Some(1), .. },
                    Edge { to: Block(otherwise), case: None, .. },
                ],
            ) if self.f.ty(condition) == Type::I1
                && [then, otherwise].iter().all(|&&arm| self.f.params(arm).is_empty()) =>
            {
                Some((condition, [*then, *otherwise]))
            }
            _ => None,
        }
    }

    fn swap_negated_regions(&mut self, op: Inst, transfer: &Transfer) {
        let Some((condition, arms)) = self.arms(transfer) else { return };
        let resolved = self.replaced.resolve(condition);
        let Some(positive) = self.negated(resolved) else { return };
        if self.f.operands(op) == [condition] && !self.f.attrs(op).is_annotated() {
            self.f.set_operands(op, &[positive]);
            let [then, otherwise] = arms.map(|arm| self.f.take_insts(arm));
            for (arm, insts) in arms.into_iter().zip([otherwise, then]) {
                insts.into_iter().for_each(|inst| self.f.append(arm, inst));
            }
            self.folded += 1;
        }
    }

    fn select_results(&mut self, op: Inst, transfer: &Transfer) -> bool {
        let Some((condition, arms)) = self.arms(transfer) else { return false };
        let yields =
            arms.map(|arm| (self.f.insts(arm).len() == 1).then(|| self.way_out(op, arm))?);
        let [Some((then, then_edge)), Some((otherwise, otherwise_edge))] = yields else {
            return false;
        };
        let f = &*self.f;
        let choices: Vec<_> =
            f.bindings(then, &then_edge).zip(f.bindings(otherwise, &otherwise_edge)).collect();
        let is_scalar = f.types(f.results(op)).all(|ty| ty.scalar().is_some());
        if choices.len() > SELECT_LIMIT || !is_scalar || f.attrs(op).is_annotated() {
            return false;
        }
        for ((result, a), (_, b)) in choices.into_iter().rev() {
            let (operands, results) = (&[condition, a, b], &[self.f.ty(result)]);
            let select = self.f.create(NewInst {
                operands,
                results,
                ..NewInst::new(self.staples.select, self.f.loc(op))
            });
            self.f.set_results(select, &[result]);
            self.pending.push(select);
        }
        true
    }
}
