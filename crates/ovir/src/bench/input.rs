//! Finds the programs of a benchmark, and reads each with its arguments and its expected output.

use crate::{Error, Format, Workbench};
use indexmap::IndexMap;
use ovir_ir::{Module, Source};
use ovir_measure::suite::{self, SUITE};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A program that has not been read yet.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub format: Format,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    Suite(&'static str),
    Named(PathBuf),
    /// A folder may hold files that only look like programs, such as saved results.
    Found(PathBuf),
}

pub(super) struct Program {
    pub source: Arc<Source>,
    pub format: Format,
    pub module: Module,
    pub args: Vec<String>,
    /// The `.out` file beside it.
    pub expected: Option<Arc<Source>>,
}

impl Input {
    /// The built-in programs.
    pub fn suite() -> Vec<Self> {
        let input = |program: &suite::Program| Self {
            name: program.name.into(),
            format: Format::of(program.file_name.as_ref()).expect("its extension names a format"),
            origin: Origin::Suite(program.text),
        };
        SUITE.iter().map(input).collect()
    }

    /// The files among `paths`, and the programs in and below the folders, each once.
    pub fn find(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut inputs = IndexMap::new();
        let mut add = |path: &Path, origin: fn(PathBuf) -> Origin| {
            let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
            let format = Format::of(path).unwrap_or(Format::Mlir);
            inputs.entry(name.clone()).or_insert(Self {
                name,
                format,
                origin: origin(path.into()),
            });
        };
        for path in paths {
            if !path.is_dir() {
                add(path, Origin::Named);
                continue;
            }
            files_in(path)?.iter().for_each(|file| add(file, Origin::Found));
        }
        Ok(inputs.into_values().collect())
    }

    /// Whether the run goes on if it cannot be read.
    pub(super) fn is_optional(&self) -> bool {
        matches!(self.origin, Origin::Found(_))
    }

    pub(super) fn read(&self, bench: &mut Workbench) -> Result<Program, Error> {
        let (source, expected) = match &self.origin {
            Origin::Suite(text) => (bench.sources.add(&self.name, *text)?, None),
            Origin::Named(path) | Origin::Found(path) => {
                let out = Some(path.with_extension("out")).filter(|out| out.is_file());
                (bench.load(path)?, out.map(|out| bench.load(&out)).transpose()?)
            }
        };
        let module = bench.read(&source, self.format)?;
        Ok(Program { args: args(source.text()), source, format: self.format, module, expected })
    }
}

/// The files in and below `folder` that Ovir reads, by their extensions, in the order of their paths.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry =
            entry.map_err(|why| Error::unlocated(format!("cannot read programs: {why}")))?;
        let path = entry.into_path();
        let is_program =
            Format::of(&path).is_some_and(|it| it.output_only().is_none()) && !path.is_dir();
        files.extend(is_program.then_some(path));
    }
    if files.is_empty() {
        return Err(Error::unlocated(format!("there is no program in {}", folder.display())));
    }
    Ok(files)
}

/// The words of the first comment that starts with `ARGS:`.
fn args(text: &str) -> Vec<String> {
    let after_key = |line| {
        let (before, after) = str::split_once(line, "ARGS:")?;
        ["#", "//"].iter().any(|opener| before.trim_end().ends_with(opener)).then_some(after)
    };
    let words = text.lines().find_map(after_key).unwrap_or_default().split_whitespace();
    // Bril's tests pass this flag to their interpreter in the same comment.
    words.filter(|&word| word != "-p").map(Into::into).collect()
}
