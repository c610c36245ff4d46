//! Times whole `ovir opt` and `mlir-opt` processes on one generated module, and counts their output.

use clap::Parser;
use ovir_benches::mixed_module;
use ovir_benches::peers::{Outcome, Tools, op_count, run, wall_time};
use std::path::PathBuf;

/// Each level, with the flags that ask `mlir-opt` for the same job.
const MATCHES: [(&str, &[&str]); 3] = [
    ("-O0", &[]),
    ("-O1", &["--pass-pipeline=builtin.module(func.func(canonicalize,cse))"]),
    (
        "-O2",
        &[
            "--pass-pipeline=builtin.module(func.func(mem2reg,canonicalize,cse,sccp,loop-invariant-code-motion,canonicalize,cse))",
        ],
    ),
];

/// Times `ovir opt` beside `mlir-opt` on a generated module.
#[derive(Parser)]
struct Flags {
    #[arg(long, default_value_t = 2000)]
    functions: usize,
    /// About how many ops each function has
    #[arg(long, default_value_t = 96)]
    ops: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the module in this file
    #[arg(long)]
    keep: Option<PathBuf>,
    #[command(flatten)]
    tools: Tools,
}

fn main() -> Outcome<()> {
    let Flags { functions, ops, seed, keep, tools } = Flags::parse();
    let folder = tempfile::tempdir()?;
    let [input, ours, theirs] =
        ["in.mlir", "ovir.mlir", "peer.mlir"].map(|name| folder.path().join(name));
    let input = keep.unwrap_or(input);
    std::fs::write(&input, mixed_module(seed, functions, ops))?;
    println!("{} ops in {functions} functions\n", op_count(&input)?);
    println!("| Level | Ovir | mlir-opt | Times as fast | Ops left by Ovir | By mlir-opt |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (level, peer_flags) in MATCHES {
        let commands =
            [tools.ovir(&[level], &input, &ours)?, tools.mlir_opt(peer_flags, &input, &theirs)];
        let [our_time, their_time] = tools.medians(commands, |_, command| wall_time(command))?;
        let (our_ops, their_ops, ratio) =
            (op_count(&ours)?, op_count(&theirs)?, their_time / our_time);
        println!(
            "| `{level}` | {our_time:.3} s | {their_time:.3} s | {ratio:.1} | {our_ops} | {their_ops} |"
        );
        // A fast result counts only if the peer accepts it.
        run(&mut tools.mlir_opt(&[], &ours, &theirs))?;
    }
    Ok(())
}
