//! A function's instructions.

use super::{Function, InstData, NewInst, Successor, ValueDef, replace_list};
use crate::{Attr, Attrs, Block, Inst, Loc, Meaning, Op, Region, Type, Value, attr};
use cranelift_entity::EntityList;
use std::ops::Range;

impl Function {
    /// Creates an instruction that is in no block yet.
    pub fn create(&mut self, new: NewInst<'_>) -> Inst {
        let inst = self.insts.next_key();
        let mut results = EntityList::new();
        for &ty in new.results {
            let result = self.create_value(ty, ValueDef::Result(inst));
            results.push(result, &mut self.value_lists);
        }
        for &region in new.regions {
            self.regions[region].owner = inst.into();
        }
        self.insts.push(InstData {
            op: new.op,
            block: None.into(),
            operands: EntityList::from_slice(new.operands, &mut self.value_lists),
            results,
            regions: EntityList::from_slice(new.regions, &mut self.region_lists),
            successors: new.successors.into(),
            attrs: new.attrs,
            loc: new.loc,
        })
    }

    /// Creates an instruction of `op`, which means [`Meaning::Constant`].
    pub fn create_constant(&mut self, op: Op, ty: Type, bits: u64, loc: Loc) -> Inst {
        // MLIR's number attributes take only builtin types.
        let number_type = if ty == Type::CHAR { Type::I32 } else { ty.element() };
        let attrs = Attrs::property(attr::VALUE, Attr::Number(bits, number_type));
        self.create(NewInst { results: &[ty], attrs, ..NewInst::new(op, loc) })
    }

    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    #[inline]
    pub fn set_op(&mut self, inst: Inst, op: Op) {
        self.insts[inst].op = op;
    }

    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        self.insts[inst].operands.as_slice(&self.value_lists)
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        self.insts[inst].operands.as_mut_slice(&mut self.value_lists)
    }

    pub fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        replace_list(&mut self.insts[inst].operands, operands, &mut self.value_lists);
    }

    #[inline]
    pub fn results(&self, inst: Inst) -> &[Value] {
        self.insts[inst].results.as_slice(&self.value_lists)
    }

    /// Whether an [ordered](crate::OpDef::is_ordered) op is in token form, in which a token comes
    /// before its other operands, and another before its other results.
    #[inline]
    pub fn passes_token(&self, inst: Inst) -> bool {
        self.operands(inst).first().is_some_and(|&first| self.ty(first) == Type::TOKEN)
            && self.op(inst).is_ordered()
    }

    /// The operands and results, less the tokens of an ordered op.
    #[inline]
    pub fn data(&self, inst: Inst) -> (&[Value], &[Value]) {
        let skip = usize::from(self.passes_token(inst));
        (&self.operands(inst)[skip..], self.results(inst).get(skip..).unwrap_or_default())
    }

    /// Whether `inst` allocates memory that only its own pointers reach. In any address space but
    /// the default, other threads may run the same instruction and get the same memory.
    #[inline]
    pub fn allocates_own(&self, inst: Inst) -> bool {
        let is_shared = |ty: Type| ty.as_buffer().is_some_and(|buffer| buffer.space.is_some());
        self.op(inst).allocates() && !self.types(self.results(inst)).any(is_shared)
    }

    /// Whether `inst` only computes, and does no harm wherever it runs.
    pub fn is_harmless(&self, inst: Inst) -> bool {
        let op = self.op(inst);
        let is_safe = matches!(op.meaning, Meaning::Constant)
            || op.as_pure().is_some_and(|pure| pure.hazards.is_empty());
        is_safe && !self.attrs(inst).is_annotated()
    }

    /// The first result, which must exist.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.results(inst)[0]
    }

    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let result = self.create_value(ty, ValueDef::Result(inst));
        self.insts[inst].results.push(result, &mut self.value_lists);
        result
    }

    /// Makes `results` the results of `inst`, wherever they were defined before.
    pub fn set_results(&mut self, inst: Inst, results: &[Value]) {
        results.iter().for_each(|&result| self.values[result].def = ValueDef::Result(inst));
        replace_list(&mut self.insts[inst].results, results, &mut self.value_lists);
    }

    #[inline]
    pub fn attrs(&self, inst: Inst) -> &Attrs {
        &self.insts[inst].attrs
    }

    #[inline]
    pub fn set_attrs(&mut self, inst: Inst, attrs: Attrs) {
        self.insts[inst].attrs = attrs;
    }

    /// Adds or replaces one property.
    pub fn set_attr(&mut self, inst: Inst, name: &'static str, value: Attr) {
        self.set_attrs(inst, self.attrs(inst).with(name, value));
    }

    #[inline]
    pub fn loc(&self, inst: Inst) -> Loc {
        self.insts[inst].loc
    }

    pub fn set_loc(&mut self, inst: Inst, loc: Loc) {
        self.insts[inst].loc = loc;
    }

    #[inline]
    pub fn regions(&self, inst: Inst) -> &[Region] {
        self.insts[inst].regions.as_slice(&self.region_lists)
    }

    #[inline]
    pub fn successors(&self, inst: Inst) -> &[Successor] {
        &self.insts[inst].successors
    }

    pub fn successors_mut(&mut self, inst: Inst) -> &mut [Successor] {
        &mut self.insts[inst].successors
    }

    pub fn set_successors(&mut self, inst: Inst, successors: &[Successor]) {
        self.insts[inst].successors = successors.into();
    }

    /// The operands that come before the arguments of any successor.
    pub fn own_operands(&self, inst: Inst) -> &[Value] {
        let args: u32 = self.successors(inst).iter().map(|successor| successor.arg_count).sum();
        let operands = self.operands(inst);
        &operands[..operands.len().saturating_sub(args as usize)]
    }

    /// Each successor with the range of the operands that are its arguments.
    pub fn successor_args(&self, inst: Inst) -> impl Iterator<Item = (Block, Range<usize>)> {
        self.successors(inst).iter().scan(self.own_operands(inst).len(), |next, successor| {
            let start = std::mem::replace(next, *next + successor.arg_count as usize);
            Some((successor.block, start..*next))
        })
    }

    /// The block that `inst` was last put in. Only the root and new instructions have none.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.insts[inst].block.expand()
    }

    /// The instruction in one of whose regions `inst` stands.
    #[inline]
    pub fn parent(&self, inst: Inst) -> Option<Inst> {
        self.owner(self.region_of(self.block_of(inst)?)?)
    }
}
