//! Counts the ops that `ovir opt -O2 --cost count` and `mlir-opt` leave in generated modules.

use clap::Parser;
use ovir::{Format, Settings, Workbench};
use ovir_benches::peers::{Outcome, Tools, heading, run, try_within, write_input};
use ovir_benches::{Control, front_end_module, mixed_module};
use ovir_fuzzer::Generator;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PEER_PIPELINE: &str = "--pass-pipeline=builtin.module(inline,func.func(mem2reg,canonicalize,\
    cse,sccp,loop-invariant-code-motion,canonicalize,cse),symbol-dce)";
/// On a few of the fuzzer's programs `mlir-opt` does not end.
const PATIENCE: Duration = Duration::from_secs(5);

/// Counts the ops that Ovir and `mlir-opt` leave, constants and yields aside.
#[derive(Parser)]
struct Flags {
    /// How many functions, or programs, each kind of module has
    #[arg(long, default_value_t = 60)]
    count: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the inputs and both outputs in this folder
    #[arg(long)]
    keep: Option<PathBuf>,
    #[command(flatten)]
    tools: Tools,
}

/// The fuzzer's programs, with arguments for `main` so that they do not fold to their results.
fn fuzzed(seed: u64, count: usize) -> Outcome<Vec<String>> {
    let mut bench = Workbench::new();
    // With no rules to plant, the programs owe nothing to Ovir's library.
    let settings = Settings { default_rules: false, ..Settings::default() };
    let rules = bench.rules(&settings)?;
    let profile = ovir::fuzz::profile(Format::Mlir);
    let generator = Generator::new(bench.registry(), rules, profile).with_arguments();
    let write = |seed| bench.write(generator.generate(seed, 30), Format::Mlir, Default::default());
    Ok((seed..).take(count).map(write).collect::<Result<_, _>>()?)
}

/// Counts in the generic form that `mlir-opt` prints, so that one judge reads and counts for both.
fn count_ops(tools: &Tools, file: &Path) -> Outcome<usize> {
    let generic = file.with_extension("generic");
    run(&mut tools.mlir_opt(&["--mlir-print-op-generic"], file, &generic))?;
    let text = std::fs::read_to_string(generic)?;
    let names = text.lines().filter_map(|line| line.split_once("\"(")?.0.rsplit('"').next());
    Ok(names
        .filter(|name| !["arith.constant", "scf.yield", "builtin.module"].contains(name))
        .count())
}

/// The ops of `input`, and those that Ovir and `mlir-opt` leave, unless that fails or hangs.
fn compare(tools: &Tools, input: &Path) -> Outcome<Option<[usize; 3]>> {
    let before = count_ops(tools, input)?;
    let [ours, theirs] = ["ovir.mlir", "peer.mlir"].map(|end| input.with_extension(end));
    run(&mut tools.ovir(&["-O2", "--cost=count"], input, &ours)?)?;
    let status = try_within(&mut tools.mlir_opt(&[PEER_PIPELINE], input, &theirs), PATIENCE)?;
    if !status.is_some_and(|status| status.success()) {
        return Ok(None);
    }
    Ok(Some([before, count_ops(tools, &ours)?, count_ops(tools, &theirs)?]))
}

fn main() -> Outcome<()> {
    let Flags { count, seed, keep, tools } = Flags::parse();
    let scratch = tempfile::tempdir()?;
    let folder = keep.as_deref().unwrap_or(scratch.path());
    std::fs::create_dir_all(folder)?;
    // Inlining all calls of one large module would multiply its size, so this kind comes in parts.
    let mixed = (seed..).take(count.div_ceil(4)).map(|seed| mixed_module(seed, 4, 96));
    let kinds = [
        ("Mixed", mixed.collect()),
        ("Mixed, no calls", (seed..).take(count).map(|seed| mixed_module(seed, 1, 96)).collect()),
        ("Front end, `scf`", vec![front_end_module(seed, Control::Scf, count, 200).text]),
        ("Front end, `cf`", vec![front_end_module(seed, Control::Cf, count, 200).text]),
        ("The fuzzer's", fuzzed(seed, count)?),
    ];
    heading(&["Modules", "Ops", "Left by Ovir", "By mlir-opt", "Ratio", "Left out"]);
    for (name, modules) in kinds {
        let (mut totals, mut left_out) = ([0; 3], 0);
        for (index, text) in modules.iter().enumerate() {
            match compare(&tools, &write_input(folder, &format!("{name} {index}"), text)?)? {
                Some(counts) => totals.iter_mut().zip(counts).for_each(|(sum, n)| *sum += n),
                None => left_out += 1,
            }
        }
        let [before, ours, theirs] = totals;
        let ratio = ours as f64 / theirs as f64;
        println!("| {name} | {before} | {ours} | {theirs} | {ratio:.3} | {left_out} |");
    }
    Ok(())
}
