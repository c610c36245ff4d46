//! A function: the arenas that hold one op and everything inside it.
//!
//! Arenas only grow. Something is deleted by taking it out of its parent's list, and only what
//! [`Function::walk`] reaches is part of the program.

mod blocks;
mod insts;
mod values;
mod watched;

use crate::{Attr, Attrs, Block, Inst, Loc, Op, Region, Symbol, Type, Value, attr};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, EntityRef, ListPool, PrimaryMap, SecondaryMap};
use std::ops::Range;
use watched::Watched;

#[derive(Clone)]
pub struct Function {
    root: Inst,
    values: PrimaryMap<Value, ValueData>,
    insts: Watched<PrimaryMap<Inst, InstData>>,
    blocks: Watched<PrimaryMap<Block, BlockData>>,
    regions: Watched<PrimaryMap<Region, RegionData>>,
    value_lists: ListPool<Value>,
    region_lists: ListPool<Region>,
    /// The text of every value's and block's name, end to end.
    names: String,
    param_locs: SecondaryMap<Value, Loc>,
    seen_revision: u64,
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

impl Function {
    /// A function whose root is `op`, with one region and no blocks yet.
    pub fn new(op: Op, attrs: Attrs, loc: Loc) -> Self {
        let mut function = Self {
            root: Inst::new(0),
            values: PrimaryMap::new(),
            insts: Watched::default(),
            blocks: Watched::default(),
            regions: Watched::default(),
            value_lists: ListPool::new(),
            region_lists: ListPool::new(),
            names: String::new(),
            param_locs: SecondaryMap::new(),
            seen_revision: 0,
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

    /// Whether this body is the one that a call runs. A linker may put another in the place of one
    /// that has a linkage of its own.
    pub fn is_final(&self) -> bool {
        self.entry(self.body()).is_some()
            && !self.attrs(self.root).iter().any(|attr| attr.name.ends_with("linkage"))
    }

    /// The attributes of each parameter, or of none if no parameter has any.
    pub fn param_attrs(&self) -> impl Iterator<Item = &Attrs> {
        let params = match self.attrs(self.root).get(attr::ARG_ATTRS) {
            Some(Attr::Array(params)) => &params[..],
            _ => &[],
        };
        params.iter().take(self.signature().0.len()).map_while(|param| match param {
            Attr::Dictionary(own) => Some(own),
            _ => None,
        })
    }

    /// Whether a call makes a copy of what some argument points to.
    pub fn copies_an_argument(&self) -> bool {
        self.param_attrs().any(|attrs| attrs.has("llvm.byval"))
    }

    /// Every block under the root, each before the blocks that are nested in it.
    pub fn walk_blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::with_capacity(self.blocks.len());
        blocks.extend_from_slice(self.blocks(self.body()));
        let mut next = 0;
        while let Some(&block) = blocks.get(next).filter(|_| self.regions.len() > 1) {
            for &inst in self.insts(block).iter().filter(|&&i| !self.insts[i].regions.is_empty()) {
                self.regions(inst).iter().for_each(|&r| blocks.extend_from_slice(self.blocks(r)));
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

fn replace_list(list: &mut EntityList<Value>, values: &[Value], pool: &mut ListPool<Value>) {
    list.clear(pool);
    *list = EntityList::from_slice(values, pool);
}
