//! Results as one page of HTML: the means first, then the charts, then every figure in a table.

use crate::stats::time;
use crate::table::bound_note;
use crate::{Comparison, Loss, Mean, Metric, Ratio, Results};
use ovir_report::{Bar, Card, Chart, Escaped, Panel, Scale, Table, cards, plural, section};

/// How many parts the chart of an ablation shows. Its table has them all.
const CHARTED_PARTS: usize = 20;

impl Results {
    pub fn page(&self, baseline: Option<&Comparison<'_>>) -> String {
        let titled = |table: Table| section(&table.title, &table.html());
        let (wrong, notes) = self.remarks();
        let mut body = section("Wrong results", &list("bad", &wrong));
        let first = self.label(self.pipelines().next().unwrap_or_default());
        for pipeline in self.pipelines().skip(1) {
            let means =
                Metric::ALL.into_iter().filter_map(|it| Some(card(it, self.mean(pipeline, it)?)));
            body += &section(&format!("{pipeline} against {first}"), &cards(means));
        }
        body += &section("Program by program", &self.programs_chart(&first).html());
        if let Some(baseline) = baseline {
            let table = baseline.table();
            body += &section(&table.title, &(list("bad", &baseline.regressions) + &table.html()));
        }
        for pipeline in self.pipelines() {
            let table = self.losses_table(pipeline);
            // Passes are worth so much more than rules that each kind needs its own axis.
            let charts = ["pass", "rule"].map(|kind| self.losses_chart(pipeline, kind).html());
            body += &section(&table.title, &(charts.concat() + &table.html()));
        }
        body += &section("Compile time by pass", &self.passes_chart().html());
        body += &titled(self.records_table());
        body += &section("Notes", &list("", &notes));

        let right = self.records().filter(|record| record.score.correct == Some(true)).count();
        let title = format!("Benchmark of {}", plural(self.programs().len(), "program"));
        let (pipelines, all) = (self.pipelines().len(), self.records().count());
        let [pipelines, all] = [plural(pipelines, "pipeline"), plural(all, "result")];
        let subtitle = format!("{pipelines} · {right} of {all} run and found right");
        ovir_report::document("bench", &title, &subtitle, ovir_report::FIGURES, &body)
    }

    /// A pipeline has one colour all over the page. That of the first, if it has rivals, is grey.
    fn series(&self, pipeline: &str) -> (String, usize) {
        (pipeline.into(), if self.pipelines().len() == 1 { 1 } else { self.index(pipeline) })
    }

    fn programs_chart(&self, first: &str) -> Chart {
        let others: Vec<_> = self.pipelines().skip(1).collect();
        let ratio = |program, pipeline, metric| self.ratio(self.get(program, pipeline)?, metric);
        // Those that gain most from the last pipeline come first.
        let rank = |program| {
            let counts = [Metric::DynamicOps, Metric::StaticOps].into_iter();
            let mut ratios =
                counts.flat_map(|metric| others.iter().rev().map(move |&it| (it, metric)));
            ratios.find_map(|(pipeline, metric)| ratio(program, pipeline, metric))
        };
        let ranked = self.programs().filter_map(|name| Some((name, rank(name)?.value())));
        let mut programs: Vec<_> = ranked.collect();
        programs.sort_by(|a, b| a.1.total_cmp(&b.1));
        let panel = |metric: Metric| {
            let bars = others.iter().enumerate().flat_map(|(series, &pipeline)| {
                let ratios = programs.iter().map(move |&(name, _)| ratio(name, pipeline, metric));
                let ratios = ratios.chain([self.mean(pipeline, metric).map(|mean| mean.ratio)]);
                ratios.enumerate().filter_map(move |(row, it)| Some(ratio_bar(row, series, it?)))
            });
            Panel { title: metric.name().into(), scale: Scale::Ratio, bars: bars.collect() }
        };
        let folder = self.shared_folder();
        let names = programs.iter().map(|(name, _)| &name[folder..]).chain(["geometric mean"]);
        Chart {
            rows: names.map(Into::into).collect(),
            has_total: true,
            series: others.iter().map(|name| self.series(name)).collect(),
            panels: [Metric::DynamicOps, Metric::RunTime, Metric::StaticOps].map(panel).into(),
            caption: format!(
                "Ratios to {first}, on a logarithmic scale: left is better. Counts are exact. \
                 A time has its 95% interval, and is hollow and marked ~ if it is within noise."
            ),
        }
    }

    fn losses_chart(&self, pipeline: &str, kind: &str) -> Chart {
        let mut losses = self.losses(pipeline);
        losses.retain(|loss| loss.changed > 0 && loss.part.kind() == kind);
        losses.truncate(CHARTED_PARTS);
        let panel = |metric: Metric, mean: fn(&Loss<'_>) -> Option<Mean>| {
            let bar = |(row, loss)| {
                let ratio = mean(loss)?.ratio;
                let value = (ratio.value() - 1.0) * 100.0;
                Some(Bar { row, value, figure: ratio.percent(), ..Bar::default() })
            };
            let bars = losses.iter().enumerate().filter_map(bar).collect();
            Panel { title: metric.name().into(), scale: Scale::Linear("%"), bars }
        };
        Chart {
            rows: losses.iter().map(|loss| loss.part.name().into()).collect(),
            has_total: false,
            series: vec![self.series(pipeline)],
            panels: vec![
                panel(Metric::DynamicOps, |loss| loss.dynamic_ops),
                panel(Metric::StaticOps, |loss| loss.static_ops),
            ],
            caption: format!(
                "The change in the geometric mean over all programs when one {kind} is left out: \
                 the further right, the more it pays."
            ),
        }
    }

    fn passes_chart(&self) -> Chart {
        let times = self.pass_times();
        let bars = times.iter().enumerate().flat_map(|(row, (_, times))| {
            times.iter().enumerate().filter_map(move |(series, &ms)| {
                Some(Bar { row, series, value: ms?, figure: time(ms?), ..Bar::default() })
            })
        });
        let title = Metric::CompileTime.name().into();
        Chart {
            rows: times.iter().map(|&(pass, _)| pass.into()).collect(),
            has_total: false,
            series: self.pipelines().map(|name| self.series(name)).collect(),
            panels: vec![Panel { title, scale: Scale::Linear(" ms"), bars: bars.collect() }],
            caption: "Summed over the programs, on one thread.".into(),
        }
    }
}

fn card(metric: Metric, mean @ Mean { ratio, programs, better, worse, .. }: Mean) -> Card {
    let spread = format!("{}: {better} better, {worse} worse", plural(programs, "program"));
    // A pipeline that does more takes longer, and that is no fault of it.
    let is_judged = ratio.sign().is_ne() && metric != Metric::CompileTime;
    let details = [format!("geometric mean, {}", ratio.certainty()), spread];
    Card {
        name: metric.name(),
        figure: ratio.to_string(),
        is_good: is_judged.then_some(ratio.sign().is_lt()),
        details: details.into_iter().chain(bound_note([mean])).collect(),
    }
}

fn ratio_bar(row: usize, series: usize, ratio: Ratio) -> Bar {
    let (value, interval, is_hollow) = (ratio.value(), ratio.interval(), ratio.is_noise());
    Bar { row, series, value, interval, is_hollow, figure: ratio.to_string() }
}

fn list(class: &str, lines: &[String]) -> String {
    let items: String = lines.iter().map(|line| format!("<li>{}</li>\n", Escaped(line))).collect();
    if items.is_empty() { items } else { format!("<ul class=\"panel {class}\">\n{items}</ul>\n") }
}
