//! `ovir opt`.

use super::flags::{OptimizeFlags, input_format};
use super::report::{OPTIMIZE, Phases, print_stats, print_tally};
use super::{expectations, output};
use crate::{Error, Format, Workbench};
use clap::ArgAction;
use ovir_explain::Tally;
use ovir_gpu::Architecture;
use ovir_ir::{Module, Source, did_you_mean};
use ovir_pass::{Manager, Pipeline, Report};
use ovir_syntax::PrintOptions;
use std::path::PathBuf;
use std::sync::Arc;

const SEPARATOR: &str = "// -----";

#[derive(clap::Args)]
pub struct Opt {
    /// The program, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the result, once all of it is ready
    #[arg(short = 'o', long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The input's format [default: its extension's, else mlir]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// The output's format [default: that of OUT's extension, else the input's]
    #[arg(long, value_name = "FORMAT")]
    emit: Option<Format>,
    /// The function at which the program starts, which stays even if it is private
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Print what each pass and rule did
    #[arg(long)]
    stats: bool,
    /// The GPU that PTX is for: sm_80 or sm_90
    #[arg(long, value_name = "SM", default_value_t)]
    arch: Architecture,
    /// For PTX, how many trips of a loop are in flight [default: each kernel's `tile.stages`]
    #[arg(long, value_name = "N")]
    stages: Option<u32>,
    #[command(flatten)]
    optimize: OptimizeFlags,
    #[command(flatten)]
    mlir: MlirFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "As in mlir-opt")]
struct MlirFlags {
    /// Treat each part between `// -----` lines as a program of its own
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the errors are just those that `// expected-error {{...}}` comments name
    #[arg(long)]
    verify_diagnostics: bool,
    /// Verify the program after each pass
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, value_name = "BOOL")]
    #[arg(default_value_t = false, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    verify_each: bool,
    /// Always on
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Write every op in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Write locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print the program after each pass
    #[arg(long)]
    mlir_print_ir_after_all: bool,
    /// Print the program after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    mlir_print_ir_after: Vec<String>,
    /// Print the time of each phase and pass
    #[arg(long)]
    mlir_timing: bool,
}

/// One run of the command, over however many parts its input has.
struct Job<'a> {
    flags: &'a Opt,
    from: Format,
    to: Format,
    pipeline: Pipeline,
    phases: Phases,
    report: Report,
    tally: Option<Arc<Tally>>,
    /// How many ops there were before and after optimizing.
    op_counts: [usize; 2],
}

impl Opt {
    pub fn run(&self, bench: &mut Workbench) -> Result<(), Vec<Error>> {
        let (mut job, parts) = self.prepare(bench).map_err(|error| vec![error])?;
        let (mut texts, mut errors) = (Vec::new(), Vec::new());
        for part in parts {
            match job.run_part(bench, &part) {
                Ok(text) => texts.push(text),
                Err(error) => errors.push(error),
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let text = texts
            .into_iter()
            .reduce(|all, text| all + SEPARATOR + "\n" + &text)
            .unwrap_or_default();
        job.phases
            .time("save", || output::to_path(&self.output, &text))
            .map_err(|error| vec![error])?;
        if let Some(tally) = &job.tally {
            print_stats(&job.report, job.op_counts);
            if job.report.passes.contains_key("saturate") {
                print_tally(tally, bench);
            }
        }
        if self.mlir.mlir_timing {
            job.phases.print(&job.report);
        }
        Ok(())
    }

    fn prepare(&self, bench: &mut Workbench) -> Result<(Job<'_>, Vec<Arc<Source>>), Error> {
        let from = input_format(self.from, &self.file);
        let to = self.emit.or_else(|| Format::of(&self.output)).unwrap_or(from);
        let mut phases = Phases::default();
        let tally = self.stats.then(Arc::<Tally>::default);
        let observer = tally.clone().map(|tally| tally as _);
        let pipeline =
            phases.time("load rules", || self.optimize.observed_pipeline(bench, to, observer))?;
        if let Some(name) =
            self.mlir.mlir_print_ir_after.iter().find(|&name| !pipeline.passes().contains(&&**name))
        {
            let hint = did_you_mean(name, pipeline.passes());
            return Err(Error::unlocated(format!(
                "the pipeline has no pass `{name}` to print after{hint}"
            )));
        }
        let source = phases.time("load", || bench.load(&self.file))?;
        let parts = if self.mlir.split_input_file { split(bench, &source)? } else { vec![source] };
        Ok((
            Job {
                flags: self,
                from,
                to,
                pipeline,
                phases,
                report: Report::default(),
                tally,
                op_counts: [0; 2],
            },
            parts,
        ))
    }
}

/// Cuts a source at its separators, keeping each part's line numbers.
fn split(bench: &mut Workbench, source: &Source) -> Result<Vec<Arc<Source>>, Error> {
    let lines: Vec<_> = source.text().split_inclusive('\n').collect();
    let mut lines_before = 0;
    let parts = lines.split(|line| line.trim_start().starts_with(SEPARATOR)).map(|part| {
        let added = bench.sources.add_part(source.name(), part.concat(), lines_before);
        lines_before += part.len() + 1;
        added
    });
    Ok(parts.collect::<Result<_, _>>()?)
}

impl Job<'_> {
    fn run_part(&mut self, bench: &mut Workbench, source: &Source) -> Result<String, Error> {
        let result = self.transform(bench, source);
        if !self.flags.mlir.verify_diagnostics {
            return result;
        }
        expectations::verify(
            source,
            bench.sources(),
            result.as_ref().err().map(Error::diagnostic),
        )?;
        Ok(result.unwrap_or_default())
    }

    fn transform(&mut self, bench: &mut Workbench, source: &Source) -> Result<String, Error> {
        let mut module = self.phases.time("parse", || bench.parse(source, self.from))?;
        module.start_at(&self.flags.entry);
        self.phases.time("verify", || ovir_flow::verify(&module))?;
        let count = |module: &Module| if self.flags.stats { module.op_count() } else { 0 };
        self.op_counts[0] += count(&module);
        let report = self
            .phases
            .time(OPTIMIZE, || self.flags.optimize(bench, &self.pipeline, &mut module))?;
        self.report.merge(report);
        self.op_counts[1] += count(&module);
        let &Opt { arch: architecture, stages, ref optimize, ref mlir, .. } = self.flags;
        self.phases.time("print", || match self.to {
            Format::Ptx => {
                let options = ovir_gpu::Options { architecture, stages };
                Ok(bench.gpu(&optimize.settings(), options)?.ptx(&module)?)
            }
            to => bench.write(module, to, mlir.print_options()),
        })
    }
}

impl MlirFlags {
    fn print_options(&self) -> PrintOptions {
        PrintOptions { generic: self.mlir_print_op_generic, locations: self.mlir_print_debuginfo }
    }
}

impl Opt {
    fn optimize(
        &self,
        bench: &Workbench,
        pipeline: &Pipeline,
        module: &mut Module,
    ) -> Result<Report, Error> {
        let flags = &self.mlir;
        let mut after_pass = |pass: &str, module: &Module| {
            if flags.mlir_print_ir_after_all
                || flags.mlir_print_ir_after.iter().any(|name| name == pass)
            {
                let text = bench.write(module.clone(), Format::Ovir, flags.print_options());
                let text = text.map_err(|error| error.diagnostic().clone())?;
                output::note(format_args!("// -----// IR Dump After {pass} //----- //\n{text}"));
            }
            if flags.verify_each { ovir_flow::verify(module) } else { Ok(()) }
        };
        let watches = flags.verify_each
            || flags.mlir_print_ir_after_all
            || !flags.mlir_print_ir_after.is_empty();
        let after_pass = watches.then_some(&mut after_pass as _);
        let mut manager = Manager { wants_stats: self.stats, after_pass, ..Manager::default() };
        manager.run(pipeline, module)?;
        output::warnings(&manager.report, bench.sources());
        Ok(manager.report)
    }
}
