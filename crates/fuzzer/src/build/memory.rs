//! Memory. A *handle* is a buffer or a pointer with [`SMALL`] cells, all written.
//!
//! Handles pass through parameters, selects and casts like any value, so they alias in ways that an
//! optimizer cannot see. A heap allocation is freed where its statements end.

use super::{Builder, SMALL};
use crate::Profile;
use crate::choices::Choices;
use ovir_ir::{
    Attr, Attrs, DYNAMIC, Loc, Module, NewInst, Prim, Shaped, ShapedKind, Symbol, Type, TypeData,
    Value, attr,
};
use ovir_mem::ops::{ALLOC, CAST, COPY, DIM, FREE, GET_GLOBAL, GLOBAL, LEA, LOAD, SLOT, STORE};

/// The global in which a program that cannot print sums up what it sees.
pub(super) const CHECKSUM: &str = "checksum";

pub(super) fn buffer_of(cell: Type) -> Type {
    Type::buffer(vec![SMALL.cast_signed()], cell)
}

/// Adds the globals, and gives the name and type of those that are handles.
pub(super) fn add_globals(
    module: &mut Module,
    rng: &mut Choices,
    profile: Profile,
    palette: &[Type],
) -> Vec<(Symbol, Type)> {
    let mut add = |name: &str, cell, cells: Vec<u64>| {
        let ty = buffer_of(cell);
        let shaped = ty.as_buffer().expect("it is a buffer").clone();
        let tensor = Type::new(&TypeData::Shaped(Shaped { kind: ShapedKind::Tensor, ..shaped }));
        let attrs = Attrs::property(attr::SYM_NAME, Attr::string(name))
            .with(attr::GLOBAL_TYPE, Attr::Type(ty))
            .with(attr::INITIAL_VALUE, Attr::Elements(tensor, cells.into()));
        module.shell.add(module.top(), NewInst { attrs, ..NewInst::new(&GLOBAL, Loc::UNKNOWN) });
        (Symbol::new(name), ty)
    };
    if profile == Profile::Upstream {
        add(CHECKSUM, Type::I64, vec![0]);
    }
    let cells = palette[1..].iter().filter(|&&ty| profile.has_buffers() && ty != Type::CHAR);
    let globals = cells.take(2).enumerate().map(|(index, &cell)| {
        let mut cells: Vec<_> = (0..SMALL).map(|_| rng.constant(cell)).collect();
        // Text has one spelling for a buffer that one number fills.
        cells.truncate(if cells.iter().all(|&bits| bits == cells[0]) { 1 } else { cells.len() });
        add(&format!("g{index}"), cell, cells)
    });
    globals.collect()
}

impl Builder<'_> {
    pub(super) fn handle_type(&mut self) -> Type {
        let cell = if self.rng.bool() { Type::I64 } else { self.scalar_type() };
        match (self.profile().has_pointers(), self.profile().has_buffers()) {
            (true, has_buffers) if !has_buffers || self.rng.bool() => Type::pointer(cell),
            _ if self.one_in(4) => Type::buffer(vec![DYNAMIC], cell),
            _ => buffer_of(cell),
        }
    }

    pub(super) fn allocate(&mut self, ty: Type) -> Value {
        let is_heap = !self.profile().has_buffers() || self.rng.bool();
        let size = (ty != buffer_of(cell_of(ty))).then(|| self.constant(index_of(ty), SMALL));
        let handle = self.add_value(if is_heap { &ALLOC } else { &SLOT }, size.as_slice(), ty);
        for index in 0..SMALL {
            let place = self.cell(handle, index);
            self.store(&place);
        }
        self.owned.extend(is_heap.then_some(handle));
        self.scope.push(handle);
        handle
    }

    /// Frees all but the first `kept` heap allocations, often after a look at them.
    pub(super) fn release(&mut self, kept: usize) {
        for handle in self.owned.split_off(kept) {
            if self.rng.bool() {
                self.observe(handle);
            }
            self.add(&FREE, &[handle], &[]);
        }
    }

    pub(super) fn add_locals(&mut self) {
        if !self.profile().has_buffers() || self.one_in(3) {
            return;
        }
        for _ in 0..self.rng.u32(..4).min(self.statements_left) {
            let is_pointer = self.profile().has_pointers() && self.rng.bool();
            let cell = if is_pointer { self.data_type() } else { self.scalar_type() };
            let ty = if is_pointer { Type::pointer(cell) } else { Type::buffer(Vec::new(), cell) };
            let slot = self.add_value(&SLOT, &[], ty);
            self.store(&[slot]);
            self.locals.push(slot);
        }
    }

    pub(super) fn global_address(&mut self, (name, ty): (Symbol, Type)) -> Value {
        let inst = self.add(&GET_GLOBAL, &[], &[ty]);
        self.f.set_attrs(inst, Attrs::property(attr::GLOBAL_NAME, Attr::Symbol(name)));
        self.f.result(inst)
    }

    pub(super) fn memory_statement(&mut self) {
        let is_local = !self.locals.is_empty() && (self.is_quiet || self.one_in(3));
        let place = if is_local {
            vec![self.rng.pick(&self.locals)]
        } else {
            let handle = self.handle();
            if !self.is_quiet && self.one_in(6) {
                return self.use_whole(handle);
            }
            if !self.is_quiet && self.one_in(5) {
                return self.overwrite(handle);
            }
            self.place_in(handle)
        };
        // Several accesses to one place give loads and stores something to be forwarded to.
        for _ in 0..self.rng.u8(1..3) {
            if (is_local || !self.is_quiet) && self.one_in(3) {
                self.store(&place);
            } else {
                let loaded = self.load(&place);
                self.scope.push(loaded);
            }
        }
    }

    /// Reads a cell back after a store to another place, which may be the same cell.
    fn overwrite(&mut self, handle: Value) {
        let ty = self.f.ty(handle);
        let places = [handle, self.value(ty)].map(|handle| self.place_in(handle));
        places.iter().for_each(|place| self.store(place));
        let loaded = self.load(&places[0]);
        self.observe(loaded);
    }

    /// A cell of a handle, or a local.
    pub(super) fn some_place(&mut self) -> Vec<Value> {
        if !self.locals.is_empty() && self.one_in(4) {
            return vec![self.rng.pick(&self.locals)];
        }
        let handle = self.handle();
        self.place_in(handle)
    }

    pub(super) fn place_in(&mut self, handle: Value) -> Vec<Value> {
        let index = self.small(index_of(self.f.ty(handle)));
        self.place(handle, index)
    }

    pub(super) fn handle(&mut self) -> Value {
        let handles = self.scope.iter().copied().filter(|&value| self.f.ty(value).cell().is_some());
        let handles: Vec<_> = handles.collect();
        if !handles.is_empty() && !self.one_in(8) {
            return self.rng.pick(&handles);
        }
        if self.globals.is_empty() || self.rng.bool() {
            let ty = self.handle_type();
            return self.allocate(ty);
        }
        let global = self.rng.pick(self.globals);
        self.used_globals.insert(global);
        let handle = self.global_address(global);
        self.scope.push(handle);
        handle
    }

    /// Does something to a handle other than access one cell.
    fn use_whole(&mut self, handle: Value) {
        let ty = self.f.ty(handle);
        let value = match self.rng.u8(..if ty.as_buffer().is_some() { 4 } else { 1 }) {
            0 => {
                let operands = [self.condition(), handle, self.value(ty)];
                self.primitive(Prim::Select, &operands)
            }
            1 => {
                let size = self.rng.pick(&[DYNAMIC, SMALL.cast_signed()]);
                self.add_value(&CAST, &[handle], Type::buffer(vec![size], cell_of(ty)))
            }
            2 => {
                let first = self.constant(Type::INDEX, 0);
                let size = self.add_value(&DIM, &[handle, first], Type::INDEX);
                self.convert(Prim::SResize, size, Type::I64)
            }
            _ => {
                // Upstream copies as `memcpy` does, so the two must not overlap.
                let fresh = self.allocate(ty);
                let ends = if self.rng.bool() { [handle, fresh] } else { [fresh, handle] };
                self.add(&COPY, &ends, &[]);
                return;
            }
        };
        self.scope.push(value);
    }

    /// The operands that name one cell of a handle.
    pub(super) fn place(&mut self, handle: Value, index: Value) -> Vec<Value> {
        let (ty, mut base) = (self.f.ty(handle), handle);
        let mut index = self.convert(Prim::SResize, index, index_of(ty));
        if ty.as_buffer().is_some() {
            return vec![handle, index];
        }
        if self.one_in(6) {
            // A pointer may leave its allocation and come back.
            let detour = self.rng.signed(-8..8);
            let offset = self.constant(Type::I64, detour);
            base = self.add_value(&LEA, &[base, offset], ty);
            index = self.with_constant(Prim::Sub, index, detour);
        }
        vec![self.add_value(&LEA, &[base, index], ty)]
    }

    pub(super) fn cell(&mut self, handle: Value, index: u64) -> Vec<Value> {
        let index = self.constant(index_of(self.f.ty(handle)), index);
        self.place(handle, index)
    }

    pub(super) fn load(&mut self, place: &[Value]) -> Value {
        self.add_value(&LOAD, place, cell_of(self.f.ty(place[0])))
    }

    fn store(&mut self, place: &[Value]) {
        let value = self.value(cell_of(self.f.ty(place[0])));
        self.store_value(value, place);
    }

    pub(super) fn store_value(&mut self, value: Value, place: &[Value]) {
        self.add(&STORE, &[&[value], place].concat(), &[]);
    }
}

fn cell_of(ty: Type) -> Type {
    ty.cell().expect("it is a pointer or a buffer")
}

fn index_of(ty: Type) -> Type {
    if ty.as_buffer().is_some() { Type::INDEX } else { Type::I64 }
}
