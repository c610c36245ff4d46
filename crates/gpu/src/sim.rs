//! `gpu-sim`: runs a kernel's per-thread function on the CPU, and reports what a GPU would let pass.
//!
//! It runs the function that is printed as PTX, one block after another, and within a block each warp
//! in turn from one barrier to the next. That is only one of the orders that a GPU may choose, but a
//! race is judged by what orders two accesses, not by which came first. So a run that reports none
//! gives the same result in every order of a block's threads, atomic sums apart.

mod actions;
mod block;
mod code;
mod memory;
mod warp;

use crate::{Kernel, Kernels};
use block::Block;
use code::Code;
use memory::{Memory, address};
use ovir_interp::{Argument, Launcher, Limits, Stop};
use std::time::{Duration, Instant};

/// The engine. The time that it gives is the simulation's, and says nothing of a GPU.
pub struct Simulator {
    pub kernels: Kernels,
    pub limits: Limits,
}

impl Launcher for Simulator {
    fn launch(
        &mut self,
        name: &str,
        grid: [u32; 3],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        let kernel = self.kernels.get(name, args).map_err(Stop::CannotRun)?;
        let start = Instant::now();
        simulate(kernel, grid, args, memory, &self.limits).map(|()| start.elapsed())
    }
}

/// Runs `kernel` once for each point of `grid`. An error has the places of both threads that it
/// concerns. Of the `limits` only the steps apply, which a warp takes as one.
pub fn simulate(
    kernel: &Kernel,
    grid: [u32; 3],
    args: &[Argument],
    global: &mut [Vec<u8>],
    limits: &Limits,
) -> Result<(), Stop> {
    let (f, code) = (&kernel.function, &Code::new(&kernel.function).map_err(Stop::CannotRun)?);
    let bits = |&arg: &Argument| match arg {
        Argument::Number(bits) => bits,
        Argument::Pointer { allocation, offset } => address(allocation, offset),
    };
    let args: Vec<_> = args.iter().map(bits).collect();
    let mut steps_left = limits.steps;
    for z in 0..grid[2] {
        for y in 0..grid[1] {
            for x in 0..grid[0] {
                let memory = Memory::new(global, kernel.shared_bytes, kernel.threads);
                let mut block = Block { f, code, memory, id: [x, y, z], grid, steps_left };
                block.run(kernel.threads, &args)?;
                steps_left = block.steps_left;
            }
        }
    }
    Ok(())
}
