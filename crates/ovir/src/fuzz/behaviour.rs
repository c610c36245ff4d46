//! What a program does on some inputs, and whether another does the same.

use super::{Fault, Kind};
use crate::{Format, Workbench};
use fastrand::Rng;
use ovir_interp::{Datum, Entry, Launcher, Limits, Program, Stop};
use ovir_ir::{Diagnostic, Module};
use ovir_native::{Jit, JitOptions};
use ovir_rewrites::Purpose;

/// What a source may use. An input on which it needs more is dropped.
const SOURCE: Limits = Limits { steps: 1_000_000, call_depth: 10_000, memory: 1 << 24 };
/// The steps that nearly every run keeps within. Shrinking makes many endless loops, which must not
/// each cost the whole limit.
const USUAL_STEPS: u64 = 20_000;
/// How many times more than its source a result may use, in ops and at run time.
const GROWTH_LIMIT: usize = 100;
/// The ops that any result may have besides.
const OP_ALLOWANCE: usize = 10_000;

/// The runs of `main` that a correct optimizer must keep: those that end or fail a check.
pub struct Behaviour {
    runs: Vec<Run>,
    ops: usize,
    /// Why there are no runs, if there are none.
    pub(super) obstacle: Option<String>,
}

struct Run {
    args: Vec<Datum>,
    /// It took no more steps than this.
    steps: u64,
    printed: Vec<u8>,
    /// The results, or the message of the check that failed.
    end: Result<Vec<Datum>, String>,
}

impl Behaviour {
    /// Runs a verified module on `count` inputs, of which a greater count has the same first ones.
    pub fn of(bench: &Workbench, module: &Module, seed: u64, count: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut obstacle = String::from("`@main` takes more than numbers");
        let runs = with_main(bench, module, |main| {
            let (params, mut may_be_long) = (main.params(), true);
            let run = |_| {
                let draw = |&ty: &ovir_ir::Type| {
                    ty.scalar().map(|_| Datum::new(ty, ovir_fuzzer::input(rng, ty)))
                };
                let args: Vec<_> = params.iter().map(draw).collect::<Option<_>>()?;
                let within = |steps| {
                    Run::new(&mut interpreter(main), args.clone(), &Limits { steps, ..SOURCE })
                };
                let mut run = within(USUAL_STEPS);
                if may_be_long && matches!(run, Err(Stop::Limit(..))) {
                    run = within(SOURCE.steps);
                    may_be_long = !matches!(run, Err(Stop::Limit(..)));
                }
                run.map_err(|stop| obstacle = stop.to_string()).ok()
            };
            (0..if params.is_empty() { 1 } else { count }).filter_map(run).collect()
        });
        let runs: Vec<_> = runs.map_err(|why| obstacle = why.message).unwrap_or_default();
        Self { obstacle: runs.is_empty().then_some(obstacle), runs, ops: module.op_count() }
    }

    /// Whether no run had a meaning, so that any valid module keeps it.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Verifies `module` and looks for a run on which it differs.
    pub fn check(&self, bench: &Workbench, module: &Module) -> Result<(), Fault> {
        check_form(module, self.ops, |_| true)?;
        self.check_verified(bench, module)
    }

    pub(super) fn check_verified(&self, bench: &Workbench, module: &Module) -> Result<(), Fault> {
        if self.is_empty() {
            return Ok(());
        }
        let check = |main: Entry<'_>| self.check_runs(&mut interpreter(main));
        with_main(bench, module, check).map_err(|why| Fault::new(Kind::InvalidIr, why))?
    }

    /// Looks for a run on which native code differs. `module` must have passed [`Self::check`], since
    /// nothing stops native code that leaves its memory or never ends.
    pub fn check_natively(
        &self,
        bench: &Workbench,
        module: &Module,
        options: JitOptions,
    ) -> Result<(), Fault> {
        if self.is_empty() {
            return Ok(());
        }
        let jit = bench.native(module.clone(), "main").and_then(|it| Jit::new(&it, options));
        let mut jit = jit.map_err(|why| Fault::new(Kind::Error, why))?;
        self.check_runs(&mut |args, limits, out| jit.run_trusted(args, limits, out))
    }

    /// Looks for a run that differs when `launcher` runs the kernels. It may refuse one.
    pub fn check_launches(
        &self,
        bench: &Workbench,
        module: &Module,
        launcher: &mut dyn Launcher,
    ) -> Result<(), Fault> {
        let mut is_refused = false;
        let verdict = with_main(bench, module, |main| {
            self.check_runs(&mut |args, limits, out| {
                let outcome = main.run_with(launcher, args, limits, out);
                is_refused = matches!(&outcome, Err(Stop::CannotRun(why)) if why.is_refusal);
                Ok(outcome?.results)
            })
        });
        let verdict = verdict.map_err(|why| Fault::new(Kind::InvalidIr, why))?;
        if is_refused { Ok(()) } else { verdict }
    }

    /// As [`Self::check`], of a module that has been through `format`. Bril has no checks, so there
    /// one that fails is a trap.
    pub(super) fn check_as(
        &self,
        bench: &Workbench,
        module: &Module,
        format: Format,
    ) -> Result<(), Fault> {
        if !format.is_bril() || self.is_empty() {
            return self.check(bench, module);
        }
        check_form(module, self.ops, |_| true)?;
        let check = |main: Entry<'_>| {
            self.runs.iter().try_for_each(|run| {
                run.check(&mut |args, limits, out| match (
                    interpreter(main)(args, limits, out),
                    &run.end,
                ) {
                    (Err(Stop::Trap(why)), Err(check)) => {
                        Err(Stop::FailedCheck(Diagnostic { message: check.clone(), ..why }))
                    }
                    (outcome, _) => outcome,
                })
            })
        };
        with_main(bench, module, check).map_err(|why| Fault::new(Kind::InvalidIr, why))?
    }

    fn check_runs(&self, main: &mut impl Engine) -> Result<(), Fault> {
        self.runs.iter().try_for_each(|run| run.check(main))
    }
}

/// Runs `main`, and gives its results.
trait Engine: FnMut(&[Datum], &Limits, &mut Vec<u8>) -> Result<Vec<Datum>, Stop> {}

impl<F: FnMut(&[Datum], &Limits, &mut Vec<u8>) -> Result<Vec<Datum>, Stop>> Engine for F {}

fn interpreter(main: Entry<'_>) -> impl Engine {
    move |args, limits, out| Ok(main.run(args, limits, out)?.results)
}

/// The part of the check that runs nothing. The source had `source_ops` ops.
pub(super) fn check_form(
    module: &Module,
    source_ops: usize,
    is_changed: impl Fn(usize) -> bool + Sync,
) -> Result<(), Fault> {
    ovir_flow::verify_in(module, is_changed).map_err(|why| Fault::new(Kind::InvalidIr, why))?;
    match module.op_count() {
        ops if ops <= source_ops * GROWTH_LIMIT + OP_ALLOWANCE => Ok(()),
        ops => Err(Fault::new(Kind::BlowUp, format!("{source_ops} ops became {ops}"))),
    }
}

fn with_main<T>(
    bench: &Workbench,
    module: &Module,
    work: impl FnOnce(Entry<'_>) -> T,
) -> Result<T, Diagnostic> {
    let mut module = module.clone();
    bench.lower(&mut module, Purpose::Run, Format::Ovir)?;
    Ok(work(Program::new(&module)?.entry("main")?))
}

impl Run {
    fn new(main: &mut impl Engine, args: Vec<Datum>, limits: &Limits) -> Result<Self, Stop> {
        let mut printed = Vec::new();
        let end = match main(&args, limits, &mut printed) {
            Err(Stop::FailedCheck(why)) => Err(why.message),
            outcome => Ok(outcome?),
        };
        Ok(Self { args, steps: limits.steps, printed, end })
    }

    fn check(&self, main: &mut impl Engine) -> Result<(), Fault> {
        let limits = Limits {
            steps: self.steps * GROWTH_LIMIT as u64,
            call_depth: SOURCE.call_depth * GROWTH_LIMIT,
            memory: SOURCE.memory * GROWTH_LIMIT,
        };
        let difference = match Self::new(main, self.args.clone(), &limits) {
            Ok(after) => self.difference(&after),
            Err(stop @ Stop::Limit(..)) => Some((Kind::BlowUp, stop.to_string())),
            Err(stop @ Stop::CannotRun(_)) => Some((Kind::Error, stop.to_string())),
            Err(stop) => Some((Kind::NewTrap, stop.to_string())),
        };
        difference.map_or(Ok(()), |(kind, what)| {
            Err(Fault::new(kind, format!("{what}, with the arguments ({})", list(&self.args))))
        })
    }

    fn difference(&self, after: &Self) -> Option<(Kind, String)> {
        Some(match (&self.end, &after.end) {
            (Err(check), Ok(_)) => (Kind::LostCheck, format!("`{check}` no longer fails")),
            (before, Err(check)) if before.as_ref().err() != Some(check) => {
                (Kind::NewFailedCheck, format!("`{check}` now fails"))
            }
            _ if self.printed != after.printed => {
                let texts = [self, after].map(|run| String::from_utf8_lossy(&run.printed));
                let [old, new] = texts.each_ref().map(|text| text.lines().chain(["nothing"]));
                let (old, new) = old.zip(new).find(|(old, new)| old != new).unwrap_or_default();
                (Kind::WrongResult, format!("it prints {new} for {old}"))
            }
            (Ok(old), Ok(new)) if old != new => {
                (Kind::WrongResult, format!("it returns {} for {}", list(new), list(old)))
            }
            _ => return None,
        })
    }
}

fn list(data: &[Datum]) -> String {
    data.iter().map(Datum::to_string).collect::<Vec<_>>().join(" ")
}
