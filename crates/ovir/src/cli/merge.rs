//! `ovir merge`.

use super::output;
use super::results::{ReportFlags, Saved};
use crate::fuzz::Summary;
use crate::{Error, Workbench};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Merge {
    /// What `ovir fuzz --json` or `ovir bench --json` wrote
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportFlags,
}

impl Merge {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        self.report.check_page()?;
        match Saved::read(bench, &self.results)? {
            Saved::Fuzz(summary) => {
                warn_of_missing_shards(&summary);
                self.report.conclude_fuzz(&summary)
            }
            Saved::Bench(results) => {
                if let Some([given, all]) = results.shortfall() {
                    output::note(format_args!("warning: a run has {given} of its {all} programs"));
                }
                self.report.conclude_bench(&results, self.report.baseline(bench)?.as_ref())
            }
        }
    }
}

fn warn_of_missing_shards(summary: &Summary) {
    let mut given = BTreeMap::<_, u64>::new();
    for &(seed, shard) in &summary.shards {
        *given.entry((seed, shard.count)).or_default() += 1;
    }
    for ((seed, count), given) in given.into_iter().filter(|&((_, all), given)| given < all) {
        output::note(format_args!("warning: seed {seed} has {given} of its {count} shards"));
    }
}
