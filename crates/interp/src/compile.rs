//! Compiles a function to bytecode.
//!
//! Blocks and regions are flattened alike: a *run* of instructions starts at a [`Point`] and
//! ends at the first [`Transfer`](ovir_ir::Transfer). Runs are compiled as they are discovered from
//! the entry, so code that control cannot reach is never looked at, and a value has its registers
//! before any use of it is met.
//!
//! Each word is computed into a register of its own. A copy therefore needs no code: in SSA, nothing
//! can redefine the original between the copy and one of its uses.

mod calls;
mod control;
mod emitter;
mod inlining;

use crate::bytecode::{Code, Home, Label, List, Op, Reg, WORD, is_pointer, words};
use crate::tail_calls::is_slot;
use crate::{Program, TailCalls};
use control::{Point, Run};
use emitter::{Emitter, Word};
use ovir_ir::{Domain, Function, Inst, Meaning, Memory, Prim, Pure, Term};
use ovir_ir::{ResultTerms, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

struct Compiler<'a> {
    program: &'a Program<'a>,
    /// The function whose instructions are being compiled, and its index in the module.
    f: &'a Function,
    index: usize,
    out: Emitter,
    /// The label of each run that has been discovered.
    labels: FxHashMap<Point, Label>,
    /// The runs to compile, the next one last.
    pending: Vec<(Run<'a>, Label)>,
    /// The run after each op with regions that has been met.
    rests: FxHashMap<Inst, Run<'a>>,
    /// The instructions that were compiled since an op last counted them.
    steps: u32,
    has_slots: bool,
    tail_calls: TailCalls<'a>,
}

/// Compiles the function at `index`, which must have a body.
pub fn compile(program: &Program, index: usize) -> Code {
    let f = &program.module.functions[index];
    let mut compiler = Compiler {
        program,
        f,
        index,
        out: Emitter::new(index, f.root()),
        labels: FxHashMap::default(),
        pending: Vec::new(),
        rests: FxHashMap::default(),
        steps: 0,
        has_slots: f.walk().any(|inst| is_slot(f, inst)),
        tail_calls: TailCalls::new(f, program.globals_hold_numbers),
    };
    compiler.compile_runs();
    compiler.out.finish()
}

/// Whether values of type `ty` have a meaning: numbers and functions, and pointers and buffers that
/// lead to them.
pub fn is_runnable(ty: Type) -> bool {
    std::iter::successors(Some(ty), |ty| ty.cell())
        .any(|ty| ty.scalar().is_some() || ty.as_function().is_some())
}

/// Whether `term` only chooses among its operands, and so applies to any type word by word.
fn only_chooses(term: &Term) -> bool {
    match term {
        Term::Operand(_) => true,
        Term::Apply(Prim::Select, [_, then, otherwise]) => {
            only_chooses(then) && only_chooses(otherwise)
        }
        _ => false,
    }
}

impl Compiler<'_> {
    /// Compiles an instruction that transfers no control. `None` if a run cannot get past it.
    fn instruction(&mut self, inst: Inst) -> Option<()> {
        let f = self.f;
        let (meaning, operands) = (&f.op(inst).meaning, f.operands(inst));
        // A callee says for itself what it cannot do.
        if !matches!(meaning, Meaning::Call | Meaning::CallValue)
            && !f.types(f.results(inst)).all(is_runnable)
        {
            return None;
        }
        match meaning {
            Meaning::Nop => {}
            Meaning::Constant | Meaning::Undefined => {
                let bits = f.constant(f.result(inst)).unwrap_or(0);
                self.out.code.homes[f.result(inst)] = [self.out.reg(Word::Known(bits)); 2];
            }
            Meaning::Pure(pure) => self.pure(inst, pure)?,
            Meaning::Assert | Meaning::Expect => {
                let condition = self.home(operands[0])[0];
                self.out.guard(Op::Require { condition }, condition, true);
            }
            Meaning::Unknown => self.several_results(inst, f.op(inst).interface()?)?,
            Meaning::FunctionValue => self.function_value(inst)?,
            Meaning::Call | Meaning::CallValue => self.call(inst, false)?,
            Meaning::Memory(Memory::Offset) => {
                let [handle, offset] = self.home(operands[0]);
                let args = [Word::In(offset), self.word(operands[1], 0)];
                let moved = self.out.apply(Prim::Add, WORD, WORD, &args);
                self.out.code.homes[f.result(inst)] = [handle, self.out.reg(moved)];
            }
            Meaning::Memory(Memory::Load) => {
                let [handle, offset] = self.place(operands);
                let [first, second] = self.define(f.result(inst));
                self.out.emit(Op::Load { dst: first, handle, offset });
                if is_pointer(f.ty(f.result(inst))) {
                    self.out.emit(Op::LoadSecond { dst: second, handle, offset });
                }
            }
            Meaning::Memory(Memory::Store) => {
                let [handle, offset] = self.place(&operands[1..]);
                let [first, second] = self.home(operands[0]);
                self.out.emit(Op::Store { src: first, handle, offset });
                if is_pointer(f.ty(operands[0])) {
                    self.out.emit(Op::StoreSecond { src: second, handle, offset });
                }
            }
            Meaning::Memory(Memory::Dim) => {
                let [[handle, _], [dimension, _]] = [0, 1].map(|at| self.home(operands[at]));
                let [dst, _] = self.define(f.result(inst));
                self.out.emit(Op::Dim { dst, handle, dimension });
            }
            Meaning::Memory(_) | Meaning::Print => {
                self.define_all(f.results(inst));
                self.out.emit(Op::Perform);
            }
            _ => return None,
        }
        Some(())
    }

    fn pure(&mut self, inst: Inst, pure: &Pure) -> Option<()> {
        let f = self.f;
        let (result, ty) = (f.result(inst), f.ty(f.result(inst)));
        let scalar = |ty: Type| ty.scalar().unwrap_or(WORD);
        let is_numeric = f.types(f.operands(inst)).chain([ty]).all(|ty| ty.scalar().is_some());
        if !is_numeric && !only_chooses(&pure.term) {
            return None;
        }
        let eval = |this: &mut Self, term: &Term, word| {
            let operand = |&value| (this.word(value, word), scalar(f.ty(value)));
            let operands: SmallVec<[_; 3]> = f.operands(inst).iter().map(operand).collect();
            this.out.term(term, &operands, scalar(ty))
        };
        let hazards = if self.program.checks_hazards { pure.hazards } else { &[] };
        for (index, hazard) in (0..).zip(hazards).filter(|(_, hazard)| hazard.trap.is_some()) {
            let holds = eval(self, &hazard.when, 0);
            if holds != Word::Known(0) {
                let condition = self.out.reg(holds);
                self.out.guard(Op::Hazard { condition, index }, condition, false);
            }
        }
        for word in 0..words(ty) {
            let value = eval(self, &pure.term, word);
            let reg = self.out.reg(value);
            self.out.code.homes[result][word..].fill(reg);
        }
        Some(())
    }

    fn several_results(&mut self, inst: Inst, ResultTerms(terms): &ResultTerms) -> Option<()> {
        let f = self.f;
        let operand = |&value| Some((self.word(value, 0), f.ty(value).scalar()?));
        let operands: SmallVec<[_; 3]> =
            f.operands(inst).iter().map(operand).collect::<Option<_>>()?;
        for (&result, term) in f.results(inst).iter().zip(*terms) {
            let value = term.eval(&mut self.out, &operands, f.ty(result).scalar()?);
            self.out.code.homes[result] = [self.out.reg(value); 2];
        }
        Some(())
    }

    /// The registers with the handle and the offset of a pointer, or of a buffer's element.
    fn place(&mut self, operands: &[Value]) -> Home {
        let base @ [handle, _] = self.home(operands[0]);
        match operands[1..] {
            [] if is_pointer(self.f.ty(operands[0])) => base,
            [] => [handle, self.out.reg(Word::Known(0))],
            // With one dimension, the check of the offset is the check of the index.
            [index] => [handle, self.home(index)[0]],
            ref indices => {
                let (dst, indices) = (self.out.fresh(), self.list(indices));
                self.out.emit(Op::Locate { dst, handle, indices });
                [handle, dst]
            }
        }
    }

    fn home(&self, value: Value) -> Home {
        self.out.code.homes[value]
    }

    /// One word of `value`, as an argument of a primitive.
    fn word(&self, value: Value, word: usize) -> Word {
        self.f.constant(value).map_or(Word::In(self.home(value)[word]), Word::Known)
    }

    /// Gives `value` new registers.
    fn define(&mut self, value: Value) -> Home {
        let first = self.out.fresh();
        let second = if is_pointer(self.f.ty(value)) { self.out.fresh() } else { first };
        self.out.code.homes[value] = [first, second];
        [first, second]
    }

    /// Gives `values` consecutive new registers, and returns the first.
    fn define_all(&mut self, values: &[Value]) -> Reg {
        let first = self.out.code.frame_size;
        for &value in values {
            self.define(value);
        }
        first
    }

    /// The registers of each word of `value`.
    fn regs(&self, value: Value) -> impl Iterator<Item = Reg> + use<> {
        self.home(value).into_iter().take(words(self.f.ty(value)))
    }

    fn list(&mut self, values: &[Value]) -> List {
        let start = self.out.code.lists.len() as u32;
        for &value in values {
            let regs = self.regs(value);
            self.out.code.lists.extend(regs);
        }
        List { start, end: self.out.code.lists.len() as u32 }
    }
}
