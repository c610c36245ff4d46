//! What a campaign did and found, as it is saved, merged and shown.

use super::{Fault, Gap};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub programs: u64,
    /// How many of those were run before and after the optimizer, and how many a pass refused.
    pub ran: u64,
    pub refused: u64,
    pub mean_ops: f64,
    /// Summed over the shards.
    pub seconds: f64,
    pub findings: Vec<Finding>,
    /// The seed of each run that is part of this one, with its shard.
    pub shards: Vec<(u64, Shard)>,
    /// The flags that all those runs share.
    pub settings: String,
    /// How many times each rule fired.
    pub rules: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub fault: Fault,
    /// Where the shrunk program is, and its size.
    pub file: String,
    pub ops: usize,
    /// The command that reproduces it.
    pub command: String,
    /// How many more programs showed it.
    pub duplicates: u64,
}

/// Every `count`th program of a campaign.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u64,
    pub count: u64,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    /// Shard 0 is the last, so that jobs may be counted from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(k, n): (&str, &str)| k.parse::<u32>().ok().zip(n.parse::<u32>().ok());
        match text.split_once('/').and_then(parse) {
            Some((number, count @ 1..)) if number <= count => {
                let number = if number == 0 { count } else { number };
                Ok(Self { number: number.into(), count: count.into() })
            }
            _ => Err("expected K/N, such as 3/8, with K at most N"),
        }
    }
}

impl Shard {
    /// Whether the two have a program in common, given one seed.
    fn overlaps(self, other: Self) -> bool {
        let (mut gcd, mut rest) = (self.count, other.count);
        while rest != 0 {
            (gcd, rest) = (rest, gcd % rest);
        }
        self.number.abs_diff(other.number).is_multiple_of(gcd)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl Summary {
    /// The `format` of a saved summary. Its number goes up when a field changes its meaning.
    pub const FORMAT: &str = "ovir-fuzz/1";

    /// One line of JSON.
    pub fn to_json(&self) -> String {
        let mut json = serde_json::to_value(self).expect("every key is a string");
        json["format"] = Self::FORMAT.into();
        json.to_string()
    }

    pub fn from_json(line: &str) -> Result<Self, String> {
        let json: serde_json::Value = serde_json::from_str(line).map_err(|why| why.to_string())?;
        match json["format"].as_str() {
            Some(Self::FORMAT) => serde_json::from_value(json).map_err(|why| why.to_string()),
            Some(other) => Err(format!("its format is `{other}`, not `{}`", Self::FORMAT)),
            None => Err("it is not a result of `ovir fuzz --json`".into()),
        }
    }

    pub(super) fn add_programs(&mut self, count: u64, ops: f64) {
        let before = self.mean_ops * self.programs as f64;
        self.programs = self.programs.saturating_add(count);
        self.mean_ops = (before + ops) / self.programs.max(1) as f64;
    }

    pub(crate) fn add_verdict(&mut self, gap: Option<&Gap>) {
        self.ran += u64::from(gap.is_none());
        self.refused += u64::from(gap == Some(&Gap::Refused));
    }

    pub(super) fn add_firings(&mut self, fired: BTreeMap<String, u64>) {
        for (rule, count) in fired {
            let total = self.rules.entry(rule).or_default();
            *total = total.saturating_add(count);
        }
    }

    pub(super) fn finding_like(&mut self, fault: &Fault) -> Option<&mut Finding> {
        self.findings.iter_mut().find(|known| known.fault.is_like(fault))
    }

    /// Of two findings with one cause, the smaller stays. It refuses a run with other settings, and
    /// one that would count a program twice.
    pub fn merge(&mut self, other: Self) -> Result<(), String> {
        let (own, earlier) = (&other.settings, &self.settings);
        if own != earlier && !earlier.is_empty() {
            return Err(format!("it was run with `{own}`, and the earlier ones with `{earlier}`"));
        }
        for &(seed, shard) in &other.shards {
            let earlier = self.shards.iter().find(|it| it.0 == seed && it.1.overlaps(shard));
            let Some(&(_, earlier)) = earlier else { continue };
            return Err(match earlier == shard {
                true => format!("shard {shard} of seed {seed} is given twice"),
                false => format!("shard {shard} of seed {seed} overlaps shard {earlier}"),
            });
        }
        self.settings = other.settings;
        self.ran = self.ran.saturating_add(other.ran);
        self.refused = self.refused.saturating_add(other.refused);
        self.add_programs(other.programs, other.mean_ops * other.programs as f64);
        self.add_firings(other.rules);
        self.seconds += other.seconds;
        self.shards.extend(other.shards);
        for finding in other.findings {
            let Some(known) = self.finding_like(&finding.fault) else {
                self.findings.push(finding);
                continue;
            };
            let duplicates = known.duplicates.saturating_add(finding.duplicates).saturating_add(1);
            if finding.ops < known.ops {
                *known = finding;
            }
            known.duplicates = duplicates;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} ops): {}", self.file, self.ops, self.fault)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, ran, refused, mean_ops, seconds, findings, rules, .. } = self;
        findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        writeln!(f, "programs: {programs}, of {mean_ops:.0} ops on average, in {seconds:.1} s")?;
        writeln!(f, "run and compared: {ran}; refused by a pass: {refused}")?;
        let idle: Vec<_> = rules.iter().filter(|rule| *rule.1 == 0).map(|rule| &**rule.0).collect();
        if !rules.is_empty() {
            writeln!(f, "rules fired: {} of {}", rules.len() - idle.len(), rules.len())?;
        }
        if !idle.is_empty() {
            writeln!(f, "never fired: {}", ovir_measure::few_of(&idle))?;
        }
        writeln!(f, "findings: {}", findings.len())
    }
}
