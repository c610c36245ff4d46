//! Native code against the interpreter.
//!
//! The tests that need `clang`, which `$CLANG` may name, are ignored by default.

mod failures;
mod primitives;
mod programs;

use ovir::interp::{Limits, Stop};
use ovir::ir::Module;
use ovir::native::{Jit, JitOptions};
use ovir::{Format, Workbench};
use std::io::Write;
use std::process::Command;

/// A program, and the engines that run it. Each gives what `ovir run` would write to standard output,
/// and then the first line of any error.
struct Subject {
    bench: Workbench,
    module: Module,
}

impl Subject {
    fn new(text: &str) -> Self {
        Self::on(Workbench::new(), text)
    }

    fn on(mut bench: Workbench, text: &str) -> Self {
        let module = bench.read_text("test.ovir", text, Format::Ovir);
        let module = module.unwrap_or_else(|error| panic!("{}", bench.render(&error, false)));
        Self { bench, module }
    }

    fn transcript(
        &self,
        run: impl FnOnce(&mut Vec<u8>) -> Result<Vec<ovir::interp::Datum>, Stop>,
    ) -> String {
        let mut out = Vec::new();
        match run(&mut out) {
            Ok(results) => results.iter().for_each(|result| writeln!(out, "{result}").unwrap()),
            Err(stop) => {
                let error =
                    ovir::syntax::render(stop.diagnostic().unwrap(), self.bench.sources(), false);
                writeln!(out, "{}", error.lines().next().unwrap()).unwrap();
            }
        }
        String::from_utf8(out).unwrap()
    }

    fn interpret(&self, args: &[&str], limits: &Limits) -> String {
        self.transcript(|out| {
            Ok(self.bench.run(self.module.clone(), "main", args, limits, out)?.results)
        })
    }

    fn compile(&self) -> Jit {
        let program = self.bench.native(self.module.clone(), "main").unwrap();
        Jit::new(&program, JitOptions::default()).unwrap()
    }

    fn jit(&self, args: &[&str], limits: &Limits) -> String {
        let args =
            self.bench.native(self.module.clone(), "main").unwrap().parse_args(args).unwrap();
        self.transcript(|out| self.compile().run_trusted(&args, limits, out))
    }

    /// Also gives the exit status.
    fn clang(&self, level: &str, args: &[&str]) -> (String, Option<i32>) {
        let folder = tempfile::tempdir().unwrap();
        let [source, built] = ["out.ll", "out"].map(|name| folder.path().join(name));
        let text = self.bench.write(self.module.clone(), Format::Llvm, Default::default());
        std::fs::write(&source, text.unwrap()).unwrap();
        let mut clang = Command::new(std::env::var_os("CLANG").unwrap_or("clang".into()));
        assert!(
            clang
                .args([level, "-w", "-lm", "-o"])
                .args([&built, &source])
                .status()
                .unwrap()
                .success()
        );
        let run = Command::new(built).args(args).output().unwrap();
        let error = run.stderr.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        (String::from_utf8([&run.stdout, error].concat()).unwrap(), run.status.code())
    }
}
