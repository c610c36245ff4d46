//! Running Ovir and `mlir-opt` side by side.

use ovir::{Format, Workbench};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(clap::Args)]
pub struct Tools {
    /// The `ovir` binary [default: the one beside this benchmark]
    #[arg(long)]
    ovir: Option<PathBuf>,
    #[arg(long, default_value = "mlir-opt-22")]
    mlir_opt: PathBuf,
    /// How many times to run each command
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

impl Tools {
    /// `ovir` with the subcommand `name`.
    pub fn subcommand(&self, name: &str) -> Outcome<Command> {
        let beside = std::env::current_exe()?.with_file_name("ovir");
        let mut command = Command::new(self.ovir.as_ref().unwrap_or(&beside));
        command.arg(name);
        Ok(command)
    }

    /// `ovir opt` with `flags`, from `input` to `output`.
    pub fn ovir(&self, flags: &[&str], input: &Path, output: &Path) -> Outcome<Command> {
        let mut command = self.subcommand("opt")?;
        command.args(flags).arg(input).arg("-o").arg(output);
        Ok(command)
    }

    pub fn mlir_opt(&self, flags: &[&str], input: &Path, output: &Path) -> Command {
        let mut command = Command::new(&self.mlir_opt);
        command.args(flags).arg(input).arg("-o").arg(output);
        command
    }

    /// The median of what `measure` gives for each command. They take turns, to share any noise.
    pub fn medians<const N: usize>(
        &self,
        mut commands: [Command; N],
        measure: impl Fn(usize, &mut Command) -> Outcome<Duration>,
    ) -> Outcome<[f64; N]> {
        let mut times = [const { Vec::new() }; N];
        for _ in 0..self.runs {
            for (index, command) in commands.iter_mut().enumerate() {
                times[index].push(measure(index, command)?);
            }
        }
        Ok(times.map(|mut times| {
            times.sort();
            times[times.len() / 2].as_secs_f64()
        }))
    }
}

/// Runs a command that must succeed.
pub fn output(command: &mut Command) -> Outcome<Output> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output)
}

/// The same, and gives what it wrote to standard error.
pub fn run(command: &mut Command) -> Outcome<String> {
    Ok(String::from_utf8_lossy(&output(command)?.stderr).into_owned())
}

/// Runs a command for at most `limit`. Gives its exit status, or `None` if it had to be stopped.
pub fn try_within(command: &mut Command, limit: Duration) -> Outcome<Option<ExitStatus>> {
    let (start, mut child) = (Instant::now(), command.stderr(Stdio::null()).spawn()?);
    while child.try_wait()?.is_none() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(10));
    }
    let status = child.try_wait()?;
    child.kill()?;
    child.wait()?;
    Ok(status)
}

pub fn wall_time(command: &mut Command) -> Outcome<Duration> {
    let start = Instant::now();
    run(command)?;
    Ok(start.elapsed())
}

/// The wall time that a command with `--mlir-timing` reports in the row called `name`.
pub fn timed_row(command: &mut Command, name: &str) -> Outcome<Duration> {
    let report = run(command)?;
    let row = report.lines().find(|line| line.ends_with(name));
    // Wall time is the last column of plain numbers; a percentage ends in a sign.
    let seconds =
        row.and_then(|row| row.split_whitespace().rev().find_map(|word| word.parse().ok()));
    Ok(Duration::from_secs_f64(seconds.ok_or_else(|| format!("no `{name}` in:\n{report}"))?))
}

/// Writes `text` to a file of `folder` that is named after the words of `name`.
pub fn write_input(folder: &Path, name: &str, text: &str) -> Outcome<PathBuf> {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let path = folder.join(words.join("-").to_lowercase() + ".mlir");
    std::fs::write(&path, text)?;
    Ok(path)
}

/// Prints the top of a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

/// How many ops an MLIR file holds, implicit terminators included.
pub fn op_count(path: &Path) -> Outcome<usize> {
    let mut bench = Workbench::new();
    let source = bench.load(path)?;
    Ok(bench.read(&source, Format::Mlir)?.op_count())
}
