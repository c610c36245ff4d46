//! `ovir fuzz`.

use super::flags::{OptimizeFlags, input_format};
use super::output::{self, status};
use crate::command::{self, Command};
use crate::fuzz::{Campaign, Event, Fault, Finding, Optimizer, Shard, Summary};
use crate::{Error, Format, Workbench};
use ovir_ir::{Diagnostic, Loc, Module};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const DEFAULT_COUNT: u64 = 10_000;

#[derive(clap::Args)]
pub struct Fuzz {
    /// Judge just this program, such as an earlier finding
    #[arg(conflicts_with_all = ["count", "time", "shard", "mutate", "size", "out"])]
    file: Option<PathBuf>,
    /// The same seed gives the same programs, inputs and findings
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs to try, in all shards together [default: 10000]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Try programs for this long instead
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "count")]
    time: Option<Duration>,
    /// Try only every Nth program, from the Kth
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// The folder for findings
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Write the result as one line of JSON, which `ovir merge` reads
    #[arg(long)]
    json: bool,
    /// About the most statements in one function
    #[arg(long, value_name = "N", default_value_t = Campaign::default().size)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    size: u32,
    /// Mutate the programs in this folder, and generate none
    #[arg(long, value_name = "DIR")]
    mutate: Option<PathBuf>,
    /// Optimize for this format, and check what is written too [default: ovir, or mlir for --against]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// Draw other passes and options for each program
    #[arg(long, conflicts_with_all = ["level", "pipeline"])]
    random_pipelines: bool,
    /// Also run each optimized program as native code
    #[arg(long, conflicts_with = "against")]
    jit: bool,
    /// Generate programs that launch a tile kernel
    #[arg(long, conflicts_with_all = ["file", "mutate", "emit", "against"])]
    tiles: bool,
    /// Also run each optimized program's kernels in the simulator of a GPU
    #[arg(long, conflicts_with = "against")]
    gpu_sim: bool,
    /// Fuzz this command, which reads standard input and writes standard output. No shell runs it
    #[arg(long, value_name = "COMMAND")]
    #[arg(conflicts_with_all = ["level", "pipeline", "random_pipelines", "cost"])]
    against: Option<String>,
    /// How long the command may take on one program
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    #[arg(requires = "against")]
    timeout: Duration,
    #[command(flatten)]
    optimize: OptimizeFlags,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1e-3..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}

impl Fuzz {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let mut campaign = self.campaign()?;
        command::watch_for_interrupt()?;
        // The programs may use ops that the rules define.
        bench.rules(&crate::Settings { unchecked: true, ..campaign.settings.clone() })?;
        if let Some(file) = &self.file {
            return self.replay(bench, campaign, file);
        }
        // The folder itself is made only for a finding.
        let existing = self.out.ancestors().find(|path| path.exists());
        output::check_folder(existing.unwrap_or(".".as_ref()), &self.out)?;
        if let Some(folder) = &self.mutate {
            campaign.corpus = read_folder(bench, folder)?;
        }
        let mut unsaved = None;
        let listen = |event: Event<'_>| {
            match event {
                Event::Progress(summary) => status(&progress(summary)),
                Event::Caught(finding, text) => {
                    status("");
                    output::note(format_args!("found {}; shrinking it", finding.file));
                    unsaved = self.save(finding, text).err();
                }
                Event::Found(finding, text) => unsaved = self.save(finding, text).err(),
            }
            if unsaved.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let summary = without_panic_messages(|| campaign.run(bench, listen));
        status("");
        let verdict = conclude(&summary?, self.json);
        command::exit_if_interrupted();
        unsaved.map_or(verdict, Err)
    }

    fn campaign(&self) -> Result<Campaign, Error> {
        let optimizer = match &self.against {
            Some(text) => {
                let name = "the command of --against";
                Optimizer::External(Command::parse(text, name, Some(self.timeout))?)
            }
            None if self.random_pipelines => Optimizer::RandomPipelines,
            None => Optimizer::Pipeline(self.optimize.text()),
        };
        let usual = if self.against.is_some() { Format::Mlir } else { Format::Ovir };
        Ok(Campaign {
            optimizer,
            settings: self.optimize.settings(),
            format: self.emit.unwrap_or(usual),
            uses_jit: self.jit,
            uses_gpu_sim: self.gpu_sim,
            has_tiles: self.tiles,
            seed: self.seed,
            count: self.count.unwrap_or(self.time.map_or(DEFAULT_COUNT, |_| u64::MAX)),
            time: self.time.unwrap_or(Duration::MAX),
            shard: self.shard,
            size: self.size,
            corpus: Vec::new(),
            out: self.out.clone(),
        })
    }

    fn save(&self, finding: &Finding, text: &str) -> Result<(), Error> {
        std::fs::create_dir_all(&self.out).map_err(|why| {
            Error::unlocated(format!("cannot make the folder {}: {why}", self.out.display()))
        })?;
        output::to_path(finding.file.as_ref(), text)
    }

    fn replay(&self, bench: &mut Workbench, campaign: Campaign, file: &Path) -> Result<(), Error> {
        let (start, module) = (Instant::now(), read(bench, file)?);
        let settings = campaign.description();
        let verdict = campaign.replay(bench, &module)?;
        command::exit_if_interrupted();
        let (gap, fault) = (verdict.clone().ok().flatten(), verdict.err());
        let wholeness = gap.as_ref().map_or(Ok(()), |gap| Err(Error::unlocated(gap.to_string())));
        if !self.json {
            wholeness?;
            return fault.map(finding).map_or_else(|| output::to_stdout("findings: 0\n"), Err);
        }
        let (file, ops) = (file.display().to_string(), crate::fuzz::size(&module));
        let command = command::quoted(&std::env::args_os().map(lossy).collect::<Vec<_>>());
        let findings = fault.map(|fault| Finding { fault, file, ops, command, duplicates: 0 });
        let mut summary = Summary {
            programs: 1,
            settings,
            mean_ops: ops as f64,
            seconds: start.elapsed().as_secs_f64(),
            findings: findings.into_iter().collect(),
            ..Summary::default()
        };
        summary.add_verdict(gap.as_ref());
        conclude(&summary, true).and(wholeness)
    }
}

fn lossy(word: std::ffi::OsString) -> String {
    word.to_string_lossy().into()
}

/// Writes the result, and fails if it has findings.
pub fn conclude(summary: &Summary, json: bool) -> Result<(), Error> {
    output::to_stdout(&if json { summary.to_json() + "\n" } else { summary.to_string() })?;
    if summary.ran == 0 && summary.programs > 1 {
        output::note(
            "warning: no program was run both before and after, so no result was compared",
        );
    }
    if summary.findings.is_empty() {
        return Ok(());
    }
    Err(finding("the fuzzer found a fault; the first line of its file reproduces it"))
}

fn progress(Summary { programs, seconds, findings, rules, .. }: &Summary) -> String {
    let (rate, fired) = (*programs as f64 / seconds, rules.values().filter(|&&n| n > 0).count());
    let (rules, findings) = (rules.len(), findings.len());
    format!("{programs} programs, {rate:.0} a second; {fired} of {rules} rules; {findings} found")
}

/// Shrinking meets one panic thousands of times. Replaying the finding shows where it is.
pub fn without_panic_messages<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let result = Fault::catch(|| Ok(work()));
    std::panic::set_hook(usual);
    result.unwrap_or_else(|panic| Err(finding(format!("the fuzzer itself failed: {panic}"))))
}

fn finding(message: impl ToString) -> Error {
    Error::Finding(Diagnostic::new(Loc::UNKNOWN, message.to_string()))
}

fn read(bench: &mut Workbench, path: &Path) -> Result<Module, Error> {
    let source = bench.load(path)?;
    bench.read(&source, input_format(None, path))
}

/// The programs in a folder and those below it, in the order of their paths.
fn read_folder(bench: &mut Workbench, folder: &Path) -> Result<Vec<Module>, Error> {
    let mut modules = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry =
            entry.map_err(|why| Error::unlocated(format!("cannot read programs: {why}")))?;
        if Format::of(entry.path()).is_some() {
            match read(bench, entry.path()) {
                Ok(module) => modules.push(module),
                Err(why) => output::note(format_args!("skipped {}: {why}", entry.path().display())),
            }
        }
    }
    if modules.is_empty() {
        return Err(Error::unlocated(format!("there is no program in {}", folder.display())));
    }
    Ok(modules)
}
