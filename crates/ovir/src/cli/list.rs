//! `ovir list`.

use super::flags::{CostFlag, RuleFlags};
use super::output;
use crate::{Error, Format, Workbench};
use ovir_ir::Op;
use ovir_pass::{Catalog, FIXPOINT_LIMIT};
use ovir_saturate::{CostModel, Measure};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// The ops that have a meaning, with their costs and upstream spellings
    Ops,
    /// The passes, with their options
    Passes,
    /// The rules that would be used, as a rule file
    Rules,
    /// The named pipelines
    Pipelines,
}

#[derive(clap::Args)]
pub struct List {
    subject: Subject,
    #[command(flatten)]
    cost: CostFlag,
    #[command(flatten)]
    rules: RuleFlags,
}

impl List {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let settings = self.cost.added_to(self.rules.settings());
        output::to_stdout(&match self.subject {
            Subject::Ops => {
                bench.rules(&settings)?;
                let costs = bench.cost_model(&settings, Format::Ovir)?;
                let ops = bench.registry().ops().filter(|op| !op.doc.is_empty());
                table(ops.flat_map(|op| op_rows(op, &costs)))
            }
            Subject::Passes => passes(&bench.catalog(&settings, Format::Ovir)?),
            Subject::Rules => {
                let line = |directions: &[ovir_rules::Rule]| {
                    let arrow = if directions.len() == 2 { " <=> " } else { " => " };
                    directions[0].to_string().replacen(" => ", arrow, 1) + "\n"
                };
                bench.rules(&settings)?.chunk_by(|_, next| next.is_reversed).map(line).collect()
            }
            Subject::Pipelines => {
                let catalog = bench.catalog(&settings, Format::Ovir)?;
                table(
                    catalog
                        .pipelines()
                        .map(|named| [named.name, named.doc, named.text].map(String::from)),
                )
            }
        })
    }
}

/// The op, and then each type at which it has another cost.
fn op_rows(op: Op, costs: &CostModel) -> impl Iterator<Item = [String; 4]> {
    let upstream = op
        .upstream
        .map(|upstream| format!("{} {}", upstream.name, upstream.predicate.unwrap_or("")));
    let cost = costs.listed.at(op, None).unwrap_or(match costs.measure {
        Measure::Latency => op.cost,
        Measure::Count => 1,
    });
    let by_type = costs.listed.by_type(op).map(|(ty, cost)| {
        [format!("{}:{ty}", op.name), format!("cost {cost}"), String::new(), String::new()]
    });
    let row = [op.name.into(), format!("cost {cost}"), upstream.unwrap_or_default(), op.doc.into()];
    std::iter::once(row).chain(by_type)
}

fn passes(catalog: &Catalog) -> String {
    let rows = catalog.passes().flat_map(|pass| {
        let options = pass
            .options
            .iter()
            .map(|option| [format!("  {}={}", option.name, option.default), option.doc.into()]);
        std::iter::once([pass.name.into(), pass.doc.into()]).chain(options)
    });
    let fixpoint =
        format!("Repeats its passes until none changes anything, at most {FIXPOINT_LIMIT} times.");
    let repeat = format!(
        "Runs its other passes for as long as the first changes something, at most {FIXPOINT_LIMIT} times."
    );
    let once = "Runs its other passes once, if the first changes something.".into();
    let groups = [("fixpoint(...)", fixpoint), ("while(...)", repeat), ("if(...)", once)];
    table(rows.chain(groups.map(|(name, doc)| [name.into(), doc])))
}

fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
