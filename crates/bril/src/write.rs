//! From a module to Bril, so that few instructions run.
//!
//! Each function goes through these phases, which share the form in `code`:
//!
//! | Phase | Does |
//! | --- | --- |
//! | `select` | Follows each op's `recipe`, and turns all control flow into `jmp` and `br` |
//! | `prune` | Drops what only served an op that Bril does not write |
//! | `schedule` | Moves the update of a variable after the reads of its old value |
//! | `coalesce` | Gives copied values one name where their live `ranges` allow |
//! | `copies` | Writes the copies that remain, which ends SSA |
//! | `layout` | Orders blocks so that few jumps are written |

mod coalesce;
mod code;
mod copies;
mod layout;
mod prune;
mod ranges;
mod recipe;
mod schedule;
mod select;

pub use recipe::Bril;

use crate::names::Names;
use crate::program::{Func, Instr, Line, Name};
use code::{Code, Label, Var};
use cranelift_entity::SecondaryMap;
use layout::Item;
use ovir_ir::{Diagnostic, Function, Meaning, Module, Symbol};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// What each function is called in Bril.
type FunctionNames = FxHashMap<Option<Symbol>, Cow<'static, str>>;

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

    crate::try_each(module.functions.par_iter(), |f| {
        let mut code = select::select(f)?;
        prune::prune(&mut code);
        schedule::schedule(&mut code);
        let classes = coalesce::coalesce(&code);
        copies::leave_ssa(&mut code, &classes);
        let items = layout::layout(&mut code);

        let spelling = Spelling::new(&code, &items, &names);
        let func = Func {
            name: Name::new(&names[&f.name()]),
            params: code.params().iter().map(|&param| spelling.dest(param)).collect(),
            result: code.result,
            lines: items.iter().filter_map(|item| spelling.line(item)).collect(),
        };
        let mut out = String::with_capacity(32 * func.lines.len());
        print(&mut out, &func).expect("writing to a string cannot fail");
        Ok(out)
    })
}

/// The names of one function's variables, and of the labels that something goes to.
struct Spelling<'a> {
    code: &'a Code<'a>,
    functions: &'a FunctionNames,
    vars: SecondaryMap<Var, Option<Cow<'a, str>>>,
    labels: SecondaryMap<Label, Option<Cow<'a, str>>>,
}

impl<'a> Spelling<'a> {
    fn new(code: &'a Code<'a>, items: &[Item], functions: &'a FunctionNames) -> Self {
        let (mut vars, mut labels) =
            (SecondaryMap::<_, Option<_>>::new(), SecondaryMap::<_, Option<_>>::new());
        let (mut var_names, mut label_names) = (Names::default(), Names::default());
        let steps = items.iter().filter_map(|item| match item {
            Item::Step(step) => step.dest,
            _ => None,
        });
        for var in code.params().iter().copied().chain(steps) {
            vars[var]
                .get_or_insert_with(|| var_names.identifier(code.vars[var].name.unwrap_or("v")));
        }
        for item in items {
            if let Item::Exit(_, targets) = item {
                for &label in targets {
                    let name = code.blocks[label].name.unwrap_or("b");
                    labels[label].get_or_insert_with(|| label_names.identifier(name));
                }
            }
        }
        Self { code, functions, vars, labels }
    }

    fn var(&self, var: Var) -> Name<'_> {
        Name::new(self.vars[var].as_deref().expect("a variable that is read is assigned"))
    }

    fn dest(&self, var: Var) -> (Name<'_>, ovir_ir::Type) {
        (self.var(var), self.code.vars[var].ty)
    }

    fn label(&self, label: Label) -> Option<Name<'_>> {
        self.labels[label].as_deref().map(Name::new)
    }

    fn line(&self, item: &Item) -> Option<Line<'_>> {
        Some(Line::Instr(match item {
            Item::Label(label) => return self.label(*label).map(Line::Label),
            Item::Step(step) => Instr {
                dest: step.dest.map(|dest| self.dest(dest)),
                args: step.args.iter().map(|&arg| self.var(arg)).collect(),
                funcs: step.callee.iter().map(|&f| Name::new(&self.functions[&Some(f)])).collect(),
                value: step.value,
                ..Instr::new(Name::new(step.opcode.name))
            },
            Item::Exit(operand, targets) => Instr {
                args: operand.iter().map(|&operand| self.var(operand)).collect(),
                labels: targets.iter().filter_map(|&target| self.label(target)).collect(),
                ..Instr::new(Name::new(["ret", "jmp", "br"][targets.len()]))
            },
        }))
    }
}
