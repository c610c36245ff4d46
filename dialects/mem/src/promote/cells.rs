//! Finds the allocations whose every access names a known cell.
//!
//! This asks more than escape analysis does, and is simpler for it: an address may only be copied,
//! cast, moved by a constant, loaded from, stored to and freed. Any other use, even as an argument
//! of a branch, rules its allocation out, so addresses never need to be followed round a cycle.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_flow::{Flow, Segment};
use ovir_ir::{DYNAMIC, Function, Inst, Meaning, Memory, Pure, Term, Type, Value};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Every cell may become a parameter of every join, so a large array is better left in memory.
const CELL_LIMIT: u64 = 64;

pub struct Allocation {
    pub inst: Inst,
    pub cell: Type,
    /// A buffer's size in each dimension, or a pointer's count of cells.
    shape: SmallVec<[u64; 2]>,
    scope: Option<Segment>,
    is_promotable: bool,
    /// The cells of all promotable allocations are numbered in one sequence.
    variables: Range<usize>,
}

impl Allocation {
    pub fn variables(&self) -> Range<usize> {
        self.variables.clone()
    }

    pub fn variable(&self, cell: u32) -> usize {
        self.variables.start + cell as usize
    }
}

/// What an instruction does with an allocation. Cells are counted in row-major order.
#[derive(Clone, Copy)]
pub enum Role {
    Load(u32),
    Store(u32),
    /// Makes it, frees it or derives an address in it.
    Upkeep,
}

#[derive(Clone, Copy)]
struct Address {
    allocation: u32,
    /// Whether it points to a field of a cell, rather than to the whole.
    is_field: bool,
    /// In cells. A pointer may leave its allocation and come back.
    offset: u64,
}

#[derive(Default)]
pub struct Cells {
    allocations: Vec<Allocation>,
    addresses: SecondaryMap<Value, Option<Address>>,
    /// What each copy is a copy of, through any other copies.
    originals: SecondaryMap<Value, PackedOption<Value>>,
    roles: SecondaryMap<Inst, Option<(u32, Role)>>,
    /// Instructions that ruled an allocation out: a store of its address, or the source of a size
    /// or an index that is no constant. Once one is gone, another look may find more.
    pub obstacles: Vec<Inst>,
}

impl Cells {
    pub fn find(f: &Function, flow: &Flow) -> Self {
        let mut cells = Self::default();
        let unreachable = flow.segments().filter(|&segment| !flow.is_reachable(segment));
        for segment in flow.preorder().iter().copied().chain(unreachable) {
            for &inst in flow.insts(f, segment) {
                cells.define(f, inst, flow.scope(segment));
            }
        }
        if cells.allocations.is_empty() {
            return cells;
        }
        // A second walk, as dead code and unknown ops' regions may use a value before defining it.
        for segment in flow.segments() {
            for &inst in flow.insts(f, segment) {
                cells.check_uses(f, inst, flow.scope(segment));
            }
        }
        let mut next = 0;
        for allocation in cells.allocations.iter_mut().filter(|found| found.is_promotable) {
            allocation.variables = next..next + allocation.shape.iter().product::<u64>() as usize;
            next = allocation.variables.end;
        }
        cells
    }

    pub fn promotable(&self) -> impl Iterator<Item = &Allocation> {
        self.allocations.iter().filter(|allocation| allocation.is_promotable)
    }

    /// The promotable allocation that `inst` works on.
    #[inline]
    pub fn role(&self, inst: Inst) -> Option<(&Allocation, Role)> {
        let (index, role) = self.roles[inst]?;
        let allocation = &self.allocations[index as usize];
        allocation.is_promotable.then_some((allocation, role))
    }

    /// The instructions that work on promotable allocations of tuples, if there are any.
    pub fn on_tuples(&self, f: &Function) -> Option<EntitySet<Inst>> {
        let holds_tuples = |allocation: &Allocation| allocation.cell.as_tuple().is_some();
        self.promotable().any(holds_tuples).then(|| {
            let mut insts = EntitySet::new();
            insts
                .extend(f.walk().filter(|&i| self.role(i).is_some_and(|(of, _)| holds_tuples(of))));
            insts
        })
    }

    /// Notes the address or the copy that `inst` makes.
    fn define(&mut self, f: &Function, inst: Inst, scope: Option<Segment>) {
        let op = f.op(inst);
        let address = match op.meaning {
            _ if op.allocates() => self.allocate(f, inst, scope),
            Meaning::Pure(Pure { term: Term::Operand(0), .. }) => {
                let copied = f.operands(inst)[0];
                self.originals[f.result(inst)] = self.original(copied).into();
                self.addresses[copied]
            }
            Meaning::Memory(Memory::Cast) => self.addresses[f.operands(inst)[0]],
            Meaning::Memory(Memory::Field) => {
                self.addresses[f.operands(inst)[0]].map(|from| Address { is_field: true, ..from })
            }
            Meaning::Memory(Memory::Offset) => self.moved(f, f.operands(inst)),
            _ => None,
        };
        if let Some(address) = address {
            self.addresses[f.result(inst)] = Some(address);
            self.roles[inst] = Some((address.allocation, Role::Upkeep));
        }
    }

    fn allocate(&mut self, f: &Function, inst: Inst, scope: Option<Segment>) -> Option<Address> {
        let ty = f.ty(f.result(inst));
        let mut sizes = super::split::counts(f, inst).iter();
        let shape: SmallVec<_> = match ty.as_buffer() {
            None => smallvec![sizes.next().map_or(Some(1), |&size| self.constant(f, size))?],
            // A layout may send two indices to one cell.
            Some(buffer) if buffer.layout.is_some() || !f.allocates_own(inst) => return None,
            Some(buffer) => {
                let size = |&size: &i64| match size {
                    DYNAMIC => self.constant(f, *sizes.next()?),
                    _ => Some(size as u64),
                };
                buffer.shape.iter().flatten().map(size).collect::<Option<_>>()?
            }
        };
        let count = shape.iter().try_fold(1_u64, |count, &size| count.checked_mul(size))?;
        if count > CELL_LIMIT || f.attrs(inst).is_annotated() {
            return None;
        }
        let (cell, allocation) = (ty.cell()?, self.allocations.len() as u32);
        let (is_promotable, variables) = (true, 0..0);
        self.allocations.push(Allocation { inst, cell, shape, scope, is_promotable, variables });
        Some(Address { allocation, is_field: false, offset: 0 })
    }

    fn moved(&mut self, f: &Function, operands: &[Value]) -> Option<Address> {
        let from = self.addresses[operands[0]]?;
        let by = self.constant(f, operands[1]).filter(|&by| by == 0 || !from.is_field)?;
        Some(Address { offset: from.offset.wrapping_add(by), ..from })
    }

    /// Gives `inst` its role, or rules out each allocation that it uses in some other way.
    fn check_uses(&mut self, f: &Function, inst: Inst, scope: Option<Segment>) {
        for (position, &operand) in f.operands(inst).iter().enumerate() {
            let Some(address) = self.addresses[operand] else { continue };
            let index = address.allocation as usize;
            // An unknown op may run its region at any time.
            let is_captured = scope.is_some() && scope != self.allocations[index].scope;
            let role = self.role_of_use(f, inst, position, address);
            match role.filter(|_| !is_captured && !f.attrs(inst).is_annotated()) {
                Some(role) => self.roles[inst] = Some((address.allocation, role)),
                None => self.allocations[index].is_promotable = false,
            }
        }
    }

    fn role_of_use(
        &mut self,
        f: &Function,
        inst: Inst,
        position: usize,
        at: Address,
    ) -> Option<Role> {
        let operands = f.operands(inst);
        match (&f.op(inst).meaning, position) {
            (Meaning::Memory(Memory::Load), _) => self.cell(f, at, &operands[1..]).map(Role::Load),
            (Meaning::Memory(Memory::Store), 1) => {
                self.cell(f, at, &operands[2..]).map(Role::Store)
            }
            (Meaning::Memory(Memory::Store), _) => {
                self.obstacles.push(inst);
                None
            }
            (Meaning::Memory(Memory::Free), _) => {
                let made_by = &f.op(self.allocations[at.allocation as usize].inst).meaning;
                let is_heap =
                    matches!(made_by, Meaning::Memory(Memory::Alloc | Memory::SizedAlloc));
                (is_heap && at.offset == 0 && !at.is_field).then_some(Role::Upkeep)
            }
            // Only an instruction that derives an address has a role already.
            _ => self.roles[inst].map(|(_, role)| role),
        }
    }

    /// The cell that an address and its indices name, if it is known and in bounds.
    fn cell(&mut self, f: &Function, at: Address, indices: &[Value]) -> Option<u32> {
        let allocation = at.allocation as usize;
        let is_buffer = f.ty(f.result(self.allocations[allocation].inst)).as_buffer().is_some();
        let mut known: SmallVec<[u64; 2]> =
            if is_buffer { smallvec![] } else { smallvec![at.offset] };
        for &index in indices {
            known.push(self.constant(f, index)?);
        }
        // Casts by way of an unknown rank may claim the wrong one.
        let shape = Some(&self.allocations[allocation].shape).filter(|s| s.len() == known.len())?;
        let step =
            |cell: u64, (&index, &size): (&u64, &u64)| (index < size).then(|| cell * size + index);
        known.iter().zip(shape).try_fold(0, step).map(|cell| cell as u32)
    }

    fn original(&self, value: Value) -> Value {
        self.originals[value].expand().unwrap_or(value)
    }

    fn constant(&mut self, f: &Function, value: Value) -> Option<u64> {
        let original = self.original(value);
        let constant = f.constant(original);
        if constant.is_none() {
            self.obstacles.extend(f.defining_inst(original));
        }
        constant
    }
}
