//! Builds the IR of a checked function.
//!
//! Each Bril instruction becomes one counted instruction, and all else is implicit. Variables are
//! read and written through placeholders, which SSA construction then removes. Only code that
//! control can reach is built.
//!
//! Code is built once for each depth of speculation that reaches it, so the depth is always known:
//! `speculate` saves the variables in a bank of that depth, a failed `guard` copies them back, and
//! whatever is illegal at a depth is a trap.

use super::check::{Declarations, opcode};
use super::link::{Member, Scope};
use super::undefined::Holes;
use super::{implicit, implicit_truth, trap};
use crate::opcode::{Kind, Opcode};
use crate::program::{Instr, Line, Name, type_name};
use ovir_core::{basic, control};
use ovir_flow::Flow;
use ovir_flow::ssa::{self, Access, Home, Variable};
use ovir_ir::{Attr, Attrs, Block, Diagnostic, Function, Inst, Loc, Meaning, NewInst, Op, OpDef};
use ovir_ir::{Successor, Type, Value, attr};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// How deep speculation may nest.
const MAX_DEPTH: usize = 16;

/// Banks hold a copy of every variable. The ordinary ones come first, then the shadows of `set`
/// and `get`, then those saved at each depth of speculation.
const ORDINARY: usize = 0;
const SHADOWS: usize = 1;
const SAVED: usize = 2;

static ACCESS: OpDef = OpDef::new("bril.access", "Reads or writes a variable.", Meaning::Nop);

type Operands = SmallVec<[Value; 4]>;

/// Where a block starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    line: usize,
    /// The depth of speculation.
    depth: usize,
    /// Whether a failed guard arrives here, and must first restore the variables.
    is_abort: bool,
}

pub fn function(
    member: &Member,
    is_private: bool,
    declared: &Declarations,
    scope: &Scope,
) -> Result<Function, Diagnostic> {
    let func = member.func;
    let params = func.params.iter().map(|&(_, ty)| ty).collect();
    let ty = Type::function(params, member.result().into_iter().collect());
    let mut attrs = Attrs::property(attr::FUNCTION_TYPE, Attr::Type(ty))
        .with(attr::SYM_NAME, Attr::String(member.symbol));
    if is_private {
        attrs = attrs.with(attr::SYM_VISIBILITY, Attr::string("private"));
    }
    let mut f = Function::new(&control::FUNC, attrs, func.name.loc);
    f.reserve(2 * func.lines.len());
    let entry = f.add_block(f.body());
    let mut builder = Builder {
        member,
        declared,
        scope,
        f,
        block: entry,
        depth: 0,
        loc: func.name.loc,
        blocks: BTreeMap::new(),
        pending: Vec::new(),
        banks: 1,
        known: FxHashMap::default(),
        assigned: Vec::new(),
        accesses: FxHashMap::default(),
        holes: Holes::default(),
    };
    for (variable, &(name, ty)) in func.params.iter().enumerate() {
        let param = builder.f.add_param(entry, ty);
        builder.f.set_value_name(param, name.text);
        builder.f.set_param_loc(param, name.loc);
        builder.write(variable, param);
    }
    builder.fill(0)?;
    while let Some((point, block)) = builder.pending.pop() {
        builder.start(point, block)?;
    }
    Ok(builder.finish())
}

struct Builder<'a> {
    member: &'a Member<'a>,
    declared: &'a Declarations<'a>,
    scope: &'a Scope<'a>,
    f: Function,
    block: Block,
    depth: usize,
    loc: Loc,
    blocks: BTreeMap<Point, Block>,
    /// The blocks that are still empty.
    pending: Vec<(Point, Block)>,
    banks: usize,
    /// The variables that the current block has read or written, with their values.
    known: FxHashMap<usize, Value>,
    /// Those that it has written. Other blocks need see only their last values.
    assigned: Vec<usize>,
    accesses: FxHashMap<Inst, Access>,
    holes: Holes,
}

/// Blocks.
impl Builder<'_> {
    fn block_at(&mut self, line: usize, depth: usize, is_abort: bool) -> Block {
        let point = Point { line, depth, is_abort };
        *self.blocks.entry(point).or_insert_with(|| {
            let block = self.f.create_block();
            self.pending.push((point, block));
            block
        })
    }

    fn labelled(&mut self, label: Name) -> Block {
        self.block_at(self.declared.labels[label.text], self.depth, false)
    }

    fn start(&mut self, point: Point, block: Block) -> Result<(), Diagnostic> {
        (self.block, self.depth) = (block, point.depth);
        let Some(&Line::Label(label)) = self.member.func.lines.get(point.line) else {
            return self.fill(point.line);
        };
        if point.is_abort {
            self.copy_bank(SAVED + self.depth, ORDINARY);
            return self.fill(point.line);
        }
        self.f.set_block_name(block, label.text);
        self.fill(point.line + 1)
    }

    /// Fills the current block with the lines from `first` on.
    fn fill(&mut self, first: usize) -> Result<(), Diagnostic> {
        let func = self.member.func;
        for (index, line) in func.lines.iter().enumerate().skip(first) {
            match line {
                Line::Label(label) => {
                    self.loc = label.loc;
                    let next = self.labelled(*label);
                    self.end(&control::JUMP, &[], &[next], implicit());
                }
                Line::Instr(instr) => self.instr(instr, index)?,
            }
            if self.f.insts(self.block).last().is_some_and(|&last| self.f.op(last).is_terminator) {
                return Ok(());
            }
        }
        self.loc = func.name.loc;
        let name = func.name;
        match self.member.result().map(type_name) {
            _ if self.depth > 0 => self.fail(&format!("`@{name}` ends during speculation")),
            None => self.end(&control::RETURN, &[], &[], implicit()),
            Some(ty) if func.has_return() => {
                self.fail(&format!("`@{name}` ends without returning its {ty}"));
            }
            Some(ty) => return Err(name.error(format!("`@{name}` returns {ty}, but has no `ret`"))),
        }
        Ok(())
    }

    fn end(&mut self, op: Op, operands: &[Value], blocks: &[Block], attrs: Attrs) {
        for variable in std::mem::take(&mut self.assigned) {
            if let Some(value) = self.known.remove(&variable) {
                let write = self.add(&ACCESS, &[], None, Attrs::EMPTY);
                self.accesses.insert(write, Access::Write(variable, value));
            }
        }
        // Clearing would keep a large block's table, for every small one to sweep.
        self.known = FxHashMap::default();
        let successors: SmallVec<[_; 2]> =
            blocks.iter().map(|&block| Successor { block, arg_count: 0 }).collect();
        let end = self.add(op, operands, None, attrs);
        self.f.set_successors(end, &successors);
    }

    fn fail(&mut self, message: &str) {
        self.end(&control::UNREACHABLE, &[], &[], trap(message));
    }

    fn finish(self) -> Function {
        let mut f = self.f;
        self.blocks.values().for_each(|&block| f.append_block(f.body(), block));
        let bank = self.declared.variables.values();
        let bank = bank.map(|&(name, ty)| Variable { ty, name: name.text, home: Home::Scope });
        let variables: Vec<_> = std::iter::repeat_n(bank, self.banks).flatten().collect();
        let flow = Flow::new(&f);
        let access = |_: &Function, inst| self.accesses.get(&inst).copied();
        ssa::promote(&mut f, &flow, &variables, &basic::UNDEF, access);
        self.holes.guard(&mut f);
        f
    }
}

/// Instructions.
impl Builder<'_> {
    fn add(&mut self, op: Op, operands: &[Value], result: Option<Type>, attrs: Attrs) -> Inst {
        let results = result.as_slice();
        self.f.add(self.block, NewInst { operands, results, attrs, ..NewInst::new(op, self.loc) })
    }

    fn instr(&mut self, instr: &Instr, line: usize) -> Result<(), Diagnostic> {
        self.loc = instr.op.loc;
        let opcode = opcode(instr)?;
        let read = &instr.args[usize::from(opcode.kind == Kind::Set)..];
        let operands: Operands = read.iter().map(|&arg| self.read(self.index(arg))).collect();
        match opcode.kind {
            Kind::Call | Kind::Return if self.depth > 0 => {
                self.fail(&format!("`{}` is not allowed during speculation", opcode.name));
            }
            Kind::Commit if self.depth == 0 => self.fail("`commit` has no speculation to end"),
            Kind::Speculate if self.depth == MAX_DEPTH => {
                let message = format!("speculation may nest more than {MAX_DEPTH} deep here");
                return Err(instr.op.error(message));
            }
            Kind::Jump | Kind::Branch | Kind::Return => {
                let blocks: Vec<_> = instr.labels.iter().map(|&to| self.labelled(to)).collect();
                self.end(opcode.op, &operands, &blocks, Attrs::EMPTY);
            }
            Kind::Guard if self.depth > 0 => {
                let label = self.declared.labels[instr.labels[0].text];
                let passed = self.block_at(line + 1, self.depth, false);
                let failed = self.block_at(label, self.depth - 1, true);
                self.end(opcode.op, &operands, &[passed, failed], Attrs::EMPTY);
            }
            Kind::Guard => {
                let attrs = trap("`guard` failed with no speculation to abort");
                self.add(&control::EXPECT, &operands, None, attrs.without(attr::IMPLICIT));
            }
            _ => self.step(instr, opcode, operands)?,
        }
        Ok(())
    }

    /// Adds an instruction that goes on to the next, and assigns its result.
    fn step(
        &mut self,
        instr: &Instr,
        opcode: &Opcode,
        mut operands: Operands,
    ) -> Result<(), Diagnostic> {
        let mut result = instr.dest.map(|(_, ty)| ty);
        let mut attrs = Attrs::EMPTY;
        match opcode.kind {
            Kind::Speculate => {
                self.copy_bank(ORDINARY, SAVED + self.depth);
                self.depth += 1;
            }
            // As in brili, this commits every level.
            Kind::Commit => self.depth = 0,
            Kind::Not => {
                let truth = implicit_truth(&mut self.f, true, self.loc);
                self.f.append(self.block, truth);
                operands.push(self.f.result(truth));
            }
            Kind::Store => operands.reverse(),
            Kind::Call => {
                let callee = self.scope.callee(instr.funcs[0])?.symbol;
                attrs = Attrs::property(attr::CALLEE, Attr::Symbol(callee));
            }
            Kind::Set => result = Some(self.f.ty(operands[0])),
            Kind::Get => {
                let shadow = instr.dest.map(|(dest, _)| self.banked(SHADOWS, self.index(dest)));
                operands.extend(shadow.map(|shadow| self.read(shadow)));
            }
            // `core.undef` is not counted.
            Kind::Undef => _ = self.add(opcode.op, &[], None, Attrs::EMPTY),
            _ => {}
        }

        let inst = match instr.value {
            Some(value) => {
                let inst = self.f.create_constant(opcode.op, value.ty(), value.bits(), self.loc);
                self.f.append(self.block, inst);
                inst
            }
            None if opcode.kind == Kind::Undef => self.add(&basic::UNDEF, &[], result, attrs),
            None => self.add(opcode.op, &operands, result, attrs),
        };
        self.holes.note(opcode.kind, inst);
        let (bank, name) = match instr.dest {
            Some((dest, _)) => (ORDINARY, dest),
            None if opcode.kind == Kind::Set => (SHADOWS, instr.args[0]),
            None => return Ok(()),
        };
        let value = self.f.result(inst);
        self.f.set_value_name(value, name.text);
        if let Some(index) = self.declared.variables.get_index_of(name.text) {
            let variable = self.banked(bank, index);
            self.write(variable, value);
        }
        Ok(())
    }
}

/// Variables.
impl Builder<'_> {
    fn index(&self, name: Name) -> usize {
        self.declared.variables.get_index_of(name.text).expect("the function is checked")
    }

    fn banked(&mut self, bank: usize, index: usize) -> usize {
        self.banks = self.banks.max(bank + 1);
        bank * self.declared.variables.len() + index
    }

    fn read(&mut self, variable: usize) -> Value {
        if let Some(&value) = self.known.get(&variable) {
            return value;
        }
        let variables = &self.declared.variables;
        let (_, ty) = variables[variable % variables.len()];
        let read = self.add(&ACCESS, &[], Some(ty), Attrs::EMPTY);
        self.accesses.insert(read, Access::Read(variable));
        self.known.insert(variable, self.f.result(read));
        self.f.result(read)
    }

    fn write(&mut self, variable: usize, value: Value) {
        self.known.insert(variable, value);
        self.assigned.push(variable);
    }

    fn copy_bank(&mut self, from: usize, to: usize) {
        for index in 0..self.declared.variables.len() {
            let (from, to) = (self.banked(from, index), self.banked(to, index));
            let value = self.read(from);
            self.write(to, value);
        }
    }
}
