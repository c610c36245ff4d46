//! Calls compiled code, and is called by it. This is the one file with `unsafe`.
//!
//! A run is a coroutine on a stack of its own, as large as its recursion needs. It fails by
//! suspending, and is then never resumed: no frame on that stack owns anything, so nothing has to
//! unwind, and code that does not fail pays nothing.

#![allow(unsafe_code)]

use super::datum;
use crate::failure::Failure;
use crate::machine::{Data, Program, Shown};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use cranelift_entity::PrimaryMap;
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, ModuleError};
use ovir_ir::LibraryFn;
use rustc_hash::FxHashMap;
use std::alloc::{self, Layout};
use std::io::{self, Write};
use std::ops::Range;

/// The stack that is kept free for the functions of this file, and for what they call.
const HOST_STACK_BYTES: usize = 1 << 20;

/// What compiled code refers to by index.
#[derive(Default)]
pub struct Tables {
    pub failures: Vec<(Failure, Vec<Shown>)>,
    pub printed: Vec<Shown>,
}

/// A program's data, at addresses that never change. Its first word points to the running [`Host`].
pub struct Image {
    words: Box<[u64]>,
    places: PrimaryMap<Data, Range<usize>>,
    /// Each part that a run may change, and how it starts.
    variables: Vec<(Data, Vec<u8>)>,
}

impl Image {
    pub fn new(program: &Program) -> Self {
        let mut end = 1;
        let place = |size: u64| {
            let start = end;
            end += size.div_ceil(8) as usize;
            start..end
        };
        let places = program.data.values().map(|data| data.size).map(place).collect();
        let mut image = Self { words: vec![0; end].into(), places, variables: Vec::new() };
        for (data, bytes) in &program.data {
            match bytes.is_constant {
                true => write_bytes(image.words(data), &bytes.initial),
                false => image.variables.push((data, bytes.initial.clone())),
            }
        }
        image
    }

    pub fn reset(&mut self) {
        for (data, initial) in &self.variables {
            let words = &mut self.words[self.places[*data].clone()];
            words.fill(0);
            write_bytes(words, initial);
        }
    }

    pub fn words(&mut self, data: Data) -> &mut [u64] {
        &mut self.words[self.places[data].clone()]
    }

    pub fn address(&self, data: Data) -> usize {
        self.host_address() + 8 * self.places[data].start
    }

    pub fn host_address(&self) -> usize {
        self.words.as_ptr().expose_provenance()
    }
}

fn write_bytes(words: &mut [u64], bytes: &[u8]) {
    for (word, chunk) in words.iter_mut().zip(bytes.chunks(8)) {
        *word = u64::from_ne_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
    }
}

/// The bytes of stack that a run needs.
pub struct Room {
    pub to_recur: usize,
    /// For the longest chain of calls that does not recur.
    pub once: usize,
}

pub enum Exit {
    Returned,
    /// With the failure at this index of the [`Tables`].
    Failed(usize),
    Output(io::Error),
    NoStack,
    /// It freed what is not a live allocation.
    BadFree,
}

/// Machine code, which is freed with this.
pub struct Executable {
    module: Option<JITModule>,
    start: Option<extern "C" fn()>,
    /// The stack of the last run, and its size.
    stack: Option<(DefaultStack, usize)>,
}

impl Executable {
    pub fn new(module: JITModule) -> Self {
        Self { module: Some(module), start: None, stack: None }
    }

    pub fn module(&mut self) -> &mut JITModule {
        self.module.as_mut().expect("it is only taken on drop")
    }

    /// `start` must take and return nothing, in the host's convention.
    pub fn finish(&mut self, start: FuncId) -> Result<(), Box<ModuleError>> {
        self.module().finalize_definitions()?;
        let code = self.module().get_finalized_function(start);
        // SAFETY: that is the function's signature, and its code lives as long as `self`.
        self.start = Some(unsafe { std::mem::transmute::<*const u8, extern "C" fn()>(code) });
        Ok(())
    }

    /// Runs the code, which must have been compiled against `image` and `tables`.
    pub fn run(
        &mut self,
        image: &mut Image,
        tables: &Tables,
        room: Room,
        budget: usize,
        out: &mut dyn Write,
    ) -> Exit {
        let start = self.start.expect("the code is finished");
        // After its last test of the limit, a run may still make a chain of calls that do not recur.
        let reserve = room.once + HOST_STACK_BYTES;
        let size = room.to_recur.saturating_add(2 * reserve).min(isize::MAX as usize);
        self.stack.take_if(|(_, kept)| *kept != size);
        let stack = self.stack.take().or_else(|| Some((DefaultStack::new(size).ok()?, size)));
        let Some((stack, _)) = stack else { return Exit::NoStack };
        let (stack, _) = self.stack.insert((stack, size));
        image.words(Program::STACK_LIMIT)[0] = (stack.base().get() - size + reserve) as u64;

        let mut heap = Heap { live: FxHashMap::default(), budget };
        let body = |yielder: &Yielder<(), Exit>, ()| {
            let mut host = Host { yielder, heap: &mut heap, tables, out };
            image.words[0] = (&raw mut host).expose_provenance() as u64;
            start();
        };
        // SAFETY: the coroutine ends here, before anything that it borrows. If it is suspended, its
        // frames hold only references, so they may be abandoned.
        unsafe {
            let mut run = Coroutine::with_stack_unchecked(stack, body);
            let CoroutineResult::Yield(exit) = run.resume(()) else { return Exit::Returned };
            run.force_reset();
            exit
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: no run is in progress, and the only pointer to the code goes with `self`.
            unsafe { module.free_memory() }
        }
    }
}

/// The allocations of one run, which end with it.
struct Heap {
    /// Kept apart from the memory itself, so that a second free reads nothing that is gone.
    live: FxHashMap<*mut u8, Layout>,
    budget: usize,
}

impl Heap {
    const ALIGNMENT: usize = 16;

    fn allocate(&mut self, bytes: usize, is_zeroed: bool) -> Option<*mut u8> {
        let layout = Layout::from_size_align(bytes.max(1), Self::ALIGNMENT).ok()?;
        let budget = self.budget.checked_sub(Self::charge(layout))?;
        self.live.try_reserve(1).ok()?;
        // SAFETY: the size is not zero.
        let memory =
            unsafe { if is_zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        let memory = Some(memory).filter(|memory| !memory.is_null())?;
        self.live.insert(memory, layout);
        self.budget = budget;
        Some(memory)
    }

    /// Gives `None` unless `memory` is live.
    fn free(&mut self, memory: *mut u8) -> Option<()> {
        let (memory, layout) = self.live.remove_entry(&memory)?;
        self.budget += Self::charge(layout);
        // SAFETY: it was live, and this is its layout.
        unsafe { alloc::dealloc(memory, layout) };
        Some(())
    }

    /// What an allocation takes from the budget, its entry among the live ones included.
    fn charge(layout: Layout) -> usize {
        layout.size() + size_of::<(*mut u8, Layout)>()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for (memory, layout) in self.live.drain() {
            // SAFETY: it was live, and this is its layout.
            unsafe { alloc::dealloc(memory, layout) }
        }
    }
}

/// The first argument of each function below that needs the run's state.
pub struct Host<'a> {
    yielder: &'a Yielder<(), Exit>,
    heap: &'a mut Heap,
    tables: &'a Tables,
    out: &'a mut dyn Write,
}

pub extern "C" fn allocate(host: &mut Host, bytes: usize, is_zeroed: usize) -> *mut u8 {
    host.heap.allocate(bytes, is_zeroed != 0).unwrap_or_default()
}

pub extern "C" fn free(host: &mut Host, memory: *mut u8) {
    if !memory.is_null() && host.heap.free(memory).is_none() {
        host.yielder.suspend(Exit::BadFree);
    }
}

pub extern "C" fn print(host: &mut Host, index: usize, word: u64) {
    if let Err(error) = write!(host.out, "{}", datum(host.tables.printed[index], word).printed()) {
        host.yielder.suspend(Exit::Output(error));
    }
}

pub extern "C" fn fail(host: &mut Host, index: usize) {
    host.yielder.suspend(Exit::Failed(index));
}

pub extern "C" fn library(function: &LibraryFn, a: f64, b: f64) -> f64 {
    (function.eval)(a, b)
}

pub extern "C" fn remainder(a: f64, b: f64) -> f64 {
    a % b
}
