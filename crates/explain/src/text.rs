//! An explanation as plain text.

use crate::explainer::Record;
use crate::print::{Change, list};
use crate::why_not::{Cause, Finding};
use crate::{Explanation, FunctionId};
use indexmap::IndexMap;
use ovir_ir::Loc;
use ovir_report::plural;
use ovir_rules::{ExprKind, op_name};

/// How many places `why_not` shows, so that they fit on one screen.
const SHOWN: usize = 3;
/// A longer term has its reason right after it, and not in the column.
const TERM_WIDTH: usize = 56;
const EXCERPT_WIDTH: usize = 100;

impl Record {
    /// Which e-graph of its function it is, and how it ended.
    pub(crate) fn summary(&self, siblings: usize) -> String {
        let which = if siblings > 1 {
            format!("e-graph {} of {siblings}, ", self.number)
        } else {
            String::new()
        };
        format!("{which}{}, {}", plural(self.nodes, "node"), self.stop)
    }
}

impl Explanation<'_> {
    /// `file:line:col`.
    pub(crate) fn position(&self, loc: Loc) -> String {
        self.outline.sources.position(loc).map_or("<no place>".into(), |it| it.to_string())
    }

    /// Says so if the code at `loc`, now in `function`, was written in another.
    pub(crate) fn provenance(&self, function: FunctionId, loc: Loc) -> Option<String> {
        let owner = self
            .outline
            .owner(loc)
            .filter(|owner| function.name.is_some() && owner.loc != function.loc)?;
        Some(format!("inlined from {owner}"))
    }

    /// Each changed value, with the steps from its old form to its new one.
    pub fn chains(&self) -> String {
        let mut text = String::new();
        for (&function, records) in &self.functions {
            for record in records.iter().filter(|record| !record.changes.is_empty()) {
                text += &format!("{function}: {}\n\n", record.summary(records.len()));
                record.changes.iter().for_each(|change| text += &self.change(function, change));
            }
        }
        match self.change_count() {
            0 => {
                text + "No value changed its form. `--why-not RULE` says why a rule did not fire.\n"
            }
            count => text + &plural(count, "value") + " changed.\n",
        }
    }

    pub(crate) fn change_count(&self) -> usize {
        self.functions.values().flatten().map(|record| record.changes.len()).sum()
    }

    fn change(&self, function: FunctionId, change: &Change) -> String {
        let from = self.provenance(function, change.loc).map(|from| format!(", {from}"));
        let mut text =
            format!("{}: {}{}\n", self.position(change.loc), change.name, from.unwrap_or_default());
        let widths = change.lines.iter().skip(1).map(|line| line.term.chars().count());
        let width = widths.filter(|&width| width <= TERM_WIDTH).max().unwrap_or(0);
        for (index, line) in change.lines.iter().enumerate() {
            let sign = if index == 0 { ' ' } else { '=' };
            text += format!("  {sign} {:width$}   {}", line.term, line.reason).trim_end();
            text += "\n";
        }
        text + "\n"
    }

    /// What the rule that was asked about did at the places nearest to a hit.
    pub fn why_not(&self) -> String {
        let mut text: String = self.asked.iter().take(2).map(|rule| format!("{rule}\n")).collect();
        text += "\n";
        if self.findings.is_empty() {
            let root = |rule: &ovir_rules::Rule| match &rule.lhs.kind {
                ExprKind::Call(callee, _) => Some(format!("call to {callee}")),
                ExprKind::Apply(op, _) => Some(format!("`{}`", op_name(op))),
                _ => None,
            };
            let whole = if self.request.function.is_some() { "function" } else { "program" };
            let roots = list(self.asked.iter().filter_map(root));
            return text
                + &format!("It did not fire: the {whole} has no {roots}, and no rule made one.\n");
        }
        let mut by_cause = IndexMap::<Cause, Vec<usize>>::new();
        for (index, (_, finding)) in self.findings.iter().enumerate() {
            by_cause.entry(finding.cause).or_default().push(index);
        }
        // The nearest of each cause, and then the next nearest of the first. Ops of another shape
        // are of no interest beside one that has the rule's.
        let has_shape = self.findings[0].1.cause > Cause::Shape;
        let telling = by_cause.iter().filter(|&(&cause, _)| !has_shape || cause != Cause::Shape);
        let mut shown: Vec<_> = telling.map(|(_, indices)| indices[0]).collect();
        shown.extend(&by_cause[0][1..]);
        shown.truncate(SHOWN);
        shown.sort_unstable();
        for (function, finding) in shown.iter().map(|&index| &self.findings[index]) {
            text += &self.finding(*function, finding);
        }
        if self.findings.len() > shown.len() {
            text += &format!("Of all {}:\n", plural(self.findings.len(), "place"));
            for (cause, indices) in &by_cause {
                text += &format!("{:8}  {}\n", indices.len(), cause.title());
            }
        }
        text.trim_end().to_owned() + "\n"
    }

    fn finding(&self, function: FunctionId, finding: &Finding) -> String {
        let from = self.provenance(function, finding.loc).map(|from| format!(", {from}"));
        let (place, from) = (self.position(finding.loc), from.unwrap_or_default());
        let mut text = format!("{place}: in {function}{from}: {}\n", finding.cause.title());
        if let Some(position) = self.outline.sources.position(finding.loc) {
            let rest = position.source.text()[position.offset..].chars().take(EXCERPT_WIDTH);
            let line =
                rest.take_while(|&c| c != '\n').map(|c| if c.is_control() { ' ' } else { c });
            text += &format!("{:>8}  {}\n", "source", line.collect::<String>().trim_end());
        }
        for (label, detail) in &finding.details {
            text += &format!("{label:>8}  {detail}\n");
        }
        text + "\n"
    }
}
