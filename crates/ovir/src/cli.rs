//! The command line. Results go to standard output and all else to standard error.

mod bench;
mod engine;
mod expectations;
mod explain;
mod extract;
mod flags;
mod fuzz;
mod list;
mod merge;
mod opt;
mod output;
mod prove;
mod reduce;
mod report;
mod results;
mod run;

use crate::{Error, Workbench};
use clap::Parser;
use std::process::ExitCode;

/// The `#[global_allocator]` that the command is tuned for.
pub use mimalloc::MiMalloc as Allocator;

/// Optimizes MLIR and Bril by equality saturation.
///
/// Exit status: 0 for success, 1 for a finding (a trap, a false rule), 2 for bad input or usage.
#[derive(Parser)]
#[command(name = "ovir", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N", global = true)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Optimize a program
    Opt(opt::Opt),
    /// Run a program in the interpreter, which checks every memory access, or as native code
    Run(run::Run),
    /// Prove or refute rules
    Prove(prove::Prove),
    /// Say which rules changed each value, or why one did not fire
    Explain(explain::Explain),
    /// Look for miscompilations in generated programs, shrink them and name their causes
    Fuzz(fuzz::Fuzz),
    /// Shrink a program for as long as a command accepts it, or a pipeline gets it wrong
    Reduce(reduce::Reduce),
    /// Check and measure pipelines on programs, and say which passes and rules pay
    Bench(bench::Bench),
    /// Combine the shards of a campaign or of a benchmark
    Merge(merge::Merge),
    /// Choose the cheapest terms of an e-graph, counting shared work once
    Extract(extract::Extract),
    /// List the ops, passes, rules or pipelines
    List(list::List),
}

/// Runs the command line on `bench`, with whatever dialects have been registered there.
pub fn main(mut bench: Workbench) -> ExitCode {
    let cli = Cli::parse();
    let threads = cli.threads.map_or(0, usize::from);
    let result = match crate::thread_pool(threads) {
        Err(error) => Err(vec![error]),
        Ok(pool) => pool.install(|| match &cli.command {
            Command::Opt(opt) => opt.run(&mut bench),
            Command::Run(run) => run.run(&mut bench).map_err(|error| vec![error]),
            Command::Prove(prove) => prove.run(&mut bench).map_err(|error| vec![error]),
            Command::Explain(explain) => explain.run(&mut bench).map_err(|error| vec![error]),
            Command::Fuzz(fuzz) => fuzz.run(&mut bench).map_err(|error| vec![error]),
            Command::Reduce(reduce) => reduce.run(&mut bench).map_err(|error| vec![error]),
            Command::Bench(it) => it.run(&mut bench).map_err(|error| vec![error]),
            Command::Merge(merge) => merge.run(&mut bench).map_err(|error| vec![error]),
            Command::Extract(extract) => extract.run(&mut bench).map_err(|error| vec![error]),
            Command::List(list) => list.run(&mut bench).map_err(|error| vec![error]),
        }),
    };
    let errors = result.err().unwrap_or_default();
    output::warn(&bench.take_warnings(), bench.sources());
    let color = output::has_color();
    errors.iter().for_each(|error| output::note(bench.render(error, color).trim_end()));
    let status = |error: &Error| match error {
        Error::Finding(_) => 1,
        Error::Input(_) => 2,
    };
    errors.iter().map(status).max().unwrap_or(0).into()
}
