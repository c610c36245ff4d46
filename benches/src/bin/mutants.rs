//! Measures the fuzzer on false mutants of the built-in rules.

use clap::Parser;
use fastrand::Rng;
use ovir::fuzz::{Campaign, Event};
use ovir::rules::{Rule, op_name};
use ovir::{RuleSource, Settings, Workbench};
use ovir_benches::peers::Outcome;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::Duration;

const NAME: &str = "mutant";

/// Puts one false mutant at a time in the place of its rule, and fuzzes -O2 until it is named.
#[derive(Parser)]
struct Flags {
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=5000))]
    mutants: u16,
    /// The seconds that each may take
    #[arg(long, default_value_t = 10)]
    time: u64,
    /// Give each this many programs instead, so that the result does not depend on the machine
    #[arg(long, conflicts_with = "time")]
    programs: Option<u64>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// The text of `rule` with one op, variable or number changed, or with no guard.
fn mutate(rule: &Rule, ops: &[&str], rng: &mut Rng) -> Option<String> {
    let text = rule.to_string();
    let (_, text) = text.split_once(": ")?;
    if let Some((unguarded, _)) = text.split_once(" if ").filter(|_| rng.u8(..4) == 0) {
        return Some(unguarded.into());
    }
    let mut words: Vec<_> = text.split_inclusive([' ', '(', ')', ':']).map(String::from).collect();
    let word = rng.choice(&mut words)?;
    let (old, end) = word.split_at(word.trim_end_matches([' ', '(', ')', ':']).len());
    let new = match old.parse::<i64>() {
        Ok(number) => number.wrapping_add(rng.choice([1, -1])?).to_string(),
        _ if old.starts_with(['?', '#']) => rng.choice(&rule.variables)?.name.clone(),
        _ if ops.contains(&old) => rng.choice(ops)?.to_string(),
        _ => return None,
    };
    *word = new + end;
    Some(words.concat())
}

fn main() -> Outcome<()> {
    let flags = Flags::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let (mut bench, mut rng) = (Workbench::new(), Rng::with_seed(flags.seed));
    let growing = vec![RuleSource::Named("growing".into())];
    let rules = bench.rules(&Settings { rules: growing, ..Settings::default() })?;
    let ops = bench.registry().ops().filter(|op| op.as_pure().is_some());
    let ops: Vec<_> = ops.map(op_name).collect();

    let (mut seen, mut caught) = (HashSet::new(), Vec::new());
    let time = flags.programs.map_or(Duration::from_secs(flags.time), |_| Duration::MAX);
    let count = flags.programs.unwrap_or(u64::MAX);
    while seen.len() < flags.mutants.into() {
        let original = &rules[rng.usize(..rules.len())];
        let Some(text) = mutate(original, &ops, &mut rng) else { continue };
        let rules = vec![RuleSource::text(NAME, format!("rule {NAME}: {text}"))];
        let alone = Settings { rules, default_rules: false, ..Settings::default() };
        let is_false = matches!(Workbench::new().rules(&alone), Err(ovir::Error::Finding(_)));
        if !is_false || !seen.insert(text.clone()) {
            continue;
        }
        let disabled = vec![original.family().into()];
        let settings = Settings { disabled, default_rules: true, unchecked: true, ..alone };
        let campaign = Campaign { settings, time, count, seed: flags.seed, ..Campaign::default() };
        let summary = campaign.run(&mut Workbench::new(), |event| match event {
            Event::Found(finding, _) if finding.fault.rule.is_some() => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        })?;
        let (programs, seconds, firings) = (summary.programs, summary.seconds, summary.rules[NAME]);
        match summary.findings.iter().find(|it| it.fault.rule.as_deref() == Some(NAME)) {
            Some(finding) if seconds <= time.as_secs_f64() => {
                caught.push(Catch { programs, seconds, firings, ops: finding.ops });
            }
            _ => println!("missed, after {programs} programs and {firings} firings: {text}"),
        }
    }
    println!("caught and named {} of {} false mutants", caught.len(), seen.len());
    let unapplied = caught.iter().filter(|it| it.firings == 0).count();
    println!("caught before the engine had applied them: {unapplied}");
    print_spread("programs until caught", 0, caught.iter().map(|it| it.programs as f64));
    print_spread("seconds until shrunk", 2, caught.iter().map(|it| it.seconds));
    print_spread("ops in the finding", 0, caught.iter().map(|it| it.ops as f64));
    Ok(())
}

struct Catch {
    programs: u64,
    seconds: f64,
    firings: u64,
    ops: usize,
}

fn print_spread(what: &str, digits: usize, figures: impl Iterator<Item = f64>) {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    if let Some(most) = figures.last() {
        println!("{what}: median {:.digits$}, most {most:.digits$}", figures[figures.len() / 2]);
    }
}
