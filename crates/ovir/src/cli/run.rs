//! `ovir run`.

use super::engine::Engine;
use super::flags::{OptimizeFlags, input_format};
use super::output;
use crate::{Error, Format, Kernels, Verify, Workbench};
use ovir_interp::{Limits, Outcome, Stop};
use ovir_ir::{Launches, Module};
use ovir_native::{Jit, JitOptions};
use ovir_pass::Manager;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Run {
    /// The program, or - for standard input
    file: PathBuf,
    /// The arguments of the entry function
    #[arg(allow_negative_numbers = true)]
    args: Vec<String>,
    /// The input's format [default: its extension's, else mlir]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// The function to start at
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// What runs the program. Only the interpreter checks accesses to memory
    #[arg(long, default_value = "interp")]
    engine: Engine,
    /// Let Cranelift's own optimizer run too, with `--engine jit`
    #[arg(long)]
    cranelift_opt: bool,
    /// Also interpret each launch of a kernel, unoptimized, and compare the memory that it leaves
    #[arg(long)]
    verify: bool,
    /// How far a float may be off with `--verify`, relative to its size [default: by its type]
    #[arg(long, value_name = "RATIO", requires = "verify")]
    tolerance: Option<f64>,
    /// On a GPU, how many trips of a loop are in flight [default: each kernel's `tile.stages`]
    #[arg(long, value_name = "N")]
    stages: Option<u32>,
    /// End with `total_dyn_inst: N` on standard error
    #[arg(long)]
    profile: bool,
    /// Stop after this many instructions [default: never]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Stop when this many calls are in progress
    #[arg(long, value_name = "N", default_value_t = Limits::default().call_depth)]
    max_depth: usize,
    /// Stop when the program holds this much memory
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    max_memory: usize,
    #[command(flatten)]
    optimize: OptimizeFlags,
}

impl Run {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        self.check_flags()?;
        let (module, verify) = self.module(bench)?;
        let args: Vec<_> = self.args.iter().map(String::as_str).collect();
        let limits = Limits {
            steps: self.max_steps.unwrap_or(u64::MAX),
            call_depth: self.max_depth,
            memory: self.max_memory.saturating_mul(1 << 20),
        };
        let mut out = BufWriter::new(std::io::stdout().lock());
        let outcome = match self.engine {
            Engine::Interp if !self.verify => {
                bench.run(module, &self.entry, &args, &limits, &mut out)
            }
            Engine::Jit if !self.verify => self.jit(bench, module, &limits, &mut out),
            engine => {
                let gpu = (&self.optimize.settings(), self.stages);
                let mut launcher =
                    engine.launcher(bench, &module, limits, self.jit_options(), gpu)?;
                let kernels =
                    Kernels { launcher: launcher.as_deref_mut().map(|it| it as _), verify };
                bench.launch(module, &self.entry, &args, &limits, &mut out, kernels)
            }
        };
        let outcome = outcome.and_then(|outcome| {
            outcome.results.iter().try_for_each(|result| writeln!(out, "{result}"))?;
            out.flush()?;
            Ok(outcome)
        });
        match outcome {
            Ok(outcome) if self.profile => {
                output::note(format_args!("total_dyn_inst: {}", outcome.executed))
            }
            Ok(_) => {}
            Err(Stop::Output(error)) => output::unless_closed(error)?,
            Err(Stop::CannotRun(why)) => return Err(Error::Input(why)),
            Err(Stop::Trap(why) | Stop::FailedCheck(why) | Stop::Limit(_, why)) => {
                return Err(Error::Finding(why));
            }
        }
        Ok(())
    }

    fn check_flags(&self) -> Result<(), Error> {
        let uncounted = |flag| {
            format!("`{flag}` needs `--engine interp`: native code does not count instructions")
        };
        Err(Error::unlocated(match self.engine {
            Engine::Jit if self.profile => uncounted("--profile"),
            Engine::Jit if self.max_steps.is_some() => uncounted("--max-steps"),
            Engine::Interp if self.cranelift_opt => "`--cranelift-opt` needs `--engine jit`".into(),
            _ if self.verify && self.profile => {
                "`--profile` cannot count a run with `--verify`".into()
            }
            _ if self.tolerance.is_some_and(|ratio| !(0.0..f64::INFINITY).contains(&ratio)) => {
                "`--tolerance` needs a finite number that is not negative".into()
            }
            _ => return Ok(()),
        }))
    }

    fn jit_options(&self) -> JitOptions {
        JitOptions { optimize: self.cranelift_opt }
    }

    fn jit(
        &self,
        bench: &Workbench,
        module: Module,
        limits: &Limits,
        out: &mut dyn Write,
    ) -> Result<Outcome, Stop> {
        let program = bench.native(module, &self.entry).map_err(Stop::CannotRun)?;
        let args = program.parse_args(&self.args).map_err(Stop::CannotRun)?;
        let options = self.jit_options();
        let results = Jit::new(&program, options)
            .map_err(Stop::CannotRun)?
            .run_trusted(&args, limits, out)?;
        Ok(Outcome { results, executed: 0 })
    }

    /// The module to run, and what to compare its launches with.
    fn module(&self, bench: &mut Workbench) -> Result<(Module, Option<Verify>), Error> {
        let format = input_format(self.from, &self.file);
        let target = if self.engine == Engine::Jit { Format::Llvm } else { format };
        let pipeline =
            self.optimize.is_given().then(|| self.optimize.pipeline(bench, target)).transpose()?;
        let source = bench.load(&self.file)?;
        let mut module = bench.read(&source, format)?;
        if self.verify && !launches(&module) {
            let why = format!("`--verify` checks kernels, and {} launches none", source.name());
            return Err(Error::unlocated(why));
        }
        let verify =
            self.verify.then(|| Verify { source: module.clone(), tolerance: self.tolerance });
        let Some(pipeline) = pipeline.filter(|pipeline| !pipeline.is_empty()) else {
            return Ok((module, verify));
        };
        module.start_at(&self.entry);
        let mut manager = Manager::default();
        manager.run(&pipeline, &mut module)?;
        output::warnings(&manager.report, bench.sources());
        if !(self.profile && format.is_bril()) {
            return Ok((module, verify));
        }
        // What counts is the Bril that `opt` would write, with its copies and its fall-throughs.
        let text = bench.write(module, Format::Bril, Default::default())?;
        Ok((bench.read_text(&format!("{} (optimized)", source.name()), &text, Format::Bril)?, None))
    }
}

fn launches(module: &Module) -> bool {
    let mut ops = module.functions.iter().flat_map(|f| f.walk().map(|inst| f.op(inst)));
    ops.any(|op| op.interface::<Launches>().is_some())
}
