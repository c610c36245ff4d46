//! Builds one function, statement by statement, from the values that are in scope.

mod bodies;
mod branches;
mod calls;
mod checks;
mod compounds;
mod control;
mod counts;
mod graph;
mod loops;
mod memory;
mod observe;
mod plant;
mod program;
mod pure;

pub(crate) use program::Program;

use crate::choices::Choices;
use crate::{Generator, Profile};
use indexmap::IndexSet;
use ovir_core::basic;
use ovir_ir::{Block, Function, Inst, Loc, NewInst, Op, Prim, Symbol, Type, Value};

/// Fuel and indices stay below this, and every buffer has this many cells.
const SMALL: u64 = 4;
const NESTING_LIMIT: u32 = 4;

/// One function under construction.
struct Builder<'a> {
    generator: &'a Generator,
    rng: &'a mut Choices,
    subject: Option<&'a plant::Subject<'a>>,
    /// The few scalar types of this program, so that values meet often.
    palette: &'a [Type],
    /// Likewise its types of tuples and of functions.
    compounds: &'a [Type],
    globals: &'a [(Symbol, Type)],
    /// Those that some function names, and so may write.
    used_globals: &'a mut IndexSet<(Symbol, Type)>,
    callees: &'a mut [calls::Callee],
    f: Function,
    block: Block,
    /// Whether the region of `block` may have others.
    takes_blocks: bool,
    is_quiet: bool,
    /// What may be used here, oldest first.
    scope: Vec<Value>,
    /// The heap allocations that are still to free.
    owned: Vec<Value>,
    /// Slots of one cell, such as a front end keeps its variables in.
    locals: Vec<Value>,
    /// Every pure op so far, and every call by its callee, to repeat.
    history: Vec<(Op, Vec<Value>, Type)>,
    calls: Vec<(usize, Vec<Value>)>,
    /// The operands of the conditions so far.
    compared: Vec<[Value; 2]>,
    ranges: Vec<checks::Range>,
    statements_left: u32,
    nesting: u32,
    /// The most times that `block` runs in one call.
    trips: u32,
    /// The work of the function so far, and how much more its calls may add.
    work: u32,
    budget: u32,
}

impl Builder<'_> {
    /// A few statements, possibly none. The handles that they define leave scope.
    fn statements(&mut self) {
        let (visible, owned) = (self.scope.len(), self.owned.len());
        self.nesting += 1;
        for _ in 0..self.rng.u32(..6).min(self.statements_left) {
            self.statement();
        }
        self.nesting -= 1;
        self.release(owned);
        let defined = self.scope.split_off(visible).into_iter();
        self.scope.extend(defined.filter(|&value| self.f.ty(value).cell().is_none()));
    }

    fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        self.work += self.trips;
        match self.rng.u8(..if self.nesting < NESTING_LIMIT { 67 } else { 49 }) {
            0..9 => self.random_op(),
            9..17 => self.rule_shape(),
            17..21 => self.repeat_op(),
            21..29 => self.call_statement(),
            29..32 => self.compound_statement(),
            32..35 => self.memory_statement(),
            35..49 if self.is_quiet => self.random_op(),
            35..41 => self.memory_statement(),
            41..46 => self.observe_some(),
            46..49 => self.check_statement(),
            49..52 if self.takes_blocks => self.graph(),
            49..53 => self.if_op(),
            53..55 => self.flag_chain(),
            55..59 | 62..65 => self.counted_loop(),
            59 => self.while_op(),
            60 => self.switch_op(),
            61 => self.scope_op(),
            _ if self.nesting > 0 && self.one_in(4) => self.return_either_way(),
            _ => {
                let condition = self.condition();
                self.return_if(condition);
            }
        }
    }

    /// Builds what may run up to `trips` times.
    fn looping<T>(&mut self, trips: u32, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.trips;
        self.trips *= trips.max(1);
        let built = build(self);
        self.trips = outer;
        built
    }

    fn repeated_statements(&mut self) {
        self.looping(SMALL as u32, Self::statements);
    }
}

/// Choosing types and values.
impl Builder<'_> {
    fn profile(&self) -> Profile {
        self.generator.profile
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick_any<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| self.rng.pick(items))
    }

    fn scalar_type(&mut self) -> Type {
        self.rng.pick(self.palette)
    }

    fn scalar_types(&mut self, count: std::ops::Range<u8>) -> Vec<Type> {
        (0..self.rng.u8(count)).map(|_| self.scalar_type()).collect()
    }

    /// The types of some values to pass along edges, which may include handles.
    fn carried_types(&mut self) -> Vec<Type> {
        let mut types = self.data_types(0..3);
        if !self.scope.is_empty() && self.rng.bool() {
            types.push(self.f.ty(self.rng.pick(&self.scope)));
        }
        types
    }

    /// A value in scope, most often a recent one, or else a new one.
    fn value(&mut self, ty: Type) -> Value {
        let reach = if self.rng.bool() { 3 } else { usize::MAX };
        let known = self.scope.iter().rev().copied().filter(|&value| self.f.ty(value) == ty);
        let known: Vec<_> = known.take(reach).collect();
        match ty.scalar() {
            Some(_) if known.is_empty() || self.one_in(6) => self.random_constant(ty),
            None if known.is_empty() && ty.cell().is_some() => self.allocate(ty),
            None if ty.cell().is_none() && (known.is_empty() || self.one_in(4)) => {
                self.new_compound(ty)
            }
            _ => self.rng.pick(&known),
        }
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// An integer type with room to count in.
    fn counter_type(&mut self) -> Type {
        let ty = self.scalar_type();
        let is_wide = ty.scalar().is_some_and(|scalar| scalar.width() >= 8);
        if is_wide && ovir_ir::TypeClass::INT.admits(ty) { ty } else { Type::I64 }
    }

    /// A value from 0 to just below [`SMALL`], of a counter's type or `index`.
    fn small(&mut self, ty: Type) -> Value {
        if self.rng.bool() {
            let bits = self.rng.u64(..SMALL);
            return self.constant(ty, bits);
        }
        let any = self.value(if ty == Type::INDEX { Type::I64 } else { ty });
        let any = self.convert(Prim::SResize, any, ty);
        self.make_small(any)
    }

    fn make_small(&mut self, any: Value) -> Value {
        if self.profile() != Profile::Bril && self.rng.bool() {
            return self.with_constant(Prim::And, any, SMALL - 1);
        }
        let (fits, bits) = (self.with_constant(Prim::Ult, any, SMALL), self.rng.u64(..SMALL));
        let fallback = self.constant(self.f.ty(any), bits);
        self.primitive(Prim::Select, &[fits, any, fallback])
    }
}

/// Appending instructions.
impl Builder<'_> {
    /// Goes on in `block`, which gets parameters of `types`.
    fn enter(&mut self, block: Block, types: &[Type]) -> Vec<Value> {
        let params: Vec<_> = types.iter().map(|&ty| self.f.add_param(block, ty)).collect();
        self.scope.extend(&params);
        self.block = block;
        params
    }

    fn bring_into_scope(&mut self, inst: Inst) -> Vec<Value> {
        self.scope.extend(self.f.results(inst));
        self.f.results(inst).to_vec()
    }

    fn add(&mut self, op: Op, operands: &[Value], results: &[Type]) -> Inst {
        self.f.add(self.block, NewInst { operands, results, ..NewInst::new(op, Loc::UNKNOWN) })
    }

    fn add_value(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        let inst = self.add(op, operands, &[ty]);
        self.f.result(inst)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar().map_or(0, ovir_ir::Scalar::mask);
        let inst = self.f.create_constant(&basic::CONST, ty, bits, Loc::UNKNOWN);
        self.f.append(self.block, inst);
        self.f.result(inst)
    }

    fn random_constant(&mut self, ty: Type) -> Value {
        let bits = self.rng.constant(ty);
        self.constant(ty, bits)
    }

    /// A primitive that is no conversion.
    fn primitive(&mut self, prim: Prim, operands: &[Value]) -> Value {
        let types: Vec<_> = self.f.types(operands).collect();
        let compares = matches!(prim, Prim::Eq | Prim::Slt | Prim::Ult | Prim::FEq | Prim::FLt);
        let ty = if compares { Type::I1 } else { types[types.len() - 1] };
        self.add_value(self.generator.primitive(prim, &types, ty), operands, ty)
    }

    fn with_constant(&mut self, prim: Prim, value: Value, bits: u64) -> Value {
        let constant = self.constant(self.f.ty(value), bits);
        self.primitive(prim, &[value, constant])
    }

    fn convert(&mut self, prim: Prim, value: Value, to: Type) -> Value {
        match self.f.ty(value) {
            from if from == to => value,
            from => self.add_value(self.generator.primitive(prim, &[from], to), &[value], to),
        }
    }
}
