//! What a campaign tests, and the drawing of random pipelines.

use crate::command::Command;
use fastrand::Rng;
use ovir_pass::{Catalog, OptionDef, OptionValue, PassDef};

const MOST_STEPS: u32 = 24;

#[derive(Clone, Debug)]
pub enum Optimizer {
    /// Pipeline text.
    Pipeline(String),
    /// Other passes and options for each program.
    RandomPipelines,
    /// Someone else's, from standard input to standard output.
    External(Command),
}

/// The text of each step of the random pipeline that goes with a program's seed.
pub(super) fn random_steps(catalog: &Catalog, seed: u64) -> Vec<String> {
    let rng = &mut Rng::with_seed(!seed);
    let passes: Vec<_> = catalog.passes().collect();
    let pass = |rng: &mut Rng| random_use(passes[rng.u32(..passes.len() as u32) as usize], rng);
    let count = rng.u32(1..=MOST_STEPS);
    let step = |_| match rng.u8(..32) {
        0 => format!("fixpoint({},{})", pass(rng), pass(rng)),
        // Few passes do as much as this one.
        1..4 => "saturate".into(),
        _ => pass(rng),
    };
    (0..count).map(step).collect()
}

fn random_use(pass: &PassDef, rng: &mut Rng) -> String {
    let set = |option: &OptionDef| {
        let value = match option.default {
            OptionValue::Flag(_) => rng.bool().to_string(),
            OptionValue::Count(default) => rng.u32(..=default.saturating_mul(2)).to_string(),
            OptionValue::Word(words, _) => words[rng.u32(..words.len() as u32) as usize].into(),
        };
        rng.bool().then(|| format!("{}={value}", option.name))
    };
    match pass.options.iter().filter_map(set).collect::<Vec<_>>().join(" ") {
        options if options.is_empty() => pass.name.into(),
        options => format!("{}{{{options}}}", pass.name),
    }
}
