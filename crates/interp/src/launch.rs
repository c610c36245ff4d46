//! How another engine takes over the kernels of a program whose host code is interpreted.
//!
//! A lowering leaves, for each kernel, a function that takes a grid's sizes and the arguments, and
//! that names the kernel in its [`KERNEL`](attr::KERNEL). A run that has a [`Launcher`] does not
//! call those functions. It hands over flat copies of the allocations, and takes them back after.

use crate::machine::Machine;
use crate::{Entry, Limits, Program, Stop};
use ovir_ir::{DataLayout, Launches, Type, attr};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Argument {
    /// The bits of a number.
    Number(u64),
    /// An index into the launch's memory, and a distance in bytes, which may lead out of it.
    Pointer { allocation: usize, offset: i64 },
}

impl Argument {
    /// The arguments of the function that runs a kernel over `grid`.
    pub fn after_grid(grid: [u32; Launches::AXES], args: &[Self]) -> Vec<Self> {
        [&grid.map(|size| Self::Number(size.into())), args].concat()
    }
}

/// An engine for kernels.
pub trait Launcher {
    /// Runs `kernel` once for each point of `grid`, which has some, and gives the time that the
    /// kernel itself took. `memory` holds the little-endian cells of each allocation that an
    /// argument points into.
    fn launch(
        &mut self,
        kernel: &str,
        grid: [u32; Launches::AXES],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop>;
}

/// The interpreter as an engine for kernels. What a kernel prints is dropped.
pub struct Reference<'a> {
    /// A lowered module.
    pub program: &'a Program<'a>,
    pub limits: Limits,
}

impl Launcher for Reference<'_> {
    fn launch(
        &mut self,
        kernel: &str,
        grid: [u32; Launches::AXES],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        let Entry { program, index } = self.program.grid_of(kernel)?;
        let args = Argument::after_grid(grid, args);
        let (start, mut out) = (Instant::now(), std::io::sink());
        Machine::new(program, index, &[], self.limits, &mut out).run_trusted_on(&args, memory)?;
        Ok(start.elapsed())
    }
}

impl Program<'_> {
    /// The function that runs `kernel` over a grid.
    pub fn grid_of(&self, kernel: &str) -> Result<Entry<'_>, Stop> {
        let mut indices = 0..self.module.functions.len();
        let index = indices.find(|&index| self.kernel_of(index) == Some(kernel));
        index
            .map(|index| Entry { program: self, index })
            .ok_or_else(|| Stop::never_launched(kernel))
    }

    /// The kernel that the function at `index` runs over a grid, if that is its job.
    pub(crate) fn kernel_of(&self, index: usize) -> Option<&'static str> {
        let f = &self.module.functions[index];
        let kernel = f.attrs(f.root()).text(attr::KERNEL)?;
        let (params, results) = f.signature();
        (params.starts_with(&[Type::I32; Launches::AXES]) && results.is_empty())
            .then(|| kernel.as_str())
    }
}

/// The bytes of one cell of what `pointer`, a type, leads to.
pub(crate) fn cell_bytes(pointer: Type) -> usize {
    pointer.cell().and_then(|cell| DataLayout::DEFAULT.of(cell)).map_or(1, |it| it.size as usize)
}

/// The bits of each cell of an allocation that is reached through a `pointer`.
pub(crate) fn cells(bytes: &[u8], pointer: Type) -> impl Iterator<Item = u64> + Clone {
    let mask = pointer.cell().and_then(Type::scalar).map_or(0, ovir_ir::Scalar::mask);
    bytes.chunks_exact(cell_bytes(pointer)).map(move |cell| {
        cell.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) & mask
    })
}
