//! [Bril](https://capra.cs.cornell.edu/bril/) in and out, as text and as JSON.
//!
//! ```
//! let mut sources = ovir_ir::Sources::default();
//! let source = sources.add("copy.bril", "@main(x: int) { y: int = id x; print y; ret; }")?;
//! let module = ovir_bril::read_text(&source, &mut sources)?;
//! assert_eq!(ovir_bril::write_text(&module)?, "@main(x: int) {\n  print x;\n}\n");
//! # Ok::<(), ovir_ir::Diagnostic>(())
//! ```
//!
//! Both spellings parse to and print from one `program`, which `read` turns into SSA and `write`
//! makes from it.

mod json;
mod names;
mod opcode;
mod program;
mod read;
mod text;
mod write;

pub use write::Bril;

use ovir_ir::{Attr, Diagnostic, Module, NamedAttr, Source, Sources};
use ovir_pass::{Pass, PassDef};
use rayon::prelude::*;

/// The annotation in which a module keeps the `# ARGS:` comment of its text.
const ARGS: &str = "bril.args";

/// The annotation that lets the writer reshape a module.
const TUNE: &str = "bril.tune";

/// The pass that calls [`tune`], if the output `is_bril`.
pub fn pass(is_bril: bool) -> PassDef {
    let doc = "Lets the Bril writer move, repeat and share code, so that less of it runs.";
    PassDef::new("bril-tune", doc, &[], move |_| {
        Pass::module(move |module, _| Ok((is_bril && tune(module)).into()))
    })
}

/// Marks `module` so that writing it may move and repeat code, and give private functions more
/// parameters. Says whether the mark is new.
pub fn tune(module: &mut Module) -> bool {
    let root = module.shell.root();
    let attrs = module.shell.attrs(root).clone();
    let mark = NamedAttr { name: TUNE, value: Attr::Unit, is_property: false };
    let is_new = !attrs.has(TUNE);
    if is_new {
        module.shell.set_attrs(root, attrs.iter().cloned().chain([mark]).collect());
    }
    is_new
}

/// Reads Bril text. Imported files are sought beside the source's name, and join `sources`.
pub fn read_text(source: &Source, sources: &mut Sources) -> Result<Module, Diagnostic> {
    let mut module = read::module(text::parse(source)?, source, sources)?;
    if let Some(args) = text::args_comment(source.text()) {
        let args = NamedAttr { name: ARGS, value: Attr::string(args), is_property: false };
        module.shell.set_attrs(module.shell.root(), [args].into_iter().collect());
    }
    Ok(module)
}

/// Reads Bril JSON. Imported files are sought beside the source's name, and join `sources`.
pub fn read_json(source: &Source, sources: &mut Sources) -> Result<Module, Diagnostic> {
    read::module(json::parse(source)?, source, sources)
}

/// Writes a verified module as Bril text, or says what in it Bril cannot express.
pub fn write_text(module: &Module) -> Result<String, Diagnostic> {
    let args = module.shell.attrs(module.shell.root()).text(ARGS);
    let comment = args.and_then(|args| args.as_str().lines().next());
    let comment = comment.map(|args| format!("# ARGS: {args}\n")).unwrap_or_default();
    Ok(comment + &write::functions(module, text::print)?.join("\n"))
}

/// Writes a verified module as Bril JSON, or says what in it Bril cannot express.
pub fn write_json(module: &Module) -> Result<String, Diagnostic> {
    let functions = write::functions(module, json::print)?.join(",\n");
    Ok(format!("{{\n  \"functions\": [\n{functions}\n  ]\n}}\n"))
}

/// Maps in parallel, and gives the first error in order, whichever thread is quickest.
fn try_each<T, U: Send>(
    items: impl IndexedParallelIterator<Item = T>,
    map: impl Fn(T) -> Result<U, Diagnostic> + Send + Sync,
) -> Result<Vec<U>, Diagnostic> {
    items.map(map).collect::<Vec<_>>().into_iter().collect()
}
