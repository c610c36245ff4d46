//! The tables of a report, which the terminal and the page both show.

use crate::stats::{GREATEST_FACTOR, time};
use crate::{Loss, Mean, Metric, Results};
use indexmap::IndexMap;
use ovir_report::{Table, grouped};

/// A pipeline with a longer name goes by its number.
const LABEL_LIMIT: usize = 32;

pub(crate) fn cell(figure: Option<impl ToString>) -> String {
    figure.map(|it| it.to_string()).unwrap_or_default()
}

/// What to say under a table if one of its `means` holds a program to [`GREATEST_FACTOR`].
pub(crate) fn bound_note(means: impl IntoIterator<Item = Mean>) -> Option<String> {
    let most = means.into_iter().map(|mean| mean.bounded).max().filter(|&most| most > 0)?;
    let (programs, factor) = (ovir_report::plural(most, "program"), GREATEST_FACTOR);
    Some(format!("A change by a factor beyond {factor} counts as {factor} in a mean ({programs})."))
}

impl Results {
    /// What a pipeline is called in a table.
    pub(crate) fn label(&self, pipeline: &str) -> String {
        if (1..=LABEL_LIMIT).contains(&pipeline.chars().count()) {
            return pipeline.into();
        }
        format!("[{}]", 1 + self.index(pipeline))
    }

    /// How many bytes at the start of each program's name are a folder that all share.
    pub(crate) fn shared_folder(&self) -> usize {
        let first = self.programs().next().unwrap_or_default();
        let mut ends = first.rmatch_indices(std::path::is_separator).map(|(at, _)| at + 1);
        ends.find(|&end| self.programs().all(|name| name.starts_with(&first[..end]))).unwrap_or(0)
    }

    pub(crate) fn records_table(&self) -> Table {
        let (folder, mut last) = (self.shared_folder(), None);
        let rows = self.records().map(|record| {
            let is_first = last.replace(&record.program) != Some(&record.program);
            let mut row = vec![cell(is_first.then(|| &record.program[folder..]))];
            row.extend([self.label(&record.pipeline), record.score.verdict().into()]);
            for metric in Metric::ALL {
                // Beside a pipeline that does nothing, this ratio would only take up room.
                let ratio = self.ratio(record, metric).filter(|_| metric != Metric::CompileTime);
                row.extend([cell(record.get(metric)), cell(ratio)]);
            }
            row.push(cell(record.enodes.map(grouped)));
            row
        });
        let figures = Metric::ALL.into_iter().flat_map(|metric| [metric.name(), ""]);
        let head = ["program", "pipeline", "result"].into_iter().chain(figures).chain(["e-nodes"]);
        let mut table = Table::new("Programs", 3, &head.collect::<Vec<_>>(), rows.collect());
        let numbered = self.pipelines().filter(|&name| self.label(name) != name);
        table.notes.extend(numbered.map(|name| format!("{} is `{name}`.", self.label(name))));
        table
    }

    /// Lines for the results that are wrong, and for the others that have a note.
    pub(crate) fn remarks(&self) -> (Vec<String>, Vec<String>) {
        let mut remarks = [IndexMap::<_, Vec<_>>::new(), IndexMap::new()];
        for record in self.records() {
            // An ablation's note is news only if it went wrong.
            let scores = record.scores().filter(|(part, score)| part.is_none() || score.is_wrong());
            for (part, score) in scores {
                let Some(note) = &score.note else { continue };
                let without = cell(part.map(|part| format!(" without the {part}")));
                let group = remarks[usize::from(score.is_wrong())].entry((&record.program, note));
                group.or_default().push(self.label(&record.pipeline) + &without);
            }
        }
        let line = |((program, note), pipelines): (_, Vec<String>)| {
            format!("{program} ({}): {note}", pipelines.join(", "))
        };
        let [notes, wrong] = remarks.map(|groups| groups.into_iter().map(line).collect());
        (wrong, notes)
    }

    pub(crate) fn means_table(
        &self,
        title: &str,
        mean: impl Fn(&str, Metric) -> Option<Mean>,
    ) -> Table {
        let row = |(pipeline, metric): (&str, Metric)| {
            let Mean { ratio, programs, better, worse, .. } = mean(pipeline, metric)?;
            let mut row = vec![self.label(pipeline), metric.name().into(), ratio.to_string()];
            row.push(ratio.certainty());
            row.extend([programs, better, worse].map(|count| count.to_string()));
            Some(row)
        };
        let pairs = self.pipelines().flat_map(|pipeline| Metric::ALL.map(|it| (pipeline, it)));
        let note = bound_note(pairs.clone().filter_map(|(pipeline, it)| mean(pipeline, it)));
        let head = ["pipeline", "measure", "ratio", "95% interval", "programs", "better", "worse"];
        let mut table = Table::new(title, 2, &head, pairs.filter_map(row).collect());
        table.notes.extend(note);
        table
    }

    pub(crate) fn passes_table(&self) -> Table {
        let row = |(pass, times): (&str, Vec<Option<f64>>)| {
            [pass.into()].into_iter().chain(times.iter().map(|ms| cell(ms.map(time)))).collect()
        };
        let labels = self.pipelines().map(|name| self.label(name));
        let head: Vec<_> = ["pass".into()].into_iter().chain(labels).collect();
        let rows = self.pass_times().into_iter().map(row).collect();
        Table::new("Compile time by pass, over all programs", 1, &head, rows)
    }

    pub(crate) fn losses_table(&self, pipeline: &str) -> Table {
        let (folder, losses) = (self.shared_folder(), self.losses(pipeline));
        let row = |loss: &Loss<'_>| {
            let most = loss.most.map(|(name, by)| format!("{} {}", &name[folder..], by.percent()));
            let change = |mean: Option<Mean>| cell(mean.map(|it| it.ratio.percent()));
            let [executed, size] = [loss.dynamic_ops, loss.static_ops].map(change);
            let (fired, changed) = (cell(loss.fired.map(grouped)), loss.changed.to_string());
            vec![loss.part.to_string(), executed, size, changed, fired, cell(most)]
        };
        let head = ["without", "executed ops", "static ops", "programs", "fired", "changes most"];
        let title = format!("What each part is worth in {}", self.label(pipeline));
        let rows = losses.iter().filter(|loss| loss.changed > 0).map(row).collect();
        let list = |heading: &str, is_listed: fn(&Loss<'_>) -> bool| {
            let listed = losses.iter().filter(|loss| loss.changed == 0 && is_listed(loss));
            let names: Vec<_> = listed.map(|loss| loss.part.name()).collect();
            (!names.is_empty()).then(|| format!("{heading}: {}.", names.join(", ")))
        };
        let notes = [
            bound_note(losses.iter().flat_map(|it| [it.dynamic_ops, it.static_ops]).flatten()),
            list("Passes that change no count", |loss| loss.fired.is_none()),
            list("Rules that fire and change no count", |loss| loss.fired > Some(0)),
            list("Rules that never fire (see `ovir explain --why-not`)", |it| it.fired == Some(0)),
        ];
        let mut table = Table::new(&title, 1, &head, rows);
        table.notes.extend(notes.into_iter().flatten());
        table
    }
}
