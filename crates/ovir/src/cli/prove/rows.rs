//! The verdicts of `ovir prove`, as a table and as JSON.

use indexmap::{IndexMap, IndexSet};
use ovir_ir::{Scalar, Sources, Type};
use ovir_prove::{Instance, Verdict};
use ovir_rules::Rule;
use serde_json::{Map, Value, json};
use std::time::Duration;

/// How many assignments of types a line of the table lists.
const LISTED: usize = 8;
/// A longer name pushes its own line out, and not the column.
const NAME_WIDTH: usize = 32;

pub struct Row<'a> {
    pub rule: &'a Rule,
    pub verdict: Verdict,
    /// Why a counterexample was not confirmed in the interpreter, if it was not.
    pub replay: Result<(), &'static str>,
    /// That of the verdict, and that of the test on load.
    pub times: Option<[Duration; 2]>,
}

pub fn table(rows: &[Row<'_>]) -> String {
    if rows.is_empty() {
        return "there are no rules to prove\n".into();
    }
    let width = rows.iter().map(|row| row.rule.name.len()).max().unwrap_or(0).min(NAME_WIDTH);
    let mut counts: IndexMap<_, _> = [("proved", 0), ("tested", 0), ("refuted", 0)].into();
    let mut text = String::new();
    for row in rows {
        *counts.entry(row.word()).or_default() += 1;
        let mut lead = format!("{:8}  {:width$}", row.word(), row.rule.name);
        for line in row.lines() {
            text += &format!("{lead}  {line}\n");
            lead = " ".repeat(10 + width);
        }
    }
    let counts: Vec<_> = counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
    text + &counts.join(", ") + "\n"
}

impl Row<'_> {
    fn word(&self) -> &'static str {
        match self.verdict {
            Verdict::Proved(_) => "proved",
            Verdict::Tested(_) => "tested",
            Verdict::Refuted(_) => "refuted",
            Verdict::Inexact => "inexact",
            Verdict::Untested(_) => "untested",
        }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = match &self.verdict {
            Verdict::Proved(_) => {
                let means = self.verdict.means().expect("some instance was proved");
                vec![format!("at {}, by {means}", runs(&self.verdict.types(self.rule)))]
            }
            Verdict::Tested(instances) => {
                let proved = instances.iter().filter(|instance| instance.proof.is_ok());
                let proved = Some(self.list(proved)).filter(|list| !list.is_empty());
                let open = self.doubts().into_iter();
                open.map(|(why, open)| format!("open at {}: {why}", self.list(open.into_iter())))
                    .chain(proved.map(|list| format!("holds at {list}")))
                    .collect()
            }
            Verdict::Refuted(example) => {
                let replay = self.replay.map_or_else(
                    |why| format!("not replayed: {why}"),
                    |()| "replayed in the interpreter".into(),
                );
                vec![example.describe(self.rule), replay]
            }
            Verdict::Inexact => vec!["holds only over the reals, and is not checked".into()],
            Verdict::Untested(why) => vec![why.clone()],
        };
        lines.extend(
            self.times.map(|[all, load]| format!("took {all:.1?}, and {load:.1?} on load")),
        );
        lines
    }

    /// The open instances, by the reason.
    fn doubts(&self) -> IndexMap<String, Vec<&Instance>> {
        let mut doubts = IndexMap::<_, Vec<_>>::new();
        for instance in self.verdict.instances() {
            if let Err(doubt) = &instance.proof {
                doubts.entry(doubt.to_string()).or_default().push(instance);
            }
        }
        doubts
    }

    /// A name such as `i8/f32` for each of `instances`.
    fn labels<'a>(&self, instances: impl Iterator<Item = &'a Instance>) -> Vec<String> {
        let label = |instance: &Instance| names(&instance.telling_types(self.rule)).join("/");
        Vec::from_iter(instances.map(label).collect::<IndexSet<_>>())
    }

    fn list<'a>(&self, instances: impl Iterator<Item = &'a Instance>) -> String {
        match self.labels(instances) {
            few if few.len() <= LISTED + 1 => few.join(" "),
            many => format!("{} and {} more", many[..LISTED].join(" "), many.len() - LISTED),
        }
    }

    pub fn json(&self, sources: &Sources) -> Value {
        let Self { rule, verdict, .. } = self;
        // Programs that read this know four verdicts. An untested rule is one with no types.
        let word = if let Verdict::Untested(_) = verdict { "tested" } else { self.word() };
        let mut object = json!({
            "rule": rule.name,
            "verdict": word,
            "types": names(&verdict.types(rule)),
            "location": sources.position(rule.loc).map(|position| position.to_string()),
        });
        match verdict {
            Verdict::Proved(_) => object["by"] = json!(verdict.means().map(|it| it.to_string())),
            Verdict::Tested(_) => {
                let open = self.doubts().into_iter().map(
                    |(why, open)| json!({ "types": self.labels(open.into_iter()), "reason": why }),
                );
                object["open"] = open.collect();
            }
            Verdict::Refuted(example) => {
                let subject = example.subject(rule);
                let inputs = subject.variables.iter().zip(&example.inputs);
                let inputs = inputs.map(|(it, value)| (it.name.clone(), value.to_string().into()));
                object["counterexample"] = json!({
                    "inputs": inputs.collect::<Map<_, _>>(),
                    "left": example.lhs.to_string(),
                    "right": example.rhs.to_string(),
                    "replayed": self.replay.is_ok(),
                });
            }
            Verdict::Inexact => {}
            Verdict::Untested(why) => object["untested"] = json!(why),
        }
        for (field, time) in ["prove_ms", "load_ms"].into_iter().zip(self.times.iter().flatten()) {
            object[field] = json!(time.as_micros() as f64 / 1000.0);
        }
        object
    }
}

fn names(types: &[Type]) -> Vec<String> {
    types.iter().map(Type::to_string).collect()
}

/// The types, with `i3..i64` for a run of widths.
fn runs(types: &[Type]) -> String {
    let follows = |&a: &Type, &b: &Type| {
        (1..64).any(|width| [a, b] == [width, width + 1].map(|n| Type::number(Scalar::Int(n))))
    };
    let run = |run: &[Type]| match run {
        [first, _, .., last] => format!("{first}..{last}"),
        _ => names(run).join(" "),
    };
    types.chunk_by(follows).map(run).collect::<Vec<_>>().join(" ")
}
