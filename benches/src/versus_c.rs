//! Running Bril programs beside their translations to C.

use crate::peers::{Outcome, heading, output};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub struct Kernels {
    /// Bril programs that take no arguments, each with its `.out` beside it
    #[arg(required = true)]
    programs: Vec<PathBuf>,
    /// A translator of Bril on standard input to C
    #[arg(long)]
    bril2c: PathBuf,
    #[arg(long, default_value = "clang")]
    clang: PathBuf,
}

impl Kernels {
    pub fn to_c(&self, program: &Path) -> Outcome<String> {
        let translated = output(Command::new(&self.bril2c).stdin(File::open(program)?))?;
        Ok(String::from_utf8(translated.stdout)?)
    }

    /// Writes `text` to `source`, and builds that with Bril's arithmetic. Gives the executable.
    pub fn build(&self, source: &Path, text: &str, flags: &[&str]) -> Outcome<PathBuf> {
        fs::write(source, text)?;
        let built = source.with_extension("exe");
        let mut clang = Command::new(&self.clang);
        clang.arg(source).args(flags).args(["-w", "-fwrapv", "-ffp-contract=off", "-lm"]);
        output(clang.arg("-o").arg(&built))?;
        Ok(built)
    }

    /// Prints a table with each program's `seconds` for pairs of a peer and Ovir, and their ratios.
    pub fn tabulate<const N: usize>(
        &self,
        pairs: [[&str; 2]; N],
        seconds: impl Fn(&Path) -> Outcome<[[f64; 2]; N]>,
    ) -> Outcome<()> {
        let columns = pairs.into_iter().flat_map(|[peer, ovir]| [peer, ovir, "Ratio"]);
        heading(&["Program"].into_iter().chain(columns).collect::<Vec<_>>());
        let mut means = [1.0; N];
        for program in &self.programs {
            let mut row = format!("| {} |", program.file_stem().unwrap_or_default().display());
            for (mean, [peer, ovir]) in means.iter_mut().zip(seconds(program)?) {
                row +=
                    &format!(" {:.3} ms | {:.3} ms | {:.2} |", 1e3 * peer, 1e3 * ovir, ovir / peer);
                *mean *= (ovir / peer).powf(1.0 / self.programs.len() as f64);
            }
            println!("{row}");
        }
        println!("| Geometric mean |{}", means.map(|mean| format!(" | | {mean:.2} |")).concat());
        Ok(())
    }
}

/// Holds what `program` printed in some `runs` against its `.out` file.
pub fn check_output(program: &Path, printed: &[u8], runs: usize) -> Outcome<()> {
    let expected = program.with_extension("out");
    let name = expected.display();
    let once = fs::read(&expected).map_err(|error| format!("cannot read {name}: {error}"))?;
    if printed != once.repeat(runs) {
        return Err(format!("a run printed something other than {name}").into());
    }
    Ok(())
}
