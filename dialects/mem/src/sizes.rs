//! `alloc2malloc`, which works out the size of each allocation in bytes, and the way back.
//!
//! The size is a product that saturates: one that overflows becomes all ones. An allocation refuses
//! every size that is negative as an `i64`, so the trap belongs to the allocation itself, and no
//! later pass can remove it and keep the allocation. A later factor of zero still gives zero, as it
//! must, since an empty buffer may have other dimensions of any size.

use crate::lower::Purpose;
use crate::ops::{ALLOC, MALLOC, MSLOT, SLOT};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_core::basic::{CONST, SELECT};
use ovir_core::compare::{EQ, SGE};
use ovir_core::integer::{MUL, UMULH};
use ovir_core::{control::EXPECT, convert::INDEX_CAST};
use ovir_ir::{Attr, Attrs, Block, DataLayout, Function, Inst, Loc, Meaning, NewInst, Op};
use ovir_ir::{Type, Value, attr};
use ovir_pass::{Changed, Pass, PassDef};
use ovir_syntax::SEGMENTS;

/// Each typed allocation, and the one that also takes a size in bytes.
static SIZED: [(Op, Op); 2] = [(&ALLOC, &MALLOC), (&SLOT, &MSLOT)];

pub(crate) fn passes() -> Vec<PassDef> {
    let doc =
        "Turns `mem.alloc` and `mem.slot` into `mem.malloc` and `mem.mslot`, with a size in bytes.";
    let build =
        |_: &ovir_pass::Options| Pass::function(|f, _| Ok(alloc2malloc(f, DataLayout::DEFAULT)));
    vec![PassDef::new("alloc2malloc", doc, &[], build)]
}

/// Gives a size in bytes to each allocation of `f` whose cells have a size in `layout`.
pub fn alloc2malloc(f: &mut Function, layout: DataLayout) -> Changed {
    let mut changed = Changed::No;
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            if let Some(&(_, sized)) = SIZED.iter().find(|&&(typed, _)| typed == f.op(inst))
                && !f.attrs(inst).has(SEGMENTS)
                && let Some(unit) = layout.static_bytes(f.ty(f.data(inst).1[0]))
            {
                let sizes = f.data(inst).0.to_vec();
                let bytes = Builder { loc: f.loc(inst), f, block }.product(unit, &sizes);
                let mut operands = f.operands(inst).to_vec();
                operands.insert(usize::from(f.passes_token(inst)), bytes);
                f.set_operands(inst, &operands);
                f.set_op(inst, sized);
                changed = Changed::Yes;
            }
            f.append(block, inst);
        }
    }
    changed
}

/// The typed allocation that `op` adds a size to, if it does.
pub fn typed(op: Op) -> Option<Op> {
    SIZED.iter().find(|&&(_, sized)| sized == op).map(|&(typed, _)| typed)
}

/// Turns the sized allocations of `f`, which has no tokens, back into typed ones.
pub(crate) fn drop_sizes(f: &mut Function, purpose: Purpose) {
    let mut dropped = Vec::new();
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            if let Some(typed) = typed(f.op(inst)) {
                let mut sizes = f.operands(inst).to_vec();
                let bytes = sizes.remove(0);
                f.set_operands(inst, &sizes);
                f.set_op(inst, typed);
                dropped.push(bytes);
                let fits = f.constant(bytes).is_some_and(|bytes| bytes as i64 >= 0);
                if purpose != Purpose::Export && !fits {
                    Builder { loc: f.loc(inst), f, block }.trap_if_negative(bytes);
                }
            }
            f.append(block, inst);
        }
    }
    remove_unused(f, dropped);
}

/// Removes the arithmetic that served only to compute `values`, which have each lost a use.
fn remove_unused(f: &mut Function, mut values: Vec<Value>) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    f.walk().flat_map(|inst| f.operands(inst)).chain(&values).for_each(|&used| uses[used] += 1);
    let is_arithmetic =
        |&inst: &Inst| matches!(f.op(inst).meaning, Meaning::Constant | Meaning::Pure(_));
    let mut removed = EntitySet::new();
    while let Some(value) = values.pop() {
        uses[value] -= 1;
        if let (0, Some(inst)) = (uses[value], f.defining_inst(value).filter(is_arithmetic)) {
            removed.insert(inst);
            values.extend(f.operands(inst));
        }
    }
    for block in f.walk_blocks() {
        f.retain_insts(block, |inst| !removed.contains(inst));
    }
}

/// Appends arithmetic on sizes to a block.
struct Builder<'a> {
    f: &'a mut Function,
    block: Block,
    loc: Loc,
}

impl Builder<'_> {
    fn constant(&mut self, bits: u64) -> Value {
        let inst = self.f.create_constant(&CONST, Type::I64, bits, self.loc);
        self.f.append(self.block, inst);
        self.f.result(inst)
    }

    fn apply(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        let new = NewInst { operands, results: &[ty], ..NewInst::new(op, self.loc) };
        let inst = self.f.add(self.block, new);
        self.f.result(inst)
    }

    /// The saturating product of `unit` and `sizes`.
    fn product(&mut self, unit: u64, sizes: &[Value]) -> Value {
        let known = sizes.iter().filter_map(|&size| self.f.constant(size));
        let mut bytes = self.constant(known.fold(unit, u64::saturating_mul));
        for &size in sizes {
            if self.f.constant(size).is_none() {
                bytes = self.saturating_mul(bytes, size);
            }
        }
        self.f.set_value_name(bytes, "bytes");
        bytes
    }

    fn saturating_mul(&mut self, bytes: Value, mut size: Value) -> Value {
        if self.f.ty(size) == Type::INDEX {
            size = self.apply(&INDEX_CAST, &[size], Type::I64);
        }
        let [low, high] = [&MUL, &UMULH].map(|op| self.apply(op, &[size, bytes], Type::I64));
        let [zero, too_many] = [0, u64::MAX].map(|bits| self.constant(bits));
        let fits = self.apply(&EQ, &[high, zero], Type::I1);
        self.apply(&SELECT, &[fits, low, too_many], Type::I64)
    }

    fn trap_if_negative(&mut self, bytes: Value) {
        let start = self.f.insts(self.block).len();
        let zero = self.constant(0);
        let operands = &[self.apply(&SGE, &[bytes, zero], Type::I1)];
        let why = Attr::string("cannot allocate: the size in bytes overflows or is negative");
        let attrs = Attrs::property(attr::MESSAGE, why);
        self.f.add(self.block, NewInst { operands, attrs, ..NewInst::new(&EXPECT, self.loc) });
        // A profile counts the check as part of the allocation.
        for position in start..self.f.insts(self.block).len() {
            let inst = self.f.insts(self.block)[position];
            self.f.set_attr(inst, attr::IMPLICIT, Attr::Unit);
        }
    }
}
