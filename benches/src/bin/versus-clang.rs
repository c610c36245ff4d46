//! Times Ovir's native code beside `clang -O3` on C that is translated from the same Bril.
//!
//! Only the processor time of execution counts. In each round every contender runs over and over for
//! at least 100 ms in one process, and its figure is the fastest of all its runs. Every run's output is
//! checked.

use clap::Parser;
use ovir::interp::Limits;
use ovir::native::{Jit, JitOptions};
use ovir::{Format, Settings, Workbench};
use ovir_benches::peers::{Outcome, output};
use ovir_benches::versus_c::{Kernels, check_output};
use rustix::time::{ClockId, clock_gettime};
use std::path::{Path, PathBuf};
use std::process::Command;

#[global_allocator]
static ALLOCATOR: ovir::cli::Allocator = ovir::cli::Allocator;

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

/// Times `--emit llvm` and the JIT beside optimized C.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    kernels: Kernels,
    #[arg(short = 'p', long, default_value = "O2")]
    pipeline: String,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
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
    fn round(&mut self) -> Outcome<(Vec<u8>, Vec<f64>)> {
        match self {
            Self::Executable(path) => {
                let output = output(Command::new(path).arg(ROUND_SECONDS.to_string()))?;
                let times = str::from_utf8(&output.stderr)?.lines().map(|line| Ok(line.parse()?));
                Ok((output.stdout, times.collect::<Outcome<_>>()?))
            }
            Self::Jit(jit) => {
                let (mut printed, mut times, end) = (Vec::new(), Vec::new(), now() + ROUND_SECONDS);
                while let start = now()
                    && start < end
                {
                    jit.run_trusted(&[], &Limits::default(), &mut printed)?;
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

impl Flags {
    /// C, Ovir's LLVM IR, C without vectors, and the JIT.
    fn contenders(&self, program: &Path, folder: &Path) -> Outcome<[Contender; 4]> {
        let driver = folder.join("driver.c");
        std::fs::write(&driver, DRIVER)?;
        let build = |name: &str, text: &str, flags: &[&str]| {
            let flags =
                [&["-O3", driver.to_str().ok_or("a path is not UTF-8")?][..], flags].concat();
            self.kernels.build(&folder.join(name), text, &flags).map(Contender::Executable)
        };
        // Only `main` may fall off its end.
        let c = self.kernels.to_c(program)?.replace("int main(", "int program(");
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
            build("vector.c", &c, &["-DFLUSH"])?,
            build("ovir.ll", &llvm, &[])?,
            build("scalar.c", &c, &["-fno-vectorize", "-fno-slp-vectorize"])?,
            Contender::Jit(Jit::new(&native, JitOptions { optimize: self.cranelift_opt })?.into()),
        ])
    }

    fn seconds(&self, program: &Path) -> Outcome<[[f64; 2]; 2]> {
        let folder = tempfile::tempdir()?;
        let mut contenders = self.contenders(program, folder.path())?;
        let mut best = [[f64::INFINITY; 2]; 2];
        for _ in 0..self.rounds {
            for (contender, best) in contenders.iter_mut().zip(best.as_flattened_mut()) {
                let (printed, times) = contender.round()?;
                check_output(program, &printed, times.len())?;
                *best = times.into_iter().fold(*best, f64::min);
            }
        }
        Ok(best)
    }
}

fn main() -> Outcome<()> {
    let flags = Flags::parse();
    let pairs = [["C", "`--emit llvm`"], ["C without vectors", "JIT"]];
    flags.kernels.tabulate(pairs, |program| flags.seconds(program))
}
