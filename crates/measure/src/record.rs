//! What one pipeline made of one program, and the line of JSON in which that is saved.

use crate::Estimate;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What was not measured is `None`.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Record {
    pub program: String,
    pub pipeline: String,
    #[serde(flatten)]
    pub score: Score,
    /// To read, optimize and write the program, on one thread.
    pub compile_ms: Option<f64>,
    pub compile_interval: Option<[f64; 2]>,
    /// The share of each pass in `compile_ms`, and those of `read` and `write`.
    pub passes_ms: BTreeMap<String, f64>,
    /// For one run of the native code.
    pub run_ms: Option<f64>,
    pub run_interval: Option<[f64; 2]>,
    /// In all the e-graphs that were built.
    pub enodes: Option<u64>,
    pub args: Vec<String>,
    /// The flags of its run that bear on the figures, which all shards must share.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub settings: String,
    /// The program's number, from 1, and how many all the shards have together.
    pub place: [usize; 2],
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<Ablation>,
}

/// The part of a result that does not depend on the machine.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Score {
    /// `None` if the program was not run.
    pub correct: Option<bool>,
    /// How it went wrong, or why a figure is missing.
    pub note: Option<String>,
    pub static_ops: Option<u64>,
    pub dynamic_ops: Option<u64>,
}

/// What the pipeline makes of the program with one of its parts left out.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Ablation {
    #[serde(flatten)]
    pub part: Part,
    /// How many times a rule fired in the whole pipeline.
    pub fired: Option<u64>,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Pass(String),
    Rule(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Metric {
    DynamicOps,
    RunTime,
    StaticOps,
    CompileTime,
}

impl Record {
    /// The `format` of a saved record. Its number goes up when a field changes its meaning.
    pub const FORMAT: &str = "ovir-bench/1";

    /// One line of JSON, with no line break.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Line<'a> {
            format: &'a str,
            #[serde(flatten)]
            record: &'a Record,
        }
        serde_json::to_string(&Line { format: Self::FORMAT, record: self })
            .expect("every key is a string")
    }

    pub fn get(&self, metric: Metric) -> Option<Estimate> {
        let timed = |ms: Option<f64>, interval| Some(Estimate::timed(ms?, interval?));
        match metric {
            Metric::DynamicOps => self.score.dynamic_ops.map(Estimate::exact),
            Metric::StaticOps => self.score.static_ops.map(Estimate::exact),
            Metric::RunTime => timed(self.run_ms, self.run_interval),
            Metric::CompileTime => timed(self.compile_ms, self.compile_interval),
        }
    }

    /// Drops all figures, so that no mean counts a result that turned out to be wrong.
    pub fn disqualify(&mut self, score: Score) {
        let Self { program, pipeline, args, settings, place, .. } = std::mem::take(self);
        *self = Self { program, pipeline, args, settings, place, score, ..Self::default() };
    }

    /// Its own score, then that of each ablation.
    pub(crate) fn scores(&self) -> impl Iterator<Item = (Option<&Part>, &Score)> {
        let ablations = self.without.iter().map(|it| (Some(&it.part), &it.score));
        [(None, &self.score)].into_iter().chain(ablations)
    }
}

impl Score {
    pub fn wrong(why: impl ToString) -> Self {
        Self { correct: Some(false), ..Self::skipped(why) }
    }

    pub fn skipped(why: impl ToString) -> Self {
        Self { note: Some(why.to_string()), ..Self::default() }
    }

    pub fn is_wrong(&self) -> bool {
        self.correct == Some(false)
    }

    /// Whether nothing at all was learnt of the program.
    pub fn is_skipped(&self) -> bool {
        self.correct.is_none() && self.static_ops.is_none()
    }

    /// One word for what became of the program.
    pub(crate) fn verdict(&self) -> &'static str {
        match (self.correct, self.static_ops) {
            (Some(true), _) => "right",
            (Some(false), _) => "wrong",
            (None, Some(_)) => "not run",
            (None, None) => "skipped",
        }
    }
}

impl Part {
    pub fn name(&self) -> &str {
        let (Self::Pass(name) | Self::Rule(name)) = self;
        name
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Pass(_) => "pass",
            Self::Rule(_) => "rule",
        }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

impl Metric {
    pub const ALL: [Self; 4] =
        [Self::DynamicOps, Self::RunTime, Self::StaticOps, Self::CompileTime];

    pub fn name(self) -> &'static str {
        match self {
            Self::DynamicOps => "executed ops",
            Self::RunTime => "run time",
            Self::StaticOps => "static ops",
            Self::CompileTime => "compile time",
        }
    }
}
