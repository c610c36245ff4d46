//! The reading of saved results, and the reports that `ovir bench` and `ovir merge` write.

mod fuzz_page;

use super::output;
use crate::bench::{Comparison, Record, Results};
use crate::fuzz::Summary;
use crate::{Error, Workbench};
use ovir_ir::{Diagnostic, Loc};
use serde_json::Value;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportFlags {
    /// Write JSON, which `ovir merge` and --baseline read
    #[arg(long)]
    json: bool,
    /// Write a benchmark as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also write one self-contained page
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Compare a benchmark with what --json saved, and fail on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// By how much a time may exceed the baseline's, beyond the noise of both
    #[arg(long, value_name = "PERCENT", default_value_t = 50, requires = "baseline")]
    tolerance: u32,
}

pub enum Saved {
    Fuzz(Summary),
    Bench(Results),
}

impl Saved {
    /// Combines the lines of some files.
    pub fn read(bench: &mut Workbench, paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut total, mut empty) = (None, None);
        for path in paths {
            let source = bench.load(path)?;
            empty = empty.or(source.text().trim().is_empty().then_some(path));
            let mut offset = 0;
            for line in source.text().split_inclusive('\n') {
                let loc = source.loc(offset);
                offset += line.len();
                // `cat` leaves the byte-order mark of each file at the start of a line.
                let line = line.trim_start_matches('\u{feff}').trim();
                if !line.is_empty() {
                    let refuse =
                        |why| Diagnostic::new(loc, format!("cannot use this result: {why}"));
                    Self::add(&mut total, line).map_err(refuse)?;
                }
            }
        }
        match (total, empty) {
            // A shard may have had no program.
            (Some(Self::Bench(mut results)), _)
                if empty.is_none() || results.shortfall().is_none() =>
            {
                results.sort();
                Ok(Self::Bench(results))
            }
            (Some(total), None) => Ok(total),
            (_, empty) => {
                let name = empty.expect("a file was given").display();
                Err(Error::unlocated(format!("{name} is empty: its run did not finish")))
            }
        }
    }

    fn add(total: &mut Option<Self>, line: &str) -> Result<(), String> {
        const FOREIGN: &str = "it is not a line of `ovir bench --json` or `ovir fuzz --json`";
        let json: Value = serde_json::from_str(line).map_err(|why| match why.is_eof() {
            true if line.len() > 1 => "it is cut short",
            _ => FOREIGN,
        })?;
        let format = json["format"].as_str().ok_or(FOREIGN)?;
        let start = match format {
            Record::FORMAT => Self::Bench(Results::default()),
            Summary::FORMAT => Self::Fuzz(Summary::default()),
            _ => {
                let [bench, fuzz] = [Record::FORMAT, Summary::FORMAT];
                return Err(format!("its format is `{format}`, not `{bench}` or `{fuzz}`"));
            }
        };
        match (format, total.get_or_insert(start)) {
            (Record::FORMAT, Self::Bench(results)) => {
                let record = serde_json::from_value(json).map_err(|why| why.to_string())?;
                results.add(record).map_err(|conflict| conflict.to_string())
            }
            (Summary::FORMAT, Self::Fuzz(total)) => total.merge(Summary::from_json(line)?),
            _ => Err("the results of `ovir bench` and of `ovir fuzz` do not mix".into()),
        }
    }
}

impl ReportFlags {
    /// Fails if the page has no place to go.
    pub fn check_page(&self) -> Result<(), Error> {
        match &self.html {
            Some(path) if path.is_dir() => {
                Err(Error::unlocated(format!("cannot write {}: it is a folder", path.display())))
            }
            Some(path) if !path.exists() && path.as_os_str() != "-" => {
                output::check_folder(path.parent().unwrap_or(path), path)
            }
            _ => Ok(()),
        }
    }

    pub fn baseline(&self, bench: &mut Workbench) -> Result<Option<Results>, Error> {
        let Some(path) = &self.baseline else { return Ok(None) };
        let Saved::Bench(results) = Saved::read(bench, std::slice::from_ref(path))? else {
            let name = path.display();
            return Err(Error::unlocated(format!(
                "{name} is a result of `ovir fuzz`, not a baseline"
            )));
        };
        Ok(Some(results))
    }

    /// Writes the reports, and fails if a result is wrong or has regressed.
    pub fn conclude_bench(
        &self,
        results: &Results,
        baseline: Option<&Results>,
    ) -> Result<(), Error> {
        let tolerance = f64::from(self.tolerance) / 100.0;
        let comparison = baseline.and_then(|saved| Comparison::new(results, saved, tolerance));
        let compared = comparison.as_ref().map(|it| format!("\n{it}")).unwrap_or_default();
        if self.json || self.csv {
            output::to_stdout(&if self.json { results.to_json() } else { results.to_csv() })?;
            compared.trim().lines().for_each(output::note);
        } else {
            output::to_stdout(&format!("{results}{compared}"))?;
        }
        self.write_page(|| results.page(comparison.as_ref()))?;
        if results.programs().len() == 0 {
            output::note("warning: this run has no program");
        } else if baseline.is_some() && comparison.is_none() {
            let why = "the baseline has none of these programs, with these arguments and pipelines";
            return Err(Error::unlocated(why));
        }
        let message = match (results.wrong_count(), comparison.map_or(0, |it| it.regressions.len()))
        {
            (0, 0) if is_void(results) => {
                return Err(Error::unlocated("every program was skipped, so nothing was measured"));
            }
            (0, 0) => return Ok(()),
            (0, 1) => "there is a regression".into(),
            (0, count) => format!("there are {count} regressions"),
            (1, _) => "a result is wrong".into(),
            (count, _) => format!("{count} results are wrong"),
        };
        Err(Error::Finding(Diagnostic::new(Loc::UNKNOWN, message)))
    }

    pub fn conclude_fuzz(&self, summary: &Summary) -> Result<(), Error> {
        if self.csv || self.baseline.is_some() {
            return Err(Error::unlocated("--csv and --baseline are for results of `ovir bench`"));
        }
        self.write_page(|| fuzz_page::page(summary))?;
        super::fuzz::conclude(summary, self.json)
    }

    fn write_page(&self, page: impl FnOnce() -> String) -> Result<(), Error> {
        self.html.as_ref().map_or(Ok(()), |path| output::to_path(path, &page()))
    }
}

/// Whether this is a whole run, and not one shard, that learnt nothing.
fn is_void(results: &Results) -> bool {
    let is_whole = results.programs().len() > 0 && results.shortfall().is_none();
    is_whole && results.records().all(|record| record.score.is_skipped())
}
