//! Runs small programs, and compares what they print, return or stop with.
//!
//! `UPDATE_EXPECT=1 cargo test -p ovir-interp` updates the snapshots.

mod buffers;
mod calls;
mod control;
mod inlining;
mod limits;
mod pointers;
mod values;

use ovir_interp::{Limits, Outcome, Program, Stop};
use ovir_ir::{Diagnostic, Loc, Module, Registry, Source, Sources};

/// A verified program, and how to run its `@main`.
struct Case {
    sources: Sources,
    module: Module,
    args: Vec<String>,
    limits: Limits,
}

fn bril(text: &str) -> Case {
    Case::new(text, ovir_bril::read_text)
}

fn mlir(text: &str) -> Case {
    let mut registry = Registry::default();
    let native = ovir_core::ops().chain(ovir_mem::ops()).chain(ovir_direct::ops());
    registry.register(native.chain(ovir_mlir::upstream_ops())).unwrap();
    Case::new(text, |source, _| ovir_mlir::read(source, &registry))
}

impl Case {
    fn new(text: &str, read: impl Fn(&Source, &mut Sources) -> Result<Module, Diagnostic>) -> Self {
        let mut sources = Sources::default();
        let module = read(&sources.add("test", text).unwrap(), &mut sources).unwrap();
        ovir_flow::verify(&module).unwrap();
        Self { sources, module, args: Vec::new(), limits: Limits::default() }
    }

    fn args(self, args: &[&str]) -> Self {
        Self { args: args.iter().map(ToString::to_string).collect(), ..self }
    }

    fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// What the program prints, then its results or the report of what stopped it.
    fn run(&self) -> String {
        let mut printed = Vec::new();
        let end = match self.outcome(&mut printed) {
            Ok(outcome) => outcome.results.iter().map(|result| format!("{result}\n")).collect(),
            Err(report) => report,
        };
        String::from_utf8(printed).unwrap() + &end
    }

    fn executed(&self) -> u64 {
        self.outcome(&mut Vec::new()).unwrap().executed
    }

    fn outcome(&self, printed: &mut Vec<u8>) -> Result<Outcome, String> {
        let program = Program::new(&self.module).unwrap();
        let main = program.entry("main").map_err(|why| self.report("error", &why))?;
        let args = main.parse_args(&self.args).map_err(|why| self.report("error", &why))?;
        main.run(&args, &self.limits, printed).map_err(|stop| {
            let kind = match &stop {
                Stop::Trap(_) => "trap".into(),
                Stop::FailedCheck(_) => "failed check".into(),
                Stop::Limit(limit, _) => format!("{limit:?} limit"),
                Stop::CannotRun(_) => "cannot run".into(),
                Stop::Output(error) => panic!("writing to a vector failed: {error}"),
            };
            self.report(&kind, stop.diagnostic().unwrap())
        })
    }

    fn report(&self, kind: &str, why: &Diagnostic) -> String {
        let line = |kind: &str, loc: Loc, text: &str| match self.sources.position(loc) {
            Some(at) => format!("{kind} at {}:{}: {text}\n", at.line, at.column),
            None => format!("{kind}: {text}\n"),
        };
        let notes = why.notes.iter().map(|(loc, note)| line("  note", *loc, note));
        std::iter::once(line(kind, why.loc, &why.message)).chain(notes).collect()
    }
}
