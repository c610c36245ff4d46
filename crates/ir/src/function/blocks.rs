//! A function's blocks and regions.

use super::{BlockData, Function, NewInst, RegionData, ValueDef, replace_list};
use crate::{Block, Inst, Region, Type, Value};

impl Function {
    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Creates a block at the end of `region`.
    pub fn add_block(&mut self, region: Region) -> Block {
        let block = self.create_block();
        self.append_block(region, block);
        block
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.blocks[block].params.as_slice(&self.value_lists)
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create_value(ty, ValueDef::Param(block));
        self.blocks[block].params.push(param, &mut self.value_lists);
        param
    }

    /// Makes `params` the parameters of `block`, wherever they were defined before.
    pub fn set_params(&mut self, block: Block, params: &[Value]) {
        params.iter().for_each(|&param| self.values[param].def = ValueDef::Param(block));
        replace_list(&mut self.blocks[block].params, params, &mut self.value_lists);
    }

    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.blocks[block].insts
    }

    #[inline]
    pub fn append(&mut self, block: Block, inst: Inst) {
        self.insts[inst].block = block.into();
        self.blocks[block].insts.push(inst);
    }

    /// Creates an instruction at the end of `block`.
    #[inline]
    pub fn add(&mut self, block: Block, new: NewInst<'_>) -> Inst {
        let inst = self.create(new);
        self.append(block, inst);
        inst
    }

    /// Empties `block`. A pass edits a block by appending back what should be there.
    pub fn take_insts(&mut self, block: Block) -> Vec<Inst> {
        let capacity = self.blocks[block].insts.len();
        std::mem::replace(&mut self.blocks[block].insts, Vec::with_capacity(capacity))
    }

    pub fn clear_insts(&mut self, block: Block) {
        self.blocks[block].insts.clear();
    }

    pub fn pop_inst(&mut self, block: Block) -> Option<Inst> {
        self.blocks[block].insts.pop()
    }

    pub fn retain_insts(&mut self, block: Block, mut keep: impl FnMut(Inst) -> bool) {
        self.blocks[block].insts.retain(|&inst| keep(inst));
    }

    pub fn block_name(&self, block: Block) -> Option<&str> {
        self.stored_name(&self.blocks[block].name)
    }

    pub fn set_block_name(&mut self, block: Block, name: &str) {
        self.blocks[block].name = self.store_name(name);
    }

    #[inline]
    pub fn region_of(&self, block: Block) -> Option<Region> {
        self.blocks[block].region.expand()
    }

    /// Creates a region, for a [`NewInst`] to own.
    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    #[inline]
    pub fn owner(&self, region: Region) -> Option<Inst> {
        self.regions[region].owner.expand()
    }

    #[inline]
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.regions[region].blocks
    }

    #[inline]
    pub fn entry(&self, region: Region) -> Option<Block> {
        self.blocks(region).first().copied()
    }

    pub fn append_block(&mut self, region: Region, block: Block) {
        self.blocks[block].region = region.into();
        self.regions[region].blocks.push(block);
    }

    pub fn retain_blocks(&mut self, region: Region, mut keep: impl FnMut(Block) -> bool) {
        self.regions[region].blocks.retain(|block| keep(*block));
    }
}
