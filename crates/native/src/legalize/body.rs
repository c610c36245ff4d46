//! Legalizes one function.
//!
//! Blocks and regions are flattened alike, by their [`Transfer`]s. A segment is written when it is
//! discovered from the entry, so every value has its parts before a use of it is met. An op with no
//! meaning becomes a failure, as it does in the interpreter, and what only it leads to is left out.

use super::builder::{Builder, word};
use super::{Legalizer, exits, named};
use crate::failure::Failure;
use crate::machine::{self, Block, Call, End, Expr, GREATER, Kind, Operand, Order, Program, Shown};
use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Loops, Segment};
use ovir_interp::{Limit, Stop, TailCalls, is_runnable};
use ovir_ir::{Choice, Counter, Diagnostic, Domain, Edge, Function, Inst, Meaning, Prim, Pure};
use ovir_ir::{ResultTerms, Scalar, SymbolDef, Term, Transfer, Type, Value, attr};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// The registers of a value: a number or an address, and then a buffer's sizes.
pub type Parts = SmallVec<[Operand; 1]>;

pub(super) struct Body<'a, 'm> {
    pub all: &'a mut Legalizer<'m>,
    pub b: Builder,
    pub f: &'m Function,
    pub flow: &'a Flow,
    pub loops: Loops,
    pub parts: SecondaryMap<Value, Parts>,
    /// The slot with the first link of the chain of slots that are on the heap, if there are any.
    pub chain: Option<Operand>,
    index: usize,
    segment: Segment,
    /// See [`exits::leaving`].
    leaving: SecondaryMap<Segment, Vec<Value>>,
    /// The copy of each of those, which serves below its segment.
    copies: FxHashMap<Value, (Segment, Operand)>,
    tail_calls: TailCalls<'m>,
    blocks: SecondaryMap<Segment, Option<Block>>,
    pending: Vec<(Segment, Block)>,
}

pub(super) fn legalize(all: &mut Legalizer, index: usize) -> machine::Function {
    let f = &all.module.functions[index];
    let (mut b, params) = all.enter(f);
    if f.entry(f.body()).is_none() {
        all.fail(&mut b, Stop::bodiless(f.loc(f.root()), f.name()).into(), &[]);
        return b.function;
    }
    let flow = &Flow::new(f);
    let (loops, entry) = (Loops::new(flow), flow.reverse_postorder()[0]);
    let mut body = Body {
        segment: entry,
        leaving: exits::leaving(f, flow, &loops),
        copies: FxHashMap::default(),
        tail_calls: TailCalls::new(f, all.globals_hold_numbers),
        all,
        b,
        f,
        flow,
        loops,
        parts: SecondaryMap::new(),
        chain: None,
        index,
        blocks: SecondaryMap::new(),
        pending: Vec::new(),
    };
    body.start_chain();
    body.segment(entry, &params);
    while let Some((segment, block)) = body.pending.pop() {
        body.b.depth = body.loops.depth(segment);
        let params = body.b.begin(block, &body.kinds(flow.params(f, segment)));
        body.segment(segment, &params);
    }
    body.b.function
}

impl Body<'_, '_> {
    pub fn kinds(&self, values: &[Value]) -> Vec<Kind> {
        self.all.kinds(self.f.types(values))
    }

    pub fn parts(&self, value: Value) -> &[Operand] {
        match self.copies.get(&value) {
            Some((home, copy)) if self.flow.dominates(*home, self.segment) => {
                std::slice::from_ref(copy)
            }
            _ => &self.parts[value],
        }
    }

    /// The first part of `value`.
    pub fn get(&self, value: Value) -> Operand {
        self.parts(value)[0]
    }

    fn spread(&self, values: &[Value]) -> Vec<Operand> {
        values.iter().flat_map(|&value| self.parts(value)).copied().collect()
    }

    fn bind(&mut self, values: &[Value], mut parts: &[Operand]) {
        for &value in values {
            let (own, rest) = parts.split_at(1 + self.all.size_count(self.f.ty(value)));
            (self.parts[value], parts) = (own.into(), rest);
        }
    }

    pub fn named(&self, inst: Inst, key: &str) -> Option<SymbolDef> {
        named(self.all.module, &self.all.symbols, self.index, inst, key)
    }

    fn segment(&mut self, segment: Segment, params: &[Operand]) {
        let f = self.f;
        self.segment = segment;
        self.bind(self.flow.params(f, segment), params);
        for value in std::mem::take(&mut self.leaving[segment]) {
            self.copies.insert(value, (segment, self.b.fresh(self.get(value))));
        }
        for &inst in self.flow.insts(f, segment) {
            let transfer = f.transfer(inst);
            let is_last = transfer.is_some() || self.tail_calls.ends_frame(inst);
            let written = match transfer {
                Some(transfer) => self.transfer(inst, &transfer),
                None if is_last => self.tail_call(inst),
                None => self.instruction(inst),
            };
            match written {
                Err(failure) => return self.all.fail(&mut self.b, failure, &[]),
                Ok(()) if is_last => return,
                Ok(()) => {}
            }
        }
    }

    /// Why a run cannot get past `inst`.
    pub fn stuck(&self, inst: Inst) -> Failure {
        Stop::at(self.f, inst).into()
    }

    /// Writes an instruction that transfers no control, or gives the failure that it always is.
    fn instruction(&mut self, inst: Inst) -> Result<(), Failure> {
        let f = self.f;
        let (meaning, operands, results) = (&f.op(inst).meaning, f.operands(inst), f.results(inst));
        match meaning {
            // A callee says for itself what it cannot do.
            Meaning::Call | Meaning::CallValue => self.call(inst)?,
            _ if !f.types(results).all(is_runnable) => return Err(self.stuck(inst)),
            Meaning::Nop => {}
            Meaning::Constant | Meaning::Undefined => {
                let bits = f.constant(results[0]).unwrap_or(0);
                let parts = self.kinds(results).into_iter().map(|kind| kind.constant(bits));
                self.parts[results[0]] = parts.collect();
            }
            Meaning::Pure(pure) => self.pure(inst, pure)?,
            Meaning::Unknown => self.several_results(inst).ok_or_else(|| self.stuck(inst))?,
            Meaning::Assert | Meaning::Expect => {
                self.b.require(self.get(operands[0]), || Stop::at(f, inst).into());
            }
            Meaning::FunctionValue if operands.is_empty() => {
                let function = self.function(inst, attr::VALUE)?;
                self.parts[results[0]] = smallvec![self.all.code(function)];
            }
            Meaning::Memory(memory) => self.memory(inst, *memory)?,
            Meaning::Print => self.print(operands),
            _ => return Err(self.stuck(inst)),
        }
        Ok(())
    }

    /// Evaluates `term` on one part of each operand of `inst`. A number is the same in each part.
    fn eval(&mut self, term: &Term, inst: Inst, part: usize, result: Type) -> Operand {
        let scalar = |ty: Type| ty.scalar().unwrap_or(Scalar::Int(64));
        let operand = |&value: &Value| {
            let parts = self.parts(value);
            (*parts.get(part).unwrap_or(&parts[0]), scalar(self.f.ty(value)))
        };
        let operands: SmallVec<[_; 3]> = self.f.operands(inst).iter().map(operand).collect();
        term.eval(&mut self.b, &operands, scalar(result))
    }

    fn is_numeric(&self, inst: Inst) -> bool {
        let values = self.f.operands(inst).iter().chain(self.f.results(inst));
        values.into_iter().all(|&value| self.f.ty(value).scalar().is_some())
    }

    fn pure(&mut self, inst: Inst, pure: &Pure) -> Result<(), Failure> {
        let (f, result) = (self.f, self.f.result(inst));
        // A term that only chooses applies to any type, part by part.
        if !self.is_numeric(inst) && pure.term.mentions(|prim| prim != Prim::Select) {
            return Err(self.stuck(inst));
        }
        for hazard in pure.hazards {
            let Some(cause) = hazard.trap else { continue };
            let holds = self.eval(&hazard.when, inst, 0, f.ty(result));
            let shown = f.operands(inst).iter().map(|&value| (f.ty(value), self.get(value)));
            let shown: SmallVec<[_; 3]> = shown.collect();
            let is_safe = self.b.not(holds);
            let failure = Failure::Hazard(f.loc(inst), cause);
            self.b.require_or(is_safe, |b| self.all.fail(b, failure, &shown));
            self.b.learn(is_safe);
        }
        let parts = 0..=self.all.size_count(f.ty(result));
        self.parts[result] =
            parts.map(|at| self.eval(&pure.term, inst, at, f.ty(result))).collect();
        self.b.forget();
        Ok(())
    }

    fn several_results(&mut self, inst: Inst) -> Option<()> {
        let ResultTerms(terms) = self.f.op(inst).interface().filter(|_| self.is_numeric(inst))?;
        for (&result, term) in self.f.results(inst).iter().zip(*terms) {
            self.parts[result] = smallvec![self.eval(term, inst, 0, self.f.ty(result))];
        }
        Some(())
    }

    fn print(&mut self, operands: &[Value]) {
        let character = |c: char| machine::Inst::Print(Shown::Character, word(c.into()));
        for (index, &value) in operands.iter().enumerate() {
            if index > 0 {
                self.b.push(character(' '));
            }
            let ty = self.f.ty(value);
            let bits = self.b.shown(ty, self.get(value));
            let shown = if ty == Type::I1 { Shown::Truth } else { Shown::of(ty) };
            self.b.push(machine::Inst::Print(shown, bits));
        }
        self.b.push(character('\n'));
    }

    /// The index of the function that the attribute `key` names.
    fn function(&self, inst: Inst, key: &str) -> Result<usize, Failure> {
        match self.named(inst, key) {
            Some(SymbolDef::Function(index)) => Ok(index),
            _ => Err(self.stuck(inst)),
        }
    }

    /// The call that `inst` makes, and whether that can lead back to this function.
    fn callee(&mut self, inst: Inst) -> Result<(Call, bool), Failure> {
        let (f, functions) = (self.f, &self.all.module.functions);
        let mut args = self.spread(f.operands(inst));
        let (callee, index) = if matches!(f.op(inst).meaning, Meaning::CallValue) {
            let callee = args.remove(0);
            let is_defined = self.b.is_nonzero(callee);
            let why = Diagnostic::new(f.loc(inst), "call of an undefined function value");
            self.b.require(is_defined, || Stop::Trap(why).into());
            (callee, functions.len())
        } else {
            let index = self.function(inst, attr::CALLEE)?;
            functions[index].entry(functions[index].body()).ok_or_else(|| self.stuck(inst))?;
            (self.all.code(index), index)
        };
        Ok((Call { callee, args }, self.all.cycles[index] == self.all.cycles[self.index]))
    }

    fn call(&mut self, inst: Inst) -> Result<(), Failure> {
        let (call, recurs) = self.callee(inst)?;
        if recurs {
            let b = &mut self.b;
            b.function.recurs = true;
            let top = b.define(Kind::Address, Expr::StackPointer);
            let limit = b.load(Kind::Address, Operand::Data(Program::STACK_LIMIT), 8);
            let has_room = b.compare(Order::Unsigned, top, GREATER, limit);
            b.require(has_room, || Failure::Limit(self.f.loc(inst), Limit::CallDepth));
        }
        let kinds = self.kinds(self.f.results(inst));
        let results = self.all.call(&mut self.b, call, &kinds);
        self.bind(self.f.results(inst), &results);
        Ok(())
    }

    fn tail_call(&mut self, inst: Inst) -> Result<(), Failure> {
        let (call, _) = self.callee(inst)?;
        self.release_chain();
        self.all.tail_call(&mut self.b, call);
        Ok(())
    }

    fn transfer(&mut self, inst: Inst, transfer: &Transfer) -> Result<(), Failure> {
        let edges = &transfer.edges[..];
        match (transfer.choice, edges) {
            (Choice::Unknown, _) | (_, []) => return Err(self.stuck(inst)),
            (Choice::Always, _) => self.leave(inst, &edges[0], None),
            (Choice::Case(selector), [then, otherwise])
                if self.f.ty(selector) == Type::I1
                    && [then.case, otherwise.case] == [Some(1), None] =>
            {
                self.branch(inst, self.get(selector), [(then, None), (otherwise, None)]);
            }
            (Choice::Case(selector), _) => self.switch(inst, self.get(selector), edges),
            (Choice::StartCount(counter) | Choice::StepCount(counter), _) => {
                let is_start = matches!(transfer.choice, Choice::StartCount(_));
                let (count, goes_on) = self.count(counter, is_start);
                self.branch(inst, goes_on, [(&edges[0], Some(count)), (&edges[1], None)]);
            }
        }
        Ok(())
    }

    /// A counter's next value, and whether that is below the bound.
    fn count(&mut self, counter: Counter, is_start: bool) -> (Operand, Operand) {
        let int = self.f.ty(counter.value).scalar().unwrap_or(Scalar::Int(64));
        let [lower, upper, step] =
            [counter.lower, counter.upper, counter.step].map(|v| self.get(v));
        let next = match is_start {
            true => lower,
            false => self.b.apply(Prim::Add, int, int, &[self.get(counter.value), step]),
        };
        let less = if counter.is_unsigned { Prim::Ult } else { Prim::Slt };
        (next, self.b.apply(less, int, Scalar::BOOL, &[next, upper]))
    }

    fn branch(
        &mut self,
        inst: Inst,
        mut condition: Operand,
        mut exits: [(&Edge, Option<Operand>); 2],
    ) {
        let [then, otherwise] =
            exits.map(|(edge, _)| self.flow.segment_at(edge.to).map(|to| self.loops.depth(to)));
        // A loop's blocks stay together if the edge that stays in it comes first.
        if then < otherwise {
            condition = self.b.not(condition);
            exits.reverse();
        }
        let blocks = [self.b.block(), self.b.block()];
        self.b.end(End::Branch(condition, blocks));
        for (block, (edge, count)) in blocks.into_iter().zip(exits) {
            self.b.begin(block, &[]);
            self.leave(inst, edge, count);
        }
    }

    fn switch(&mut self, inst: Inst, selector: Operand, edges: &[Edge]) {
        // Of two equal cases the earlier wins.
        let mut seen = FxHashSet::default();
        let distinct = edges.iter().filter(|edge| seen.insert(edge.case));
        let exits: Vec<_> = distinct.map(|edge| (edge, self.b.block())).collect();
        let cases = exits.iter().filter_map(|&(edge, block)| Some((edge.case?, block))).collect();
        let (_, default) = *exits.iter().find(|(edge, _)| edge.case.is_none()).unwrap_or(&exits[0]);
        let selector = self.b.widened(selector);
        self.b.end(End::Switch { selector, cases, default });
        for (edge, block) in exits {
            self.b.begin(block, &[]);
            self.leave(inst, edge, None);
        }
    }

    /// Takes `edge`. The `count` of a counted loop comes before the edge's own arguments.
    fn leave(&mut self, inst: Inst, edge: &Edge, count: Option<Operand>) {
        let mut args = self.spread(&self.f.operands(inst)[edge.args.clone()]);
        args.splice(..0, count);
        let Some(segment) = self.flow.segment_at(edge.to) else {
            self.release_chain();
            return self.all.ret(&mut self.b, args);
        };
        if self.loops.depth(segment) < self.b.depth {
            args.iter_mut().for_each(|arg| *arg = self.b.fresh(*arg));
        }
        let block = *self.blocks[segment].get_or_insert_with(|| {
            let block = self.b.block();
            self.pending.push((segment, block));
            block
        });
        self.b.end(End::Jump(block, args));
    }
}
