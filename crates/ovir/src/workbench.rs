//! The workbench: the registered dialects, the texts read so far, and the jobs on them.

use crate::{Error, Format, Settings};
use ovir_interp::{Limits, Outcome, Stop};
use ovir_ir::{Diagnostic, Module, Registry, Source, Sources};
use ovir_pass::{Catalog, Context, Dialect, Manager, PassDef, Pipeline};
use ovir_rewrites::Purpose;
use ovir_saturate::{Measure, Saturation};
use ovir_syntax::PrintOptions;
use std::path::Path;
use std::sync::Arc;

pub struct Workbench {
    pub(crate) registry: Registry,
    pub(crate) sources: Sources,
    pub(crate) rule_files: Vec<(&'static str, &'static str)>,
    pub(crate) warnings: Vec<Diagnostic>,
    catalog: Catalog,
    lowerings: Vec<PassDef>,
}

impl Default for Workbench {
    fn default() -> Self {
        Self::new()
    }
}

impl Workbench {
    /// A workbench with the built-in dialects.
    pub fn new() -> Self {
        let mut bench = Self {
            registry: Registry::default(),
            sources: Sources::default(),
            rule_files: Vec::new(),
            warnings: Vec::new(),
            catalog: Catalog::default(),
            lowerings: Vec::new(),
        };
        let of = |ops| Dialect { ops, ..Dialect::default() };
        let dialects = [
            Dialect {
                rule_files: ovir_core::RULE_FILES,
                passes: ovir_core::passes(),
                ..of(ovir_core::ops().collect())
            },
            Dialect {
                rule_files: ovir_mem::RULE_FILES,
                passes: ovir_mem::passes(),
                ..of(ovir_mem::ops().collect())
            },
            Dialect { passes: ovir_direct::passes(), ..of(ovir_direct::ops().collect()) },
            ovir_tile::dialect(),
            Dialect { passes: vec![ovir_gpu::layout_pass()], ..of(vec![&ovir_gpu::CONVERT]) },
            of(ovir_mlir::upstream_ops().collect()),
            Dialect { passes: ovir_rewrites::passes(), ..Dialect::default() },
        ];
        dialects
            .into_iter()
            .for_each(|dialect| bench.register(dialect).expect("built-in names differ"));
        bench
    }

    /// Adds a dialect's ops, rules, passes and lowering. Fails if one of its names is taken.
    pub fn register(&mut self, dialect: Dialect) -> Result<(), Error> {
        self.registry.register(dialect.ops).map_err(taken)?;
        self.rule_files.extend(dialect.rule_files);
        self.lowerings.extend(dialect.lowering.clone());
        let mut passes = dialect.passes.into_iter().chain(dialect.lowering);
        passes.try_for_each(|pass| self.catalog.add_pass(pass).map_err(taken))
    }

    /// A workbench that reads what this one does, and keeps the texts to itself.
    pub(crate) fn reader(&self) -> Self {
        Self { registry: self.registry.clone(), ..Self::new() }
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The warnings about the rules that were loaded since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings)
    }

    /// Reads a file, or standard input if `path` is `-`.
    pub fn load(&mut self, path: &Path) -> Result<Arc<Source>, Error> {
        let (name, bytes) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            let read = std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes);
            ("<stdin>".into(), read.map(|_| bytes))
        } else {
            (path.to_string_lossy(), std::fs::read(path))
        };
        let bytes =
            bytes.map_err(|error| Error::unlocated(format!("cannot read {name}: {error}")))?;
        Ok(self.sources.add_bytes(name, bytes)?)
    }

    /// Parses and verifies a program that is given as text.
    pub fn read_text(&mut self, name: &str, text: &str, format: Format) -> Result<Module, Error> {
        let source = self.sources.add(name, text)?;
        self.read(&source, format)
    }

    /// Parses and verifies a source of this workbench. If it uses ops that a rule file defines, ask
    /// for a [pipeline](Self::pipeline) or the [rules](Self::rules) first.
    pub fn read(&mut self, source: &Source, format: Format) -> Result<Module, Error> {
        let module = self.parse(source, format)?;
        ovir_flow::verify(&module)?;
        Ok(module)
    }

    pub(crate) fn parse(&mut self, source: &Source, format: Format) -> Result<Module, Error> {
        Ok(match format {
            // Either may hold upstream ops, which get their meanings here.
            Format::Ovir | Format::Mlir => ovir_mlir::read(source, &self.registry),
            Format::Bril => ovir_bril::read_text(source, &mut self.sources),
            Format::BrilJson => ovir_bril::read_json(source, &mut self.sources),
            Format::Llvm | Format::Ptx => {
                let what = format.output_only().unwrap_or_default();
                let why = format!("cannot read {}: Ovir only writes {what}", source.name());
                return Err(Error::unlocated(why));
            }
        }?)
    }

    /// Writes a verified module, or says what in it the format cannot express.
    pub fn write(
        &self,
        mut module: Module,
        format: Format,
        options: PrintOptions,
    ) -> Result<String, Error> {
        if format != Format::Ovir && format.output_only().is_none() {
            self.lower(&mut module, Purpose::Export, format)?;
        }
        Ok(match format {
            Format::Ovir => {
                let staples = self.registry.staples().expect("the built-in dialects have them");
                let step = |f: &mut _| {
                    ovir_core::calls::write(f, staples);
                    Ok(())
                };
                ovir_syntax::print_with(module, options, &self.sources, &step)?
            }
            Format::Mlir => ovir_mlir::write(module, &self.registry, options, &self.sources)?,
            Format::Bril => ovir_bril::write_text(&module)?,
            Format::BrilJson => ovir_bril::write_json(&module)?,
            Format::Llvm => {
                let entry = module.entry.as_str();
                self.native(module, entry)?.to_llvm(&self.sources)
            }
            Format::Ptx => {
                self.reader().gpu(&Settings::default(), Default::default())?.ptx(&module)?
            }
        })
    }

    /// Interprets a verified module, from the function `entry` with arguments as they are written
    /// on a command line. What it prints goes to `out`, which should be buffered.
    pub fn run(
        &self,
        mut module: Module,
        entry: &str,
        args: &[&str],
        limits: &Limits,
        out: &mut dyn std::io::Write,
    ) -> Result<Outcome, Stop> {
        let program = self.runnable(&mut module)?;
        let entry = program.entry(entry).map_err(Stop::CannotRun)?;
        entry.run(&entry.parse_args(args).map_err(Stop::CannotRun)?, limits, out)
    }

    /// Makes a verified module ready for the [JIT](ovir_native::Jit), from the function `entry`.
    pub fn native(
        &self,
        mut module: Module,
        entry: &str,
    ) -> Result<ovir_native::Program, Diagnostic> {
        module.start_at(entry);
        self.lower(&mut module, Purpose::Native, Format::Llvm)?;
        ovir_native::Program::new(&module, entry)
    }

    /// Lowers the newest dialect first, since it may be built on any that came before it.
    pub(crate) fn lower(
        &self,
        module: &mut Module,
        purpose: Purpose,
        to: Format,
    ) -> Result<(), Diagnostic> {
        let context = self.context(to, None);
        let lowerings = Pipeline::of(self.lowerings.iter().rev(), &context);
        Manager::default().run(&lowerings, module).map_err(|error| error.diagnostic)?;
        ovir_rewrites::lower(module, purpose, &context)
    }

    pub(crate) fn context(&self, format: Format, measure: Option<Measure>) -> Context {
        // In Bril it is the instructions that run which are counted.
        let time_counts = measure != Some(Measure::Count) || format.is_bril();
        Context { registry: self.registry.clone(), target: format.target(), time_counts }
    }

    /// Every pass and named pipeline, set up to optimize for output in `format`.
    pub fn catalog(&mut self, settings: &Settings, format: Format) -> Result<Catalog, Error> {
        let loaded = self.load_rules(settings)?;
        let costs = self.cost_model(settings, format)?;
        let mut catalog = self.catalog.clone();
        catalog.context = self.context(format, Some(costs.measure));
        catalog.premises = crate::call_rules::premises(loaded.about_calls, &catalog.context);
        let saturation = Saturation {
            staples: catalog.context.staples(),
            costs,
            rules: loaded.rules,
            growing_rules: loaded.growing,
            rewrites: settings.rewrites.clone(),
            is_stock: settings.rules.is_empty() && settings.rewrites.is_empty(),
            observer: settings.observer.clone(),
        };
        catalog.add_pass(saturation.into_pass()).map_err(taken)?;
        catalog.add_pass(ovir_simplify::pass()).map_err(taken)?;
        catalog.add_pass(ovir_bril::pass(format.is_bril())).map_err(taken)?;
        ovir_rewrites::PIPELINES
            .iter()
            .try_for_each(|&named| catalog.add_pipeline(named).map_err(taken))?;
        Ok(catalog)
    }

    /// The compiler of tile kernels for a GPU, which optimizes them with the rules of `settings`.
    pub fn gpu(
        &mut self,
        settings: &Settings,
        options: ovir_gpu::Options,
    ) -> Result<ovir_gpu::Compiler, Error> {
        Ok(ovir_gpu::Compiler::new(&self.catalog(settings, Format::Ptx)?, options)?)
    }

    /// The pipeline that `text` describes, for output in `format`.
    pub fn pipeline(
        &mut self,
        text: &str,
        settings: &Settings,
        format: Format,
    ) -> Result<Pipeline, Error> {
        let catalog = self.catalog(settings, format)?;
        Ok(Pipeline::parse(&*self.sources.add("<pipeline>", text)?, &catalog)?)
    }

    /// An error as `file:line:col: error: cause`, with the source line and any notes.
    pub fn render(&self, error: &Error, color: bool) -> String {
        ovir_syntax::render(error.diagnostic(), &self.sources, color)
    }
}

fn taken(error: impl std::error::Error) -> Error {
    Error::unlocated(error.to_string())
}
