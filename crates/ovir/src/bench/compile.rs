//! What a benchmark compares, and how each of those turns a program into text.

use super::input::Program;
use crate::command::Command;
use crate::fuzz::{Fault, Kind, filter, try_out};
use crate::{Error, Format, RuleSource, Settings, Workbench};
use ovir_measure::Score;
use ovir_pass::{Manager, Pipeline, Report};
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub method: Method,
}

#[derive(Clone)]
pub enum Method {
    Pipeline {
        text: String,
        settings: Settings,
        ablated: Parts,
    },
    /// From standard input to standard output.
    Command(Command),
}

/// Which parts of a pipeline are left out in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Parts {
    None,
    /// The rules of [`Settings::rules`].
    AddedRules,
    /// Those, the built-in rules and the passes.
    All,
}

impl Contender {
    pub fn pipeline(text: &str, settings: Settings, ablated: Parts) -> Self {
        Self {
            name: text.into(),
            method: Method::Pipeline { text: text.into(), settings, ablated },
        }
    }

    /// A pipeline without some rules and with them, and the same in all else.
    ///
    /// `saturate` takes more iterations once any rules are added, and that alone can change its
    /// result. So the first of the pair gets an empty file of rules.
    pub fn trial(
        text: &str,
        settings: &Settings,
        rules: &[RuleSource],
        ablated: Parts,
    ) -> [Self; 2] {
        let with = |word: &str, added: &[RuleSource], ablated| {
            let settings =
                Settings { rules: [&settings.rules, added].concat(), ..settings.clone() };
            Self { name: format!("{text} {word}"), ..Self::pipeline(text, settings, ablated) }
        };
        [
            with("without", &[RuleSource::text("<no rules>", "")], Parts::None),
            with("with", rules, ablated.max(Parts::AddedRules)),
        ]
    }
}

/// A contender that is set up for one output format.
pub(super) enum Compiler {
    Pipeline(Pipeline),
    Command(Command),
}

pub(super) struct Compiled {
    pub text: String,
    /// From the program's text to the result's.
    pub time: Duration,
    /// The parts of that time.
    pub phases: Vec<(&'static str, Duration)>,
    pub report: Report,
}

impl Method {
    pub(super) fn compiler(&self, bench: &mut Workbench, to: Format) -> Result<Compiler, Error> {
        Ok(match self {
            Self::Pipeline { text, settings, .. } => {
                Compiler::Pipeline(bench.pipeline(text, settings, to)?)
            }
            Self::Command(command) => {
                try_out(command, to)?;
                Compiler::Command(command.clone())
            }
        })
    }

    /// Whether it has rules that may change how floats are rounded.
    pub(super) fn is_inexact(&self, bench: &mut Workbench) -> Result<bool, Error> {
        let Self::Pipeline { settings, .. } = self else { return Ok(false) };
        let rules = bench.rules(&Settings { unchecked: true, ..settings.clone() })?;
        Ok(rules.iter().any(|rule| rule.is_inexact))
    }
}

impl Compiler {
    /// An error is the score of a program that is skipped or has gone wrong.
    pub fn compile(
        &self,
        bench: &Workbench,
        program: &Program,
        to: Format,
        wants_stats: bool,
    ) -> Result<Compiled, Score> {
        // No one is to blame if the format cannot hold the source itself.
        let source = || {
            let text = bench.write(program.module.clone(), to, Default::default());
            text.map_err(|why| Score::skipped(format!("cannot write it in this format: {why}")))
        };
        let compile = || match self {
            Self::Command(command) => {
                // Even to write Bril removes copies, which is the command's own work.
                let given =
                    if to == program.format { program.source.text().into() } else { source()? };
                let start = Instant::now();
                let text = filter(command, &given).map_err(Score::wrong)?;
                Ok(Compiled {
                    text,
                    time: start.elapsed(),
                    phases: vec![],
                    report: Report::default(),
                })
            }
            Self::Pipeline(pipeline) => {
                let error = |why: Error| Score::wrong(Fault::new(Kind::Error, why));
                let (mut reader, start) = (bench.reader(), Instant::now());
                let Program { source: text, format, .. } = program;
                let mut module =
                    reader.read_text(text.name(), text.text(), *format).map_err(error)?;
                let read = start.elapsed();
                let mut manager = Manager { wants_stats, ..Manager::default() };
                manager.run(pipeline, &mut module).map_err(|why| match Error::from(why) {
                    Error::Input(refusal) => Score::skipped(refusal),
                    finding => error(finding),
                })?;
                let optimized = start.elapsed();
                let text = bench.write(module, to, Default::default());
                let (time, report) = (start.elapsed(), manager.report);
                let text = text.or_else(|why| source().and(Err(error(why))))?;
                let passes = report.passes.iter().map(|(&pass, stats)| (pass, stats.time));
                let phases = passes.chain([("read", read), ("write", time - optimized)]).collect();
                Ok(Compiled { text, time, phases, report })
            }
        };
        Fault::catch(|| Ok(compile())).map_err(Score::wrong)?
    }
}

impl Compiled {
    /// In all its e-graphs, if stats were wanted and there were any.
    pub fn enodes(&self) -> Option<u64> {
        let counts = self.report.passes.values().flat_map(|stats| stats.counts());
        counts.filter(|&(name, _)| name == "e-nodes").map(|(_, count)| count).reduce(|a, b| a + b)
    }
}
