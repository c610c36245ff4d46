//! A function: the arenas that hold one op and everything inside it.
//!
//! Arenas only grow. Something is deleted by taking it out of its parent's list, and only what
//! [`Function::walk`] reaches is part of the program.

use crate::{Attr, Attrs, Block, Inst, Loc, Meaning, Op, Region, Symbol, Type, Value, attr};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, EntityRef, ListPool, PrimaryMap, SecondaryMap};
use std::ops::Range;

#[derive(Clone)]
pub struct Function {
    root: Inst,
    values: PrimaryMap<Value, ValueData>,
    insts: PrimaryMap<Inst, InstData>,
    blocks: PrimaryMap<Block, BlockData>,
    regions: PrimaryMap<Region, RegionData>,
    value_lists: ListPool<Value>,
    region_lists: ListPool<Region>,
    /// The text of every value's and block's name, end to end.
    names: String,
    param_locs: SecondaryMap<Value, Loc>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ValueDef {
    Result(Inst),
    Param(Block),
    /// A stand-in for a value that is not built yet. No use of one may remain in verified IR.
    Pending,
}

/// A block that a terminator may go to. Its arguments are among the terminator's last operands,
/// in the order of the successors.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Successor {
    pub block: Block,
    pub arg_count: u32,
}

/// The parts of an instruction to create: `NewInst { operands, ..NewInst::new(op, loc) }`.
pub struct NewInst<'a> {
    pub op: Op,
    pub loc: Loc,
    pub operands: &'a [Value],
    pub results: &'a [Type],
    pub attrs: Attrs,
    pub regions: &'a [Region],
    pub successors: &'a [Successor],
}

impl NewInst<'_> {
    #[inline]
    pub fn new(op: Op, loc: Loc) -> Self {
        let attrs = Attrs::EMPTY;
        Self { op, loc, operands: &[], results: &[], attrs, regions: &[], successors: &[] }
    }
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    def: ValueDef,
    name: Range<u32>,
}

#[derive(Clone)]
struct InstData {
    op: Op,
    block: PackedOption<Block>,
    operands: EntityList<Value>,
    results: EntityList<Value>,
    regions: EntityList<Region>,
    successors: Box<[Successor]>,
    attrs: Attrs,
    loc: Loc,
}

#[derive(Clone, Default)]
struct BlockData {
    region: PackedOption<Region>,
    params: EntityList<Value>,
    insts: Vec<Inst>,
    name: Range<u32>,
}

#[derive(Clone, Default)]
struct RegionData {
    owner: PackedOption<Inst>,
    blocks: smallvec::SmallVec<[Block; 2]>,
}

/// The function as a whole.
impl Function {
    /// A function whose root is `op`, with one region and no blocks yet.
    pub fn new(op: Op, attrs: Attrs, loc: Loc) -> Self {
        let mut function = Self {
            root: Inst::new(0),
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            value_lists: ListPool::new(),
            region_lists: ListPool::new(),
            names: String::new(),
            param_locs: SecondaryMap::new(),
        };
        let regions = &[function.create_region()];
        function.root = function.create(NewInst { attrs, regions, ..NewInst::new(op, loc) });
        function
    }

    /// Makes room for about `insts` more instructions and their results.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.values.reserve(insts);
    }

    /// The defining op, which holds the name, the type and the body.
    #[inline]
    pub fn root(&self) -> Inst {
        self.root
    }

    /// The root's region. It has no blocks if the function is only declared.
    pub fn body(&self) -> Region {
        self.regions(self.root)[0]
    }

    pub fn name(&self) -> Option<Symbol> {
        self.attrs(self.root).text(attr::SYM_NAME)
    }

    /// The types of the parameters and of the results.
    pub fn signature(&self) -> (&'static [Type], &'static [Type]) {
        let ty = self.attrs(self.root).ty(attr::FUNCTION_TYPE);
        ty.and_then(Type::as_function).unwrap_or_default()
    }

    pub fn is_private(&self) -> bool {
        let visibility = self.attrs(self.root).text(attr::SYM_VISIBILITY);
        visibility.is_some_and(|visibility| visibility.as_str() == "private")
    }

    /// Every block under the root, each before the blocks that are nested in it.
    pub fn walk_blocks(&self) -> Vec<Block> {
        let mut blocks = self.blocks(self.body()).to_vec();
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for &inst in self.insts(block) {
                blocks.extend(self.regions(inst).iter().flat_map(|&region| self.blocks(region)));
            }
            next += 1;
        }
        blocks
    }

    /// Every instruction under the root, block by block.
    pub fn walk(&self) -> impl Iterator<Item = Inst> {
        self.walk_blocks().into_iter().flat_map(|block| self.insts(block)).copied()
    }

    /// Every instruction ever created, deleted ones included. Borrows nothing.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + use<> {
        self.insts.keys()
    }

    /// How many values were ever created: the size of a table indexed by [`Value`].
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }

    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    fn store_name(&mut self, name: &str) -> Range<u32> {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        start..self.names.len() as u32
    }

    #[inline]
    fn stored_name(&self, name: &Range<u32>) -> Option<&str> {
        (!name.is_empty()).then(|| &self.names[name.start as usize..name.end as usize])
    }
}

/// Values.
impl Function {
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn types(&self, values: &[Value]) -> impl ExactSizeIterator<Item = Type> + Clone {
        values.iter().map(|&value| self.ty(value))
    }

    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    #[inline]
    pub fn defining_inst(&self, value: Value) -> Option<Inst> {
        match self.def(value) {
            ValueDef::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The bits of `value` if a constant op defines it.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self.insts[self.defining_inst(value)?];
        match (&inst.op.meaning, &inst.attrs) {
            (Meaning::Constant, attrs) => match attrs.get(attr::VALUE)? {
                Attr::Number(bits, _) => Some(*bits),
                _ => None,
            },
            _ => None,
        }
    }

    /// The name that the source gave, without its sigil. Names are hints, and need not be unique.
    #[inline]
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.stored_name(&self.values[value].name)
    }

    #[inline]
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.values[value].name = self.store_name(name);
    }

    /// Gives `value` the name of `from`, unless it has one.
    pub fn inherit_name(&mut self, value: Value, from: Value) {
        if self.values[value].name.is_empty() {
            self.values[value].name = self.values[from].name.clone();
        }
    }

    pub fn value_loc(&self, value: Value) -> Loc {
        self.defining_inst(value).map_or(self.param_locs[value], |inst| self.loc(inst))
    }

    pub fn set_param_loc(&mut self, param: Value, loc: Loc) {
        self.param_locs[param] = loc;
    }

    /// A stand-in to use before a value exists, and later to replace by a
    /// [`Substitution`](crate::Substitution).
    pub fn create_pending(&mut self, ty: Type) -> Value {
        self.create_value(ty, ValueDef::Pending)
    }

    #[inline]
    fn create_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push(ValueData { ty, def, name: 0..0 })
    }
}

/// Instructions.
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
        let number_type = if ty == Type::CHAR { Type::I32 } else { ty };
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

/// Blocks and regions.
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

fn replace_list(list: &mut EntityList<Value>, values: &[Value], pool: &mut ListPool<Value>) {
    list.clear(pool);
    *list = EntityList::from_slice(values, pool);
}
