//! The result of a fuzzing campaign as one page of HTML.

use crate::fuzz::{Finding, Summary};
use ovir_report::{Bar, Card, Chart, FIGURES, Panel, Scale, Table};
use ovir_report::{cards, document, grouped, plural, section};

/// How many rules the chart shows.
const CHARTED_RULES: usize = 20;

pub fn page(summary: &Summary) -> String {
    let Summary { programs, ran, refused, mean_ops, seconds, findings, shards, rules, .. } =
        summary;
    let (mut fired, idle): (Vec<_>, Vec<_>) = rules.iter().partition(|(_, count)| **count > 0);
    let card = |name, figure, detail| Card { name, figure, is_good: None, details: vec![detail] };
    let repeats = findings.iter().map(|it| it.duplicates).fold(0, u64::saturating_add);
    let found = card("findings", findings.len().to_string(), format!("and {repeats} like them"));
    let mut body = cards([
        Card { is_good: Some(findings.is_empty()), ..found },
        card("programs", grouped(*programs), format!("of {mean_ops:.0} ops on average")),
        card("run and compared", grouped(*ran), format!("{refused} refused by a pass")),
        card("rules fired", fired.len().to_string(), format!("of {}", rules.len())),
    ]);

    let row = |Finding { fault, file, ops, command, duplicates, .. }: &Finding| {
        vec![
            file.clone(),
            fault.to_string(),
            command.clone(),
            ops.to_string(),
            grouped(*duplicates),
        ]
    };
    let head = ["file", "fault", "to reproduce", "ops", "like it"];
    let table = Table::new("Findings", 3, &head, findings.iter().map(row).collect());
    body += &section(&table.title, &table.html());

    fired.sort_by_key(|&(_, count)| count);
    fired.truncate(CHARTED_RULES);
    let bar = |(row, &(_, &count))| Bar {
        row,
        value: count as f64,
        figure: grouped(count),
        ..Bar::default()
    };
    let bars = fired.iter().enumerate().map(bar).collect();
    let chart = Chart {
        rows: fired.iter().map(|&(rule, _)| rule.clone()).collect(),
        has_total: false,
        series: vec![("all shards".into(), 1)],
        panels: vec![Panel { title: "times fired".into(), scale: Scale::Linear(""), bars }],
        caption: "The campaign says least about the rules that fired least.".into(),
    };
    body += &section("The rules that fired least", &chart.html());
    let idle = idle.into_iter().map(|(rule, _)| vec![rule.clone()]).collect();
    let table = Table::new("The rules that never fired", 1, &["rule"], idle);
    body += &section(&table.title, &table.html());

    let subtitle = format!("{} · {seconds:.1} s in all", plural(shards.len(), "shard"));
    document("merge", "Fuzzing campaign", &subtitle, FIGURES, &format!("<section>{body}</section>"))
}
