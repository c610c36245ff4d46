//! The one way to copy code from one function into another.
//!
//! Every binder of the copy is new, so nothing can be captured however often a body is copied. A
//! [`Renaming`] says what each is called. Operands and successors are mapped only once all binders
//! exist, since a block may come before the one that defines what it uses.

use crate::{Block, Function, Inst, NewInst, Region, Type, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use std::borrow::Cow;

/// Something of the source that has a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binder {
    Value(Value),
    Block(Block),
}

/// Gives the name of each binder's copy. It is asked in the order of the text.
pub trait Renaming {
    fn name<'f>(&mut self, source: &'f Function, binder: Binder) -> Option<Cow<'f, str>>;
}

/// Names each copy after its original. Names are hints, which a printer tells apart.
pub struct SameNames;

impl Renaming for SameNames {
    #[inline]
    fn name<'f>(&mut self, source: &'f Function, binder: Binder) -> Option<Cow<'f, str>> {
        let name = match binder {
            Binder::Value(value) => source.value_name(value),
            Binder::Block(block) => source.block_name(block),
        };
        name.map(Cow::Borrowed)
    }
}

/// Copies bodies, and knows what became of each part of the last one.
///
/// Its tables are never cleared, so a copy takes time for the code that is live and not for all
/// that its function's arenas ever held.
pub struct Copier<R = SameNames> {
    pub renaming: R,
    values: SecondaryMap<Value, PackedOption<Value>>,
    blocks: SecondaryMap<Block, PackedOption<Block>>,
    insts: SecondaryMap<Inst, PackedOption<Inst>>,
    made: Vec<Inst>,
}

impl Default for Copier {
    fn default() -> Self {
        Self::new(SameNames)
    }
}

impl<R: Renaming> Copier<R> {
    pub fn new(renaming: R) -> Self {
        let (values, blocks, insts) = Default::default();
        Self { renaming, values, blocks, insts, made: Vec::new() }
    }

    /// A copy of all of `source`, in arenas of its own.
    pub fn function(&mut self, source: &Function) -> Function {
        let root = source.root();
        let mut copy = Function::new(source.op(root), source.attrs(root).clone(), source.loc(root));
        let body = copy.body();
        self.body(source, &mut copy, body, None);
        copy
    }

    /// Copies the body of `source` into the empty `region` of `into`. With `args`, those stand for
    /// the parameters, and the copy's entry has none.
    pub fn body(
        &mut self,
        source: &Function,
        into: &mut Function,
        region: Region,
        args: Option<&[Value]>,
    ) {
        self.region(source, source.body(), into, region, args);
        self.link(into, Value::new(0), None);
    }

    /// Copies a block of `source` to the end of its region in `into`, of which `source` is an
    /// earlier state. Its successors stay as they are, and so do the values from outside it.
    pub fn block(&mut self, source: &Function, original: Block, into: &mut Function) -> Block {
        let region = source.region_of(original).expect("the block is in a region");
        let first_new = Value::new(into.value_capacity());
        let copy = self.add_block(source, original, into, region, None);
        self.link(into, first_new, Some(copy));
        copy
    }

    /// Points what was just made at the copies from `first` on, but for the successors of `top`.
    fn link(&mut self, into: &mut Function, first: Value, top: Option<Block>) {
        for inst in self.made.drain(..) {
            for value in into.operands_mut(inst) {
                *value =
                    self.values[*value].expand().filter(|&copy| copy >= first).unwrap_or(*value);
            }
            let is_inner = into.block_of(inst) != top;
            for successor in into.successors_mut(inst).iter_mut().filter(|_| is_inner) {
                successor.block = self.blocks[successor.block].expect("a successor is in the body");
            }
        }
    }

    /// The copy of a value of the last source.
    #[inline]
    pub fn value(&self, original: Value) -> Value {
        self.values[original].expect("the source defines each value that it uses")
    }

    /// The copy of an instruction of the last source.
    #[inline]
    pub fn inst(&self, original: Inst) -> Inst {
        self.insts[original].expect("the instruction is in the source's body")
    }

    fn region(
        &mut self,
        source: &Function,
        original: Region,
        into: &mut Function,
        region: Region,
        mut args: Option<&[Value]>,
    ) {
        for &original in source.blocks(original) {
            self.add_block(source, original, into, region, args.take());
        }
    }

    fn add_block(
        &mut self,
        source: &Function,
        original: Block,
        into: &mut Function,
        region: Region,
        args: Option<&[Value]>,
    ) -> Block {
        let block = into.add_block(region);
        self.blocks[original] = block.into();
        if let Some(name) = self.renaming.name(source, Binder::Block(original)) {
            into.set_block_name(block, &name);
        }
        for (index, &param) in source.params(original).iter().enumerate() {
            if let Some(args) = args {
                self.values[param] = args[index].into();
            } else {
                let copy = into.add_param(block, source.ty(param));
                into.set_param_loc(copy, source.value_loc(param));
                self.bind(source, param, into, copy);
            }
        }
        for &inst in source.insts(original) {
            self.add_inst(source, inst, into, block);
        }
        block
    }

    #[inline]
    fn add_inst(&mut self, source: &Function, original: Inst, into: &mut Function, block: Block) {
        let originals = source.regions(original);
        let regions: SmallVec<[_; 2]> = originals.iter().map(|_| into.create_region()).collect();
        let results: SmallVec<[Type; 2]> = source.types(source.results(original)).collect();
        let new = NewInst {
            op: source.op(original),
            loc: source.loc(original),
            operands: source.operands(original),
            results: &results,
            attrs: source.attrs(original).clone(),
            regions: &regions,
            successors: source.successors(original),
        };
        let inst = into.add(block, new);
        self.insts[original] = inst.into();
        self.made.push(inst);
        for (index, &result) in source.results(original).iter().enumerate() {
            let copy = into.results(inst)[index];
            self.bind(source, result, into, copy);
        }
        for (&original, region) in originals.iter().zip(regions) {
            self.region(source, original, into, region, None);
        }
    }

    #[inline]
    fn bind(&mut self, source: &Function, original: Value, into: &mut Function, copy: Value) {
        self.values[original] = copy.into();
        if let Some(name) = self.renaming.name(source, Binder::Value(original)) {
            into.set_value_name(copy, &name);
        }
    }
}
