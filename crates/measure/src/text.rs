//! Results as text for a terminal, as CSV and as JSON.

use crate::table::cell;
use crate::{Record, Results};
use ovir_report::printable;
use std::fmt;

/// Each of `lines` after `tag`.
pub(crate) fn tagged(tag: &str, lines: &[String]) -> String {
    lines.iter().map(|line| format!("{tag}: {}\n", printable(line))).collect()
}

/// The first few of `names`, and how many more there are.
pub fn few_of(names: &[&str]) -> String {
    const SHOWN: usize = 8;
    let (shown, rest) = names.split_at(names.len().min(SHOWN));
    let more = (!rest.is_empty()).then(|| format!(" and {} more", rest.len()));
    shown.join(", ") + &cell(more)
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.label(self.pipelines().next().unwrap_or_default());
        let title = format!("Geometric means against {first}");
        let means = self.means_table(&title, |pipeline, metric| self.mean(pipeline, metric));
        let losses = self.pipelines().map(|pipeline| self.losses_table(pipeline));
        let tables = [self.records_table(), self.passes_table(), means].into_iter().chain(losses);
        let tables = tables.filter(|table| !table.is_empty()).map(|table| table.to_string());
        let (wrong, notes) = self.remarks();
        let remarks = Some(tagged("note", &notes) + &tagged("wrong", &wrong));
        f.write_str(
            &tables.chain(remarks.filter(|it| !it.is_empty())).collect::<Vec<_>>().join("\n"),
        )
    }
}

impl Results {
    /// One line for each record.
    pub fn to_json(&self) -> String {
        self.records().map(|record| record.to_json() + "\n").collect()
    }

    /// One row for each record, and one for each of its ablations.
    pub fn to_csv(&self) -> String {
        let mut csv = String::from(
            "program,pipeline,without,correct,static_ops,dynamic_ops,enodes,\
             compile_ms,compile_low,compile_high,run_ms,run_low,run_high,note\n",
        );
        let unmeasured = Record::default();
        for record in self.records() {
            for (part, score) in record.scores() {
                let mut row = [&record.program, &record.pipeline, &cell(part)].map(field).to_vec();
                let measured = if part.is_some() { &unmeasured } else { record };
                row.push(cell(score.correct));
                row.extend([score.static_ops, score.dynamic_ops, measured.enodes].map(cell));
                for (ms, ends) in [
                    (measured.compile_ms, measured.compile_interval),
                    (measured.run_ms, measured.run_interval),
                ] {
                    row.extend([ms, ends.map(|it| it[0]), ends.map(|it| it[1])].map(cell));
                }
                row.push(field(&cell(score.note.as_ref())));
                csv += &(row.join(",") + "\n");
            }
        }
        csv
    }
}

/// A field of CSV that a spreadsheet takes for text, and never for a formula.
fn field(text: &impl AsRef<str>) -> String {
    let text = text.as_ref();
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let text = format!("{}{text}", if is_formula { "'" } else { "" });
    // Some spreadsheets also split at semicolons and tabs.
    let needs_quotes = text.contains([',', ';', '\t', '"', '\n', '\r']);
    if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
