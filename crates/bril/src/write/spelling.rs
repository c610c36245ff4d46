//! Names the variables and labels of finished code, and makes its lines.

use super::code::{Code, Label, Step, Var};
use crate::names::Names;
use crate::program::{Func, Instr, Line, Name};
use cranelift_entity::SecondaryMap;
use ovir_ir::{Symbol, Type};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// What each function is called in Bril.
pub type FunctionNames = FxHashMap<Option<Symbol>, Cow<'static, str>>;

pub struct Spelling<'a> {
    code: &'a Code<'a>,
    /// The blocks, each with the targets of its `ret`, `jmp` or `br` unless it falls through.
    blocks: Vec<(Label, Option<Vec<Label>>)>,
    functions: &'a FunctionNames,
    vars: SecondaryMap<Var, Option<Cow<'a, str>>>,
    /// Only the blocks that something goes to have one.
    labels: SecondaryMap<Label, Option<Cow<'a, str>>>,
}

impl<'a> Spelling<'a> {
    /// `end` stands for the end of the function.
    pub fn new(
        code: &'a Code<'a>,
        order: &[Label],
        end: Label,
        functions: &'a FunctionNames,
    ) -> Self {
        let with_exit = |(index, &label): (usize, &Label)| match code.blocks[label].exit.as_jump() {
            _ if label == end => (label, None),
            Some(to) if order.get(index + 1) == Some(&to) => (label, None),
            Some(to) if to == end => (label, Some(Vec::new())),
            _ => (label, Some(code.targets(label).collect::<Vec<_>>())),
        };
        let blocks: Vec<_> = order.iter().enumerate().map(with_exit).collect();

        let (mut vars, mut taken) = (SecondaryMap::<_, Option<_>>::new(), Names::default());
        let steps = order.iter().flat_map(|&label| &code.blocks[label].steps);
        for var in code.params().iter().copied().chain(steps.filter_map(|step| step.dest)) {
            vars[var].get_or_insert_with(|| taken.identifier(code.vars[var].name.unwrap_or("v")));
        }
        let (mut labels, mut taken) = (SecondaryMap::<_, Option<_>>::new(), Names::default());
        for &label in blocks.iter().flat_map(|(_, targets)| targets).flatten() {
            let name = code.blocks[label].name.unwrap_or("b");
            labels[label].get_or_insert_with(|| taken.identifier(name));
        }
        Self { code, blocks, functions, vars, labels }
    }

    pub fn function(&self, name: Option<Symbol>) -> Func<'_> {
        let mut lines = Vec::new();
        for (label, targets) in &self.blocks {
            let block = &self.code.blocks[*label];
            lines.extend(self.label(*label).map(Line::Label));
            lines.extend(block.steps.iter().map(|step| Line::Instr(self.step(step))));
            lines.extend(targets.as_ref().map(|targets| {
                Line::Instr(Instr {
                    args: block.exit.operand.iter().map(|&operand| self.var(operand)).collect(),
                    labels: targets.iter().filter_map(|&target| self.label(target)).collect(),
                    ..Instr::new(Name::new(["ret", "jmp", "br"][targets.len()]))
                })
            }));
        }
        Func {
            name: Name::new(&self.functions[&name]),
            params: self.code.params().iter().map(|&param| self.dest(param)).collect(),
            result: self.code.result,
            lines,
        }
    }

    fn var(&self, var: Var) -> Name<'_> {
        Name::new(self.vars[var].as_deref().expect("a variable that is read is assigned"))
    }

    fn dest(&self, var: Var) -> (Name<'_>, Type) {
        (self.var(var), self.code.vars[var].ty)
    }

    fn label(&self, label: Label) -> Option<Name<'_>> {
        self.labels[label].as_deref().map(Name::new)
    }

    fn step(&self, step: &Step) -> Instr<'_> {
        Instr {
            dest: step.dest.map(|dest| self.dest(dest)),
            args: step.args.iter().map(|&arg| self.var(arg)).collect(),
            funcs: step.callee.iter().map(|&f| Name::new(&self.functions[&Some(f)])).collect(),
            value: step.value,
            ..Instr::new(Name::new(step.opcode.name))
        }
    }
}
