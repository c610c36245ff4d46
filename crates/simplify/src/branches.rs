//! Folds the choices that are already made.
//!
//! A branch on a constant becomes a jump. An op whose regions would run just one block, or none,
//! gives way to that block. A choice between two regions that only yield becomes a `select`, and
//! two in a row on one condition become one. A call of a known function value names its callee, and
//! a scope that stands among blocks becomes blocks.

use crate::arms::Arms;
use crate::blocks::may_end_with_exit;
use cranelift_entity::EntitySet;
use ovir_flow::take_successor;
use ovir_ir::{Attr, NamedCall, Scope, attr};
use ovir_ir::{
    Block, Choice, Destination, Edge, Function, Inst, Meaning, Prim, Staples, Substitution, Term,
    Transfer, Type, Value,
};
use ovir_pass::Stats;

/// Merging copies the results so far, so a long run of twins is merged in groups.
const MERGED_RESULT_LIMIT: usize = 64;

pub fn fold(f: &mut Function, staples: Staples, stats: &mut Stats) -> bool {
    let (replaced, pending, needless_scopes) = Default::default();
    let mut folder = Folder { f, staples, replaced, pending, needless_scopes, folded: 0 };
    let mut blocks: Vec<_> = folder.f.blocks(folder.f.body()).iter().rev().copied().collect();
    while let Some(block) = blocks.pop() {
        folder.fold_block(block, &mut blocks);
    }
    let Folder { mut replaced, mut folded, needless_scopes, .. } = folder;
    replaced.apply(f);
    if !needless_scopes.is_empty() {
        folded += ovir_flow::flatten(f, staples, |_, op| needless_scopes.contains(op));
    }
    stats.add("branches folded", folded);
    folded > 0
}

/// Makes a call of a function value name its callee, if that is known, and says whether it did.
pub fn name_callee(f: &mut Function, call: Inst) -> bool {
    let maker = f.defining_inst(f.operands(call)[0]);
    let maker = maker.filter(|&maker| matches!(f.op(maker).meaning, Meaning::FunctionValue));
    let (Some(maker), Some(&NamedCall(named))) = (maker, f.op(call).interface()) else {
        return false;
    };
    let Some(callee) = f.attrs(maker).text(attr::VALUE) else { return false };
    let (captures, attrs) = (f.operands(maker), f.attrs(call));
    let attrs = if captures.is_empty() { attrs.clone() } else { attrs.without(attr::ARG_ATTRS) };
    f.set_operands(call, &[captures, &f.operands(call)[1..]].concat());
    f.set_attrs(call, attrs.with(attr::CALLEE, Attr::Symbol(callee)));
    f.set_op(call, named);
    true
}

struct Folder<'a> {
    f: &'a mut Function,
    staples: Staples,
    replaced: Substitution,
    /// The rest of the current block, last first.
    pending: Vec<Inst>,
    needless_scopes: EntitySet<Inst>,
    folded: usize,
}

impl Folder<'_> {
    fn fold_block(&mut self, block: Block, nested: &mut Vec<Block>) {
        self.pending.extend(self.f.insts(block).iter().rev());
        self.f.clear_insts(block);
        while let Some(inst) = self.pending.pop() {
            let is_gone = match self.f.op(inst).meaning {
                Meaning::Assert => self.constant(self.f.operands(inst)[0]) == Some(1),
                Meaning::Regions(_) => self.dissolve(block, inst),
                Meaning::CallValue => {
                    self.replaced.apply_to(self.f, inst);
                    self.folded += usize::from(name_callee(self.f, inst));
                    false
                }
                Meaning::Branch | Meaning::Switch => {
                    self.fold_terminator(inst);
                    false
                }
                Meaning::Unknown => {
                    self.drop_full_mask(inst);
                    false
                }
                _ => self.f.op(inst) == self.staples.select && self.fold_select(inst),
            };
            if is_gone {
                self.folded += 1;
            } else {
                self.f.append(block, inst);
            }
        }
        let regions = self.f.insts(block).iter().flat_map(|&inst| self.f.regions(inst));
        nested.extend(regions.flat_map(|&region| self.f.blocks(region)));
    }

    fn drop_full_mask(&mut self, inst: Inst) {
        let Some(&ovir_ir::Masked(at)) = self.f.op(inst).interface() else { return };
        let operands = self.f.operands(inst).to_vec();
        if operands.get(at).is_some_and(|&mask| self.constant(mask) == Some(1)) {
            self.f.set_operands(inst, &operands[..at]);
            self.folded += 1;
        }
    }

    fn fold_select(&mut self, select: Inst) -> bool {
        let holds = self.constant(self.f.operands(select)[0]);
        let Some(holds) = holds.filter(|_| !self.f.attrs(select).is_annotated()) else {
            return false;
        };
        let chosen = self.f.operands(select)[if holds == 1 { 1 } else { 2 }];
        self.replaced.replace(self.f.result(select), chosen);
        true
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
        if let Some(successor) = taken.and_then(|edge| transfer.edges.element_offset(edge)) {
            take_successor(self.f, self.staples, inst, successor);
            self.folded += 1;
        } else if let (Meaning::Branch, [then, otherwise]) =
            (&self.f.op(inst).meaning, &transfer.edges[..])
            && self.f.attrs(inst).iter().all(|attr| attr.name == attr::IMPLICIT)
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

    fn decide<'t>(&mut self, transfer: &'t Transfer) -> Option<&'t Edge> {
        transfer.decide(self.f, |value| self.replaced.resolve(value))
    }

    /// Replaces an op with regions by straight code, if it can, and says whether it did.
    fn dissolve(&mut self, block: Block, op: Inst) -> bool {
        self.replaced.apply_to(self.f, op);
        let transfer = self.f.transfer(op).filter(|_| !self.f.attrs(op).has(attr::NO_INLINE));
        let Some(transfer) = transfer else { return false };
        let Some(edge) = self.decide(&transfer) else { return self.reshape_arms(block, op) };
        if let Destination::Block(inner) = edge.to {
            if !self.take_over(block, op, inner) {
                let takes_blocks = self.f.region_of(block).is_some_and(|r| self.f.takes_blocks(r));
                if takes_blocks && self.f.op(op).interface::<Scope>().is_some() {
                    self.needless_scopes.insert(op);
                }
                return false;
            }
            if let Choice::StartCount(counter) = transfer.choice {
                self.replaced.replace(counter.value, counter.lower);
            }
        }
        self.bind(op, edge);
        true
    }

    fn bind(&mut self, inst: Inst, edge: &Edge) {
        self.f.bindings(inst, edge).for_each(|(param, arg)| self.replaced.replace(param, arg));
    }

    /// Lets `block` go on with the code of `inner`, if a first run of that is sure to leave `op`.
    fn take_over(&mut self, block: Block, op: Inst, inner: Block) -> bool {
        let Some(&end) = self.f.insts(inner).last() else { return false };
        let transfer = self.f.transfer(end);
        let edge = transfer.as_ref().and_then(|transfer| self.decide(transfer));
        if let Some(out) = edge.filter(|edge| edge.to == Destination::After(op)) {
            self.bind(end, out);
        } else if self.f.op(end).is_exit && may_end_with_exit(self.f, block) {
            // What used the values of the rest is unreachable now, and goes next.
            self.pending = vec![end];
        } else {
            return false;
        }
        self.pending.extend(self.f.insts(inner).iter().rev().skip(1));
        true
    }

    /// Improves an undecided choice at the end of `block`, and says whether it is gone.
    fn reshape_arms(&mut self, block: Block, op: Inst) -> bool {
        let Some(mut arms) = Arms::of(self.f, op) else { return false };
        if let Some(selects) = arms.into_selects(self.f, self.staples.select) {
            self.pending.extend(selects.into_iter().rev());
            return true;
        }
        if let Some(positive) = self.negated(arms.condition) {
            self.folded += usize::from(arms.swap(self.f, positive));
        }
        let is_twin = |&before: &Inst| {
            self.f.op(before) == self.f.op(op)
                && self.f.operands(before) == [arms.condition]
                && self.f.results(before).len() < MERGED_RESULT_LIMIT
        };
        let before = self.f.insts(block).last().copied().filter(is_twin);
        if let Some(before) = before.and_then(|before| Arms::of(self.f, before))
            && before.may_absorb(self.f, arms)
        {
            before.absorb(self.f, arms, &mut self.replaced);
            return true;
        }
        self.folded += usize::from(arms.drop_idle_otherwise(self.f));
        false
    }
}
