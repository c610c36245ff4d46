//! The memory of a run: allocations, the handles that name them, and the budget that they share.
//!
//! A handle is the index of a record and, in its high half, the generation of the record's use.
//! Records are reused, so allocating and freeing takes constant memory; each reuse is a new
//! generation, so a stale handle never matches. A freed record first waits in a queue, which is how
//! a report can usually say where the memory was allocated and freed.

mod closures;

use ovir_ir::Loc;
use smallvec::SmallVec;
use std::collections::VecDeque;

pub type Handle = u64;

/// The handle of no allocation: generations start at 1.
pub const NULL: Handle = 0;

const GENERATION: Handle = 1 << u32::BITS;

/// How many freed records wait before the oldest is reused.
const QUARANTINE: usize = 1024;

pub type Shape = SmallVec<[u64; 2]>;

/// Where an allocation lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Heap,
    Slot,
    Global,
    Constant,
    Closure,
}

/// What to allocate.
pub struct Request {
    /// A buffer's sizes, or a pointer's count of cells.
    pub shape: Shape,
    pub storage: Storage,
    /// Whether a pointer leads to it, so that its cells must be written before they are read.
    pub is_strict: bool,
    /// Whether each cell is two words.
    pub holds_pointers: bool,
    /// Whether the first word of a cell may be a handle.
    pub holds_handles: bool,
    pub loc: Loc,
}

pub struct Allocation {
    handle: Handle,
    /// The first word of each cell. Freeing empties it, so one bounds check catches both faults.
    pub cells: Box<[u64]>,
    /// The second word of each cell that has one.
    pub seconds: Box<[u64]>,
    /// Whether each cell has been written, if that matters.
    written: Box<[bool]>,
    pub request: Request,
    pub freed_at: Option<Loc>,
}

/// The budget, or the machine, has no more memory to give.
pub struct OutOfMemory;

pub struct Heap {
    records: Vec<Allocation>,
    freed: VecDeque<u32>,
    /// The bytes that are left to spend.
    budget: usize,
    /// How many more closures to make before the next collection.
    until_collection: usize,
}

impl Heap {
    pub fn new(budget: usize) -> Self {
        Self {
            records: Vec::new(),
            freed: VecDeque::new(),
            budget,
            until_collection: closures::PAUSE,
        }
    }

    /// The allocation that `handle` names, even a freed one, until its record is reused.
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Option<&Allocation> {
        self.records.get(handle as u32 as usize).filter(|record| record.handle == handle)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut Allocation> {
        self.records.get_mut(handle as u32 as usize).filter(|record| record.handle == handle)
    }

    #[inline(always)]
    pub fn load(&self, handle: Handle, offset: u64) -> Option<u64> {
        let (allocation, offset) = (self.get(handle)?, usize::try_from(offset).ok()?);
        let word = *allocation.cells.get(offset)?;
        (allocation.written.get(offset) != Some(&false)).then_some(word)
    }

    #[inline(always)]
    pub fn store(&mut self, handle: Handle, offset: u64, word: u64) -> Option<()> {
        let allocation =
            self.get_mut(handle).filter(|it| it.request.storage != Storage::Constant)?;
        let offset = usize::try_from(offset).ok()?;
        *allocation.cells.get_mut(offset)? = word;
        if let Some(written) = allocation.written.get_mut(offset) {
            *written = true;
        }
        Some(())
    }

    /// The row-major offset of a buffer's element, if each index is within its dimension.
    #[inline(always)]
    pub fn locate(&self, handle: Handle, indices: impl Iterator<Item = u64>) -> Option<u64> {
        // Only an empty buffer's sizes can overflow, and its empty dimension refuses every index.
        self.get(handle)?.request.shape.iter().zip(indices).try_fold(0u64, |at, (&size, index)| {
            (index < size).then(|| at.wrapping_mul(size).wrapping_add(index))
        })
    }

    /// A buffer's size in one dimension.
    #[inline(always)]
    pub fn dim(&self, handle: Handle, dimension: u64) -> Option<u64> {
        self.get(handle)?.request.shape.get(usize::try_from(dimension).ok()?).copied()
    }

    /// Allocates cells that hold zero.
    pub fn allocate(&mut self, request: Request) -> Result<Handle, OutOfMemory> {
        let count = request.cell_count();
        self.spend(request.bytes())?;
        let reused = self.freed.len().checked_sub(QUARANTINE).and_then(|_| self.freed.pop_front());
        let previous = match reused {
            Some(index) => self.records[index as usize].handle,
            None => u32::try_from(self.records.len()).or(Err(OutOfMemory))?.into(),
        };
        let handle = previous + GENERATION;
        let allocation = Allocation {
            handle,
            cells: zeroed(count)?,
            seconds: zeroed(if request.holds_pointers { count } else { 0 })?,
            written: zeroed(if request.is_strict { count } else { 0 })?,
            request,
            freed_at: None,
        };
        match reused {
            Some(index) => self.records[index as usize] = allocation,
            None => {
                self.records.try_reserve(1).or(Err(OutOfMemory))?;
                self.records.push(allocation);
            }
        }
        Ok(handle)
    }

    /// Frees a live allocation.
    pub fn free(&mut self, handle: Handle, loc: Loc) {
        let allocation = &mut self.records[handle as u32 as usize];
        self.budget += allocation.request.bytes();
        (allocation.cells, allocation.seconds, allocation.written) = Default::default();
        allocation.freed_at = Some(loc);
        // A record that has run out of generations retires.
        if handle.checked_add(GENERATION).is_some() {
            self.freed.push_back(handle as u32);
        }
    }

    /// Copies between live buffers of one shape and type.
    pub fn copy(&mut self, from: Handle, to: Handle) {
        let indices = [from, to].map(|handle| handle as u32 as usize);
        // A copy of a buffer to itself changes nothing.
        if let Ok([from, to]) = self.records.get_disjoint_mut(indices) {
            to.cells.copy_from_slice(&from.cells);
            to.seconds.copy_from_slice(&from.seconds);
        }
    }

    /// The allocations that should have been freed by now: those of pointers into the heap, unless
    /// they can be reached from the handles in `kept`.
    pub fn leaks(&self, kept: Vec<Handle>) -> impl Iterator<Item = &Allocation> {
        let is_kept = self.reach(kept);
        let lost = self.records.iter().zip(is_kept).filter_map(|(it, kept)| (!kept).then_some(it));
        lost.filter(|it| it.freed_at.is_none())
            .filter(|it| it.request.is_strict && it.request.storage == Storage::Heap)
    }

    /// Makes room in one of the machine's stacks for `needed` items, and usually for more.
    pub fn reserve<T>(&mut self, stack: &mut Vec<T>, needed: usize) -> Result<(), OutOfMemory> {
        let old = stack.capacity();
        if needed > old {
            let affordable = self.budget / size_of::<T>();
            let extra = old.max(32).min(affordable / 2).max(needed - old);
            self.spend(extra * size_of::<T>())?;
            stack.try_reserve_exact(old + extra - stack.len()).or(Err(OutOfMemory))?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        self.budget = self.budget.checked_sub(bytes).ok_or(OutOfMemory)?;
        Ok(())
    }
}

impl Request {
    /// Saturates, as [`Request::bytes`] does.
    fn cell_count(&self) -> usize {
        let sizes = self.shape.iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX));
        sizes.fold(1, usize::saturating_mul)
    }

    /// What the allocation takes from the budget, its record included.
    fn bytes(&self) -> usize {
        let words = 1 + usize::from(self.holds_pointers);
        let cell = words * size_of::<u64>() + usize::from(self.is_strict);
        self.cell_count().saturating_mul(cell).saturating_add(size_of::<Allocation>())
    }
}

/// Only `vec!` gets zeroed pages without touching them, but it aborts if there are none. So a large
/// request is first tried in the way that can fail.
fn zeroed<T: Clone + Default>(count: usize) -> Result<Box<[T]>, OutOfMemory> {
    const LARGE: usize = 1 << 16;
    if count >= LARGE {
        let mut trial = Vec::<T>::new();
        trial.try_reserve_exact(count).or(Err(OutOfMemory))?;
        std::hint::black_box(trial);
    }
    Ok(vec![T::default(); count].into())
}
