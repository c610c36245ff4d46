//! Runs many programs past the oracle.
//!
//! A program depends only on the seed and its own number. Programs are judged in batches of a fixed
//! size and their faults are taken up in order, so the findings are the same at any thread count.
//! A rule that is found false is left out from then on, or it would hide every other fault.

use super::{Effort, Fault, Finding, Gap, Optimizer, Oracle, Shard, Summary};
use crate::command::is_interrupted;
use crate::{Error, Format, Settings, Workbench};
use fastrand::Rng;
use ovir_fuzzer::{Generator, Profile};
use ovir_ir::Module;
use ovir_rules::Rule;
use ovir_saturate::{Observer, Run};
use rayon::prelude::*;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The first batch is small, so that a gross fault shows at once. Each is twice the last.
const FIRST_BATCH: u64 = 4;
const LARGEST_BATCH: u64 = 512;

#[derive(Clone)]
pub struct Campaign {
    pub optimizer: Optimizer,
    pub settings: Settings,
    /// What programs are optimized for, and must be fit to be written in.
    pub format: Format,
    /// Whether each optimized program also runs as native code.
    pub uses_jit: bool,
    /// Whether its kernels also run in the simulator of a GPU.
    pub uses_gpu_sim: bool,
    /// Whether the generated programs are ones that launch a tile kernel.
    pub has_tiles: bool,
    pub seed: u64,
    /// How many programs all the shards have together.
    pub count: u64,
    pub time: Duration,
    pub shard: Shard,
    /// About the most statements in one function.
    pub size: u32,
    /// The programs to mutate. With none, programs are generated.
    pub corpus: Vec<Module>,
    /// The folder for findings, which is made when there is one.
    pub out: PathBuf,
}

pub enum Event<'a> {
    Progress(&'a Summary),
    /// A finding that is about to be shrunk, which may take long, and the text of its file so far.
    Caught(&'a Finding, &'a str),
    /// The same once it is shrunk, unless it turns out to be a duplicate.
    Found(&'a Finding, &'a str),
}

/// What became of one program.
struct Trial {
    turn: u64,
    ops: usize,
    fired: std::collections::BTreeMap<String, u64>,
    fault: Option<Fault>,
    gap: Option<Gap>,
}

/// Hears whether a pipeline asks for the growing rules.
#[derive(Default)]
struct Growth(AtomicBool);

impl Observer for Growth {
    fn grow(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn observe(&self, _: &Run<'_>) {}
}

impl Default for Campaign {
    fn default() -> Self {
        Self {
            optimizer: Optimizer::Pipeline("O2".into()),
            settings: Settings::default(),
            format: Format::Ovir,
            uses_jit: false,
            uses_gpu_sim: false,
            has_tiles: false,
            seed: 0,
            count: u64::MAX,
            time: Duration::MAX,
            shard: Shard { number: 1, count: 1 },
            size: 4,
            corpus: Vec::new(),
            out: "findings".into(),
        }
    }
}

impl Campaign {
    /// Runs until the count or the time is spent, or `listen` says to stop.
    pub fn run(
        mut self,
        bench: &mut Workbench,
        mut listen: impl FnMut(Event<'_>) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let start = Instant::now();
        let (generator, rules) = self.prepare(bench)?;
        let (settings, shards) = (self.description(), vec![(self.seed, self.shard)]);
        let mut summary = Summary { settings, shards, ..Summary::default() };
        if !matches!(self.optimizer, Optimizer::External(_)) {
            summary.rules.extend(rules.iter().map(|rule| (rule.family().into(), 0)));
        }
        let turns = self.count.saturating_sub(self.shard.number - 1).div_ceil(self.shard.count);
        let (mut oracles, mut batch) = (Vec::new(), FIRST_BATCH);
        'batches: while summary.programs < turns && self.goes_on(start) {
            while oracles.len() < rayon::current_num_threads() {
                oracles.push(self.oracle(bench)?);
            }
            let turns = summary.programs..turns.min(summary.programs + batch);
            batch = LARGEST_BATCH.min(2 * batch);
            for trial in self.try_all(bench, &generator, &mut oracles, turns, start) {
                summary.add_programs(1, trial.ops as f64);
                summary.add_verdict(trial.gap.as_ref());
                summary.add_firings(trial.fired);
                let Some(fault) = trial.fault else { continue };
                if let Some(known) = summary.finding_like(&fault) {
                    known.duplicates += 1;
                    continue;
                }
                let (seed, module) = self.program(&generator, trial.turn);
                let caught = |whole: &_, text: &str| _ = listen(Event::Caught(whole, text));
                let Some((finding, text)) = self.triage(bench, &rules, module, seed, caught)?
                else {
                    continue;
                };
                if let Some(known) = summary.finding_like(&finding.fault) {
                    known.duplicates += 1;
                    continue;
                }
                if let Some(rule) = &finding.fault.rule {
                    self.settings.disabled.push(rule.clone());
                    oracles.clear();
                }
                let flow = listen(Event::Found(&finding, &text));
                summary.findings.push(finding);
                if flow.is_break() {
                    break 'batches;
                }
            }
            summary.seconds = start.elapsed().as_secs_f64();
            if listen(Event::Progress(&summary)).is_break() {
                break;
            }
        }
        Ok(Summary { seconds: start.elapsed().as_secs_f64(), ..summary })
    }

    /// Judges one program as it stands, as a finding's command does. If it finds no fault, it
    /// gives what kept the verdict from being whole.
    pub fn replay(
        mut self,
        bench: &mut Workbench,
        module: &Module,
    ) -> Result<Result<Option<Gap>, Fault>, Error> {
        let (_, rules) = self.prepare(bench)?;
        let mut oracle = self.oracle(bench)?;
        Ok(match oracle.judge(bench, module, self.seed, Effort::Thorough) {
            Ok(()) => Ok(oracle.gap),
            Err(fault) => Err(super::triage::with_rule(fault, &oracle, &rules)),
        })
    }

    /// Gives the generator and the rules under test. Those of the user are tested just this once.
    fn prepare(&mut self, bench: &mut Workbench) -> Result<(Generator, Vec<Rule>), Error> {
        if let Some(name) = self.format.output_only() {
            return Err(Error::unlocated(format!(
                "cannot fuzz {name}, as Ovir does not read it back"
            )));
        }
        if let Optimizer::External(command) = &self.optimizer {
            super::try_out(command, self.format)?;
        }
        let loaded = bench.load_rules(&self.settings)?;
        self.settings.unchecked = true;
        let own = loaded.rules.len() - loaded.first_own;
        let is_growing = match &self.optimizer {
            Optimizer::Pipeline(text) => {
                let growth = Arc::new(Growth::default());
                let settings = Settings { observer: Some(growth.clone()), ..self.settings.clone() };
                bench.pipeline(text, &settings, self.format)?;
                growth.0.load(Ordering::Relaxed)
            }
            _ => true,
        };
        let growing = loaded.growing.into_iter().filter(|_| is_growing);
        let mut rules: Vec<_> = growing.chain(loaded.rules).collect();
        let generator = Generator::new(bench.registry(), rules.clone(), profile(self.format));
        let generator = generator.favouring(if own > 0 { own } else { rules.len() });
        // No scalar program can fire a built-in rule about lanes, so that is no gap in its coverage.
        let own_rules = rules.split_off(rules.len() - own);
        rules.retain(|rule| self.has_tiles || !rule.is_about_lanes());
        rules.extend(own_rules);
        // The oracle leaves these out.
        rules.retain(|rule| !rule.is_inexact);
        Ok((generator.with_arguments(), rules))
    }

    pub(super) fn oracle(&self, bench: &mut Workbench) -> Result<Oracle, Error> {
        let mut oracle = Oracle::new(bench, self.optimizer.clone(), &self.settings, self.format)?;
        oracle.uses_jit = self.uses_jit;
        oracle.gpu =
            self.uses_gpu_sim.then(|| bench.catalog(&self.settings, Format::Ptx)).transpose()?;
        Ok(oracle)
    }

    /// The program of this shard's turn, with the seed of its inputs.
    fn program(&self, generator: &Generator, turn: u64) -> (u64, Module) {
        let number = turn * self.shard.count + self.shard.number - 1;
        let start = Rng::with_seed(self.seed).u64(..);
        let mut rng = Rng::with_seed(start.wrapping_add(number));
        let (seed, size) = (rng.u64(..), rng.u32(1..=self.size));
        if self.has_tiles {
            return (seed, generator.generate_kernel(rng.u64(..), size));
        }
        if self.corpus.is_empty() {
            return (seed, generator.generate(rng.u64(..), size));
        }
        let original = &self.corpus[(number % self.corpus.len() as u64) as usize];
        let mutant = generator.mutate(original.clone(), rng.u64(..));
        (seed, if ovir_flow::verify(&mutant).is_ok() { mutant } else { original.clone() })
    }

    fn goes_on(&self, start: Instant) -> bool {
        start.elapsed() < self.time && !is_interrupted()
    }

    /// Judges `turns`, or as many of the first ones as there is time for.
    fn try_all(
        &self,
        bench: &Workbench,
        generator: &Generator,
        oracles: &mut [Oracle],
        turns: Range<u64>,
        start: Instant,
    ) -> Vec<Trial> {
        let next = AtomicU64::new(turns.start);
        let trials = oracles.par_iter_mut().flat_map_iter(|oracle| {
            std::iter::from_fn(|| {
                let turn = self.goes_on(start).then(|| next.fetch_add(1, Ordering::Relaxed));
                let turn = turn.filter(|turn| turns.contains(turn))?;
                let (seed, module) = self.program(generator, turn);
                let fault = oracle.judge(bench, &module, seed, Effort::Quick).err();
                let fired = std::mem::take(&mut oracle.fired);
                Some(Trial {
                    turn,
                    ops: super::size(&module),
                    fired,
                    fault,
                    gap: oracle.gap.take(),
                })
            })
        });
        let mut trials: Vec<_> = trials.collect();
        trials.sort_by_key(|trial| trial.turn);
        trials
    }
}

/// What a program may hold if it is to be written in `format`.
pub fn profile(format: Format) -> Profile {
    match format {
        Format::Ovir | Format::Llvm | Format::Ptx => Profile::Native,
        Format::Mlir => Profile::Upstream,
        Format::Bril | Format::BrilJson => Profile::Bril,
    }
}
