//! The one lowering that comes before a run, an export or native code.

use crate::lower_checks::lower_checks;
use crate::lower_definitions::lower_definitions;
use crate::lower_results::lower_results;
use ovir_ir::{Attr, Diagnostic, Meaning, Module, attr};
use ovir_pass::Context;
use rayon::prelude::*;

pub use ovir_mem::Purpose;

/// Leaves only what the interpreter, or the target's exporter, knows. A verified module that needs
/// nothing is only scanned.
pub fn lower(module: &mut Module, purpose: Purpose, context: &Context) -> Result<(), Diagnostic> {
    if purpose == Purpose::Native {
        hide_all_but_entry(module);
    }
    if purpose != Purpose::Run {
        crate::closure::lower(module, &*context.target)?;
    }
    ovir_mem::lower(module, purpose, &*context.target)?;
    if !context.target.returns_several() {
        lower_results(module)?;
    }
    module.units_mut().for_each(lower_checks);
    if !context.target.has_defined_ops() {
        module.units_mut().for_each(lower_definitions);
    }
    Ok(())
}

/// Lets closures be converted wherever they flow.
fn hide_all_but_entry(module: &mut Module) {
    let (entry, private) = (module.entry, || Attr::string("private"));
    for f in &mut module.functions {
        let visibility = if f.name() == Some(entry) { Attr::string("public") } else { private() };
        f.set_attr(f.root(), attr::SYM_VISIBILITY, visibility);
    }
    let shell = &mut module.shell;
    for inst in shell.walk().collect::<Vec<_>>() {
        if matches!(shell.op(inst).meaning, Meaning::Global) {
            shell.set_attr(inst, attr::SYM_VISIBILITY, private());
        }
    }
}
