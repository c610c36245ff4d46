//! Runs the host code of a program in the interpreter, and its kernels on another engine.

use crate::{Format, Workbench};
use ovir_interp::{Argument, Launcher, Limits, Outcome, Program, Reference, Stop, Verified};
use ovir_ir::{Diagnostic, Launches, Module, attr};
use ovir_native::{Jit, JitOptions};
use ovir_rewrites::Purpose;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// What each launch is compared with.
pub struct Verify {
    /// The module whose kernels the interpreter runs: best, the one from before any pass.
    pub source: Module,
    /// See [`Verified`].
    pub tolerance: Option<f64>,
}

/// Where the kernels of a run go.
pub struct Kernels<'a> {
    /// If there is none, they are interpreted.
    pub launcher: Option<&'a mut dyn Launcher>,
    pub verify: Option<Verify>,
}

impl Workbench {
    /// As [`run`](Self::run), but hands each launch over.
    pub fn launch(
        &self,
        mut module: Module,
        entry: &str,
        args: &[&str],
        limits: &Limits,
        out: &mut dyn std::io::Write,
        Kernels { launcher, mut verify }: Kernels<'_>,
    ) -> Result<Outcome, Stop> {
        let program = self.runnable(&mut module)?;
        let mut interpreter = Reference { program: &program, limits: *limits };
        let engine: &mut dyn Launcher = match launcher {
            Some(launcher) => launcher,
            None => &mut interpreter,
        };
        let entry = program.entry(entry).map_err(Stop::CannotRun)?;
        let args = entry.parse_args(args).map_err(Stop::CannotRun)?;
        let Some(Verify { source, tolerance }) = &mut verify else {
            return entry.run_with(engine, &args, limits, out);
        };
        let reference = Reference { program: &self.runnable(source)?, limits: *limits };
        entry.run_with(
            &mut Verified { engine, reference, tolerance: *tolerance },
            &args,
            limits,
            out,
        )
    }

    /// Lowers a verified module for the interpreter.
    pub(crate) fn runnable<'m>(&self, module: &'m mut Module) -> Result<Program<'m>, Stop> {
        self.lower(module, Purpose::Run, Format::Ovir).map_err(Stop::CannotRun)?;
        Program::new(module).map_err(Stop::CannotRun)
    }
}

/// The JIT as an engine for kernels alone, so that each launch can be verified.
pub struct JitKernels {
    compiled: HashMap<&'static str, Jit>,
    limits: Limits,
}

impl JitKernels {
    /// Compiles each kernel that `module` launches.
    pub fn new(
        bench: &Workbench,
        module: &Module,
        limits: Limits,
        options: JitOptions,
    ) -> Result<Self, Diagnostic> {
        let (mut lowered, mut compiled) = (module.clone(), HashMap::new());
        bench.lower(&mut lowered, Purpose::Run, Format::Ovir)?;
        for f in &lowered.functions {
            if let Some((kernel, name)) = f.attrs(f.root()).text(attr::KERNEL).zip(f.name()) {
                let program = bench.native(lowered.clone(), name.as_str())?;
                compiled.insert(kernel.as_str(), Jit::new(&program, options)?);
            }
        }
        Ok(Self { compiled, limits })
    }
}

impl Launcher for JitKernels {
    fn launch(
        &mut self,
        kernel: &str,
        grid: [u32; Launches::AXES],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        let jit = self.compiled.get_mut(kernel).ok_or_else(|| Stop::never_launched(kernel))?;
        let (args, start) = (Argument::after_grid(grid, args), Instant::now());
        jit.run_trusted_on(&args, memory, &self.limits).map(|()| start.elapsed())
    }
}
