//! Imports: finds the files that a program draws on, and what each name means in each of them.
//!
//! The result holds all of the root file's functions, and those of other files that its imports
//! reach. Files are told apart by their canonical paths, so cycles and diamonds read each once.

use crate::names::Names;
use crate::program::{Func, Import, Name, Program};
use crate::{json, text};
use indexmap::IndexMap;
use ovir_ir::{Diagnostic, Source, Sources, Symbol, Type, did_you_mean};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

type Linked<T> = Result<T, Diagnostic>;

/// A file's number, where the root is 0, and a function's number in it.
type FuncId = (usize, usize);

/// The files that the root imports from, directly or not.
pub struct Libraries {
    sources: Vec<Arc<Source>>,
    /// For each file, the file of each of its imports.
    origins: Vec<Vec<usize>>,
}

impl Libraries {
    pub fn load(root: &Source, program: &Program, sources: &mut Sources) -> Linked<Self> {
        let mut libraries = Self { sources: Vec::new(), origins: Vec::new() };
        let mut numbers = FxHashMap::default();
        if !program.imports.is_empty() {
            numbers.extend(Path::new(root.name()).canonicalize().map(|path| (path, 0)));
        }
        libraries.follow(root, program, &mut numbers, sources)?;
        while let Some(source) = libraries.sources.get(libraries.origins.len() - 1).cloned() {
            libraries.follow(&source, &parse_library(&source)?, &mut numbers, sources)?;
        }
        Ok(libraries)
    }

    /// Reads the files that `program` imports from, unless they have `numbers` already.
    fn follow(
        &mut self,
        source: &Source,
        program: &Program,
        numbers: &mut FxHashMap<PathBuf, usize>,
        sources: &mut Sources,
    ) -> Linked<()> {
        let folder = Path::new(source.name()).parent().unwrap_or(Path::new(""));
        let mut origins = Vec::new();
        for import in &program.imports {
            let path = folder.join(import.path.text);
            let fail = |why| import.path.error(format!("cannot read {}: {why}", path.display()));
            let new = self.sources.len() + 1;
            let number = *numbers.entry(path.canonicalize().map_err(fail)?).or_insert(new);
            if number == new {
                let bytes = std::fs::read(&path).map_err(fail)?;
                self.sources.push(sources.add_bytes(path.to_string_lossy(), bytes)?);
            }
            origins.push(number);
        }
        self.origins.push(origins);
        Ok(())
    }

    /// Every file's program, by its number.
    pub fn programs<'a>(&'a self, root: Program<'a>) -> Linked<Vec<Program<'a>>> {
        let libraries = self.sources.iter().map(|source| parse_library(source));
        std::iter::once(Ok(root)).chain(libraries).collect()
    }
}

fn parse_library(source: &Source) -> Linked<Program<'_>> {
    let is_json = source.text().trim_start().starts_with('{');
    if is_json { json::parse(source) } else { text::parse(source) }
}

/// A function of the linked program.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub func: &'a Func<'a>,
    /// Its name in the module.
    pub symbol: Symbol,
    pub file: usize,
}

impl Member<'_> {
    pub fn is_main(&self) -> bool {
        self.symbol.as_str() == "main"
    }

    /// The type that it returns. Bril ignores the result of `@main`, which may never give one.
    pub fn result(&self) -> Option<Type> {
        self.func.result.filter(|_| !self.is_main() || self.func.has_return())
    }
}

#[derive(Clone, Copy)]
enum Binding<'a> {
    Defined(FuncId),
    Imported(usize, &'a Import<'a>),
}

pub struct Linker<'a> {
    programs: &'a [Program<'a>],
    /// What each name means in each file.
    bindings: Vec<FxHashMap<&'a str, (Name<'a>, Binding<'a>)>>,
    pub members: IndexMap<FuncId, Member<'a>, FxBuildHasher>,
}

impl<'a> Linker<'a> {
    pub fn new(programs: &'a [Program<'a>], libraries: &Libraries) -> Linked<Self> {
        let mut linker = Self { programs, bindings: Vec::new(), members: IndexMap::default() };
        for (program, origins) in programs.iter().zip(&libraries.origins) {
            linker.bind(program, origins)?;
        }
        for (file, program) in programs.iter().enumerate() {
            program.imports.iter().try_for_each(|it| linker.resolve(file, it.alias).map(drop))?;
        }

        let mut names = Names::default();
        let root = &programs[0];
        let defined = root.functions.iter().map(|func| func.name);
        for name in defined.chain(root.imports.iter().map(|import| import.alias)) {
            linker.include(linker.resolve(0, name)?, name.text, &mut names);
        }
        // A library's `@main` must not become the program's.
        if !linker.members.values().any(Member::is_main) {
            names.unique("main");
        }
        let mut next = root.functions.len();
        while let Some((_, &Member { func, file, .. })) = linker.members.get_index(next) {
            for &callee in func.instrs().flat_map(|instr| &instr.funcs) {
                linker.include(linker.resolve(file, callee)?, callee.text, &mut names);
            }
            next += 1;
        }
        Ok(linker)
    }

    /// Adds the names of the next file.
    fn bind(&mut self, program: &'a Program<'a>, origins: &[usize]) -> Linked<()> {
        let file = self.bindings.len();
        let imports = program.imports.iter().zip(origins);
        let imported = imports.map(|(it, &origin)| (it.alias, Binding::Imported(origin, it)));
        let functions = program.functions.iter().enumerate();
        let defined = functions.map(|(index, func)| (func.name, Binding::Defined((file, index))));
        let mut bindings = FxHashMap::default();
        for (name, binding) in imported.chain(defined) {
            if let Some((earlier, _)) = bindings.insert(name.text, (name, binding)) {
                let error = name.error(format!("`@{name}` is defined twice"));
                return Err(error.note(earlier.loc, "the other definition is here"));
            }
        }
        self.bindings.push(bindings);
        Ok(())
    }

    fn include(&mut self, id @ (file, index): FuncId, name: &'a str, names: &mut Names<'a>) {
        let func = &self.programs[file].functions[index];
        let member = || Member { func, symbol: Symbol::new(&names.unique(name)), file };
        self.members.entry(id).or_insert_with(member);
    }

    /// The function that `name` means in `file`, through any chain of imports.
    fn resolve(&self, mut file: usize, mut name: Name<'a>) -> Linked<FuncId> {
        let mut path = None;
        for _ in 0..=self.programs.iter().map(|program| program.imports.len()).sum() {
            match self.bindings[file].get(name.text) {
                Some(&(_, Binding::Defined(id))) => return Ok(id),
                Some(&(_, Binding::Imported(origin, import))) => {
                    (file, name, path) = (origin, import.function, Some(import.path));
                }
                None => {
                    let place = path.map_or("this program", |path| path.text);
                    let hint = did_you_mean(name.text, self.bindings[file].keys().copied());
                    return Err(name.error(format!("{place} has no function `@{name}`{hint}")));
                }
            }
        }
        Err(name.error(format!("`@{name}` is imported in a circle, and no file defines it")))
    }

    pub fn scope(&'a self, file: usize) -> Scope<'a> {
        Scope { linker: self, file }
    }
}

/// The functions that one file can call.
pub struct Scope<'a> {
    linker: &'a Linker<'a>,
    file: usize,
}

impl<'a> Scope<'a> {
    pub fn callee(&self, name: Name) -> Linked<Member<'a>> {
        Ok(self.linker.members[&self.linker.resolve(self.file, name)?])
    }
}
