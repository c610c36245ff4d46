//! `ovir extract`.

use super::output;
use crate::{Error, Workbench};
use indexmap::IndexMap;
use ovir_extract::{DEFAULT_BUDGET, Serialized, extract, extract_exactly};
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Extract {
    /// An e-graph in the JSON of `egraph-serialize`, or `-` for standard input
    #[arg(value_name = "EGRAPH.json")]
    egraph: PathBuf,
    /// Extract this class, and not the file's roots (repeatable)
    #[arg(long = "root", value_name = "CLASS")]
    roots: Vec<String>,
    /// Go on with an integer program, and say whether it reached the optimum
    #[arg(long)]
    exact: bool,
    /// How much work the solver may do, in millions of pivots times rows
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BUDGET, requires = "exact")]
    budget: u64,
    /// Write the result as one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    dag_cost: f64,
    micros: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    optimal: Option<bool>,
    choices: IndexMap<&'a str, &'a str>,
}

impl Extract {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let source = bench.load(&self.egraph)?;
        let file = Serialized::read(&source)?;
        let roots = self.roots(&file)?;

        let start = Instant::now();
        let result = match self.exact {
            true => extract_exactly(&file.graph, &roots, self.budget)
                .map(|exact| (exact.best, Some(exact.is_optimal))),
            false => extract(&file.graph, &roots).map(|best| (best, None)),
        };
        let micros = start.elapsed().as_micros();
        let (best, optimal) = result.map_err(|endless| file.explain(endless))?;

        let chosen = best.choices.iter().enumerate();
        let chosen = chosen.filter_map(|(class, &node)| Some((file.class_id(class), node?)));
        if self.json {
            let choices = chosen.map(|(class, node)| (class, file.node_id(node))).collect();
            let report = Report { dag_cost: best.cost, micros, optimal, choices };
            return output::to_stdout(
                &(serde_json::to_string(&report).expect("it is data") + "\n"),
            );
        }
        let mut text = String::new();
        for (class, node) in chosen {
            let fields = [class, file.node_id(node), file.op(node)];
            let [class, id, op] = fields.map(|field| field.replace(char::is_control, " "));
            let _ = writeln!(text, "{class}\t{id}\t{}\t{op}", file.graph.cost(node));
        }
        let verdict = match optimal {
            Some(true) => ", which is optimal",
            Some(false) => ", not proved optimal within the budget",
            None => "",
        };
        output::to_stdout(&format!("{text}DAG cost {}{verdict}\n", best.cost))
    }

    fn roots(&self, file: &Serialized<'_>) -> Result<Vec<usize>, Error> {
        if self.roots.is_empty() {
            if file.roots.is_empty() {
                output::note("warning: the e-graph has no roots; name some with --root");
            }
            return Ok(file.roots.clone());
        }
        let find = |id: &String| {
            let missing = || Error::unlocated(format!("the e-graph has no class `{id}`"));
            file.class_named(id).ok_or_else(missing)
        };
        self.roots.iter().map(find).collect()
    }
}
