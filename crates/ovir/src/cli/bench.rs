//! `ovir bench`.

mod lineup;

use super::flags::{CostFlag, RuleFlags};
use super::fuzz::{seconds, without_panic_messages};
use super::output;
use super::results::ReportFlags;
use crate::bench::{Benchmark, Contender, FEWEST_SAMPLES, Input, Method, Parts, Progress};
use crate::command::{self, Command};
use crate::fuzz::Shard;
use crate::{Error, Format, RuleSource, Workbench};
use lineup::{Entrant, Lineup};
use ovir_report::printable;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Bench {
    /// Programs, and folders of them [default: the built-in suite]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    lineup: Lineup,
    /// Measure each pipeline without these rules and with them, on equal budgets (repeatable)
    #[arg(long = "try", value_name = "FILE_OR_PACK")]
    tried: Vec<PathBuf>,
    /// Rank each pipeline's passes and rules by what is lost without each
    #[arg(long)]
    ablate: bool,
    /// Optimize for this format, and measure what is written [default: each program's own]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Take only every Nth program, from the Kth
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// How many samples each time has
    #[arg(long, value_name = "N", default_value_t = Benchmark::default().repeats as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(FEWEST_SAMPLES as i64..=1000))]
    repeats: u16,
    /// Only check and count, which gives the same result on any machine
    #[arg(long, conflicts_with = "repeats")]
    no_time: bool,
    /// Take a source for endless after this many instructions
    #[arg(long, value_name = "N", default_value_t = Benchmark::default().limits.steps)]
    max_steps: u64,
    /// How long a command may take on one program
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    #[arg(requires = "against")]
    timeout: Duration,
    #[command(flatten)]
    cost: CostFlag,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    rules: RuleFlags,
}

impl Bench {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let benchmark = self.benchmark()?;
        let baseline = self.report.baseline(bench)?;
        self.report.check_page()?;
        command::watch_for_interrupt()?;
        let show = |Progress { phase, done, total, program }: &Progress| {
            let name = program.rsplit(std::path::is_separator).next().unwrap_or_default();
            output::status(&format!("{phase} {done}/{total} {:.50}", printable(name)));
        };
        let results = without_panic_messages(|| benchmark.run(bench, show));
        output::status("");
        let verdict = self.report.conclude_bench(&results?, baseline.as_ref());
        if command::is_interrupted() {
            output::note("warning: the run was interrupted, and these are the finished results");
        }
        command::exit_if_interrupted();
        verdict
    }

    fn benchmark(&self) -> Result<Benchmark, Error> {
        let inputs = if self.paths.is_empty() { Input::suite() } else { Input::find(&self.paths)? };
        let contenders = self.contenders()?;
        let mut format = self.emit;
        if contenders.iter().any(|it| matches!(it.method, Method::Command(_))) {
            // A command reads one format, which is not Ovir's own. The last wins a tie.
            let count = |format: &Format| inputs.iter().filter(|it| it.format == *format).count();
            let commonest =
                [Format::BrilJson, Format::Bril, Format::Mlir].into_iter().max_by_key(count);
            format = format.or(commonest);
        }
        let repeats = if self.no_time { 0 } else { self.repeats.into() };
        let limits = ovir_interp::Limits { steps: self.max_steps, ..Default::default() };
        let (shard, description) = (self.shard, self.description());
        Ok(Benchmark { inputs, contenders, format, shard, repeats, limits, description })
    }

    /// The flags that all shards of a run share.
    fn description(&self) -> String {
        let mut flags = Vec::new();
        let mut add = |flag: &str, value: String| flags.extend([flag.into(), value]);
        for entrant in &self.lineup.0 {
            match entrant {
                Entrant::Pipeline(text) => add("-p", text.clone()),
                Entrant::Command(text) => add("--against", text.clone()),
            }
        }
        self.tried.iter().for_each(|path| add("--try", path.display().to_string()));
        self.emit.inspect(|&format| add("--emit", crate::fuzz::format_name(format)));
        add("--max-steps", self.max_steps.to_string());
        flags.extend(self.cost.added_to(self.rules.settings()).flags());
        flags.extend(self.ablate.then(|| "--ablate".into()));
        flags.extend(self.no_time.then(|| "--no-time".into()));
        command::quoted(&flags)
    }

    fn contenders(&self) -> Result<Vec<Contender>, Error> {
        let settings = self.cost.added_to(self.rules.settings());
        let tried: Vec<_> = self.tried.iter().cloned().map(RuleSource::Named).collect();
        let parts = if self.ablate { Parts::All } else { Parts::None };
        let given = &self.lineup.0;
        let usual: &[_] = match given.iter().any(|it| matches!(it, Entrant::Pipeline(_))) {
            true => &[],
            false if tried.is_empty() => &["O0", "O2"],
            false => &["O2"],
        };
        let usual = usual.iter().map(|&text| Entrant::Pipeline(text.into()));
        let mut contenders = Vec::new();
        for entrant in usual.chain(given.iter().cloned()) {
            match entrant {
                Entrant::Pipeline(text) if tried.is_empty() => {
                    contenders.push(Contender::pipeline(&text, settings.clone(), parts))
                }
                Entrant::Pipeline(text) => {
                    contenders.extend(Contender::trial(&text, &settings, &tried, parts))
                }
                Entrant::Command(name) => {
                    let command =
                        Command::parse(&name, "the command of --against", Some(self.timeout))?;
                    contenders.push(Contender { name, method: Method::Command(command) });
                }
            }
        }
        // To give one twice is a way to see how noisy the machine is.
        let mut uses = HashMap::new();
        for Contender { name, .. } in &mut contenders {
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                *name += &format!(" #{count}");
            }
        }
        Ok(contenders)
    }
}
