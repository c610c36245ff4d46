//! Writes a function in machine form, and folds what spelling out an op leaves trivial.

use crate::failure::Failure;
use crate::machine::{
    Block, BlockData, Comparison, End, Expr, Function, Inst, Kind, Operand, Order,
};
use crate::machine::{EQUAL, GREATER, LESS, UNORDERED, Value};
use cranelift_entity::SecondaryMap;
use ovir_ir::Prim::{self, *};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

pub struct Builder {
    pub function: Function,
    /// How many loops hold the blocks that are begun from now on.
    pub depth: u32,
    /// A value that has just been tested against zero, so may divide as it is.
    pub nonzero: Option<Operand>,
    /// The depth of each block of the function's order.
    depths: Vec<u32>,
    /// Where in that order each value is defined.
    homes: SecondaryMap<Value, usize>,
    is_hoisting: bool,
    hoisted: FxHashMap<Expr, Operand>,
}

pub fn word(bits: u64) -> Operand {
    Kind::I64.constant(bits)
}

impl Builder {
    /// A builder in the first block of a function, and that function's parameters.
    pub fn new(name: &'static str, params: &[Kind], results: Vec<Kind>) -> (Self, Vec<Operand>) {
        let mut builder = Self {
            function: Function { name, results, ..Function::default() },
            depth: 0,
            nonzero: None,
            depths: Vec::new(),
            homes: SecondaryMap::new(),
            is_hoisting: false,
            hoisted: FxHashMap::default(),
        };
        let entry = builder.block();
        let params = builder.begin(entry, params);
        (builder, params)
    }

    pub fn block(&mut self) -> Block {
        let end = End::Return(Vec::new());
        self.function.blocks.push(BlockData { params: Vec::new(), insts: Vec::new(), end })
    }

    /// Goes on in `block`, and gives it parameters.
    pub fn begin(&mut self, block: Block, params: &[Kind]) -> Vec<Operand> {
        self.function.order.push(block);
        self.depths.push(self.depth);
        let (values, operands) = self.given(params);
        self.function.blocks[block].params = values;
        operands
    }

    /// New values that are parameters or the results of a call.
    pub fn given(&mut self, kinds: &[Kind]) -> (Vec<Value>, Vec<Operand>) {
        let here = self.here();
        let value = |&kind| {
            let value = self.function.values.push((kind, Expr::Given));
            self.homes[value] = here;
            (value, Operand::Value(value, kind))
        };
        kinds.iter().map(value).unzip()
    }

    fn here(&self) -> usize {
        self.function.order.len() - 1
    }

    fn block_at(&mut self, position: usize) -> &mut BlockData {
        &mut self.function.blocks[self.function.order[position]]
    }

    pub fn push(&mut self, inst: Inst) {
        self.block_at(self.here()).insts.push(inst);
    }

    pub fn end(&mut self, end: End) {
        self.block_at(self.here()).end = end;
    }

    /// Goes on only if `condition` holds, and leaves it to `fail` to end the other path.
    pub fn require_or(&mut self, condition: Operand, fail: impl FnOnce(&mut Self)) {
        if condition.known() == Some(1) {
            return;
        }
        let [rest, failure] = [self.block(), self.block()];
        self.end(End::Branch(condition, [rest, failure]));
        self.begin(failure, &[]);
        fail(self);
        self.begin(rest, &[]);
    }

    pub fn require(&mut self, condition: Operand, failure: impl FnOnce() -> Failure) {
        self.require_or(condition, |b| b.end(End::Fail(failure().into(), Vec::new())));
    }

    /// Notes that `condition` holds, until [`Self::forget`].
    pub fn learn(&mut self, condition: Operand) {
        if let Some(Comparison { outcomes, args: [a, b], .. }) = self.comparison(condition)
            && outcomes & EQUAL == 0
            && b.known() == Some(0)
        {
            self.nonzero = Some(a);
        }
    }

    pub fn forget(&mut self) {
        self.nonzero = None;
    }

    /// Has `build` compute outside loops what does not change in them. No pass can do that for
    /// arithmetic that an op only implies.
    pub fn hoisting<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.is_hoisting = true;
        let built = build(self);
        self.is_hoisting = false;
        built
    }

    pub fn define(&mut self, kind: Kind, expr: Expr) -> Operand {
        let Some(home) = self.invariant_home(&expr) else {
            return self.define_at(self.here(), kind, expr);
        };
        self.hoisted.get(&expr).copied().unwrap_or_else(|| {
            let value = self.define_at(home, kind, expr.clone());
            self.hoisted.insert(expr, value);
            value
        })
    }

    /// The block of the last operand of `expr`, if it is worth going there.
    fn invariant_home(&self, expr: &Expr) -> Option<usize> {
        let operands = match expr {
            Expr::Apply(_, args) if self.is_hoisting => &args[..],
            Expr::Offset { base, index, .. } if self.is_hoisting => &[*base, *index],
            _ => return None,
        };
        let home = |operand: &Operand| match *operand {
            Operand::Value(value, _) => Some(self.homes[value]),
            _ => None,
        };
        operands.iter().filter_map(home).max().filter(|&home| self.depths[home] < self.depth)
    }

    fn define_at(&mut self, position: usize, kind: Kind, expr: Expr) -> Operand {
        let value = self.function.values.push((kind, expr));
        self.homes[value] = position;
        self.block_at(position).insts.push(Inst::Let(value));
        Operand::Value(value, kind)
    }

    /// A primitive whose result has the kind of its last operand.
    pub fn op(&mut self, prim: Prim, args: &[Operand]) -> Operand {
        self.typed(prim, args, args[args.len() - 1].kind())
    }

    /// A primitive whose second operand is a constant.
    pub fn with(&mut self, prim: Prim, a: Operand, bits: u64) -> Operand {
        self.op(prim, &[a, a.kind().constant(bits)])
    }

    /// A conversion, which is nothing if `a` has that kind.
    pub fn convert(&mut self, prim: Prim, a: Operand, to: Kind) -> Operand {
        if a.kind() == to { a } else { self.typed(prim, &[a], to) }
    }

    fn typed(&mut self, prim: Prim, args: &[Operand], to: Kind) -> Operand {
        if args.iter().all(|arg| arg.known().is_some()) {
            let bits = std::array::from_fn(|at| args.get(at).and_then(|a| a.known()).unwrap_or(0));
            let from = args[args.len() - 1].kind().scalar();
            return to.constant(prim.apply(from, to.scalar(), bits));
        }
        let simpler = match *args {
            // Machines take a constant as the second operand.
            [a @ Operand::Known(..), b]
                if matches!(prim, Add | Mul | And | Or | Xor | FAdd | FMul) =>
            {
                Some(self.op(prim, &[b, a]))
            }
            [a, Operand::Known(_, bits)] => self.with_constant(prim, a, bits),
            [a, b] => self.merged(prim, a, b),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.define(to, Expr::Apply(prim, args.into())))
    }

    fn with_constant(&mut self, prim: Prim, a: Operand, bits: u64) -> Option<Operand> {
        let (kind, scalar) = (a.kind(), a.kind().scalar());
        Some(match (prim, bits) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | SDiv | UDiv, 1) => a,
            (Mul | And, 0) | (SRem | URem, 1) => kind.constant(0),
            (And, _) if bits == scalar.mask() => a,
            (Xor, _) if kind == Kind::Bool => self.not(a),
            (Sub, _) => self.with(Add, a, bits.wrapping_neg()),
            (FMul, _) if scalar.to_f64(bits) == 2.0 => self.op(FAdd, &[a, a]),
            (FDiv, _) => {
                // Only a power of two has an exact reciprocal.
                let divisor = scalar.to_f64(bits);
                let reciprocal = scalar.round(divisor.recip());
                let is_power = |x: f64| x.is_normal() && x.to_bits() << 12 == 0;
                let is_exact = is_power(divisor) && is_power(scalar.to_f64(reciprocal));
                is_exact.then(|| self.with(FMul, a, reciprocal))?
            }
            _ => return None,
        })
    }

    /// One comparison for `a | b`, if both compare the same two floats.
    fn merged(&mut self, prim: Prim, a: Operand, b: Operand) -> Option<Operand> {
        let (a, b) = (self.comparison(a)?, self.comparison(b)?);
        let b = if a.args == b.args { b } else { b.swapped() };
        let both = Comparison { outcomes: a.outcomes | b.outcomes, ..a };
        let fits = prim == Or && a.order == Order::Float && a.args == b.args;
        (fits && both.negated().outcomes != 0).then(|| self.define(Kind::Bool, Expr::Compare(both)))
    }

    fn comparison(&self, condition: Operand) -> Option<Comparison> {
        match self.function.expr(condition)? {
            Expr::Compare(comparison) => Some(*comparison),
            _ => None,
        }
    }

    pub fn compare(&mut self, order: Order, a: Operand, outcomes: u8, b: Operand) -> Operand {
        let (comparison, scalar) =
            (Comparison { order, outcomes, args: [a, b] }, a.kind().scalar());
        let ordering = match (a.known(), b.known(), order) {
            (None, _, _) => return self.define(Kind::Bool, Expr::Compare(comparison)),
            (_, None, _) => return self.define(Kind::Bool, Expr::Compare(comparison.swapped())),
            (Some(a), Some(b), Order::Signed) => scalar.signed(a).partial_cmp(&scalar.signed(b)),
            (Some(a), Some(b), Order::Unsigned) => a.partial_cmp(&b),
            (Some(a), Some(b), Order::Float) => scalar.to_f64(a).partial_cmp(&scalar.to_f64(b)),
        };
        let outcome = match ordering {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        Kind::Bool.constant((outcomes & outcome != 0).into())
    }

    pub fn equals(&mut self, a: Operand, bits: u64) -> Operand {
        self.compare(Order::Unsigned, a, EQUAL, a.kind().constant(bits))
    }

    pub fn is_nonzero(&mut self, a: Operand) -> Operand {
        self.compare(Order::Unsigned, a, LESS | GREATER, a.kind().constant(0))
    }

    pub fn not(&mut self, condition: Operand) -> Operand {
        match self.comparison(condition) {
            Some(comparison) => self.define(Kind::Bool, Expr::Compare(comparison.negated())),
            None => self.equals(condition, 0),
        }
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        match condition.known() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.op(Select, &[condition, then, otherwise]),
        }
    }

    pub fn offset(
        &mut self,
        base: Operand,
        index: Operand,
        scale: u64,
        is_inside: bool,
    ) -> Operand {
        match index.known() {
            Some(0) => base,
            _ => self.define(Kind::Address, Expr::Offset { base, index, scale, is_inside }),
        }
    }

    /// Reads a value that takes `bytes` of memory.
    pub fn load(&mut self, kind: Kind, address: Operand, bytes: u8) -> Operand {
        if kind != Kind::Bool {
            return self.define(kind, Expr::Load(address, bytes));
        }
        let byte = self.load(Kind::I32, address, bytes);
        self.is_nonzero(byte)
    }

    pub fn store(&mut self, address: Operand, value: Operand, bytes: u8) {
        let value = self.widened(value);
        self.push(Inst::Store { address, value, bytes });
    }

    /// `a` in a register of its own, if it is a float that takes one.
    pub fn fresh(&mut self, a: Operand) -> Operand {
        match a {
            Operand::Value(_, kind @ (Kind::F32 | Kind::F64)) => self.define(kind, Expr::Fresh(a)),
            _ => a,
        }
    }

    /// `a` in a kind that has arithmetic.
    pub fn widened(&mut self, a: Operand) -> Operand {
        if a.kind() == Kind::Bool { self.convert(UResize, a, Kind::I32) } else { a }
    }
}
