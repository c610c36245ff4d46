//! What a campaign tests: the running of another optimizer, and the drawing of random pipelines.

use super::{Fault, Kind};
use crate::command::{Command, End, Output};
use crate::{Error, Format, Workbench};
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

/// What `command` makes of `text`. An interrupt looks like a timeout.
pub(crate) fn filter(command: &Command, text: &str) -> Result<String, Fault> {
    let Output { end, stdout, stderr } =
        command.output(text).map_err(|why| Fault::new(Kind::Error, why))?;
    match end {
        _ if end.is_success() => Ok(stdout),
        End::Exited(status) => {
            let first = stderr.lines().next().map(|line| format!(", after {line:?}"));
            let message = format!("it ended with {status}{}", first.unwrap_or_default());
            Err(Fault::new(Kind::Crash, message))
        }
        End::OutOfTime | End::Interrupted => {
            let time = command.timeout.unwrap_or_default();
            Err(Fault::new(Kind::Timeout, format!("it was still running after {time:?}")))
        }
    }
}

/// Refuses a command that fails even on a trivial program, as one with a mistyped flag does.
pub(crate) fn try_out(command: &Command, format: Format) -> Result<(), Error> {
    const BRIL: &str = "@main { one: int = const 1; print one; }";
    const MLIR: &str = "func.func @main() -> i64 { %0 = arith.constant 1 : i64 return %0 : i64 }";
    let (text, from) = if format.is_bril() { (BRIL, Format::Bril) } else { (MLIR, Format::Mlir) };
    let mut bench = Workbench::new();
    let module = bench.read_text("<trivial>", text, from)?;
    let output = command.output(&bench.write(module, format, Default::default())?)?;
    match output.end {
        End::Exited(status) if !status.success() => Err(Error::unlocated(format!(
            "`{command}` fails even on a trivial program in the format `{}`, with {status}{}",
            super::format_name(format),
            output.complaint()
        ))),
        _ => Ok(()),
    }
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
