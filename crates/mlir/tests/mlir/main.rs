//! Tests of MLIR text with the native and the upstream dialects.

mod errors;
mod export;
mod import;
mod round_trip;
mod scale;

use ovir_ir::{Diagnostic, Module, Registry, Sources};
use ovir_syntax::PrintOptions;

const CUSTOM: PrintOptions = PrintOptions { generic: false, locations: false };
const GENERIC: PrintOptions = PrintOptions { generic: true, ..CUSTOM };

fn registry() -> Registry {
    let native = ovir_core::ops().chain(ovir_mem::ops()).chain(ovir_direct::ops());
    let mut registry = Registry::default();
    registry.register(native.chain(ovir_mlir::upstream_ops())).unwrap();
    registry
}

/// Reads and verifies `text`, and gives what `then` makes of it, or the rendered error.
fn with_module<T>(
    registry: &Registry,
    text: &str,
    then: impl FnOnce(Module, &Sources) -> Result<T, Diagnostic>,
) -> Result<T, String> {
    let mut sources = Sources::default();
    let source = sources.add("in", text).unwrap();
    let module = ovir_mlir::read(&source, registry);
    let module = module.and_then(|module| ovir_ir::verify_ops(&module).map(|()| module));
    let outcome = module.and_then(|module| then(module, &sources));
    outcome.map_err(|error| ovir_syntax::render(&error, &sources, false))
}

fn to_upstream(text: &str, options: PrintOptions) -> Result<String, String> {
    let registry = registry();
    with_module(&registry, text, |module, sources| {
        ovir_mlir::write(module, &registry, options, sources)
    })
}

fn to_native(text: &str, options: PrintOptions) -> Result<String, String> {
    with_module(&registry(), text, |module, sources| {
        Ok(ovir_syntax::print(&module, options, sources))
    })
}

/// Runs `test` on threads with room for the deepest nesting.
fn on_threads<T: Send>(count: usize, test: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(256 << 20);
    pool.build().unwrap().install(test)
}
