//! Judges an optimizer on one program.
//!
//! Nearly every program passes, so the first look is cheap: each pass that changes it is verified,
//! and only the last result is run. After a fault it is run after each pass.

use super::behaviour::check_form;
use super::optimizer::{filter, random_steps};
use super::{Behaviour, Fault, Kind, Optimizer};
use crate::command::{Command, is_interrupted};
use crate::{Error, Format, Settings, Workbench};
use ovir_fuzzer::{Audit, Tracker};
use ovir_gpu::{Compiler, Kernels, Options, Simulator};
use ovir_interp::Limits;
use ovir_ir::{Diagnostic, Loc, Module, Sources};
use ovir_native::JitOptions;
use ovir_pass::{Catalog, Manager, Pipeline};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effort {
    /// For a program that is likely to pass.
    Quick,
    /// More inputs, and a longer audit.
    Thorough,
}

/// What kept a program from being run before and after the optimizer.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Gap {
    #[error("the program could not be run, so its results were not compared: {0}")]
    NotRun(String),
    #[error("a pass refuses the program, so its results were not compared; `ovir opt` says why")]
    Refused,
}

/// It judges one program at a time, so each thread needs its own.
pub struct Oracle {
    pub(super) catalog: Catalog,
    optimizer: Optimizer,
    /// That of [`Optimizer::Pipeline`].
    pipeline: Pipeline,
    format: Format,
    audit: Arc<Audit>,
    /// Whether each result also runs as native code.
    pub uses_jit: bool,
    /// The passes for a GPU, if the kernels of each result also run in its simulator.
    pub gpu: Option<Catalog>,
    /// How many times each rule fired on the last program.
    pub fired: BTreeMap<String, u64>,
    /// Why the last program's verdict is not whole.
    pub gap: Option<Gap>,
}

impl Oracle {
    /// Unless `format` is Ovir's own, each result is also written in it, read back and checked.
    pub fn new(
        bench: &mut Workbench,
        optimizer: Optimizer,
        settings: &Settings,
        format: Format,
    ) -> Result<Self, Error> {
        let loaded = bench.load_rules(settings)?;
        let suspects = loaded.rules[loaded.first_own..].iter().map(|rule| rule.name.clone());
        let audit = Arc::new(Audit::suspecting(suspects.collect()));
        let mut settings = Settings { observer: Some(audit.clone()), ..settings.clone() };
        // Such a rule is meant to change results.
        let inexact = loaded.rules.into_iter().filter(|rule| rule.is_inexact);
        settings.disabled.extend(inexact.map(|rule| rule.name));
        let catalog = bench.catalog(&settings, format)?;
        let pipeline = match &optimizer {
            Optimizer::Pipeline(text) => {
                Pipeline::parse(&*bench.sources.add("<pipeline>", text)?, &catalog)?
            }
            _ => Pipeline::default(),
        };
        Ok(Self {
            catalog,
            optimizer,
            pipeline,
            format,
            audit,
            uses_jit: false,
            gpu: None,
            fired: BTreeMap::new(),
            gap: None,
        })
    }

    /// Judges a verified module on the inputs, and any random pipeline, that `seed` gives.
    pub fn judge(
        &mut self,
        bench: &Workbench,
        module: &Module,
        seed: u64,
        effort: Effort,
    ) -> Result<(), Fault> {
        let drawn = matches!(self.optimizer, Optimizer::RandomPipelines);
        let drawn = drawn.then(|| self.parse(&random_steps(&self.catalog, seed)));
        self.judge_with(bench, module, drawn.as_ref(), seed, effort)
    }

    pub(super) fn parse(&self, steps: &[String]) -> Pipeline {
        let source = Sources::default().add("<pipeline>", steps.join(","));
        let pipeline = source.and_then(|source| Pipeline::parse(&source, &self.catalog));
        pipeline.expect("the steps were drawn from the catalog")
    }

    /// The same, with `drawn` in place of the oracle's own pipeline.
    pub(super) fn judge_with(
        &mut self,
        bench: &Workbench,
        module: &Module,
        drawn: Option<&Pipeline>,
        seed: u64,
        effort: Effort,
    ) -> Result<(), Fault> {
        let is_thorough = effort == Effort::Thorough;
        // Beside the start of a process, more inputs cost nothing.
        let is_external = matches!(self.optimizer, Optimizer::External(_));
        let inputs = if is_thorough || is_external { 24 } else { 3 };
        let behaviour = || Fault::catch(|| Ok(Behaviour::of(bench, module, seed, inputs)));
        self.gap = None;
        if let Optimizer::External(command) = &self.optimizer {
            let expected = behaviour()?;
            self.gap = expected.obstacle.clone().map(Gap::NotRun);
            return Fault::catch(|| self.judge_external(bench, module, command, &expected));
        }
        let pipeline = drawn.unwrap_or(&self.pipeline);
        let source_ops = module.op_count();
        let verify = |module: &Module, changed: &[bool]| {
            check_form(module, source_ops, |unit| changed[unit])
        };
        self.audit.set_thorough(is_thorough);
        let result = optimize(module, pipeline, &verify);
        let audited = self.audit.take();
        self.fired = audited.fired;
        if let Some(found) = audited.false_unions.into_values().next() {
            let fault = Fault::new(Kind::FalseUnion, found.message).in_pass(Some("saturate"));
            return Err(Fault { rule: found.rule, ..fault });
        }
        let expected = behaviour()?;
        self.gap = match result {
            Ok(None) => Some(Gap::Refused),
            _ => expected.obstacle.clone().map(Gap::NotRun),
        };
        let check = |module: &Module| Fault::catch(|| expected.check(bench, module));
        let run = |result: Module| {
            Fault::catch(|| expected.check_verified(bench, &result)).map(|()| result)
        };
        match result.and_then(|result| result.map(run).transpose()) {
            Ok(Some(result)) => {
                if self.uses_jit {
                    let options = JitOptions { optimize: seed.is_multiple_of(2) };
                    let native = || expected.check_natively(bench, &result, options);
                    Fault::catch(native).map_err(|fault| fault.in_pass(Some("jit")))?;
                }
                if let Some(catalog) = &self.gpu {
                    let simulate = || simulate(bench, catalog, &result, &expected, seed);
                    Fault::catch(simulate).map_err(|fault| fault.in_pass(Some("gpu-sim")))?;
                }
                if self.format == Format::Ovir {
                    return Ok(());
                }
                let export = || {
                    expected.check_as(bench, &self.read(&self.write(bench, result)?)?, self.format)
                };
                Fault::catch(export).map_err(|fault| fault.in_pass(Some("export")))
            }
            Ok(None) => Ok(()),
            Err(fault) => {
                let located = optimize(module, pipeline, &|module, _| check(module)).err();
                self.audit.take();
                Err(located.unwrap_or(fault))
            }
        }
    }

    fn judge_external(
        &self,
        bench: &Workbench,
        module: &Module,
        command: &Command,
        expected: &Behaviour,
    ) -> Result<(), Fault> {
        let export = |fault: Fault| fault.in_pass(Some("export"));
        let text = self.write(bench, module.clone()).map_err(export)?;
        let verdict = match filter(command, &text) {
            Err(_) if is_interrupted() => Ok(()),
            output => output.and_then(|it| expected.check_as(bench, &self.read(&it)?, self.format)),
        };
        verdict.map_err(|fault| {
            // The command is to blame only if what it was given is right.
            let given =
                self.read(&text).and_then(|given| expected.check_as(bench, &given, self.format));
            given.map_or_else(export, |()| fault.in_pass(Some(&command.to_string())))
        })
    }

    fn write(&self, bench: &Workbench, module: Module) -> Result<String, Fault> {
        let text = bench.write(module, self.format, Default::default());
        text.map_err(|why| Fault::new(Kind::Error, why))
    }

    /// An export has no op from outside, and a long run must not keep every text.
    fn read(&self, text: &str) -> Result<Module, Fault> {
        let module = Workbench::new().read_text("<optimized>", text, self.format);
        module.map_err(|why| Fault::new(Kind::InvalidIr, why))
    }
}

/// Runs the kernels of `module` as a GPU would, with a number of stages that `seed` picks.
fn simulate(
    bench: &Workbench,
    catalog: &Catalog,
    module: &Module,
    expected: &Behaviour,
    seed: u64,
) -> Result<(), Fault> {
    let options = Options { stages: Some(1 + (seed % 4) as u32), ..Options::default() };
    let compiler = Compiler::new(catalog, options).map_err(|why| Fault::new(Kind::Error, why))?;
    // No generated kernel comes near this, so one that meets it has been made endless.
    let limits = Limits { steps: 1 << 26, ..Limits::default() };
    let kernels = Kernels::new(compiler, module.clone());
    expected.check_launches(bench, module, &mut Simulator { kernels, limits })
}

/// Calls `after_each` after each pass that changes something, with a flag for each unit that it
/// affects. Gives `None` if a pass refuses the program, as one may that needs another to run first.
fn optimize(
    module: &Module,
    pipeline: &Pipeline,
    after_each: &impl Fn(&Module, &[bool]) -> Result<(), Fault>,
) -> Result<Option<Module>, Fault> {
    let (mut tracker, mut module, mut seen) = (Tracker::new(module), module.clone(), None);
    let mut watch = |_, module: &Module| {
        let changed = tracker.look(module);
        seen = changed.contains(&true).then(|| after_each(module, &changed).err()).flatten();
        seen.as_ref().map_or(Ok(()), |_| Err(Diagnostic::new(Loc::UNKNOWN, "")))
    };
    let mut manager = Manager { after_pass: Some(&mut watch), ..Manager::default() };
    let outcome = Fault::catch(|| Ok(manager.run(pipeline, &mut module)));
    match outcome.map_err(|panic| panic.in_pass(manager.running))? {
        Ok(()) => Ok(Some(module)),
        Err(error) if error.diagnostic.is_refusal => Ok(None),
        Err(error) => {
            let fault = seen.unwrap_or_else(|| Fault::new(Kind::Error, error.diagnostic));
            Err(fault.in_pass(error.pass))
        }
    }
}
