//! Compiles the transfers of control between runs of instructions.
//!
//! An edge that sets parameters goes through a *stub*: its moves, then a jump.

use super::{Compiler, Word};
use crate::bytecode::{Label, Op, Reg, Switch, WORD};
use ovir_ir::{Block, Choice, Counter, Destination, Domain, Edge, Inst, Meaning, Prim, Scalar};
use ovir_ir::{Function, Transfer, attr};

/// A place within the function that control can be transferred to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    Start(Block),
    After(Inst),
}

/// The instructions from a [`Point`] to the end of its block.
pub type Run<'a> = &'a [Inst];

/// One way out of a run.
struct Exit<'a> {
    edge: &'a Edge,
    /// The `(dst, src)` of each word that changes its register on the way.
    moves: Vec<(Reg, Reg)>,
    /// `None` to return.
    to: Option<Label>,
}

/// What a run of `inst` adds to the count of instructions.
pub fn steps(f: &Function, inst: Inst) -> u32 {
    let is_undefined = matches!(f.op(inst).meaning, Meaning::Undefined);
    u32::from(!is_undefined && !f.attrs(inst).has(attr::IMPLICIT))
}

impl Compiler<'_> {
    pub(super) fn compile_runs(&mut self) {
        let f = self.f;
        self.label(Destination::Block(f.blocks(f.body())[0]));
        while let Some((run, label)) = self.pending.pop() {
            self.out.bind(label);
            self.steps = 0;
            for (index, &inst) in run.iter().enumerate() {
                self.out.origin = inst;
                self.steps += steps(f, inst);
                if let Some(transfer) = f.transfer(inst) {
                    if !f.regions(inst).is_empty() {
                        self.rests.insert(inst, &run[index + 1..]);
                    }
                    self.transfer(inst, &transfer);
                    break;
                }
                if self.tail_calls.ends_frame(inst) {
                    // The return counts too, so that the count does not depend on the frames.
                    self.steps += steps(f, run[index + 1]);
                    self.call(inst, true).unwrap_or_else(|| self.out.emit(Op::Halt));
                    break;
                }
                if self.instruction(inst).is_none() {
                    self.out.emit(Op::Halt);
                    break;
                }
            }
        }
    }

    /// The label of `destination`. The first time, its parameters get registers and its run waits
    /// to be compiled.
    fn label(&mut self, destination: Destination) -> Option<Label> {
        let (point, run) = match destination {
            Destination::Block(block) => (Point::Start(block), self.f.insts(block)),
            Destination::After(inst) => (Point::After(inst), self.rests[&inst]),
            Destination::Caller => return None,
        };
        Some(self.labels.get(&point).copied().unwrap_or_else(|| {
            let label = self.out.label();
            self.labels.insert(point, label);
            self.pending.push((run, label));
            self.define_all(self.f.destination_params(destination));
            label
        }))
    }

    fn transfer(&mut self, inst: Inst, transfer: &Transfer) {
        if transfer.choice == Choice::Unknown || transfer.edges.is_empty() {
            return self.out.emit(Op::Halt);
        }
        let mut exits: Vec<_> = transfer.edges.iter().map(|edge| self.exit(inst, edge)).collect();
        // The last run of a loop to be compiled is one that goes back to a bound label.
        let goes_back = exits.iter().filter_map(|exit| exit.to).any(|to| self.out.is_bound(to));
        if goes_back && self.steps == 0 {
            self.out.emit(Op::Idle);
        }
        match transfer.choice {
            Choice::Always | Choice::Unknown => self.leave(inst, exits.remove(0), self.steps),
            Choice::Case(selector) => {
                let is_branch = self.f.ty(selector).scalar() == Some(Scalar::BOOL)
                    && exits.iter().map(|exit| exit.edge.case).eq([Some(1), None]);
                self.choose(inst, self.home(selector)[0], is_branch, exits);
            }
            Choice::StartCount(counter) | Choice::StepCount(counter) => {
                let is_start = matches!(transfer.choice, Choice::StartCount(_));
                let (count, goes_on) = self.count(counter, is_start);
                // The counter changes with the other parameters, whose arguments may be its old value.
                exits[0].moves.push((self.home(counter.value)[0], count));
                self.choose(inst, goes_on, true, exits);
            }
        }
    }

    fn exit<'e>(&mut self, inst: Inst, edge: &'e Edge) -> Exit<'e> {
        let to = self.label(edge.to);
        let bindings = self.f.bindings(inst, edge);
        let moves = bindings.flat_map(|(param, arg)| self.regs(param).zip(self.regs(arg)));
        Exit { edge, moves: moves.filter(|(dst, src)| dst != src).collect(), to }
    }

    /// The registers with a counter's next value, and with whether that is below the bound.
    fn count(&mut self, counter: Counter, is_start: bool) -> (Reg, Reg) {
        let scalar = self.f.ty(counter.value).scalar().unwrap_or(WORD);
        let [value, lower, upper, step]: [Word; 4] =
            [counter.value, counter.lower, counter.upper, counter.step].map(|v| self.word(v, 0));
        let next = if is_start {
            lower
        } else {
            self.out.apply(Prim::Add, scalar, scalar, &[value, step])
        };
        let less = if counter.is_unsigned { Prim::Ult } else { Prim::Slt };
        let goes_on = self.out.apply(less, scalar, Scalar::BOOL, &[next, upper]);
        (self.out.reg(next), self.out.reg(goes_on))
    }

    /// Takes the exit that `selector` picks: for a branch, the first of two if it holds.
    fn choose(&mut self, inst: Inst, selector: Reg, is_branch: bool, exits: Vec<Exit>) {
        let (mut targets, mut stubs) = (Vec::new(), Vec::new());
        for exit in exits {
            let direct = exit.to.filter(|_| exit.moves.is_empty());
            let target = direct.unwrap_or_else(|| self.out.label());
            targets.push((exit.edge.case, target));
            stubs.extend(direct.is_none().then_some((target, exit)));
        }
        let steps = self.steps;
        if is_branch {
            let (then, otherwise) = (targets[0].1, targets[1].1);
            self.out.emit(Op::Branch { condition: selector, then, otherwise, steps });
        } else {
            // The default sorts first, and of two equal cases the earlier wins.
            targets.sort_by_key(|&(case, _)| case);
            targets.dedup_by_key(|&mut (case, _)| case);
            let cases = targets.iter().filter_map(|&(case, label)| Some((case?, label))).collect();
            let index = self.out.code.switches.len() as u32;
            self.out.code.switches.push(Switch { cases, default: targets[0].1 });
            self.out.emit(Op::Switch { selector, index, steps });
        }
        for (label, exit) in stubs {
            self.out.bind(label);
            self.leave(inst, exit, 0);
        }
    }

    fn leave(&mut self, inst: Inst, exit: Exit, steps: u32) {
        self.out.parallel_move(exit.moves);
        if let Some(to) = exit.to {
            return self.out.emit(Op::Jump { to, steps });
        }
        self.release_slots();
        let values = self.list(&self.f.operands(inst)[exit.edge.args.clone()]);
        self.out.emit(Op::Return { values, steps });
    }
}
