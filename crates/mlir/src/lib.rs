//! Upstream MLIR in and out: `builtin`, `func`, `arith`, `math`, `cf`, `scf` and `memref`.
//!
//! Reading parses upstream ops as they are, and then turns those that Ovir has a meaning for into
//! native ops. Writing does the reverse. Every other op passes through both unchanged.

mod dialects;
mod expand;
mod export;
mod import;
mod spelling;
mod target;

pub use dialects::upstream_ops;
pub use target::Upstream;

use ovir_ir::{Diagnostic, Module, Registry, Source, Sources};
use ovir_syntax::PrintOptions;
use rayon::prelude::*;
use spelling::Spellings;

/// Reads MLIR text as native IR, which is not yet verified. `registry` must hold [`upstream_ops`].
pub fn read(source: &Source, registry: &Registry) -> Result<Module, Diagnostic> {
    let mut module = ovir_syntax::parse(source, registry)?;
    let spellings = Spellings::new(registry);
    let error = module.units_mut().find_map_first(|unit| import::import(unit, &spellings).err());
    error.map_or(Ok(module), Err)
}

/// Writes a verified module as upstream MLIR, or says what in it upstream cannot express.
pub fn write(
    mut module: Module,
    registry: &Registry,
    options: PrintOptions,
    sources: &Sources,
) -> Result<String, Diagnostic> {
    let spellings = Spellings::new(registry);
    let export = |unit| export::export(unit, &spellings, registry).err();
    if let Some(error) = module.units_mut().find_map_first(export) {
        return Err(error);
    }
    let text = ovir_syntax::print(&module, options, sources);
    // Freeing a large module takes a while, for which the caller need not wait.
    rayon::spawn(move || drop(module));
    Ok(text)
}
