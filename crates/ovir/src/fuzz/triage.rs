//! Makes a finding of a fault: shrinks it, names its rule, and writes it as a test.

use super::optimizer::random_steps;
use super::{Campaign, Effort, Fault, Finding, Kind, Optimizer, Oracle};
use crate::command::{is_interrupted, quoted};
use crate::{Error, Format, Workbench};
use clap::ValueEnum;
use ovir_ir::Module;
use ovir_rules::Rule;
use std::ops::ControlFlow;

impl Campaign {
    /// Gives the finding and the text of its file, unless the fault went with a rule that has since
    /// been left out.
    pub(super) fn triage(
        &self,
        bench: &mut Workbench,
        rules: &[Rule],
        module: Module,
        seed: u64,
        before_shrinking: impl FnOnce(&Finding, &str),
    ) -> Result<Option<(Finding, String)>, Error> {
        let mut oracle = self.oracle(bench)?;
        let Err(mut fault) = oracle.judge(bench, &module, seed, Effort::Quick) else {
            return Ok(None);
        };
        // More effort lets more candidates show a fault. A suspect rule gets it in any case.
        let is_suspect = fault.kind == Kind::FalseUnion && !self.settings.rules.is_empty();
        let mut effort = Effort::Quick;
        if !is_suspect && let Err(found) = oracle.judge(bench, &module, seed, Effort::Thorough) {
            (fault, effort) = (found, Effort::Thorough);
        }
        let culprit = fault.rule.clone().unwrap_or_else(|| fault.kind.to_string());
        let flags = self.flags(&self.optimizer, seed);
        // Other runs share the folder, and may have the same seeds.
        let identity = format!("{} {} {fault}", quoted(&flags), size(&module));
        let stem = format!("{culprit}-{:08x}", fnv1a(&identity));
        let (whole, text) = self.record(bench, fault.clone(), module.clone(), flags, &stem)?;
        before_shrinking(&whole, &text);

        let mut shows = |oracle: &mut Oracle, module: &Module, drawn: Option<&_>| {
            let found = oracle.judge_with(bench, module, drawn, seed, effort).err();
            found.filter(|found| found.is_like(&fault)).map(|found| fault = found).is_some()
        };

        let mut optimizer = self.optimizer.clone();
        let mut drawn = None;
        if matches!(optimizer, Optimizer::RandomPipelines) {
            let mut steps = random_steps(&oracle.catalog, seed);
            for at in (0..steps.len()).rev() {
                let fewer = [&steps[..at], &steps[at + 1..]].concat();
                let pipeline = oracle.parse(&fewer);
                if shows(&mut oracle, &module, Some(&pipeline)) {
                    steps = fewer;
                }
            }
            (drawn, optimizer) = (Some(oracle.parse(&steps)), Optimizer::Pipeline(steps.join(",")));
        }
        let staples = oracle.catalog.context.staples();
        let module = ovir_fuzzer::reduce_until(module, staples, |module| match is_interrupted() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(shows(&mut oracle, module, drawn.as_ref())),
        });
        // Once more, so that the message and the rules that fired are those of this program.
        shows(&mut oracle, &module, drawn.as_ref());
        let fault = with_rule(fault, &oracle, rules);
        self.record(bench, fault, module, self.flags(&optimizer, seed), &stem).map(Some)
    }

    fn record(
        &self,
        bench: &Workbench,
        fault: Fault,
        module: Module,
        flags: Vec<String>,
        stem: &str,
    ) -> Result<(Finding, String), Error> {
        let ops = size(&module);
        // Another optimizer's author wants the text that it was given.
        let is_theirs = matches!(self.optimizer, Optimizer::External(_))
            && fault.pass.as_deref() != Some("export");
        let (format, comment) = match self.format {
            Format::Mlir if is_theirs => (Format::Mlir, "//"),
            Format::Bril | Format::BrilJson if is_theirs => (Format::Bril, "#"),
            _ => (Format::Ovir, "//"),
        };
        let file = self.out.join(format!("{stem}.{}", format_name(format)));
        let file = file.display().to_string();
        let command = format!("ovir fuzz {}", quoted([&file].into_iter().chain(&flags)));
        let header = format!("{command}\n{fault}\nRUN: fuzz {}", quoted(&flags));
        let mut text: String = header.lines().map(|line| format!("{comment} {line}\n")).collect();
        text += &bench.write(module, format, Default::default())?;
        Ok((Finding { fault, file, ops, command, duplicates: 0 }, text))
    }

    /// The flags that all shards of a campaign share, whatever their seeds.
    pub fn description(&self) -> String {
        let mut flags = self.judging_flags(&self.optimizer);
        flags.extend(["--size".into(), self.size.to_string()]);
        flags.extend(self.has_tiles.then(|| "--tiles".into()));
        let corpus = (!self.corpus.is_empty()).then(|| format!("{} programs", self.corpus.len()));
        flags.extend(corpus.into_iter().flat_map(|corpus| ["--mutate".into(), corpus]));
        quoted(&flags)
    }

    /// The flags that judge one program as this campaign did.
    fn flags(&self, optimizer: &Optimizer, seed: u64) -> Vec<String> {
        [vec!["--seed".into(), seed.to_string()], self.judging_flags(optimizer)].concat()
    }

    fn judging_flags(&self, optimizer: &Optimizer) -> Vec<String> {
        let (settings, mut flags) = (&self.settings, Vec::new());
        let mut add = |flag: &str, value: String| flags.extend([flag.into(), value]);
        match optimizer {
            Optimizer::Pipeline(text) => add("-p", text.clone()),
            Optimizer::RandomPipelines => {}
            Optimizer::External(command) => {
                add("--against", command.to_string());
                command.timeout.inspect(|time| add("--timeout", time.as_secs_f64().to_string()));
            }
        }
        add("--emit", format_name(self.format));
        flags.extend(settings.flags());
        let is_random = matches!(optimizer, Optimizer::RandomPipelines);
        flags.extend(is_random.then(|| "--random-pipelines".into()));
        flags.extend(self.uses_gpu_sim.then(|| "--gpu-sim".into()));
        flags.extend(self.uses_jit.then(|| "--jit".into()));
        flags.extend((!settings.rules.is_empty()).then(|| "--unchecked".into()));
        flags
    }
}

/// Names the rule behind a fault that the audit missed: one that fired on the oracle's last program
/// and that the prover refutes. A true rule may be needed to reach a fault, but is never its cause.
pub(super) fn with_rule(mut fault: Fault, oracle: &Oracle, rules: &[Rule]) -> Fault {
    if fault.rule.is_none() && fault.pass.as_deref() == Some("saturate") {
        let mut fired = rules.iter().filter(|rule| oracle.fired.contains_key(rule.family()));
        let refuted = fired.find(|rule| !rule.is_definition && ovir_prove::test(rule).is_err());
        fault.rule = refuted.map(|rule| rule.family().into());
    }
    fault
}

/// The ops in a module's functions.
pub(crate) fn size(module: &Module) -> usize {
    module.functions.iter().map(|f| f.walk().count()).sum()
}

/// A hash that is the same on every machine.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

pub(crate) fn format_name(format: Format) -> String {
    format.to_possible_value().expect("no format is hidden").get_name().into()
}
