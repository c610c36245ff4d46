//! Times Ovir's native code beside `clang -O3` on C that is translated from the same Bril.
//!
//! Only the processor time of execution counts. In each round every contender runs over and over for at least 100 ms in one
//! process, and its figure is the fastest of all its runs. Every run's output is checked.

use clap::Parser;
use ovir::interp::Limits;
use ovir::native::{Jit, JitOptions};
use ovir::{Format, Settings, Workbench};
use rustix::time::{ClockId, clock_gettime};
use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

#[global_allocator]
static ALLOCATOR: ovir::cli::Allocator = ovir::cli::Allocator;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUND_SECONDS: f64 = 0.1;

/// Calls `program` for `argv[1]` seconds, and writes the time of each run to standard error.
const DRIVER: &str = r#"
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int program(int, char **);
static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}
int main(int argc, char **argv) {
  /* The JIT's allocator keeps freed memory too, so no one pays for fresh pages. */
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_MAX, 0);
  for (double end = now() + atof(argv[1]), start; (start = now()) < end;) {
    program(1, argv);
#ifdef FLUSH
    fflush(stdout);
#endif
    fprintf(stderr, "%.9f\n", now() - start);
  }
}"#;

#[derive(Parser)]
struct Args {
    /// Bril programs that take no arguments, each with its `.out` beside it
    #[arg(required = true)]
    programs: Vec<PathBuf>,
    /// A translator of Bril on standard input to C
    #[arg(long)]
    bril2c: PathBuf,
    #[arg(long, default_value = "clang")]
    clang: PathBuf,
    #[arg(short = 'p', long, default_value = "O2")]
    pipeline: String,
    #[arg(long, default_value_t = 5)]
    rounds: u32,
    /// Let Cranelift's own optimizer run too
    #[arg(long)]
    cranelift_opt: bool,
}

enum Contender {
    Executable(PathBuf),
    Jit(Box<Jit>),
}

impl Contender {
    /// What one round printed, and the seconds of each of its runs.
    fn round(&mut self) -> Result<(Vec<u8>, Vec<f64>)> {
        match self {
            Self::Executable(path) => {
                let output = succeed(Command::new(path).arg(ROUND_SECONDS.to_string()))?;
                let times = str::from_utf8(&output.stderr)?.lines().map(|line| Ok(line.parse()?));
                Ok((output.stdout, times.collect::<Result<_>>()?))
            }
            Self::Jit(jit) => {
                let (mut printed, mut times, end) = (Vec::new(), Vec::new(), now() + ROUND_SECONDS);
                while let start = now()
                    && start < end
                {
                    jit.run(&[], &Limits::default(), &mut printed)?;
                    times.push(now() - start);
                }
                Ok((printed, times))
            }
        }
    }
}

fn now() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

fn succeed(command: &mut Command) -> Result<Output> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    match output.status.success() {
        true => Ok(output),
        false => {
            Err(format!("{command:?} failed\n{}", String::from_utf8_lossy(&output.stderr)).into())
        }
    }
}

impl Args {
    fn build(&self, source: &Path, text: &str, flags: &[&str]) -> Result<Contender> {
        let (driver, built) = (source.with_file_name("driver.c"), source.with_extension("out"));
        fs::write(&driver, DRIVER)?;
        fs::write(source, text)?;
        let mut clang = Command::new(&self.clang);
        clang.args(["-O3", "-w", "-fwrapv", "-ffp-contract=off"]).args(flags);
        succeed(clang.args([source, &driver]).args(["-lm", "-o"]).arg(&built))?;
        Ok(Contender::Executable(built))
    }

    /// C, Ovir's LLVM IR, C without vectors, and the JIT.
    fn contenders(&self, program: &Path, folder: &Path) -> Result<[Contender; 4]> {
        let c = succeed(Command::new(&self.bril2c).stdin(File::open(program)?))?.stdout;
        let c = String::from_utf8(c)?.replace("int main(", "int program(");
        let c = format!("{}return 0; }}", c.trim_end().trim_end_matches('}'));

        let mut bench = Workbench::new();
        let pipeline = bench.pipeline(&self.pipeline, &Settings::default(), Format::Llvm)?;
        let source = bench.load(program)?;
        let mut module = bench.read(&source, Format::Bril)?;
        ovir::pass::Manager::default().run(&pipeline, &mut module).map_err(ovir::Error::from)?;
        let native = bench.native(module, "main")?;
        let llvm = native.to_llvm(bench.sources()).replace("i32 @main(", "i32 @program(");
        Ok([
            // Ovir's `main` flushes its output, and the JIT does not.
            self.build(&folder.join("vector.c"), &c, &["-DFLUSH"])?,
            self.build(&folder.join("ovir.ll"), &llvm, &[])?,
            self.build(&folder.join("scalar.c"), &c, &["-fno-vectorize", "-fno-slp-vectorize"])?,
            Contender::Jit(Jit::new(&native, JitOptions { optimize: self.cranelift_opt })?.into()),
        ])
    }

    fn milliseconds(&self, program: &Path) -> Result<[f64; 4]> {
        let (folder, expected) = (tempfile::tempdir()?, fs::read(program.with_extension("out"))?);
        let mut contenders = self.contenders(program, folder.path())?;
        let mut best = [f64::INFINITY; 4];
        for _ in 0..self.rounds {
            for (contender, best) in contenders.iter_mut().zip(&mut best) {
                let (printed, times) = contender.round()?;
                if printed != expected.repeat(times.len()) {
                    return Err(format!("{} printed the wrong thing", program.display()).into());
                }
                *best = times.iter().fold(*best, |best, time| best.min(1e3 * time));
            }
        }
        Ok(best)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!("| Program | C, ms | LLVM, ms | Ratio | Scalar C, ms | JIT, ms | Ratio |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut means = [1.0; 2];
    for program in &args.programs {
        let [c, llvm, scalar, jit] = args.milliseconds(program)?;
        let ratios @ [of_llvm, of_jit] = [llvm / c, jit / scalar];
        let name = program.file_stem().unwrap_or_default().display();
        println!(
            "| {name} | {c:.3} | {llvm:.3} | {of_llvm:.2} | {scalar:.3} | {jit:.3} | {of_jit:.2} |"
        );
        for (mean, ratio) in means.iter_mut().zip(ratios) {
            *mean *= ratio.powf(1.0 / args.programs.len() as f64);
        }
    }
    println!("| Geometric mean | | | {:.2} | | | {:.2} |", means[0], means[1]);
    Ok(())
}
