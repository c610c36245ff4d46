//! Runs one block of threads: each warp in turn up to a barrier, which they then pass together.

use super::code::{Code, Step};
use super::memory::Memory;
use super::warp::{LANES, Warp};
use ovir_interp::{Limit, Stop};
use ovir_ir::{Diagnostic, Function, Inst};

pub struct Block<'a> {
    pub f: &'a Function,
    pub code: &'a Code,
    pub memory: Memory<'a>,
    pub id: [u32; 3],
    pub grid: [u32; 3],
    pub steps_left: u64,
}

impl Block<'_> {
    pub fn run(&mut self, threads: u32, args: &[u64]) -> Result<(), Stop> {
        let warp = |first| Warp::new(self.code, first, args);
        let mut warps: Vec<_> = (0..threads).step_by(LANES).map(warp).collect();
        loop {
            warps.iter_mut().try_for_each(|warp| warp.run(self))?;
            let places = || warps.iter().flat_map(|w| w.strands.iter().map(|&it| w.place(it)));
            let waiting =
                places().find(|&(_, step)| !matches!(self.code.steps[step], Step::Return(_)));
            if let Some((waiting, other)) =
                waiting.and_then(|it| Some((it, places().find(|other| other.1 != it.1)?)))
            {
                return Err(self.divergence("barrier", waiting, other));
            }
            self.memory.synchronize().map_err(Stop::Trap)?;
            if waiting.is_none() {
                return Ok(());
            }
            warps.iter_mut().flat_map(|warp| &mut warp.strands).for_each(|it| it.step += 1);
        }
    }

    /// Counts the `steps` that led up to the branch `inst`.
    pub fn spend(&mut self, steps: usize, inst: Inst) -> Result<(), Stop> {
        self.steps_left = self.steps_left.checked_sub(steps as u64).ok_or_else(|| {
            let why =
                Diagnostic::new(self.f.loc(inst), "the kernel has run past the limit on steps");
            Stop::Limit(Limit::Steps, why)
        })?;
        Ok(())
    }

    /// The error for a thread that waits at a step for another, which will never come.
    pub fn divergence(&self, what: &str, waiting: (u32, usize), other: (u32, usize)) -> Stop {
        let [(at, does), (other_at, other_does)] =
            [waiting, other].map(|(thread, step)| match &self.code.steps[step] {
                Step::Thread(call) => {
                    (call.inst, format!("thread {thread} waits at `{}`", self.f.op(call.inst).name))
                }
                &Step::Return(inst) => (inst, format!("thread {thread} has returned")),
                _ => unreachable!("a thread waits nowhere else"),
            });
        let error = Diagnostic::new(self.f.loc(at), format!("divergent {what}: {does}"));
        Stop::Trap(error.note(self.f.loc(other_at), format!("but {other_does}")))
    }
}
