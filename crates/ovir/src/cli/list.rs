//! `ovir list`.

use super::flags::RuleFlags;
use super::output;
use crate::{Error, Format, Workbench};
use ovir_ir::Op;
use ovir_pass::{Catalog, FIXPOINT_LIMIT};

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
    rules: RuleFlags,
}

impl List {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let settings = self.rules.settings();
        output::to_stdout(&match self.subject {
            Subject::Ops => {
                table(bench.registry().ops().filter(|op| !op.doc.is_empty()).map(op_row))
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

fn op_row(op: Op) -> [String; 4] {
    let upstream = op
        .upstream
        .map(|upstream| format!("{} {}", upstream.name, upstream.predicate.unwrap_or("")));
    [op.name.into(), format!("cost {}", op.cost), upstream.unwrap_or_default(), op.doc.into()]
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
    table(rows.chain([["fixpoint(...)".into(), fixpoint], ["while(...)".into(), repeat]]))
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
