//! The records of a run, or of several, and what they say together.

use crate::{Estimate, Metric, Part, Ratio, Record, Score};
use indexmap::{IndexMap, IndexSet};
use std::cmp::Ordering;
use std::collections::BTreeMap;

#[derive(Clone, Default, Debug)]
pub struct Results {
    /// The first is the one that the others are held against.
    pipelines: IndexSet<String>,
    /// The records of each program, by the number of their pipeline.
    programs: IndexMap<String, BTreeMap<usize, Record>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error("`{program}` through `{pipeline}` is given twice")]
    Repeat { program: String, pipeline: String },
    #[error("it was run with `{own}`, and the earlier ones with `{earlier}`")]
    Settings { own: String, earlier: String },
}

/// One pipeline against another in one metric, over many programs.
#[derive(Clone, Copy, Debug)]
pub struct Mean {
    pub ratio: Ratio,
    pub programs: usize,
    /// How many of the programs differ by more than noise.
    pub better: usize,
    pub worse: usize,
    /// How many changed by so great a factor that they count with a smaller one.
    pub bounded: usize,
}

/// What a pipeline loses without one of its parts.
#[derive(Debug)]
pub struct Loss<'a> {
    pub part: &'a Part,
    pub fired: Option<u64>,
    /// Over all the programs, whether or not they use the part.
    pub dynamic_ops: Option<Mean>,
    pub static_ops: Option<Mean>,
    /// How many programs change in either count.
    pub changed: usize,
    /// The one whose executed ops change most, if any do.
    pub most: Option<(&'a str, Ratio)>,
}

impl Mean {
    pub(crate) fn of(ratios: &[Ratio], metric: Metric) -> Option<Self> {
        let count = |sign| ratios.iter().filter(|ratio| ratio.sign() == sign).count();
        let (better, worse) = (count(Ordering::Less), count(Ordering::Greater));
        // Compiling is never folded away, and often takes many times as long as doing nothing.
        let bound = |it: &Ratio| if metric == Metric::CompileTime { *it } else { it.bounded() };
        let counted: Vec<_> = ratios.iter().map(bound).collect();
        let bounded = ratios.iter().zip(&counted).filter(|(own, counted)| own != counted).count();
        Some(Self { ratio: Ratio::mean(&counted)?, programs: ratios.len(), better, worse, bounded })
    }
}

impl Results {
    pub fn add(&mut self, record: Record) -> Result<(), Conflict> {
        if self.get(&record.program, &record.pipeline).is_some() {
            return Err(Conflict::Repeat { program: record.program, pipeline: record.pipeline });
        }
        if let Some(first) = self.records().next().filter(|it| it.settings != record.settings) {
            let earlier = first.settings.clone();
            return Err(Conflict::Settings { own: record.settings, earlier });
        }
        let (pipeline, _) = self.pipelines.insert_full(record.pipeline.clone());
        self.programs.entry(record.program.clone()).or_default().insert(pipeline, record);
        Ok(())
    }

    /// Puts the programs of merged shards back in the order of the whole run.
    pub fn sort(&mut self) {
        self.programs.sort_by_cached_key(|_, records| records.values().next().map(|it| it.place));
    }

    pub fn get(&self, program: &str, pipeline: &str) -> Option<&Record> {
        self.programs.get(program)?.get(&self.pipelines.get_index_of(pipeline)?)
    }

    pub fn programs(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.programs.keys().map(String::as_str)
    }

    pub fn pipelines(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.pipelines.iter().map(String::as_str)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> + Clone {
        self.programs.values().flat_map(BTreeMap::values)
    }

    pub(crate) fn index(&self, pipeline: &str) -> usize {
        self.pipelines.get_index_of(pipeline).expect("it is one of these pipelines")
    }

    fn of_pipeline<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Record> {
        self.records().filter(move |record| record.pipeline == name)
    }

    /// How many results are wrong, those of ablations among them.
    pub fn wrong_count(&self) -> usize {
        self.records().flat_map(Record::scores).filter(|(_, score)| score.is_wrong()).count()
    }

    /// If a shard is missing, how many programs there are and how many there should be.
    pub fn shortfall(&self) -> Option<[usize; 2]> {
        self.pipelines().find_map(|pipeline| {
            let all = self.of_pipeline(pipeline).map(|record| record.place[1]).max()?;
            Some([self.of_pipeline(pipeline).count(), all]).filter(|&[given, all]| given < all)
        })
    }

    /// `record` against that of the first pipeline, unless it is that one.
    pub fn ratio(&self, record: &Record, metric: Metric) -> Option<Ratio> {
        let base = self.programs[&record.program].get(&0)?;
        (base.pipeline != record.pipeline).then_some(record.get(metric)?.over(base.get(metric)?))
    }

    /// The records of `pipeline` for the programs that have `metric` through every pipeline. A
    /// result that is wrong has no figures, so no pipeline gains by failing on a hard program.
    fn comparable(&self, pipeline: &str, metric: Metric) -> impl Iterator<Item = &Record> {
        self.of_pipeline(pipeline).filter(move |record| {
            let all = self.programs[&record.program].values();
            all.filter_map(|it| it.get(metric)).count() == self.pipelines.len()
        })
    }

    /// `pipeline` against the first.
    pub fn mean(&self, pipeline: &str, metric: Metric) -> Option<Mean> {
        let ratios = self.comparable(pipeline, metric).filter_map(|it| self.ratio(it, metric));
        Mean::of(&ratios.collect::<Vec<_>>(), metric)
    }

    /// The milliseconds that each pass takes in each pipeline over all programs, slowest first.
    pub fn pass_times(&self) -> Vec<(&str, Vec<Option<f64>>)> {
        let mut times = BTreeMap::<_, Vec<Option<f64>>>::new();
        for (column, pipeline) in self.pipelines().enumerate() {
            for (pass, ms) in
                self.comparable(pipeline, Metric::CompileTime).flat_map(|it| &it.passes_ms)
            {
                let row = times.entry(&**pass).or_insert_with(|| vec![None; self.pipelines.len()]);
                *row[column].get_or_insert(0.0) += ms;
            }
        }
        let mut times: Vec<_> = times.into_iter().collect();
        let total = |row: &[Option<f64>]| row.iter().flatten().sum::<f64>();
        times.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
        times
    }

    /// The ablated parts of `pipeline`, the most useful first.
    pub fn losses(&self, pipeline: &str) -> Vec<Loss<'_>> {
        let records: Vec<_> = self.of_pipeline(pipeline).collect();
        let parts = records.iter().flat_map(|record| &record.without).map(|it| &it.part);
        let parts: std::collections::BTreeSet<_> = parts.collect();
        let mut losses: Vec<_> = parts.into_iter().map(|part| loss(&records, part)).collect();
        let key = |it: &Loss<'_>| {
            [it.dynamic_ops, it.static_ops].map(|mean| mean.map_or(1.0, |it| it.ratio.value()))
        };
        losses.sort_by(|a, b| key(b).partial_cmp(&key(a)).expect("a ratio is a number"));
        losses
    }
}

fn loss<'a>(records: &[&'a Record], part: &'a Part) -> Loss<'a> {
    let ablation = |record: &'a Record| record.without.iter().find(|it| it.part == *part);
    // A rule that did not fire on a program changes nothing there.
    let ratio = |record: &'a Record, count: fn(&Score) -> Option<u64>| {
        let without = ablation(record).map_or(&record.score, |it| &it.score);
        Some(Estimate::exact(count(without)?).over(Estimate::exact(count(&record.score)?)))
    };
    let counts: [fn(&Score) -> _; 2] = [|it| it.dynamic_ops, |it| it.static_ops];
    let mean = |count, metric| {
        let ratios: Vec<_> = records.iter().filter_map(|it| ratio(it, count)).collect();
        Mean::of(&ratios, metric)
    };
    let change = |record, count| ratio(record, count).filter(|ratio| ratio.sign().is_ne());
    let size = |ratio: Ratio| ratio.value().ln().abs();
    let changes = records.iter().filter_map(|it| Some((&*it.program, change(it, counts[0])?)));
    Loss {
        part,
        fired: records.iter().filter_map(|it| ablation(it)?.fired).reduce(u64::saturating_add),
        dynamic_ops: mean(counts[0], Metric::DynamicOps),
        static_ops: mean(counts[1], Metric::StaticOps),
        changed: records
            .iter()
            .filter(|it| counts.iter().any(|&n| change(it, n).is_some()))
            .count(),
        most: changes.max_by(|a, b| size(a.1).total_cmp(&size(b.1))),
    }
}
