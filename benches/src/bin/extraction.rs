//! Extracts a folder of e-graphs, and compares cost and time with a baseline's, family by family.

use clap::Parser;
use ovir::Workbench;
use ovir::extract::{DEFAULT_BUDGET, Serialized, extract, extract_exactly};
use ovir_benches::peers::{Outcome, heading};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Compares Ovir's extractor with a baseline on e-graphs in the layout of extraction-gym.
#[derive(Parser)]
struct Flags {
    /// Holds FAMILY/NAME.json, and baseline.tsv with the columns file, dag_cost and micros
    folder: PathBuf,
    /// Measure `--exact` too
    #[arg(long)]
    exact: bool,
}

/// Sums over some e-graphs. A cost is the logarithm of its ratio to the baseline's.
#[derive(Clone, Copy, Default)]
struct Totals {
    graphs: u32,
    cost: f64,
    millis: f64,
    baseline_millis: f64,
    exact_cost: f64,
    exact_seconds: f64,
    optimal: u32,
}

impl Totals {
    fn measure(path: &Path, baseline: f64, micros: f64, is_exact: bool) -> Outcome<Self> {
        let source = Workbench::new().load(path)?;
        let file = Serialized::read(&source)?;
        let relative = |cost: f64| if cost == baseline { 0.0 } else { (cost / baseline).ln() };
        let mut totals = Self { graphs: 1, baseline_millis: micros / 1e3, ..Self::default() };
        let start = Instant::now();
        let best = extract(&file.graph, &file.roots).map_err(|it| file.explain(it))?;
        (totals.cost, totals.millis) = (relative(best.cost), start.elapsed().as_secs_f64() * 1e3);
        if is_exact {
            let start = Instant::now();
            let exact = extract_exactly(&file.graph, &file.roots, DEFAULT_BUDGET);
            totals.exact_seconds = start.elapsed().as_secs_f64();
            let exact = exact.map_err(|it| file.explain(it))?;
            (totals.exact_cost, totals.optimal) =
                (relative(exact.best.cost), exact.is_optimal.into());
        }
        Ok(totals)
    }

    fn add(&mut self, other: Self) {
        self.graphs += other.graphs;
        self.cost += other.cost;
        self.millis += other.millis;
        self.baseline_millis += other.baseline_millis;
        self.exact_cost += other.exact_cost;
        self.exact_seconds += other.exact_seconds;
        self.optimal += other.optimal;
    }

    fn print(self, name: &str, is_exact: bool) {
        let Self { graphs, millis, baseline_millis, exact_seconds, optimal, .. } = self;
        let [cost, exact] = [self.cost, self.exact_cost].map(|sum| (sum / f64::from(graphs)).exp());
        print!("| {name} | {graphs} | {cost:.3} | {millis:.2} ms | {baseline_millis:.2} ms |");
        if is_exact {
            print!(" {exact:.3} | {optimal} | {exact_seconds:.2} s |");
        }
        println!();
    }
}

fn main() -> Outcome<()> {
    let Flags { folder, exact } = Flags::parse();
    let path = folder.join("baseline.tsv");
    let table = Workbench::new().load(&path)?;
    let (mut families, mut all) = (BTreeMap::<_, Totals>::new(), Totals::default());
    for line in table.text().lines().skip(1).filter(|line| !line.is_empty()) {
        let [file, cost, micros] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("{}: expected three columns in `{line}`", path.display()).into());
        };
        let totals = Totals::measure(&folder.join(file), cost.parse()?, micros.parse()?, exact)?;
        families.entry(file.split('/').next().unwrap_or(file)).or_default().add(totals);
        all.add(totals);
    }
    let columns =
        ["Family", "E-graphs", "Cost", "Time", "Baseline's", "`--exact`", "Proved optimal", "Time"];
    heading(&columns[..if exact { 8 } else { 5 }]);
    families.into_iter().chain([("All", all)]).for_each(|(name, totals)| totals.print(name, exact));
    Ok(())
}
