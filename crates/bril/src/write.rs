//! From a module to Bril, so that few instructions run.
//!
//! Each function goes through these phases, which share the form in `code`:
//!
//! | Phase | Does |
//! | --- | --- |
//! | `select` | Follows each op's `recipe`, and turns all control flow into `jmp` and `br` |
//! | `prune` | Drops what only served an op that Bril does not write |
//! | `tidy` | Joins straight runs of blocks, and gives each link of a `br` its own |
//! | `unroll`* | Doubles a loop whose variable would be copied on every trip |
//! | `branches`* | Turns `not`, `and` and `or` into control flow |
//! | `frequency`* | Estimates how often each block runs |
//! | `sink`* | Moves computations to the paths that need them |
//! | `strides`* | Reaches evenly spaced offsets with one constant |
//! | `lend`* | Passes constants as arguments |
//! | `constants`* | Gives each constant its cheapest `placement` |
//! | `schedule` | Moves the update of a variable after the reads of its old value |
//! | `coalesce` | Gives copied values one name where their live `ranges` allow |
//! | `copies` | Writes the copies that remain, which ends SSA |
//! | `layout` | Orders blocks so that few jumps are written, and repeats short `tails` |
//!
//! Those with a star reshape the program, and run only on a module that `bril-tune` has marked.

mod branches;
mod coalesce;
mod code;
mod constants;
mod copies;
mod frequency;
mod graph;
mod layout;
mod lend;
mod placement;
mod prune;
mod ranges;
mod recipe;
mod schedule;
mod select;
mod sink;
mod spelling;
mod strides;
mod tails;
mod tidy;
mod unroll;

pub use recipe::Bril;

use crate::names::Names;
use crate::program::Func;
use code::Code;
use ovir_ir::{Diagnostic, Function, Meaning, Module, Symbol};
use rayon::prelude::*;
use spelling::{FunctionNames, Spelling};

/// Each function as `print` has it.
pub fn functions(
    module: &Module,
    print: fn(&mut String, &Func) -> std::fmt::Result,
) -> Result<Vec<String>, Diagnostic> {
    let shell = &module.shell;
    if let Some(inst) = shell.walk().find(|&i| !matches!(shell.op(i).meaning, Meaning::Function)) {
        let message = format!("Bril cannot hold `{}` outside a function", shell.op(inst).name);
        return Err(Diagnostic::new(shell.loc(inst), message));
    }
    let mut taken = Names::default();
    let symbols = module.functions.iter().map(Function::name);
    let names: FunctionNames =
        symbols.map(|name| (name, taken.identifier(name.map_or("f", Symbol::as_str)))).collect();

    let is_tuned = shell.attrs(shell.root()).has(crate::TUNE);
    let mut codes = crate::try_each(module.functions.par_iter(), |f| {
        let mut code = Code { is_tuned, ..select::select(f)? };
        prune::prune(&mut code);
        tidy::tidy(&mut code);
        if is_tuned {
            reshape(&mut code);
        }
        Ok(code)
    })?;
    if is_tuned {
        lend::lend(module, &mut codes);
    }
    let write = |(f, mut code): (&Function, Code)| {
        if is_tuned {
            constants::place(&mut code);
        }
        schedule::copy_old_values(&mut code);
        schedule::schedule(&mut code);
        let mut classes = coalesce::coalesce(&code);
        copies::leave_ssa(&mut code, &mut classes);
        let (order, end) = layout::layout(&mut code, &classes);

        let spelling = Spelling::new(&code, &order, end, &names);
        let func = spelling.function(f.name());
        let mut out = String::with_capacity(32 * func.lines.len());
        print(&mut out, &func).expect("writing to a string cannot fail");
        out
    };
    Ok(module.functions.par_iter().zip(codes).map(write).collect())
}

fn reshape(code: &mut Code) {
    frequency::estimate(code);
    unroll::unroll(code);
    branches::simplify(code);
    prune::prune(code);
    tidy::tidy(code);
    frequency::estimate(code);
    sink::sink(code);
    strides::chain_offsets(code);
}
