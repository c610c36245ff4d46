//! Times whole `ovir run` processes beside `clang -O0` on C that is translated from the same Bril.

use clap::Parser;
use ovir_benches::peers::{Outcome, Tools, output, wall_time};
use ovir_benches::versus_c::{Kernels, check_output};
use std::process::Command;

/// Times the interpreter beside unoptimized C.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    kernels: Kernels,
    #[command(flatten)]
    tools: Tools,
}

fn main() -> Outcome<()> {
    let (Flags { kernels, tools }, folder) = (Flags::parse(), tempfile::tempdir()?);
    kernels.tabulate([["C at `-O0`", "`ovir run`"]], |program| {
        let built =
            kernels.build(&folder.path().join("plain.c"), &kernels.to_c(program)?, &["-O0"])?;
        let mut commands = [Command::new(built), tools.subcommand("run")?];
        commands[1].arg(program);
        for command in &mut commands {
            check_output(program, &output(command)?.stdout, 1)?;
        }
        Ok([tools.medians(commands, |_, command| wall_time(command))?])
    })
}
