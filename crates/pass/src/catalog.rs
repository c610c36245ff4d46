//! The passes and pipelines that pipeline text can name, and the dialects that bring them.

use crate::{OptionDef, Options, Pass, Premises};
use indexmap::IndexMap;
use ovir_ir::{Native, Op, Registry, Staples, Target};
use std::sync::Arc;

/// All that a dialect adds to Ovir.
#[derive(Default)]
pub struct Dialect {
    pub ops: Vec<Op>,
    /// The name and text of each file of default rules.
    pub rule_files: &'static [(&'static str, &'static str)],
    pub passes: Vec<PassDef>,
    /// The pass that rewrites its ops in those of earlier dialects. It runs before every run and
    /// export, so it must be quick where it finds none. A pipeline may name it too.
    pub lowering: Option<PassDef>,
}

#[derive(Clone)]
pub struct PassDef {
    pub name: &'static str,
    /// One line for the reference.
    pub doc: &'static str,
    pub options: &'static [OptionDef],
    pub(crate) build: Arc<dyn Fn(&Options<'_>) -> Pass + Send + Sync>,
}

impl PassDef {
    pub fn new(
        name: &'static str,
        doc: &'static str,
        options: &'static [OptionDef],
        build: impl Fn(&Options<'_>) -> Pass + Send + Sync + 'static,
    ) -> Self {
        Self { name, doc, options, build: Arc::new(build) }
    }
}

/// A name that stands for pipeline text.
#[derive(Clone, Copy, Debug)]
pub struct PipelineDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub text: &'static str,
}

#[derive(Debug, thiserror::Error)]
#[error("the pass or pipeline `{0}` is registered twice")]
pub struct DuplicateName(pub &'static str);

/// What a pass may know of the run that it is built for.
#[derive(Clone)]
pub struct Context {
    pub registry: Registry,
    /// The output format.
    pub target: Arc<dyn Target>,
    /// Whether the output is judged by what it runs, so that more ops may be a gain.
    pub time_counts: bool,
}

impl Default for Context {
    fn default() -> Self {
        Self { registry: Registry::default(), target: Arc::new(Native), time_counts: true }
    }
}

impl Context {
    /// Panics unless the built-in dialects are registered.
    pub fn staples(&self) -> Staples {
        self.registry.staples().expect("the built-in dialects have the staple ops")
    }
}

#[derive(Clone, Default)]
pub struct Catalog {
    pub context: Context,
    /// What every pipeline of this catalog starts with.
    pub premises: Option<Premises>,
    pub(crate) passes: IndexMap<&'static str, PassDef>,
    pub(crate) pipelines: IndexMap<&'static str, PipelineDef>,
}

impl Catalog {
    pub fn add_pass(&mut self, pass: PassDef) -> Result<(), DuplicateName> {
        self.claim(pass.name)?;
        self.passes.insert(pass.name, pass);
        Ok(())
    }

    pub fn add_pipeline(&mut self, pipeline: PipelineDef) -> Result<(), DuplicateName> {
        self.claim(pipeline.name)?;
        self.pipelines.insert(pipeline.name, pipeline);
        Ok(())
    }

    fn claim(&self, name: &'static str) -> Result<(), DuplicateName> {
        if self.names().any(|taken| taken == name) { Err(DuplicateName(name)) } else { Ok(()) }
    }

    pub fn passes(&self) -> impl Iterator<Item = &PassDef> {
        self.passes.values()
    }

    pub fn pipelines(&self) -> impl Iterator<Item = &PipelineDef> {
        self.pipelines.values()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.passes.keys().chain(self.pipelines.keys()).copied().chain(["fixpoint", "while", "if"])
    }
}
