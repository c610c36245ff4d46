//! A whole module. The shell is printed first, with a gap for each function. The functions are
//! printed in parallel and the pieces joined, after the aliases that they mention.

use super::names::Outer;
use super::{PrintOptions, Printer};
use crate::Step;
use crate::lexical::{in_name, run_end};
use ovir_ir::{Alias, Diagnostic, Function, Module, Sources};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The place of a function in the shell's text.
pub struct Gap {
    pub offset: usize,
    pub function: usize,
    pub depth: usize,
}

/// Prints a module, which need not be verified.
pub fn print(module: &Module, options: PrintOptions, sources: &Sources) -> String {
    let frame = Frame::new(module, options, sources);
    let functions = module.functions.par_iter().enumerate();
    frame.join(module, &functions.map(|(index, f)| frame.function(index, f)).collect::<Vec<_>>())
}

/// Applies `step` to the shell and to each function, and prints the result. A function is changed,
/// printed and freed in one go, while it is in the cache.
pub fn print_with(
    mut module: Module,
    options: PrintOptions,
    sources: &Sources,
    step: &Step<'_>,
) -> Result<String, Diagnostic> {
    step(&mut module.shell)?;
    let frame = Frame::new(&module, options, sources);
    let functions = module.functions.par_drain(..).enumerate();
    let texts = functions.map(|(index, mut f)| step(&mut f).map(|()| frame.function(index, &f)));
    // Collected first, as rayon would give any of the errors and not the first.
    let texts: Result<Vec<_>, _> = texts.collect::<Vec<_>>().into_iter().collect();
    Ok(frame.join(&module, &texts?))
}

/// The shell's text, and what a function needs to know of it.
struct Frame<'a> {
    text: String,
    gaps: Vec<Gap>,
    /// How deep each function stands.
    depths: Vec<usize>,
    /// Upstream does not let a function reuse the names around it.
    names: Outer,
    options: PrintOptions,
    sources: &'a Sources,
}

impl<'a> Frame<'a> {
    fn new(module: &Module, options: PrintOptions, sources: &'a Sources) -> Self {
        let mut shell = Printer::new(&module.shell, options, sources);
        shell.anchors = module.anchors().iter().copied().zip(0..).collect();
        shell.default_dialect = "builtin";
        shell.unit(None);
        let mut depths = vec![0; module.functions.len()];
        shell.gaps.iter().for_each(|gap| depths[gap.function] = gap.depth);
        let names = shell.names.all();
        Self { text: shell.out, gaps: shell.gaps, depths, names, options, sources }
    }

    fn function(&self, index: usize, f: &Function) -> String {
        let mut printer = Printer::new(f, self.options, self.sources);
        printer.depth = self.depths[index];
        printer.unit(Some(&self.names));
        printer.out
    }

    fn join(&self, module: &Module, functions: &[String]) -> String {
        let mut pieces = Vec::with_capacity(2 * functions.len() + 2);
        let mut start = 0;
        for gap in &self.gaps {
            pieces.extend([&self.text[start..gap.offset], &functions[gap.function]]);
            start = gap.offset;
        }
        pieces.extend([&self.text[start..], "\n"]);
        pieces.extend(module.metadata.iter().flat_map(|section| ["\n", section, "\n"]));
        let aliases = mentioned(&module.aliases, &pieces);
        pieces.splice(..0, aliases.flat_map(|alias| [&alias.name, " = ", &alias.text, "\n"]));
        pieces.concat()
    }
}

/// The aliases that `texts` refer to, directly or through others, in their order.
fn mentioned<'a>(
    aliases: &'a [Alias],
    texts: &[&str],
) -> impl Iterator<Item = &'a Alias> + use<'a> {
    let mut unseen: FxHashMap<_, _> = aliases.iter().map(|a| (&*a.name, &*a.text)).collect();
    let mut texts = texts.to_vec();
    while let Some(text) = texts.pop().filter(|_| !unseen.is_empty()) {
        let sigils = memchr::memchr2_iter(b'#', b'!', text.as_bytes());
        let names = sigils.map(|at| &text[at..run_end(text.as_bytes(), at + 1, in_name)]);
        texts.extend(names.filter_map(|name| unseen.remove(name)));
    }
    let unseen: FxHashSet<&'a str> = unseen.into_keys().collect();
    aliases.iter().filter(move |alias| !unseen.contains(&*alias.name))
}
