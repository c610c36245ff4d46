//! `ovir reduce`.

mod script;

use super::flags::{OptimizeFlags, input_format};
use super::fuzz::{seconds, without_panic_messages};
use super::output;
use crate::command::{End, exit_if_interrupted, is_interrupted, watch_for_interrupt};
use crate::fuzz::{Effort, Optimizer, Oracle};
use crate::{Error, Format, Workbench};
use ovir_ir::{Module, Source};
use ovir_syntax::PrintOptions;
use script::Script;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// By default a test may take this many times as long as it did on the input, or this long.
const PATIENCE: (u32, Duration) = (10, Duration::from_secs(2));

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("interesting").required(true).args(["test", "pipeline", "level"]))]
pub struct Reduce {
    /// The program, or - for standard input
    file: PathBuf,
    /// Keep what this command exits with 0 on. It gets the file as its last word, or for each `{}`
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Give up on one run of the command after this long [default: ten times what the input took,
    /// and at least 2]
    #[arg(long, value_name = "SECONDS", requires = "test", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Without --test, picks the arguments on which `main` is run, as in `ovir fuzz`
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "test")]
    seed: u64,
    /// Where to keep the smallest program so far, in its extension's format or else the input's
    #[arg(short = 'o', long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The input's format [default: its extension's, else mlir]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    #[command(flatten)]
    optimize: OptimizeFlags,
}

/// One run of the command.
struct Job<'a> {
    flags: &'a Reduce,
    /// That of the input, and of what is tested.
    format: Format,
    output_format: Format,
    /// The smallest interesting program so far, in the output's format.
    best: String,
    /// How many ops the input and that program have.
    op_counts: [usize; 2],
    tests: usize,
}

impl Reduce {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Error> {
        let format = input_format(self.from, &self.file);
        // The rule files come first, for the ops that they define.
        self.optimize.pipeline(bench, format)?;
        let source = bench.load(&self.file)?;
        let module = bench.read(&source, format)?;
        watch_for_interrupt()?;
        let output_format = Format::of(&self.output).unwrap_or(format);
        let mut job = Job {
            flags: self,
            format,
            output_format,
            best: bench.write(module.clone(), output_format, PrintOptions::default())?,
            op_counts: [module.op_count(); 2],
            tests: 0,
        };
        match &self.test {
            Some(command) => job.by_command(bench, module, &source, command)?,
            None => without_panic_messages(|| job.by_pipeline(bench, module))?,
        }
        exit_if_interrupted();
        Ok(())
    }
}

impl Job<'_> {
    fn by_command(
        &mut self,
        bench: &mut Workbench,
        module: Module,
        source: &Source,
        command: &str,
    ) -> Result<(), Error> {
        let file = &self.flags.file;
        let name = match file.file_name().filter(|_| file != Path::new("-")) {
            Some(name) => name.into(),
            None => Path::new("input").with_extension(extension(self.format)),
        };
        let mut script = Script::new(command, name.as_os_str(), self.flags.timeout)?;
        let text = bench.write(module.clone(), self.format, PrintOptions::default())?;
        let (start, first) = (Instant::now(), script.output(&text)?);
        let why = match first.end {
            End::Interrupted => return Ok(()),
            end if end.is_success() => {
                let patience = (start.elapsed() * PATIENCE.0).max(PATIENCE.1);
                script.command.timeout.get_or_insert(patience);
                if script.run("")?.is_success() {
                    output::note(
                        "warning: the test accepts even an empty file, so little will be left; \
                         does it read the file that it is given?",
                    );
                }
                return self.search(bench, module, |_, text| script.run(text).map(End::is_success));
            }
            End::OutOfTime => "the test runs out of time on it".into(),
            End::Exited(_) if script.run(source.text())?.is_success() => {
                "the test accepts it as it is written, but not as `ovir opt -O0` writes it".into()
            }
            End::Exited(status) => format!("the test must exit with 0, but ends with {status}"),
        };
        Err(Error::unlocated(format!("the input is not interesting: {why}{}", first.complaint())))
    }

    fn by_pipeline(&mut self, bench: &mut Workbench, module: Module) -> Result<(), Error> {
        let (Reduce { optimize, seed, .. }, format) = (self.flags, self.format);
        let pipeline = Optimizer::Pipeline(optimize.text());
        let mut oracle = Oracle::new(bench, pipeline, &optimize.settings(), format)?;
        let Err(mut fault) = oracle.judge(bench, &module, *seed, Effort::Thorough) else {
            let why = match oracle.gap {
                Some(gap) => gap.to_string(),
                None => format!("`{}` does nothing wrong with it", optimize.text()),
            };
            return Err(Error::unlocated(format!("the input is not interesting: {why}")));
        };
        self.search(bench, module, |bench, text| {
            // It is the text that is kept, and writing it may have lowered or expanded an op.
            let module = bench.read_text("<candidate>", text, format).ok();
            let found =
                module.and_then(|it| oracle.judge(bench, &it, *seed, Effort::Thorough).err());
            Ok(found.filter(|found| found.is_like(&fault)).map(|found| fault = found).is_some())
        })?;
        output::note(fault);
        Ok(())
    }

    /// `test` sees the text of each candidate that the format can express.
    fn search(
        &mut self,
        bench: &mut Workbench,
        module: Module,
        mut test: impl FnMut(&mut Workbench, &str) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let (out, staples) = (&self.flags.output, bench.context(self.format, None).staples());
        // A pipe or a device would get each result after the last, and not in its place.
        let is_file = out != Path::new("-") && (out.is_file() || !out.exists());
        let save = |text: &str| if is_file { output::to_path(out, text) } else { Ok(()) };
        save(&self.best)?;
        let mut step = |candidate: &Module| {
            let write = |to| bench.write(candidate.clone(), to, PrintOptions::default()).ok();
            let Some(text) = write(self.format) else { return Ok(false) };
            let is_converted = self.output_format != self.format;
            let kept = if is_converted { write(self.output_format) } else { Some(text.clone()) };
            let Some(kept) = kept else { return Ok(false) };
            let is_interesting = test(bench, &text)?;
            self.tests += 1;
            if is_interesting {
                (self.best, self.op_counts[1]) = (kept, candidate.op_count());
                save(&self.best)?;
            }
            output::status(&format!("{} ops after {} tests", self.op_counts[1], self.tests));
            Ok(is_interesting)
        };
        let mut result = Ok(());
        ovir_fuzzer::reduce_until(module, staples, |candidate| {
            match step(candidate).map_err(|error| result = Err(error)) {
                Ok(answer) if !is_interrupted() => ControlFlow::Continue(answer),
                _ => ControlFlow::Break(()),
            }
        });
        output::status("");
        if !is_file {
            output::to_path(out, &self.best)?;
        }
        let ([before, after], tests) = (self.op_counts, self.tests);
        let ending = if is_interrupted() { ", and was interrupted" } else { "" };
        output::note(format_args!("reduced {before} ops to {after} in {tests} tests{ending}"));
        result
    }
}

fn extension(format: Format) -> &'static str {
    match format {
        Format::Ovir => "ovir",
        Format::Mlir => "mlir",
        Format::Bril => "bril",
        Format::BrilJson => "json",
        Format::Llvm => "ll",
        Format::Ptx => "ptx",
    }
}
