//! Selects Bril instructions for a function, and says what in it Bril cannot express.
//!
//! Each segment of the control-flow view becomes a block and each transfer its exit, so ops with
//! regions need no lowering of their own.

use super::code::{Code, Exit, Label, Link, Step, Var};
use super::recipe::{self, OPERANDS, Piece};
use crate::opcode::{Opcode, Slot};
use crate::program::{Literal, bril_type};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use ovir_core::{compare, integer};
use ovir_flow::{Flow, Loops, Segment};
use ovir_ir::{Choice, Counter, Destination, Diagnostic, Edge, Function, Inst, Loc, Meaning};
use ovir_ir::{Memory, Op, Symbol, Transfer, Type, Value, attr};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

type Selected<T = ()> = Result<T, Diagnostic>;

pub fn select(f: &Function) -> Selected<Code<'_>> {
    let (name, loc) = (f.name().map_or("", Symbol::as_str), f.loc(f.root()));
    let refuse = |why| Err(Diagnostic::new(loc, format!("Bril cannot express `@{name}`, {why}")));
    let result = match f.signature().1 {
        _ if f.entry(f.body()).is_none() => return refuse("which has no body"),
        [] => None,
        &[ty] => Some(expressed(ty, loc)?),
        _ => return refuse("which returns several values"),
    };

    let flow = Flow::new(f);
    let loops = Loops::new(&flow);
    let mut selector = Selector {
        f,
        flow: &flow,
        code: Code { result, ..Code::default() },
        vars: SecondaryMap::with_capacity(f.value_capacity()),
        labels: SecondaryMap::new(),
        used: EntitySet::new(),
        block: Code::entry(),
        choices: None,
    };
    selector.used.extend(f.walk().flat_map(|inst| f.operands(inst)).copied());
    let segments = || flow.segments().filter(|&segment| flow.is_reachable(segment));
    for segment in segments() {
        selector.labels[segment] = Some(selector.code.add_block(loops.depth(segment)));
    }
    segments().try_for_each(|segment| selector.segment(segment))?;
    Ok(selector.code)
}

fn expressed(ty: Type, loc: Loc) -> Selected<Type> {
    bril_type(ty).ok_or_else(|| {
        let known = "i64, index, i1, f64, characters and pointers";
        Diagnostic::new(loc, format!("Bril cannot express the type {ty}; it has only {known}"))
    })
}

struct Selector<'f, 'a> {
    f: &'f Function,
    flow: &'a Flow,
    code: Code<'f>,
    vars: SecondaryMap<Value, Option<Var>>,
    labels: SecondaryMap<Segment, Option<Label>>,
    /// The values that are operands of anything.
    used: EntitySet<Value>,
    block: Label,
    /// Choices that wait for a reader, so that later ones on the same condition share their branch.
    choices: Option<Choices>,
}

struct Choices {
    condition: Var,
    /// Each result, with its value when the condition holds and when not.
    arms: IndexMap<Var, [Var; 2], FxBuildHasher>,
}

/// Values and instructions.
impl Selector<'_, '_> {
    fn var(&mut self, value: Value) -> Selected<Var> {
        if let Some(var) = self.vars[value] {
            return Ok(var);
        }
        let loc = Some(self.f.value_loc(value)).filter(|&loc| loc != Loc::UNKNOWN);
        let loc = loc.unwrap_or(self.f.loc(self.f.root()));
        let var = self.code.add_var(expressed(self.f.ty(value), loc)?);
        self.code.vars[var].name = self.f.value_name(value);
        self.vars[value] = Some(var);
        Ok(var)
    }

    fn vars<C: FromIterator<Var>>(&mut self, values: &[Value]) -> Selected<C> {
        values.iter().map(|&value| self.var(value)).collect()
    }

    fn push(&mut self, step: Step) {
        let awaits = |choices: &Choices| step.args.iter().any(|arg| choices.arms.contains_key(arg));
        if self.choices.as_ref().is_some_and(awaits) {
            self.write_choices();
        }
        self.code.blocks[self.block].steps.push(step);
    }

    fn segment(&mut self, segment: Segment) -> Selected {
        let f = self.f;
        self.block = self.labels[segment].expect("the segment is reachable");
        self.code.blocks[self.block].params = self.vars(self.flow.params(f, segment))?;
        if let Destination::Block(block) = self.flow.head(segment) {
            self.code.blocks[self.block].name = f.block_name(block);
        }
        for &inst in self.flow.insts(f, segment) {
            match self.flow.exit(segment) {
                Some((last, transfer)) if last == inst => self.transfer(inst, transfer)?,
                _ => self.inst(inst)?,
            }
        }
        self.write_choices();
        Ok(())
    }

    fn unwritable(&self, inst: Inst) -> Diagnostic {
        let f = self.f;
        let mut message = format!("Bril cannot express `{}`", f.op(inst).name);
        if let (Some(_), Some(&first)) = (f.op(inst).as_pure(), f.operands(inst).first()) {
            let result = f.ty(f.result(inst));
            message += &match f.ty(first) {
                operand if operand == result => format!(" on {operand}"),
                operand => format!(" from {operand} to {result}"),
            };
        }
        Diagnostic::new(f.loc(inst), message)
    }

    fn inst(&mut self, inst: Inst) -> Selected {
        let (f, op) = (self.f, self.f.op(inst));
        match op.meaning {
            Meaning::Nop | Meaning::Expect => return Ok(()),
            Meaning::Unknown => return Err(self.unwritable(inst)),
            _ if f.results(inst).len() > 1 => {
                let message = format!("Bril cannot express `{}` with several results", op.name);
                return Err(Diagnostic::new(f.loc(inst), message));
            }
            _ => {}
        }
        let dest = f.results(inst).first().map(|&result| self.var(result)).transpose()?;
        let mut args: SmallVec<[Var; 4]> = self.vars(f.operands(inst))?;
        let ty = dest.map(|dest| self.code.vars[dest].ty);
        let is_true =
            |index: usize| ty == Some(Type::I1) && f.constant(f.operands(inst)[index]) == Some(1);
        match (&op.meaning, dest) {
            (Meaning::Undefined, Some(dest)) => self.code.vars[dest].is_undefined = true,
            (Meaning::Constant, _) => {
                let value = ty.zip(f.constant(f.result(inst)));
                let value = value.and_then(|(ty, bits)| Literal::from_bits(ty, bits));
                self.follow(
                    &recipe::constant(value.ok_or_else(|| self.unwritable(inst))?),
                    &[],
                    dest,
                );
            }
            (Meaning::Print, _) => self.push(Step::new("print", None, &args)),
            (Meaning::Call, _) => {
                let callee = f.attrs(inst).text(attr::CALLEE);
                self.push(Step { callee, is_required: true, ..Step::new("call", dest, &args) });
            }
            (Meaning::Assert, _) => {
                let [passed, failed] = [self.new_block(), self.code.add_block(0)];
                self.end(Exit::branch(args[0], passed.into(), failed.into()), failed);
                self.trap();
                self.block = passed;
            }
            _ if op == &integer::XOR && is_true(1) => self.follow(recipe::NOT, &args[..1], dest),
            _ if op == &integer::XOR && is_true(0) => self.follow(recipe::NOT, &args[1..], dest),
            _ => {
                if matches!(op.meaning, Meaning::Memory(Memory::Alloc)) && args.is_empty() {
                    args.push(self.constant(Literal::Int(1)));
                }
                let operand = args.first().map(|&arg| self.code.vars[arg].ty);
                let pieces =
                    recipe::recipe(op, operand, ty).ok_or_else(|| self.unwritable(inst))?;
                self.follow(pieces, &args, dest);
            }
        }
        // Removing a computation that was dead all along is the optimizer's work.
        let is_unused = f.results(inst).iter().any(|&result| !self.used.contains(result));
        if is_unused && !args.is_empty() && op != &ovir_core::basic::ID {
            let last = self.code.blocks[self.block].steps.last_mut();
            last.filter(|step| step.dest == dest).into_iter().for_each(|s| s.is_required = true);
        }
        Ok(())
    }

    fn follow(&mut self, pieces: &[Piece], operands: &[Var], dest: Option<Var>) {
        let mut results = SmallVec::<[Var; 4]>::new();
        for (index, &piece) in pieces.iter().enumerate() {
            let dest = match piece {
                _ if index + 1 == pieces.len() => dest,
                Piece::Const(value) => Some(self.code.add_var(value.ty())),
                Piece::Do(name, _) => match Opcode::named(name).and_then(|opcode| opcode.result) {
                    Some(Slot::Is(ty)) => Some(self.code.add_var(ty)),
                    _ => None,
                },
                Piece::Choose(_) => None,
            };
            let var =
                |at: usize| at.checked_sub(OPERANDS).map_or_else(|| operands[at], |at| results[at]);
            match (piece, dest) {
                (Piece::Do(name, args), _) => {
                    let args: SmallVec<[_; 2]> = args.iter().map(|&at| var(at)).collect();
                    self.push(Step::new(name, dest, &args));
                }
                (Piece::Const(value), Some(dest)) => self.define(dest, value),
                (Piece::Choose(args), Some(dest)) => self.choose(dest, args.map(var)),
                (_, None) => unreachable!("a constant or a choice has a result"),
            }
            results.extend(dest);
        }
    }

    fn define(&mut self, var: Var, value: Literal) {
        self.code.vars[var].constant = Some(value);
        self.push(Step::constant(var, value));
    }

    fn constant(&mut self, value: Literal) -> Var {
        self.code.push_constant(self.block, value)
    }

    /// Applies `op`, which Bril has for integers, to two of them.
    fn apply(&mut self, op: Op, operands: [Var; 2], ty: Type) -> Var {
        let dest = self.code.add_var(ty);
        let pieces = recipe::recipe(op, Some(Type::I64), Some(ty)).expect("the op has a recipe");
        self.follow(pieces, &operands, Some(dest));
        dest
    }
}

/// Control flow.
impl Selector<'_, '_> {
    fn new_block(&mut self) -> Label {
        self.code.add_block(self.code.blocks[self.block].depth)
    }

    fn choose(&mut self, dest: Var, [condition, then, otherwise]: [Var; 3]) {
        if self.choices.as_ref().is_some_and(|choices| choices.condition != condition) {
            self.write_choices();
        }
        let choices = self.choices.get_or_insert(Choices { condition, arms: IndexMap::default() });
        let on = |side: usize, var| choices.arms.get(&var).map_or(var, |arms| arms[side]);
        choices.arms.insert(dest, [on(0, then), on(1, otherwise)]);
    }

    fn write_choices(&mut self) {
        let Some(Choices { condition, arms }) = self.choices.take() else { return };
        let to = self.new_block();
        self.code.blocks[to].params.extend(arms.keys());
        let link = |side: usize| Link { to, args: arms.values().map(|arms| arms[side]).collect() };
        self.end(Exit::branch(condition, link(0), link(1)), to);
    }

    /// Ends the current block, and goes on to fill `next`.
    fn end(&mut self, exit: Exit, next: Label) {
        self.write_choices();
        self.code.blocks[std::mem::replace(&mut self.block, next)].exit = exit;
    }

    fn link(&mut self, inst: Inst, edge: &Edge) -> Selected<Link> {
        let to = self.flow.segment_at(edge.to).and_then(|segment| self.labels[segment]);
        let to = to.ok_or_else(|| self.unwritable(inst))?;
        Ok(Link { to, args: self.vars(&self.f.operands(inst)[edge.args.clone()])? })
    }

    fn transfer(&mut self, inst: Inst, transfer: &Transfer) -> Selected {
        let f = self.f;
        self.write_choices();
        let mut exit = match (transfer.choice, &transfer.edges[..]) {
            (Choice::Always, []) => {
                self.trap();
                return Ok(());
            }
            (Choice::Always, [Edge { to: Destination::Caller, .. }]) => {
                let operand = f.operands(inst).first().map(|&value| self.var(value)).transpose()?;
                Exit { operand, ..Exit::default() }
            }
            (Choice::Always, [edge]) => Exit::jump(self.link(inst, edge)?),
            (Choice::Case(selector), _) => self.cases(inst, transfer, selector)?,
            (Choice::StartCount(counter), [body, done]) => {
                let first = self.var(counter.lower)?;
                self.trip(inst, counter, first, [body, done])?
            }
            (Choice::StepCount(counter), [body, done]) => {
                let operands = [self.var(counter.value)?, self.var(counter.step)?];
                let next = self.apply(&integer::ADD, operands, Type::I64);
                self.trip(inst, counter, next, [body, done])?
            }
            _ => return Err(self.unwritable(inst)),
        };
        exit.is_implicit = f.attrs(inst).has(attr::IMPLICIT);
        self.code.blocks[self.block].exit = exit;
        Ok(())
    }

    /// Tests the cases in turn, and gives the exit of the block that the last test leaves.
    fn cases(&mut self, inst: Inst, transfer: &Transfer, selector: Value) -> Selected<Exit> {
        let link = |this: &mut Self, edge: Option<&Edge>| {
            this.link(inst, edge.ok_or_else(|| this.unwritable(inst))?)
        };
        let var = self.var(selector)?;
        if self.f.ty(selector) == Type::I1 {
            let then = link(self, transfer.edge_for(1))?;
            return Ok(Exit::branch(var, then, link(self, transfer.edge_for(0))?));
        }
        for edge in &transfer.edges {
            let Some(case) = edge.case else { continue };
            let case = self.constant(Literal::Int(case.cast_signed()));
            let is_case = self.apply(&compare::EQ, [var, case], Type::I1);
            let (taken, next) = (self.link(inst, edge)?, self.new_block());
            self.end(Exit::branch(is_case, taken, next.into()), next);
        }
        link(self, transfer.edges.iter().find(|edge| edge.case.is_none())).map(Exit::jump)
    }

    /// Enters the body of a counted loop with `count`, if that is below the bound.
    fn trip(&mut self, inst: Inst, counter: Counter, count: Var, to: [&Edge; 2]) -> Selected<Exit> {
        let upper = self.var(counter.upper)?;
        if self.code.vars[upper].ty != Type::I64 {
            return Err(self.unwritable(inst));
        }
        let less = if counter.is_unsigned { &compare::ULT } else { &compare::SLT };
        let is_below = self.apply(less, [count, upper], Type::I1);
        let mut body = self.link(inst, to[0])?;
        body.args.insert(0, count);
        Ok(Exit::branch(is_below, body, self.link(inst, to[1])?))
    }

    /// Ends the current block by dividing by zero, which stops every Bril implementation.
    fn trap(&mut self) {
        let zero = self.constant(Literal::Int(0));
        let quotient = self.apply(&integer::SDIV, [zero, zero], Type::I64);
        // The rest never runs. It keeps the division from an optimizer, and a checker content.
        self.push(Step::new("print", None, &[quotient]));
        if let Some(ty) = self.code.result {
            let result = self.code.add_var(ty);
            self.code.any_value(result).into_iter().for_each(|step| self.push(step));
            self.code.blocks[self.block].exit.operand = Some(result);
        }
    }
}
