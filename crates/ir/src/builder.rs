//! Writes instructions at the end of a block, a line of Rust for each.

use crate::{Block, Function, Inst, Loc, NewInst, Op, Region, Scalar, Successor, Type, Value};
use smallvec::SmallVec;

/// Appends to `block`, and gives all that it makes the location `loc`.
pub struct Builder<'f> {
    pub f: &'f mut Function,
    pub block: Block,
    pub loc: Loc,
}

impl Builder<'_> {
    #[inline]
    pub fn inst(&mut self, op: Op, operands: &[Value], results: &[Type]) -> Inst {
        self.with_regions(op, operands, results, &[])
    }

    /// An instruction that owns `regions`, whichever owned them before.
    #[inline]
    pub fn with_regions(
        &mut self,
        op: Op,
        operands: &[Value],
        results: &[Type],
        regions: &[Region],
    ) -> Inst {
        self.f.add(self.block, NewInst { operands, results, regions, ..NewInst::new(op, self.loc) })
    }

    /// The result of an instruction that has just one.
    #[inline]
    pub fn value(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        let inst = self.inst(op, operands, &[ty]);
        self.f.result(inst)
    }

    /// As many of `bits` as `ty` holds. `op` means [`Constant`](crate::Meaning::Constant).
    pub fn constant(&mut self, op: Op, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.element().scalar().map_or(0, Scalar::mask);
        let inst = self.f.create_constant(op, ty, bits, self.loc);
        self.f.append(self.block, inst);
        self.f.result(inst)
    }

    /// Ends the block by going to `block`. `op` means [`Jump`](crate::Meaning::Jump).
    pub fn jump(&mut self, op: Op, block: Block, args: &[Value]) {
        let inst = self.inst(op, args, &[]);
        self.f.set_successors(inst, &[Successor { block, arg_count: args.len() as u32 }]);
    }

    /// A new block at the end of `region`. `fill` gets a builder for it, and its parameters.
    pub fn add_block(
        &mut self,
        region: Region,
        params: &[Type],
        fill: impl FnOnce(&mut Builder<'_>, &[Value]),
    ) -> Block {
        let block = self.f.add_block(region);
        let params: SmallVec<[_; 4]> =
            params.iter().map(|&ty| self.f.add_param(block, ty)).collect();
        fill(&mut Builder { f: self.f, block, loc: self.loc }, &params);
        block
    }

    /// A new region of one such block, for [`Self::with_regions`].
    pub fn region(
        &mut self,
        params: &[Type],
        fill: impl FnOnce(&mut Builder<'_>, &[Value]),
    ) -> Region {
        let region = self.f.create_region();
        self.add_block(region, params, fill);
        region
    }
}
