//! The simulator of a GPU, and what it shows of the passes on shared memory.
//!
//! `UPDATE_EXPECT=1 cargo test --test gpu_sim` updates the snapshots.

mod examples;
mod random;
mod threads;

use ovir::gpu::{Assumption, Compiler, Kernel, Options, Staged, simulate};
use ovir::interp::{Argument, Launcher, Limits, Stop};
use ovir::ir::Module;
use ovir::pass::Catalog;
use ovir::{Format, Kernels, Settings, Verify, Workbench};
use std::time::Duration;

/// One launch that a program has come to.
struct Launch<'a> {
    catalog: &'a Catalog,
    module: &'a Module,
    kernel: &'a str,
    grid: [u32; 3],
    args: &'a [Argument],
    memory: &'a [Vec<u8>],
}

type Memory = Vec<Vec<u8>>;

impl Launch<'_> {
    /// `edit` sees the kernel after the passes on tiles.
    fn compile(&self, stages: u32, edit: impl FnOnce(&mut Staged)) -> Kernel {
        let options = Options { stages: Some(stages), ..Options::default() };
        let compiler = Compiler::new(self.catalog, options).unwrap();
        let assumptions = Assumption::of_launch(self.args);
        let mut staged = compiler.stage(self.module, self.kernel, &assumptions).unwrap();
        edit(&mut staged);
        compiler.lower(staged).unwrap()
    }

    fn simulate(&self, kernel: &Kernel) -> Result<Memory, Stop> {
        let mut memory = self.memory.to_vec();
        simulate(kernel, self.grid, self.args, &mut memory, &Limits::default()).map(|()| memory)
    }

    /// What the launch leaves, which must be the same at each number of stages.
    fn at_each(&self, stages: impl IntoIterator<Item = u32>) -> Result<Memory, Stop> {
        let runs = stages.into_iter().map(|stages| self.simulate(&self.compile(stages, |_| {})));
        let mut results = runs.collect::<Result<Vec<_>, _>>()?;
        results.dedup();
        assert_eq!(results.len(), 1, "the number of stages changes the result");
        Ok(results.remove(0))
    }
}

struct Engine<'a, F>(&'a Catalog, &'a Module, F);

impl<F: FnMut(Launch<'_>) -> Result<Memory, Stop>> Launcher for Engine<'_, F> {
    fn launch(
        &mut self,
        kernel: &str,
        grid: [u32; 3],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        let Self(catalog, module, run) = self;
        let left = run(Launch { catalog, module, kernel, grid, args, memory })?;
        memory.clone_from_slice(&left);
        Ok(Duration::ZERO)
    }
}

/// Runs `@main` with `run` for each launch. With `verify`, the interpreter must leave what that does.
fn run_main(
    text: &str,
    verify: bool,
    mut run: impl FnMut(Launch<'_>) -> Result<Memory, Stop>,
) -> Result<(), String> {
    let mut bench = Workbench::new();
    let module = bench.read_text("program", text, Format::Ovir).unwrap();
    let catalog = bench.catalog(&Settings::default(), Format::Ovir).unwrap();
    let mut launches = 0;
    let mut engine = Engine(&catalog, &module, |launch: Launch<'_>| {
        launches += 1;
        run(launch)
    });
    let verify = verify.then(|| Verify { source: module.clone(), tolerance: None });
    let kernels = Kernels { launcher: Some(&mut engine), verify };
    let (limits, mut out) = (Limits::default(), std::io::sink());
    let outcome = bench.launch(module.clone(), "main", &[], &limits, &mut out, kernels);
    outcome.map_err(|stop| bench.render(&stop.diagnostic().unwrap().clone().into(), false))?;
    assert!(launches > 0, "the program launches nothing");
    Ok(())
}
