//! Writes per-thread code, and makes each pure value just once in a block.

use crate::layout::{ID_BITS, Layout};
use crate::ops::THREAD_ID;
use indexmap::IndexMap;
use ovir_core::basic::{CONST, UNDEF};
use ovir_core::compare::EQ;
use ovir_core::convert::{INDEX_CASTUI, TRUNC, ZEXT};
use ovir_core::integer::{AND, LSHR, SHL, XOR};
use ovir_flow::resolve_variables;
use ovir_ir::{Attr, Attrs, Block, Builder, Function, Inst, Loc, NewInst, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An op, its operands, and the type of its result.
type Expression = (Op, SmallVec<[Value; 3]>, Type);

pub struct Emitter {
    pub f: Function,
    pub block: Block,
    pub loc: Loc,
    pub threads: u32,
    /// What goes at the top of the entry block.
    preamble: Vec<Inst>,
    ambient: FxHashMap<(Op, Attrs), Value>,
    constants: FxHashMap<(Type, u64), Value>,
    known: FxHashMap<(Block, Expression), Value>,
}

pub fn number(name: &'static str, value: u64) -> Attrs {
    Attrs::property(name, Attr::Number(value, Type::I64))
}

impl Emitter {
    /// Starts a function with the name and the signature of `kernel`.
    pub fn new(kernel: &Function, threads: u32) -> Self {
        let (root, loc) = (kernel.root(), kernel.loc(kernel.root()));
        let mut f = Function::new(kernel.op(root), kernel.attrs(root).clone(), loc);
        let block = f.add_block(f.body());
        let (preamble, ambient, constants, known) = Default::default();
        Self { f, block, loc, threads, preamble, ambient, constants, known }
    }

    pub fn finish(self) -> Function {
        let mut f = self.f;
        let entry = f.blocks(f.body())[0];
        let rest = f.take_insts(entry);
        self.preamble.into_iter().chain(rest).for_each(|inst| f.append(entry, inst));
        resolve_variables(&mut f, &UNDEF);
        f
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder { f: &mut self.f, block: self.block, loc: self.loc }
    }

    /// The result of an op that gives one `i32` for the whole run of a thread.
    pub fn at_entry(&mut self, op: Op, attrs: Attrs) -> Value {
        *self.ambient.entry((op, attrs.clone())).or_insert_with(|| {
            let new = NewInst { results: &[Type::I32], attrs, ..NewInst::new(op, self.loc) };
            let inst = self.f.create(new);
            self.preamble.push(inst);
            self.f.result(inst)
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar().map_or(0, ovir_ir::Scalar::mask);
        *self.constants.entry((ty, bits)).or_insert_with(|| {
            let inst = self.f.create_constant(&CONST, ty, bits, self.loc);
            self.preamble.push(inst);
            self.f.result(inst)
        })
    }

    pub fn pure(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        *self.known.entry((self.block, (op, operands.into(), ty))).or_insert_with(|| {
            Builder { f: &mut self.f, block: self.block, loc: self.loc }.value(op, operands, ty)
        })
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.pure(op, &[a, b], self.f.ty(a))
    }

    pub fn with_constant(&mut self, op: Op, a: Value, b: u32) -> Value {
        let b = self.constant(self.f.ty(a), b.into());
        self.binary(op, a, b)
    }

    /// An `i32` that is not negative, as an integer of type `ty`.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        let op = match ty.scalar().map_or(0, |scalar| scalar.width()) {
            _ if ty == Type::INDEX => &INDEX_CASTUI,
            32 => return value,
            ..32 => &TRUNC,
            _ => &ZEXT,
        };
        self.pure(op, &[value], ty)
    }

    /// A thread op that gives `count` values of type `ty`.
    pub fn vector(
        &mut self,
        op: Op,
        operands: &[Value],
        attrs: Attrs,
        ty: Type,
        count: usize,
    ) -> Vec<Value> {
        let new =
            NewInst { operands, results: &vec![ty; count], attrs, ..NewInst::new(op, self.loc) };
        let inst = self.f.add(self.block, new);
        self.f.results(inst).to_vec()
    }

    pub fn effect(&mut self, op: Op, operands: &[Value], attrs: Attrs) {
        self.f.add(self.block, NewInst { operands, attrs, ..NewInst::new(op, self.loc) });
    }

    /// The exclusive or of the `images` of the bits that are set in this thread's id.
    pub fn linear(&mut self, images: [u32; ID_BITS]) -> Value {
        // Bits that move by the same distance move together.
        let mut by_distance = IndexMap::<i32, u32>::new();
        for (from, image) in (0..).zip(images) {
            for to in crate::layout::bits(image) {
                *by_distance.entry(to.ilog2() as i32 - from).or_default() |= 1 << from;
            }
        }
        let (id, zero) = (self.at_entry(&THREAD_ID, Attrs::EMPTY), self.constant(Type::I32, 0));
        by_distance.into_iter().fold(zero, |sum, (distance, moved)| {
            let picked = self.with_constant(&AND, id, moved);
            let shift = if distance < 0 { &LSHR } else { &SHL };
            let term = self.with_constant(shift, picked, distance.unsigned_abs());
            self.binary(&XOR, sum, term)
        })
    }

    /// Whether this is the first of the threads that hold the same lanes in `layout`.
    pub fn is_first_holder(&mut self, layout: Layout) -> Value {
        let id = self.at_entry(&THREAD_ID, Attrs::EMPTY);
        let copy = self.with_constant(&AND, id, layout.copy_bits(self.threads));
        let zero = self.constant(Type::I32, 0);
        self.pure(&EQ, &[copy, zero], Type::I1)
    }
}
