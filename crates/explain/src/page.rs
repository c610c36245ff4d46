//! An explanation as one page of HTML.
//!
//! The page has no script. Radio buttons and the style sheet switch between the rounds of a picture,
//! so the arrow keys work as they always do.

use crate::explainer::Record;
use crate::outline::Outline;
use crate::print::{Change, Line};
use crate::snapshot::Film;
use crate::{Explanation, FunctionId, svg};
use ovir_ir::{Module, Source};
use ovir_report::{Escaped, document, plural};
use rustc_hash::FxHashSet;

/// How much a page shows. It says so where there is more.
const EGRAPH_LIMIT: usize = 40;
const CHAIN_LIMIT: usize = 100;
const LINE_LIMIT: usize = 2000;

/// What a page shows besides the explanation. Both texts are among its sources.
pub struct Listings<'a> {
    pub before: &'a Source,
    pub after: &'a Source,
    /// What `after` reads as.
    pub result: &'a Module,
    /// A line to go under the title.
    pub summary: &'a str,
}

impl Explanation<'_> {
    /// The code before and after, the chains, and each e-graph round by round.
    pub fn page(&self, listings: &Listings<'_>) -> String {
        let mut html = self.listings(listings);
        if self.was_tried {
            html += &format!(
                "<section><h2>Why not</h2><pre class=\"panel why\">{}</pre></section>\n",
                Escaped(&self.why_not())
            );
        }
        // A function in which nothing changed has its first e-graph shown, after the others.
        let all =
            || self.functions.iter().flat_map(|(&id, all)| all.iter().map(move |it| (id, all, it)));
        let is_idle = |records: &[Record]| records.iter().all(|record| record.changes.is_empty());
        let is_drawn =
            |record: &Record| record.film.as_ref().is_some_and(|it| !it.source.classes.is_empty());
        let idle = all().filter(|(_, all, it)| it.number == 1 && is_drawn(it) && is_idle(all));
        let shown: Vec<_> = all().filter(|(.., it)| !it.changes.is_empty()).chain(idle).collect();
        for (index, &(function, siblings, record)) in shown.iter().take(EGRAPH_LIMIT).enumerate() {
            html += &self.section(index, function, siblings.len(), record);
        }
        html +=
            &omitted(shown.len(), EGRAPH_LIMIT, "e-graph", "Choose a function with --function.");
        let summary =
            format!("{} · {} changed", listings.summary, plural(self.change_count(), "value"));
        document("explain", listings.before.name(), &summary, include_str!("page.css"), &html)
    }

    fn listings(&self, &Listings { before, after, result, .. }: &Listings<'_>) -> String {
        let sources = self.outline.sources;
        let changes = self.functions.values().flatten().flat_map(|record| &record.changes);
        let places = changes.filter_map(|change| sources.position(change.loc));
        let changed: FxHashSet<_> =
            places.filter(|it| it.source.name() == before.name()).map(|it| it.line).collect();
        let old: FxHashSet<_> = before.text().lines().map(str::trim).collect();
        let listing = |title: &str,
                       source: &Source,
                       outline: &Outline<'_>,
                       is_marked: &dyn Fn(usize, &str) -> bool| {
            let wanted =
                self.request.function.as_ref().and_then(|name| outline.lines(name, source.name()));
            let lines = (1..).zip(source.text().lines());
            let lines: Vec<_> =
                lines.filter(|(at, _)| wanted.as_ref().is_none_or(|it| it.contains(at))).collect();
            let line = |&(number, text): &(usize, &str)| {
                let tag = if is_marked(number, text) { "mark" } else { "span" };
                format!("<{tag} data-line=\"{number}\">{}\n</{tag}>", highlighted(text))
            };
            format!(
                "<div class=\"{0}\"><h2>{title}</h2><pre class=\"panel\" tabindex=\"0\" role=\"region\" aria-label=\"{title}\"><code>{1}</code></pre>{2}</div>",
                title.to_lowercase(),
                lines.iter().take(LINE_LIMIT).map(line).collect::<String>(),
                omitted(lines.len(), LINE_LIMIT, "line", ""),
            )
        };
        let outline = Outline::new(&Outline::functions(result), sources);
        format!(
            "<section class=\"listings\">{}{}</section>\n",
            listing("Before", before, &self.outline, &|number, _| changed.contains(&number)),
            listing("After", after, &outline, &|_, text| text.contains(['%', ';'])
                && !old.contains(text.trim())),
        )
    }

    fn section(
        &self,
        index: usize,
        function: FunctionId,
        siblings: usize,
        record: &Record,
    ) -> String {
        let chains =
            record.changes.iter().take(CHAIN_LIMIT).map(|change| self.chain(function, change));
        let chains = match chains.collect::<String>() {
            none if none.is_empty() => "<p class=\"note\">No value changed its form.</p>".into(),
            chains => {
                chains
                    + &omitted(
                        record.changes.len(),
                        CHAIN_LIMIT,
                        "value",
                        "The text output has them all.",
                    )
            }
        };
        format!(
            "<section><h2><code>{}</code> <small>{}</small></h2><div class=\"story\"><div class=\"chains\">{chains}</div>{}</div></section>\n",
            Escaped(&function.to_string()),
            Escaped(&record.summary(siblings)),
            record.film.as_ref().map(|film| picture(index, film)).unwrap_or_default(),
        )
    }

    fn chain(&self, function: FunctionId, change: &Change) -> String {
        let row = |(index, Line { term, focus, reason, rule }): (usize, &Line)| {
            let [head, changed, tail] =
                [&term[..focus.start], &term[focus.clone()], &term[focus.end..]].map(Escaped);
            let term = if focus.is_empty() {
                format!("{head}{tail}")
            } else {
                format!("{head}<b>{changed}</b>{tail}")
            };
            let reason = match rule {
                Some(rule) => {
                    format!("<abbr title=\"{}\">{}</abbr>", Escaped(rule), Escaped(reason))
                }
                None => Escaped(reason).to_string(),
            };
            format!(
                "<tr><td>{}<td><code>{term}</code><td>{reason}",
                if index == 0 { "" } else { "=" }
            )
        };
        let from = self.provenance(function, change.loc).map(|from| format!(", {from}"));
        format!(
            "<article class=\"panel\"><h3><code>{}</code> <small>{}</small></h3><table>{}</table></article>",
            Escaped(&change.name),
            Escaped(&(self.position(change.loc) + &from.unwrap_or_default())),
            change.lines.iter().enumerate().map(row).collect::<String>(),
        )
    }
}

/// A note that only `limit` of `count` things are shown, if that is so.
fn omitted(count: usize, limit: usize, noun: &str, advice: &str) -> String {
    match count.saturating_sub(limit) {
        0 => String::new(),
        rest => format!(
            "<p class=\"note\">Not shown: {}. {advice}</p>",
            plural(rest, &format!("more {noun}"))
        ),
    }
}

fn picture(index: usize, film: &Film) -> String {
    let Some((_, last)) = film.iterations.last().filter(|(_, last)| !last.classes.is_empty())
    else {
        return String::new();
    };
    let iterations =
        film.iterations.iter().map(|(number, it)| (format!("Iteration {number}"), "growing", it));
    let rounds = [("Source".into(), "source", &film.source)].into_iter().chain(iterations);
    let mut html =
        String::from("<figure class=\"panel\" role=\"radiogroup\" aria-label=\"Round\">");
    for (round, (title, kind, snapshot)) in
        rounds.chain([("Chosen".into(), "result", last)]).enumerate()
    {
        let (classes, nodes) = snapshot.size();
        let size = format!(
            "{}, {classes} {}",
            plural(nodes, "node"),
            if classes == 1 { "class" } else { "classes" }
        );
        let key = match kind {
            "growing" => "<i class=\"fresh\"></i>added in this iteration",
            "result" => "<i class=\"chosen\"></i>in the result",
            _ => "",
        };
        html += &format!(
            "<input type=\"radio\" name=\"g{index}\" id=\"g{index}r{round}\"{}><label for=\"g{index}r{round}\">{title}</label>\
             <div class=\"round {kind}\"><div class=\"canvas\">{}</div><p class=\"key\"><i></i>equal values{key}<span>{size}</span></p></div>",
            if kind == "result" { " checked" } else { "" },
            svg::draw(snapshot, &format!("{title}: {size}")),
        );
    }
    if let Some((shown, total)) = film.part {
        html += &format!(
            "<figcaption class=\"note\">Too large to draw whole: these are {shown} of its {total} nodes, \
             round the first changed values. A dotted line leads to the rest; the exports have it all.</figcaption>"
        );
    }
    html + "</figure>"
}

/// A line of MLIR or Bril, with its names and comments in colour.
fn highlighted(line: &str) -> String {
    let is_comment = line.trim_start().starts_with("# ");
    let (code, comment) =
        line.split_at(if is_comment { 0 } else { line.find("//").unwrap_or(line.len()) });
    let is_inner = |c: char| c.is_alphanumeric() || "_.$%@^".contains(c);
    let mut html = String::new();
    for piece in code.split_inclusive(|c| !is_inner(c)) {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_inner(c)).len());
        html += &match word.chars().next() {
            Some('%') => format!("<var>{}</var>{}", Escaped(word), Escaped(rest)),
            Some('@' | '^' | '.') => format!("<b>{}</b>{}", Escaped(word), Escaped(rest)),
            _ => Escaped(piece).to_string(),
        };
    }
    if comment.is_empty() { html } else { format!("{html}<i>{}</i>", Escaped(comment)) }
}
