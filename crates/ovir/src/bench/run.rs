//! The order of a benchmark's phases.

use super::ablate::ablate;
use super::compile::{Compiler, Contender};
use super::input::Input;
use super::judge::Judge;
use crate::command::is_interrupted;
use crate::fuzz::Shard;
use crate::{Error, Format, Workbench};
use indexmap::IndexMap;
use ovir_interp::Limits;
use ovir_measure::{Record, Results, Score};
use rayon::prelude::*;
use std::sync::Mutex;

#[derive(Clone)]
pub struct Benchmark {
    /// Their names must differ.
    pub inputs: Vec<Input>,
    /// The others are held against the first. Their names must differ too.
    pub contenders: Vec<Contender>,
    /// What results are optimized for and written in, if not their sources' formats.
    pub format: Option<Format>,
    pub shard: Shard,
    /// How many samples each time has. With none, nothing is timed.
    pub repeats: usize,
    /// Those of a source's run.
    pub limits: Limits,
    /// What each record says of all this, so that unlike runs are not merged.
    pub description: String,
}

/// How far a phase has come.
#[derive(Clone, Default, Debug)]
pub struct Progress {
    pub phase: &'static str,
    pub done: usize,
    pub total: usize,
    /// The latest to be done.
    pub program: String,
}

pub(super) struct Meter<'a> {
    progress: Mutex<Progress>,
    listen: &'a (dyn Fn(&Progress) + Sync),
}

impl Meter<'_> {
    pub fn start(&self, phase: &'static str, total: usize) {
        self.change(|progress| *progress = Progress { phase, total, ..Progress::default() });
    }

    pub fn step(&self, program: &str) {
        self.change(|progress| {
            (progress.done, progress.program) = (progress.done + 1, program.into())
        });
    }

    fn change(&self, change: impl FnOnce(&mut Progress)) {
        let mut progress = self.progress.lock().expect("no listener panics");
        change(&mut progress);
        (self.listen)(&progress);
    }
}

/// One program, with what each contender made of it.
pub(super) struct Case {
    pub judge: Judge,
    pub records: Vec<Record>,
    pub texts: Vec<Option<String>>,
}

impl Default for Benchmark {
    fn default() -> Self {
        Self {
            inputs: Vec::new(),
            contenders: Vec::new(),
            format: None,
            shard: Shard { number: 1, count: 1 },
            repeats: 10,
            limits: Limits { steps: 5_000_000_000, ..Limits::default() },
            description: String::new(),
        }
    }
}

impl Benchmark {
    /// An error is one of the input, or a false rule. What goes wrong later is in the results.
    /// After an [interrupt](crate::command::watch_for_interrupt) they hold what was finished.
    pub fn run(
        &self,
        bench: &mut Workbench,
        listen: impl Fn(&Progress) + Sync,
    ) -> Result<Results, Error> {
        if let Some(what) = self.format.and_then(Format::output_only) {
            let why = format!("cannot measure {what}, as Ovir does not read it back");
            return Err(Error::unlocated(why));
        }
        let meter = Meter { progress: Mutex::default(), listen: &listen };
        let Shard { number, count } = self.shard;
        let inputs = (1..).zip(&self.inputs).skip(number as usize - 1).step_by(count as usize);
        let format = |input: &Input| self.format.unwrap_or(input.format);

        // The rules come first, as a program may use ops that they define.
        let mut compilers = IndexMap::new();
        for format in inputs.clone().map(|(_, input)| format(input)) {
            if !compilers.contains_key(&format) {
                compilers.insert(format, self.compilers(bench, format)?);
            }
        }
        let (mut programs, mut unread) = (Vec::new(), Vec::new());
        for (place, input) in inputs {
            match input.read(bench) {
                Ok(program) => programs.push((self.records(place, input), program, format(input))),
                Err(why) if input.is_optional() => {
                    let place_of = bench.sources().position(why.diagnostic().loc);
                    let line =
                        place_of.map(|at| format!(" at line {}", at.line)).unwrap_or_default();
                    let score = Score::skipped(format!("cannot read it{line}: {why}"));
                    let records = self.records(place, input).into_iter();
                    unread.extend(records.map(|record| Record { score: score.clone(), ..record }));
                }
                Err(why) => return Err(why),
            }
        }

        let is_inexact = self.contenders.iter().map(|it| it.method.is_inexact(bench));
        let is_inexact = is_inexact.collect::<Result<Vec<_>, _>>()?;
        meter.start("checking", programs.len());
        let programs = programs.into_par_iter().with_max_len(1).filter(|_| !is_interrupted());
        let cases = programs.map(|(records, program, format)| {
            let judge = Judge::new(bench, program, format, self.limits);
            let case = Case::new(bench, judge, records, &compilers[&format], &is_inexact);
            meter.step(case.judge.program.source.name());
            case
        });
        // An interrupt ends a command, which must not be held against it.
        let mut cases: Vec<_> = cases.filter(|_| !is_interrupted()).collect();
        for method in self.contenders.iter().map(|contender| &contender.method).enumerate() {
            compilers.keys().try_for_each(|&to| ablate(bench, method, to, &mut cases, &meter))?;
            if is_interrupted() {
                // A part that has not been tried would look worthless.
                cases.iter_mut().for_each(|case| case.records[method.0].without.clear());
            }
        }
        if self.repeats > 0 {
            meter.start("timing", cases.len());
            crate::thread_pool(1)?.install(|| {
                for case in cases.iter_mut().take_while(|_| !is_interrupted()) {
                    let untimed = case.records.clone();
                    case.time_compilers(bench, &compilers[&case.judge.format], self.repeats);
                    case.time_results(bench, &self.limits, self.repeats);
                    if is_interrupted() {
                        case.records = untimed;
                    }
                    meter.step(case.judge.program.source.name());
                }
            });
        }

        let mut results = Results::default();
        for record in cases.into_iter().flat_map(|case| case.records).chain(unread) {
            results.add(record).map_err(|why| Error::unlocated(why.to_string()))?;
        }
        results.sort();
        Ok(results)
    }

    fn compilers(&self, bench: &mut Workbench, format: Format) -> Result<Vec<Compiler>, Error> {
        self.contenders.iter().map(|contender| contender.method.compiler(bench, format)).collect()
    }

    /// One for each contender, with nothing measured yet.
    fn records(&self, place: usize, input: &Input) -> Vec<Record> {
        let record = |contender: &Contender| Record {
            program: input.name.clone(),
            pipeline: contender.name.clone(),
            settings: self.description.clone(),
            place: [place, self.inputs.len()],
            ..Record::default()
        };
        self.contenders.iter().map(record).collect()
    }
}

impl Case {
    fn new(
        bench: &Workbench,
        mut judge: Judge,
        mut records: Vec<Record>,
        compilers: &[Compiler],
        is_inexact: &[bool],
    ) -> Self {
        let text = |((record, compiler), &is_inexact): ((&mut Record, &Compiler), &bool)| {
            record.args.clone_from(&judge.program.args);
            let compiled = compiler.compile(bench, &judge.program, judge.format, true);
            let compiled = compiled.map_err(|score| record.score = score).ok()?;
            record.score = judge.score(bench, &compiled.text, is_inexact);
            record.enodes = compiled.enodes().filter(|_| !record.score.is_wrong());
            Some(compiled.text)
        };
        let texts = records.iter_mut().zip(compilers).zip(is_inexact).map(text).collect();
        Self { judge, records, texts }
    }
}
