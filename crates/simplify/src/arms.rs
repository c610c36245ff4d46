//! Ops that choose between two regions on a condition, and what can be done to any of them.

use ovir_ir::{
    Block, Choice, Destination, Edge, Function, Inst, Meaning, NewInst, Op, Substitution, Type,
    Value,
};

/// An op with two regions and their two yields: more selects than this would be a loss.
const SELECT_LIMIT: usize = 3;

/// An op whose one operand picks one of two regions, each a block that yields the op's results.
#[derive(Clone, Copy)]
pub struct Arms {
    pub op: Inst,
    pub condition: Value,
    then: Block,
    /// `None` if the second region is empty.
    otherwise: Option<Block>,
}

fn end_of(f: &Function, arm: Block) -> Inst {
    f.insts(arm)[f.insts(arm).len() - 1]
}

impl Arms {
    pub fn of(f: &Function, op: Inst) -> Option<Self> {
        let (&[condition], &[first, second]) = (f.operands(op), f.regions(op)) else { return None };
        let (then, otherwise) = (f.entry(first)?, f.entry(second));
        let entering = |arm: Option<Block>| arm.map_or(Destination::After(op), Destination::Block);
        let transfer =
            f.transfer(op).filter(|_| f.ty(condition) == Type::I1 && f.attrs(op).is_empty())?;
        let enters =
            |bits, arm| transfer.edge_for(bits).is_some_and(|edge| edge.to == entering(arm));
        let yields_results = |arm| {
            let end = end_of(f, arm);
            let out = Edge::new(Destination::After(op), 0..f.operands(end).len());
            f.params(arm).is_empty()
                && f.transfer(end).is_some_and(|transfer| transfer.edges[..] == [out])
        };
        let is_plain = transfer.choice == Choice::Case(condition)
            && enters(1, Some(then))
            && enters(0, otherwise)
            && yields_results(then)
            && otherwise.is_none_or(yields_results);
        is_plain.then_some(Self { op, condition, then, otherwise })
    }

    /// Chooses on `positive`, of which the condition is the negation, if there are two arms to swap.
    pub fn swap(&mut self, f: &mut Function, positive: Value) -> bool {
        let Some(otherwise) = self.otherwise else { return false };
        let [first, second] = [self.then, otherwise].map(|arm| f.take_insts(arm));
        second.into_iter().for_each(|inst| f.append(self.then, inst));
        first.into_iter().for_each(|inst| f.append(otherwise, inst));
        f.set_operands(self.op, &[positive]);
        self.condition = positive;
        true
    }

    /// Selects that take over the results, if the arms do nothing but yield.
    pub fn into_selects(self, f: &mut Function, select: Op) -> Option<Vec<Inst>> {
        let (&[then], &[otherwise]) = (f.insts(self.then), f.insts(self.otherwise?)) else {
            return None;
        };
        let results = f.results(self.op).to_vec();
        if results.len() > SELECT_LIMIT || f.types(&results).any(|ty| ty.scalar().is_none()) {
            return None;
        }
        let select_at = |(index, result): (usize, Value)| {
            let operands = &[self.condition, f.operands(then)[index], f.operands(otherwise)[index]];
            let inst = f.create(NewInst { operands, ..NewInst::new(select, f.loc(self.op)) });
            f.set_results(inst, &[result]);
            inst
        };
        Some(results.into_iter().enumerate().map(select_at).collect())
    }

    /// Empties a second region that does nothing, if the op allows an empty one.
    pub fn drop_idle_otherwise(self, f: &mut Function) -> bool {
        let is_idle = |&arm: &Block| f.insts(arm).len() == 1 && f.results(self.op).is_empty();
        let Some(arm) = self.otherwise.filter(is_idle) else { return false };
        let region = f.regions(self.op)[1];
        f.retain_blocks(region, |_| false);
        let is_allowed = f.op(self.op).verify.is_some_and(|verify| verify(f, self.op).is_ok());
        if !is_allowed {
            f.append_block(region, arm);
        }
        is_allowed
    }

    /// Whether `next` may be taken in. Its arms would see values of ours in the place of our results,
    /// and an unknown op may care where its operands are defined, as affine ops do.
    pub fn may_absorb(self, f: &Function, next: Self) -> bool {
        let is_known = |arm| {
            nested_insts(f, arm).iter().all(|&inst| !matches!(f.op(inst).meaning, Meaning::Unknown))
        };
        f.results(self.op).is_empty() || is_known(next.then) && next.otherwise.is_none_or(is_known)
    }

    /// Takes in `next`, which follows at once and chooses on the same condition.
    pub fn absorb(self, f: &mut Function, next: Self, replaced: &mut Substitution) {
        let results = f.results(self.op).to_vec();
        for (region, arms) in [(Some(self.then), Some(next.then)), (self.otherwise, next.otherwise)]
            .into_iter()
            .enumerate()
        {
            match arms {
                (Some(first), Some(second)) => append_arm(f, first, second, &results, replaced),
                (None, Some(second)) => f.append_block(f.regions(self.op)[region], second),
                (_, None) => {}
            }
        }
        f.set_results(self.op, &[&results, f.results(next.op)].concat());
    }
}

/// The instructions of `arm`, at any depth.
fn nested_insts(f: &Function, arm: Block) -> Vec<Inst> {
    let mut insts = f.insts(arm).to_vec();
    let mut next = 0;
    while let Some(&inst) = insts.get(next) {
        insts.extend(f.regions(inst).iter().flat_map(|&r| f.blocks(r)).flat_map(|&b| f.insts(b)));
        next += 1;
    }
    insts
}

/// Moves `second` to the end of `first`. There it sees what `first` yields in place of `results`.
fn append_arm(
    f: &mut Function,
    first: Block,
    second: Block,
    results: &[Value],
    replaced: &mut Substitution,
) {
    let (first_end, second_end) = (end_of(f, first), end_of(f, second));
    let yielded = f.operands(first_end).to_vec();
    for inst in if results.is_empty() { Vec::new() } else { nested_insts(f, second) } {
        for operand in f.operands_mut(inst) {
            let value = replaced.resolve(*operand);
            *operand =
                results.iter().position(|&result| result == value).map_or(value, |at| yielded[at]);
        }
    }
    f.set_operands(second_end, &[&yielded, f.operands(second_end)].concat());
    f.pop_inst(first);
    f.take_insts(second).into_iter().for_each(|inst| f.append(first, inst));
}
