//! Builds one program, statement by statement, from the values that are in scope.
//!
//! A function calls only those before it, and `main` calls each a few times with constants, so the
//! callee's optimizer sees unknown arguments that in fact lie on boundaries.

mod control;
mod graph;
mod memory;
mod observe;
mod pure;

use crate::numbers::{self, pick};
use crate::{Generator, Profile};
use fastrand::Rng;
use ovir_core::{basic, control::FUNC, control::RETURN};
use ovir_ir::{
    Attr, Attrs, Block, Function, Inst, Loc, Module, NewInst, Op, Prim, Symbol, Type, Value, attr,
};

/// Loop counts and indices stay below this, and every buffer has this many cells.
const SMALL: u64 = 4;
const NESTING_LIMIT: u32 = 4;

/// One function under construction.
pub(crate) struct Builder<'a> {
    generator: &'a Generator,
    rng: &'a mut Rng,
    module: &'a Module,
    /// The few scalar types of this program, so that values meet often.
    palette: &'a [Type],
    globals: &'a [(Symbol, Type)],
    f: Function,
    block: Block,
    /// What may be used here, oldest first.
    scope: Vec<Value>,
    /// The heap allocations that are still to free.
    owned: Vec<Value>,
    /// Slots of one cell, such as a front end keeps its variables in.
    locals: Vec<Value>,
    /// Every pure op so far, to repeat.
    history: Vec<(Op, Vec<Value>, Type)>,
    statements_left: u32,
    nesting: u32,
}

impl Builder<'_> {
    pub fn module(generator: &Generator, seed: u64, size: u32) -> Module {
        let rng = &mut Rng::with_seed(seed);
        let (mut module, scalars) = (Module::new(Loc::UNKNOWN), generator.profile.scalars());
        let mut palette = vec![Type::I1, Type::I64];
        palette.extend((0..rng.u8(1..5)).map(|_| pick(rng, &scalars)));
        let globals = memory::add_globals(&mut module, rng, generator.profile, &palette);
        let callees = rng.u8(1..4);
        for index in 0..=callees {
            let mut f = Function::new(&FUNC, Attrs::EMPTY, Loc::UNKNOWN);
            let mut builder = Builder {
                generator,
                rng,
                module: &module,
                palette: &palette,
                globals: &globals,
                block: f.add_block(f.body()),
                f,
                scope: Vec::new(),
                owned: Vec::new(),
                locals: Vec::new(),
                history: Vec::new(),
                statements_left: size,
                nesting: 0,
            };
            if index < callees {
                builder.callee(&format!("f{index}"))
            } else {
                builder.main()
            }
            let mut function = builder.f;
            // Only the signature of a private function may change.
            if index < callees && index != 1 {
                let root = function.root();
                let private = Attr::string("private");
                function.set_attrs(root, function.attrs(root).with(attr::SYM_VISIBILITY, private));
            }
            module.add_function(function);
        }
        module
    }

    fn callee(&mut self, name: &str) {
        let mut params = self.scalar_types(1..5);
        if self.rng.bool() {
            // Two of one type, which the caller often makes one buffer.
            params.extend([self.handle_type(); 2]);
        }
        let results = self.scalar_types(0..if self.profile() == Profile::Bril { 2 } else { 4 });
        self.declare(name, params, results);
        self.add_locals();
        while self.statements_left > 0 {
            self.statement();
        }
        self.leave();
    }

    fn main(&mut self) {
        self.declare("main", Vec::new(), vec![Type::I64]);
        for callee in self.module.functions.iter().flat_map(|callee| [callee; 3]) {
            self.scope.retain(|&value| self.f.ty(value).scalar().is_none());
            self.call(callee).into_iter().for_each(|result| self.observe(result));
        }
        for &global in self.globals {
            let handle = self.global_address(global);
            self.observe_cells(handle);
        }
        self.release(0);
        let checksum = self.checksum();
        self.add(&RETURN, &[checksum], &[]);
    }

    fn declare(&mut self, name: &str, params: Vec<Type>, results: Vec<Type>) {
        self.enter(self.block, &params);
        let ty = Attr::Type(Type::function(params, results));
        let attrs = Attrs::property(attr::SYM_NAME, Attr::string(name));
        self.f.set_attrs(self.f.root(), attrs.with(attr::FUNCTION_TYPE, ty));
    }

    /// Ends the current block with a return. Other paths still own what it frees.
    fn leave(&mut self) {
        self.observe_some();
        let (results, owned) = (self.values(self.f.signature().1), self.owned.clone());
        self.release(0);
        self.add(&RETURN, &results, &[]);
        self.owned = owned;
    }

    /// A few statements, possibly none. Only the scalars that they define stay in scope.
    fn statements(&mut self) {
        let (visible, owned) = (self.scope.len(), self.owned.len());
        self.nesting += 1;
        for _ in 0..self.rng.u32(..6).min(self.statements_left) {
            self.statement();
        }
        self.nesting -= 1;
        self.release(owned);
        let defined = self.scope.split_off(visible).into_iter();
        self.scope.extend(defined.filter(|&value| self.f.ty(value).scalar().is_some()));
    }

    fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let is_in_body = self.f.region_of(self.block) == Some(self.f.body());
        match self.rng.u8(..if self.nesting < NESTING_LIMIT { 48 } else { 37 }) {
            0..9 => self.random_op(),
            9..17 => self.rule_shape(),
            17..21 => self.repeat_op(),
            21..30 => self.memory_statement(),
            30..35 => self.observe_some(),
            35 => self.check(),
            36 if self.module.functions.is_empty() => {}
            36 => {
                let callees: Vec<_> = self.module.functions.iter().collect();
                let callee = pick(self.rng, &callees);
                self.call(callee);
            }
            37..40 if is_in_body => self.graph(),
            40 if is_in_body => self.early_return(),
            37..43 => self.if_op(),
            43..46 => self.for_op(),
            46 => self.while_op(),
            _ => self.switch_op(),
        }
    }

    fn call(&mut self, callee: &Function) -> Vec<Value> {
        let (params, results) = callee.signature();
        let operands = self.values(params);
        let name = Attr::Symbol(callee.name().expect("every function is named"));
        let call = self.add(&ovir_direct::ops::CALL, &operands, results);
        self.f.set_attrs(call, Attrs::property(attr::CALLEE, name));
        self.scope.extend(self.f.results(call));
        self.f.results(call).to_vec()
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

    fn scalar_type(&mut self) -> Type {
        pick(self.rng, self.palette)
    }

    fn scalar_types(&mut self, count: std::ops::Range<u8>) -> Vec<Type> {
        (0..self.rng.u8(count)).map(|_| self.scalar_type()).collect()
    }

    /// The types of some values to pass along edges, which may include handles.
    fn carried_types(&mut self) -> Vec<Type> {
        let mut types = self.scalar_types(0..3);
        if !self.scope.is_empty() && self.rng.bool() {
            types.push(self.f.ty(pick(self.rng, &self.scope)));
        }
        types
    }

    /// A value in scope, most often a recent one, or else a new constant or allocation.
    fn value(&mut self, ty: Type) -> Value {
        let reach = if self.rng.bool() { 3 } else { usize::MAX };
        let known = self.scope.iter().rev().copied().filter(|&value| self.f.ty(value) == ty);
        let known: Vec<_> = known.take(reach).collect();
        match ty.scalar() {
            Some(_) if known.is_empty() || self.one_in(6) => self.random_constant(ty),
            None if known.is_empty() => self.allocate(ty),
            _ => pick(self.rng, &known),
        }
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    fn condition(&mut self) -> Value {
        if self.rng.bool() {
            return self.value(Type::I1);
        }
        let (ty, prim) = (self.counter_type(), pick(self.rng, &[Prim::Eq, Prim::Slt, Prim::Ult]));
        let operands = self.values(&[ty; 2]);
        self.primitive(prim, &operands)
    }

    /// An integer type with room to count in.
    fn counter_type(&mut self) -> Type {
        let ty = self.scalar_type();
        let is_wide = ty.scalar().is_some_and(|scalar| scalar.width() >= 8);
        if is_wide && ovir_ir::TypeClass::INT.admits(ty) { ty } else { Type::I64 }
    }

    /// A value from 0 to just below [`SMALL`], of a counter's type or `index`.
    fn small(&mut self, ty: Type) -> Value {
        let bits = self.rng.u64(..SMALL);
        let fallback = self.constant(ty, bits);
        if self.rng.bool() {
            return fallback;
        }
        let any = self.value(if ty == Type::INDEX { Type::I64 } else { ty });
        let any = self.convert(Prim::SResize, any, ty);
        if self.profile() != Profile::Bril && self.rng.bool() {
            return self.with_constant(Prim::And, any, SMALL - 1);
        }
        let fits = self.with_constant(Prim::Ult, any, SMALL);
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
        let bits = numbers::constant(self.rng, ty);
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
