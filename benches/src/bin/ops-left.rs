//! Counts the ops that `ovir opt -O2 --cost count` and `mlir-opt` leave in generated modules.

use clap::Parser;
use ovir::{Format, Settings, Workbench};
use ovir_benches::peers::{Outcome, Tools, heading, run, write_input};
use ovir_benches::{Control, front_end_module, mixed_module};
use ovir_fuzzer::Generator;
use std::path::{Path, PathBuf};

const PEER_PIPELINE: &str = "--pass-pipeline=builtin.module(inline,func.func(mem2reg,canonicalize,\
    cse,sccp,loop-invariant-code-motion,canonicalize,cse),symbol-dce)";

/// Counts the ops that Ovir and `mlir-opt` leave, constants and yields aside.
#[derive(Parser)]
struct Flags {
    /// How many functions, or programs, each kind of module has
    #[arg(long, default_value_t = 200)]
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
    run(&mut tools.mlir_opt(&["--split-input-file", "--mlir-print-op-generic"], file, &generic))?;
    let text = std::fs::read_to_string(generic)?;
    let names = text.lines().filter_map(|line| line.split_once("\"(")?.0.rsplit('"').next());
    Ok(names
        .filter(|name| !["arith.constant", "scf.yield", "builtin.module"].contains(name))
        .count())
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
    heading(&["Modules", "Ops", "Left by Ovir", "By mlir-opt", "Ratio"]);
    for (name, parts) in kinds {
        let input = write_input(folder, name, &parts.join("// -----\n"))?;
        let [ours, theirs] = ["ovir.mlir", "peer.mlir"].map(|end| input.with_extension(end));
        run(&mut tools.ovir(&["--split-input-file", "-O2", "--cost=count"], &input, &ours)?)?;
        run(&mut tools.mlir_opt(&["--split-input-file", PEER_PIPELINE], &input, &theirs))?;
        let [before, ours, theirs] = [input, ours, theirs].map(|file| count_ops(&tools, &file));
        let (before, ours, theirs) = (before?, ours?, theirs?);
        println!("| {name} | {before} | {ours} | {theirs} | {:.3} |", ours as f64 / theirs as f64);
    }
    Ok(())
}
