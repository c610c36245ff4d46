//! Legalizes the ops on memory.
//!
//! A pointer is an address. A buffer is an address and the sizes that its type leaves open, each in
//! a register of its own; every buffer that can be allocated is row-major, so it needs no strides.
//! One of unknown rank has as many sizes as the highest rank that is cast to one, padded with 1.
//!
//! A slot is part of its frame if it is small and made once. Any other is on the heap, linked into
//! a chain that its function frees on the way out.

use super::Legalizer;
use super::body::{Body, Parts};
use super::builder::{Builder, word};
use crate::failure::Failure;
use crate::machine::{self, Bytes, Call, EQUAL, End, Expr, GREATER, Kind, LESS, Operand, Order};
use ovir_interp::Limit;
use ovir_ir::Prim::{Add, Mul, UMin, UMulHigh};
use ovir_ir::{
    Attr, DYNAMIC, DataLayout, Inst, Meaning, Memory, Module, SymbolDef, Type, Value, attr,
};
use smallvec::smallvec;

const MAX_FRAME_SLOT: u64 = 4 << 10;
/// What the globals may take in all. Linkers need a program and its data to be within 2 GiB.
const MAX_GLOBAL_BYTES: u64 = 1 << 30;
/// The room before a slot on the heap, for the address of the next one. It keeps the alignment.
const LINK_BYTES: u64 = 16;

pub fn max_rank(module: &Module) -> usize {
    let ranks = module.functions.iter().flat_map(|f| {
        let casts =
            f.walk().filter(|&at| matches!(f.op(at).meaning, Meaning::Memory(Memory::Cast)));
        casts.filter_map(|cast| Some(f.ty(f.operands(cast)[0]).as_buffer()?.shape.as_ref()?.len()))
    });
    ranks.max().unwrap_or(0)
}

impl Legalizer<'_> {
    /// How many parts a value of type `ty` has after its first.
    pub(super) fn size_count(&self, ty: Type) -> usize {
        match ty.as_buffer().map(|buffer| &buffer.shape) {
            None => 0,
            Some(None) => self.max_rank,
            Some(Some(shape)) => shape.iter().filter(|&&size| size == DYNAMIC).count(),
        }
    }

    /// The bytes from one cell of a pointer or a buffer to the next.
    fn stride(&self, holder: Type) -> u64 {
        let cell = holder.cell().unwrap_or(holder);
        let in_words = 8 * (1 + self.size_count(cell) as u64);
        DataLayout::DEFAULT.of(cell).map_or(in_words, |footprint| footprint.size)
    }

    /// The bytes of each part of such a cell.
    fn part_bytes(&self, holder: Type) -> u8 {
        self.stride(holder).min(8) as u8
    }

    /// The function that frees each slot of a chain.
    fn releaser(&mut self) -> Operand {
        Operand::Code(*self.releaser.get_or_insert_with(|| {
            let (mut b, first) = Builder::new("release", &[Kind::Address], Vec::new());
            let [test, body, done] = [(); 3].map(|()| b.block());
            b.end(End::Jump(test, first));
            let link = b.begin(test, &[Kind::Address])[0];
            let goes_on = b.is_nonzero(link);
            b.end(End::Branch(goes_on, [body, done]));
            b.begin(body, &[]);
            let next = b.load(Kind::Address, link, 8);
            b.push(machine::Inst::Free(link));
            b.end(End::Jump(test, vec![next]));
            b.begin(done, &[]);
            b.end(End::Return(Vec::new()));
            self.program.functions.push(b.function)
        }))
    }
}

/// Writes `value` to each of `count` cells, of which there must be one.
pub fn fill(b: &mut Builder, base: Operand, value: Operand, bytes: u8, count: u64) {
    let [body, again, done] = [(); 3].map(|()| b.block());
    b.end(End::Jump(body, vec![word(0)]));
    let index = b.begin(body, &[Kind::I64])[0];
    let address = b.offset(base, index, bytes.into(), true);
    b.store(address, value, bytes);
    let next = b.with(Add, index, 1);
    let goes_on = b.compare(Order::Unsigned, next, LESS, word(count));
    b.end(End::Branch(goes_on, [again, done]));
    b.begin(again, &[]);
    b.end(End::Jump(body, vec![next]));
    b.begin(done, &[]);
}

/// Each size of a buffer of type `ty`, from those that the type leaves open.
fn shape(ty: Type, open: &[Operand]) -> Vec<Operand> {
    let Some(shape) = ty.as_buffer().and_then(|buffer| buffer.shape.as_ref()) else {
        return open.to_vec();
    };
    let mut open = open.iter().copied();
    let size = |&size| if size == DYNAMIC { open.next() } else { Some(word(size as u64)) };
    shape.iter().filter_map(size).collect()
}

impl Body<'_, '_> {
    pub(super) fn memory(&mut self, inst: Inst, memory: Memory) -> Result<(), Failure> {
        let (f, operands) = (self.f, self.f.operands(inst));
        let result = match memory {
            Memory::Alloc | Memory::Slot => self.allocate(inst, memory == Memory::Slot)?,
            Memory::GlobalAddress => smallvec![self.global(inst)?],
            Memory::Offset => {
                let (base, count) = (self.get(operands[0]), self.get(operands[1]));
                smallvec![self.b.offset(base, count, self.all.stride(f.ty(operands[0])), false)]
            }
            Memory::Dim => smallvec![self.dim(operands[0], self.get(operands[1]))],
            Memory::Cast => self.cast(operands[0], f.ty(f.result(inst))),
            Memory::Load => {
                let (cell, bytes) = self.place(operands);
                let load = |(part, kind)| {
                    let address = self.b.offset(cell, word(part), 8, true);
                    self.b.load(kind, address, bytes)
                };
                (0..).zip(self.all.kinds([f.ty(f.result(inst))])).map(load).collect()
            }
            Memory::Store => {
                let (cell, bytes) = self.place(&operands[1..]);
                for (part, value) in (0..).zip(Parts::from(self.parts(operands[0]))) {
                    let address = self.b.offset(cell, word(part), 8, true);
                    self.b.store(address, value, bytes);
                }
                return Ok(());
            }
            Memory::Free => {
                self.b.push(machine::Inst::Free(self.get(operands[0])));
                return Ok(());
            }
            Memory::Copy => {
                let (sizes, stride) = (self.sizes(operands[0]), self.all.stride(f.ty(operands[0])));
                let bytes = sizes.into_iter().fold(word(stride), |a, b| self.b.op(Mul, &[a, b]));
                let (from, to) = (self.get(operands[0]), self.get(operands[1]));
                self.b.push(machine::Inst::Copy { from, to, bytes });
                return Ok(());
            }
            _ => {
                let why = format!("`{}` must be lowered to run", f.op(inst).name);
                return Err(Failure::cannot_run(f.loc(inst), why));
            }
        };
        self.parts[f.result(inst)] = result;
        Ok(())
    }

    fn sizes(&self, buffer: Value) -> Vec<Operand> {
        shape(self.f.ty(buffer), &self.parts(buffer)[1..])
    }

    /// The address of a pointer's cell or of a buffer's element, and the bytes of each part there.
    fn place(&mut self, operands: &[Value]) -> (Operand, u8) {
        let (ty, base) = (self.f.ty(operands[0]), self.get(operands[0]));
        let (stride, bytes) = (self.all.stride(ty), self.all.part_bytes(ty));
        let indices: Vec<_> = operands[1..].iter().map(|&index| self.get(index)).collect();
        let Some(&column) = indices.last() else { return (base, bytes) };
        let sizes = self.sizes(operands[0]);
        let row = self.b.hoisting(|b| {
            let mut before = word(0);
            for (&index, &size) in indices.iter().zip(&sizes[1..]) {
                let rows = b.op(Add, &[before, index]);
                before = b.op(Mul, &[rows, size]);
            }
            b.offset(base, before, stride, true)
        });
        (self.b.offset(row, column, stride, true), bytes)
    }

    fn dim(&mut self, buffer: Value, dimension: Operand) -> Operand {
        let mut sizes = (0..).zip(self.sizes(buffer));
        let first = sizes.next().map_or(word(0), |(_, size)| size);
        sizes.fold(first, |otherwise, (index, size)| {
            let is_asked = self.b.equals(dimension, index);
            self.b.select(is_asked, size, otherwise)
        })
    }

    fn cast(&mut self, buffer: Value, to: Type) -> Parts {
        let sizes = self.sizes(buffer).into_iter().chain(std::iter::repeat(word(1)));
        let shape = to.as_buffer().and_then(|buffer| buffer.shape.as_ref());
        let is_open = |at: usize| shape.is_none_or(|shape| shape[at] == DYNAMIC);
        let open = sizes.enumerate().filter(|&(at, _)| is_open(at)).map(|(_, size)| size);
        std::iter::once(self.get(buffer)).chain(open.take(self.all.size_count(to))).collect()
    }

    /// The bytes of the slot that `inst` makes, if it can be part of the frame.
    fn frame_bytes(&self, inst: Inst) -> Option<u64> {
        let (f, ty) = (self.f, self.f.ty(self.f.result(inst)));
        let size = |&size| f.constant(size).filter(|&size| size as i64 > 0);
        let unit = DataLayout::DEFAULT.static_bytes(ty)?;
        let bytes =
            f.operands(inst).iter().try_fold(unit, |bytes, it| bytes.checked_mul(size(it)?))?;
        let is_made_once = self.loops.depth(self.flow.segment_of(inst)?) == 0;
        (is_made_once && bytes <= MAX_FRAME_SLOT).then_some(bytes)
    }

    pub(super) fn start_chain(&mut self) {
        let f = self.f;
        let mut slots =
            f.walk().filter(|&at| matches!(f.op(at).meaning, Meaning::Memory(Memory::Slot)));
        if slots.any(|slot| self.frame_bytes(slot).is_none()) {
            let chain = Operand::Slot(self.b.function.slots.push(8));
            self.b.store(chain, Kind::Address.constant(0), 8);
            self.chain = Some(chain);
        }
    }

    pub(super) fn release_chain(&mut self) {
        if let Some(chain) = self.chain {
            let args = vec![self.b.load(Kind::Address, chain, 8)];
            let call = Call { callee: self.all.releaser(), args };
            self.all.call(&mut self.b, call, &[]);
        }
    }

    /// Fails unless the type of the result of `inst` can be allocated.
    fn check_layout(&self, inst: Inst) -> Result<(), Failure> {
        let ty = self.f.ty(self.f.result(inst));
        let why = match ty.as_buffer() {
            Some(buffer) if buffer.layout.is_some() => {
                format!("cannot allocate {ty}, which is not row-major")
            }
            Some(buffer) if buffer.shape.is_none() => format!("the size of {ty} is not known"),
            _ => return Ok(()),
        };
        Err(Failure::cannot_run(self.f.loc(inst), why))
    }

    fn allocate(&mut self, inst: Inst, is_slot: bool) -> Result<Parts, Failure> {
        self.check_layout(inst)?;
        let (f, ty) = (self.f, self.f.ty(self.f.result(inst)));
        let open: Vec<_> = f.operands(inst).iter().map(|&size| self.get(size)).collect();
        // An unwritten element of a buffer reads as zero. A pointer's cell must not be read.
        let is_zeroed = ty.as_buffer().is_some();
        let address = match self.frame_bytes(inst).filter(|_| is_slot) {
            Some(bytes) => {
                let address = Operand::Slot(self.b.function.slots.push(bytes.max(1) as u32));
                if is_zeroed {
                    self.b.push(machine::Inst::Zero { address, bytes });
                }
                address
            }
            None => {
                let bytes = self.checked_bytes(inst, &shape(ty, &open));
                self.on_heap(inst, bytes, is_zeroed, self.chain.filter(|_| is_slot))
            }
        };
        Ok(std::iter::once(address).chain(open).take(1 + self.all.size_count(ty)).collect())
    }

    /// The bytes of an allocation with these sizes, once each is checked. Saturates.
    fn checked_bytes(&mut self, inst: Inst, sizes: &[Operand]) -> Operand {
        let (ty, b) = (self.f.ty(self.f.result(inst)), &mut self.b);
        let least = i64::from(ty.as_buffer().is_none());
        let mut bytes = word(self.all.stride(ty));
        for &size in sizes {
            let is_enough = b.compare(Order::Signed, size, GREATER | EQUAL, word(least as u64));
            let failure = Failure::BadSize(self.f.loc(inst), least);
            b.require_or(is_enough, |b| self.all.fail(b, failure, &[(Type::I64, size)]));
            let [low, high] = [Mul, UMulHigh].map(|half| b.op(half, &[size, bytes]));
            let fits = b.equals(high, 0);
            bytes = b.select(fits, low, word(u64::MAX));
        }
        bytes
    }

    fn on_heap(
        &mut self,
        inst: Inst,
        mut bytes: Operand,
        is_zeroed: bool,
        chain: Option<Operand>,
    ) -> Operand {
        let b = &mut self.b;
        if chain.is_some() {
            bytes = b.with(UMin, bytes, u64::MAX - LINK_BYTES);
            bytes = b.with(Add, bytes, LINK_BYTES);
        }
        let address = b.define(Kind::Address, Expr::Allocate { bytes, is_zeroed });
        let succeeded = b.is_nonzero(address);
        b.require(succeeded, || Failure::Limit(self.f.loc(inst), Limit::Memory));
        let Some(chain) = chain else { return address };
        let next = b.load(Kind::Address, chain, 8);
        b.store(address, next, 8);
        b.store(chain, address, 8);
        b.offset(address, word(LINK_BYTES), 1, true)
    }

    fn global(&mut self, inst: Inst) -> Result<Operand, Failure> {
        let (shell, loc) = (&self.all.module.shell, self.f.loc(inst));
        let global = match self.named(inst, attr::GLOBAL_NAME) {
            Some(SymbolDef::Op(op)) if matches!(shell.op(op).meaning, Meaning::Global) => op,
            _ => {
                return Err(Failure::cannot_run(loc, "cannot run the op that defines this global"));
            }
        };
        if let Some(&data) = self.all.globals.get(&global) {
            return Ok(Operand::Data(data));
        }
        let (attrs, ty) = (shell.attrs(global), self.f.ty(self.f.result(inst)));
        let refuse = |why| Err(Failure::cannot_run(loc, why));
        let elements = match attrs.get(attr::INITIAL_VALUE) {
            Some(Attr::Elements(_, elements)) => &elements[..],
            Some(Attr::Unit) => &[],
            Some(_) => return refuse("cannot read the initial value of this global"),
            None => return refuse("this global is only declared, so it cannot be used"),
        };
        self.check_layout(inst)?;
        let all = &mut *self.all;
        let count = shape(ty, &[]).iter().filter_map(|it| it.known()).fold(1, u64::saturating_mul);
        let (size, bytes) = (count.saturating_mul(all.stride(ty)), all.part_bytes(ty));
        if size > MAX_GLOBAL_BYTES - all.global_bytes {
            return refuse("native code cannot have more than 1 GiB of globals");
        }
        all.global_bytes += size;
        let (listed, filler) = match *elements {
            [filler] if count != 1 => {
                (&[][..], Some(filler).filter(|&bits| bits != 0 && count > 0))
            }
            _ => (elements, None),
        };
        let initial =
            listed.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes.into()));
        let is_constant = attrs.has(attr::CONSTANT) && filler.is_none();
        let data = all.program.data.push(Bytes { size, initial: initial.collect(), is_constant });
        if let Some((bits, cell)) = filler.zip(ty.cell().and_then(Type::scalar)) {
            all.fills.push((data, Kind::holding(cell).constant(bits), bytes, count));
        }
        all.globals.insert(global, data);
        Ok(Operand::Data(data))
    }
}
