//! Checks that a function is well formed: the shape and types of each instruction, and that every
//! name it uses exists. What depends on the path taken is left to run time.

use super::link::Scope;
use crate::opcode::{Kind, OPCODES, Opcode, Slot};
use crate::program::{Func, Instr, Line, Name, type_name};
use indexmap::IndexMap;
use ovir_ir::{Diagnostic, Type, did_you_mean};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::fmt::Display;

type Checked<T = ()> = Result<T, Diagnostic>;

/// What a well-formed function declares.
#[derive(Default)]
pub struct Declarations<'a> {
    /// Each variable's first assignment.
    pub variables: IndexMap<&'a str, (Name<'a>, Type), FxBuildHasher>,
    /// The line of each label.
    pub labels: FxHashMap<&'a str, usize>,
}

pub fn check<'a>(func: &Func<'a>, scope: &Scope) -> Checked<Declarations<'a>> {
    let checker = Checker { func, scope, declared: declare(func)? };
    func.instrs().try_for_each(|instr| checker.instr(instr))?;
    Ok(checker.declared)
}

pub fn opcode(instr: &Instr) -> Checked<&'static Opcode> {
    Opcode::named(instr.op.text).ok_or_else(|| {
        let hint = match instr.op.text {
            "phi" => "; Bril's SSA form now uses `set` and `get`".into(),
            name => did_you_mean(name, OPCODES.iter().map(|opcode| opcode.name)),
        };
        instr.op.error(format!("unknown operation `{}`{hint}", instr.op))
    })
}

fn declare<'a>(func: &Func<'a>) -> Checked<Declarations<'a>> {
    let mut declared = Declarations::default();
    for &(name, ty) in &func.params {
        if declared.variables.insert(name.text, (name, ty)).is_some() {
            return Err(name.error(format!("`@{}` has two parameters called `{name}`", func.name)));
        }
    }
    for (index, line) in func.lines.iter().enumerate() {
        match *line {
            Line::Label(label) => {
                let earlier = declared.labels.insert(label.text, index);
                if let Some(Line::Label(earlier)) = earlier.map(|line| &func.lines[line]) {
                    let error = label.error(format!("the label `.{label}` is defined twice"));
                    return Err(error.note(earlier.loc, "the other definition is here"));
                }
            }
            Line::Instr(Instr { dest: Some((name, ty)), .. }) => {
                let (first, known) = *declared.variables.entry(name.text).or_insert((name, ty));
                if known != ty {
                    let (ty, known) = (type_name(ty), type_name(known));
                    let message = format!("`{name}` cannot have both the types {known} and {ty}");
                    return Err(name.error(message).note(first.loc, format!("it is {known} here")));
                }
            }
            Line::Instr(_) => {}
        }
    }
    Ok(declared)
}

struct Checker<'a, 'f> {
    func: &'f Func<'a>,
    scope: &'f Scope<'f>,
    declared: Declarations<'a>,
}

impl Checker<'_, '_> {
    fn instr(&self, instr: &Instr) -> Checked {
        let opcode = opcode(instr)?;
        let count = |what, found, expected| count(instr.op, &instr.op, what, found, expected);
        count("function", instr.funcs.len(), usize::from(opcode.kind == Kind::Call))?;
        count("label", instr.labels.len(), opcode.label_count())?;
        count(
            "value",
            usize::from(instr.value.is_some()),
            usize::from(opcode.kind == Kind::Const),
        )?;
        instr.labels.iter().try_for_each(|&label| self.label(label))?;

        let is = |ty: Option<Type>| ty.map(Slot::Is);
        match (opcode.kind, instr.value, &instr.args[..]) {
            (Kind::Print, _, args) => {
                let slots = args.iter().map(|&arg| self.ty(arg).map(Slot::Is));
                let slots: SmallVec<[_; 4]> = slots.collect::<Checked<_>>()?;
                self.typed(instr, &instr.op, args, &slots, None)
            }
            (Kind::Return, _, args) => {
                self.returns(instr)?;
                self.typed(instr, &instr.op, args, is(self.func.result).as_slice(), None)
            }
            (Kind::Call, _, args) => {
                let (name, callee) = (instr.funcs[0], self.scope.callee(instr.funcs[0])?);
                let slots: Vec<_> =
                    callee.func.params.iter().map(|&(_, ty)| Slot::Is(ty)).collect();
                self.typed(instr, &format_args!("@{name}"), args, &slots, is(callee.result()))
            }
            (_, Some(value), args) => {
                self.typed(instr, &format_args!("const {value}"), args, &[], is(Some(value.ty())))
            }
            // A shadow variable that no `get` reads has no type to agree with.
            (Kind::Set, _, &[shadow, value])
                if !self.declared.variables.contains_key(shadow.text) =>
            {
                self.typed(instr, &instr.op, &[value], &[Slot::T], None)
            }
            (_, _, args) => self.typed(instr, &instr.op, args, opcode.args, opcode.result),
        }
    }

    /// Checks `args` and the destination of `instr` against the slots of `subject`.
    fn typed(
        &self,
        instr: &Instr,
        subject: &dyn Display,
        args: &[Name],
        slots: &[Slot],
        result: Option<Slot>,
    ) -> Checked {
        count(instr.op, subject, "argument", args.len(), slots.len())?;
        let mut t = None;
        for (&arg, &slot) in args.iter().zip(slots) {
            let ty = self.ty(arg)?;
            fit(ty, slot, &mut t).map_err(|needed| {
                arg.error(format!("`{arg}` is {}, but `{subject}` needs {needed}", type_name(ty)))
            })?;
        }
        let message = match (instr.dest, result) {
            (None, None) => return Ok(()),
            (None, Some(_)) => format!("`{subject}` gives a value, which needs a destination"),
            (Some((dest, _)), None) => format!("`{subject}` gives no value to assign to `{dest}`"),
            (Some((dest, ty)), Some(slot)) => match fit(ty, slot, &mut t) {
                Ok(()) => return Ok(()),
                Err(given) => {
                    format!("`{dest}` is {}, but `{subject}` gives {given}", type_name(ty))
                }
            },
        };
        Err(instr.op.error(message))
    }

    fn returns(&self, ret: &Instr) -> Checked {
        let name = self.func.name;
        Err(ret.op.error(match (self.func.result, ret.args.is_empty()) {
            (Some(ty), true) => format!("`ret` needs a value: `@{name}` returns {}", type_name(ty)),
            (None, false) => format!("`ret` has a value, but `@{name}` has no return type"),
            _ => return Ok(()),
        }))
    }

    fn ty(&self, variable: Name) -> Checked<Type> {
        let variables = &self.declared.variables;
        variables.get(variable.text).map(|&(_, ty)| ty).ok_or_else(|| {
            let hint = did_you_mean(variable.text, variables.keys().copied());
            variable.error(format!("the variable `{variable}` is never assigned{hint}"))
        })
    }

    fn label(&self, label: Name) -> Checked {
        if self.declared.labels.contains_key(label.text) {
            return Ok(());
        }
        let hint = did_you_mean(label.text, self.declared.labels.keys().copied());
        Err(label.error(format!("`@{}` has no label `.{label}`{hint}", self.func.name)))
    }
}

/// Fits `ty` to `slot`, fixing the instruction's `T` if it is still open. The error says what fits.
fn fit(ty: Type, slot: Slot, t: &mut Option<Type>) -> Result<(), String> {
    let expected = match slot {
        Slot::Is(expected) => expected,
        Slot::T => *t.get_or_insert(ty),
        Slot::Pointer => {
            *t = t.or(ty.cell());
            Type::pointer(t.ok_or("a pointer")?)
        }
    };
    if ty == expected { Ok(()) } else { Err(type_name(expected).to_string()) }
}

fn count(at: Name, subject: &dyn Display, what: &str, found: usize, expected: usize) -> Checked {
    if found == expected {
        return Ok(());
    }
    let plural = if expected == 1 { "" } else { "s" };
    Err(at.error(format!("`{subject}` takes {expected} {what}{plural}, but has {found}")))
}
