//! Runs bytecode.
//!
//! The work is split in two. [`Machine::sprint`] is one flat dispatch loop that does only what is
//! common and succeeds; it allocates nothing and builds no message, so its state stays in machine
//! registers. At anything else it pauses, and [`Machine::attend`] looks at the op where it did: to
//! perform it, to make room for it, or to work out why the run must stop.
//!
//! Calls live on two explicit stacks, one of frames and one of registers, so the depth of a
//! program's recursion costs no native stack.

mod launch;
mod memory;
mod report;

use crate::bytecode::{Callee, Code, Op, dispatch, is_pointer, words};
use crate::heap::{Handle, Heap};
use crate::{Datum, Launcher, Limit, Limits, Outcome, Program, Stop};
use ovir_ir::{Destination, Function, Inst, Loc, Meaning, Value, attr};
use rustc_hash::FxHashMap;
use std::io;
use std::sync::OnceLock;

/// A call in progress.
#[derive(Clone, Copy)]
struct Frame<'a> {
    code: &'a Code,
    /// The place of the op that it runs next or, in a caller, of its call.
    pc: usize,
    /// Where its registers start.
    base: usize,
    /// In a caller, where the registers for its call's results start.
    results: usize,
}

pub struct Machine<'a> {
    program: &'a Program<'a>,
    limits: Limits,
    out: &'a mut dyn io::Write,
    pub launcher: Option<&'a mut dyn Launcher>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// How many `callers` there is room for, within the limit.
    max_callers: usize,
    registers: Vec<u64>,
    /// The steps that are left.
    fuel: u64,
    /// How often an [`Op::Idle`] ran.
    idled: u64,
    heap: Heap,
    /// Each live slot with the depth of the call that owns it, innermost last.
    slots: Vec<(usize, Handle)>,
    /// The buffer of each global that has been used.
    globals: FxHashMap<Inst, Handle>,
}

impl<'a> Machine<'a> {
    /// A machine about to run the function at `entry`, whose parameters `args` must fit.
    pub fn new(
        program: &'a Program<'a>,
        entry: usize,
        args: &[Datum],
        limits: Limits,
        out: &'a mut dyn io::Write,
    ) -> Self {
        let code = program.code(entry);
        let arg_words =
            args.iter().flat_map(|arg| std::iter::repeat_n(arg.bits(), words(arg.ty())));
        let mut registers: Vec<_> = arg_words.collect();
        registers.resize(code.frame_size as usize, 0);
        code.load_constants(&mut registers);
        Self {
            program,
            limits,
            out,
            launcher: None,
            frame: Frame { code, pc: 0, base: 0, results: 0 },
            callers: Vec::new(),
            max_callers: 0,
            registers,
            fuel: limits.steps,
            idled: 0,
            heap: Heap::new(limits.memory),
            slots: Vec::new(),
            globals: FxHashMap::default(),
        }
    }

    pub fn run(&mut self) -> Result<Outcome, Stop> {
        loop {
            self.sprint();
            match self.attend() {
                Ok(None) => {}
                Ok(Some(outcome)) => return Ok(outcome),
                // The op is still undone, and so is tried again.
                Err(Stop::Limit(Limit::Memory, _)) if self.collect() => {}
                Err(stop) => return Err(stop.with_notes(self.backtrace())),
            }
        }
    }

    /// Runs up to an op that needs attention, which may safely be run again.
    #[inline(never)]
    fn sprint(&mut self) {
        let Frame { mut code, pc, mut base, .. } = self.frame;
        let mut fuel = self.fuel;
        // The ops after the running one. Stepping through them is cheaper than indexing.
        let mut ahead = code.ops[pc..].iter();
        let mut regs = &mut self.registers[base..];
        macro_rules! reg {
            ($reg:expr) => {
                regs[$reg as usize]
            };
        }
        macro_rules! pc {
            () => {
                code.ops.len() - ahead.len() - 1
            };
        }
        // Sets a register to the sum of two, and gives the sum.
        macro_rules! add {
            ($dst:expr, $terms:expr) => {{
                let sum = reg!($terms[0]).wrapping_add(reg!($terms[1]));
                reg!($dst) = sum;
                sum
            }};
        }
        loop {
            macro_rules! or_pause {
                ($attempt:expr) => {
                    match $attempt {
                        Some(success) => success,
                        None => break,
                    }
                };
            }
            macro_rules! go {
                ($target:expr, $steps:expr) => {{
                    fuel = or_pause!(fuel.checked_sub($steps.into()));
                    ahead = code.ops[$target as usize..].iter();
                }};
            }
            macro_rules! fork {
                ($holds:expr, $then:expr, $otherwise:expr, $steps:expr) => {
                    if $holds { go!($then, $steps) } else { go!($otherwise, $steps) }
                };
            }
            // Writes the callee's parameters above the frame. Gives its code, and their count.
            macro_rules! pass {
                ($callee:expr, $args:expr, $steps:expr) => {{
                    let (index, captures) = self.heap.open($callee, regs);
                    let callee =
                        or_pause!(self.program.compiled.get(index).and_then(OnceLock::get));
                    let (own, next) = regs.split_at_mut(code.frame_size as usize);
                    if next.len() < callee.frame_size as usize {
                        break;
                    }
                    fuel = or_pause!(fuel.checked_sub($steps.into()));
                    let ((bound, rest), args) =
                        (next.split_at_mut(captures.len()), code.list($args));
                    bound.copy_from_slice(captures);
                    rest.iter_mut().zip(args).for_each(|(param, &arg)| *param = own[arg as usize]);
                    (callee, captures.len() + args.len())
                }};
            }
            macro_rules! call {
                ($callee:expr, $args:expr, $results:expr, $steps:expr) => {{
                    if self.callers.len() >= self.max_callers {
                        break;
                    }
                    let (callee, _) = pass!($callee, $args, $steps);
                    let results = base + $results as usize;
                    self.callers.push(Frame { code, pc: pc!(), base, results });
                    base += code.frame_size as usize;
                    (code, ahead) = (callee, callee.ops.iter());
                    regs = &mut self.registers[base..];
                    callee.load_constants(regs);
                }};
            }
            let op = ahead.next().expect("code ends in a transfer");
            dispatch!(
                regs,
                fork,
                match *op {
                    Op::Move { dst, src } => reg!(dst) = reg!(src),
                    Op::Apply { dst, index } => {
                        reg!(dst) = code.applications[index as usize].eval_out_of_line(regs)
                    }
                    Op::Locate { dst, handle, indices } => {
                        let indices = code.list(indices).iter().map(|&index| reg!(index));
                        reg!(dst) = or_pause!(self.heap.locate(reg!(handle), indices));
                    }
                    Op::Load { dst, handle, offset } => {
                        reg!(dst) = or_pause!(self.heap.load(reg!(handle), reg!(offset)));
                    }
                    Op::Store { src, handle, offset } => {
                        or_pause!(self.heap.store(reg!(handle), reg!(offset), reg!(src)));
                    }
                    Op::LoadSecond { dst, handle, offset } => {
                        reg!(dst) =
                            or_pause!(self.heap.get(reg!(handle))).seconds[reg!(offset) as usize];
                    }
                    Op::StoreSecond { src, handle, offset } => {
                        let allocation = or_pause!(self.heap.get_mut(reg!(handle)));
                        allocation.seconds[reg!(offset) as usize] = reg!(src);
                    }
                    Op::Dim { dst, handle, dimension } => {
                        reg!(dst) = or_pause!(self.heap.dim(reg!(handle), reg!(dimension)));
                    }
                    Op::MulAdd { product, factors: [a, b], dst, addend } => {
                        let word = reg!(a).wrapping_mul(reg!(b));
                        reg!(product) = word;
                        reg!(dst) = word.wrapping_add(reg!(addend));
                    }
                    Op::AddLoad { offset, terms, dst, handle } => {
                        let offset = add!(offset, terms);
                        reg!(dst) = or_pause!(self.heap.load(reg!(handle), offset));
                    }
                    Op::AddStore { offset, terms, src, handle } => {
                        let offset = add!(offset, terms);
                        or_pause!(self.heap.store(reg!(handle), offset, reg!(src)));
                    }
                    Op::MoveTwo { dsts, srcs } => {
                        reg!(dsts[0]) = reg!(srcs[0]);
                        reg!(dsts[1]) = reg!(srcs[1]);
                    }
                    Op::MoveJump { dst, src, to, steps } => {
                        go!(to, steps);
                        reg!(dst) = reg!(src);
                    }
                    Op::MoveTwoJump { dsts, srcs, to, steps } => {
                        go!(to, steps);
                        reg!(dsts[0]) = reg!(srcs[0]);
                        reg!(dsts[1]) = reg!(srcs[1]);
                    }
                    Op::Jump { to, steps } => go!(to, steps),
                    Op::Branch { condition, then, otherwise, steps } => {
                        fork!(reg!(condition) != 0, then, otherwise, steps)
                    }
                    Op::Switch { selector, index, steps } => {
                        go!(code.switches[index as usize].target(reg!(selector)), steps)
                    }
                    Op::Call { callee, args, results, steps } => {
                        call!(Callee::Named(callee), args, results, steps)
                    }
                    Op::CallValue { callee, args, results, steps } => {
                        call!(Callee::In(callee), args, results, steps)
                    }
                    Op::TailCall { callee, args, steps } => {
                        let (callee, words) = pass!(callee, args, steps);
                        let above = code.frame_size as usize;
                        regs.copy_within(above..above + words, 0);
                        callee.load_constants(regs);
                        (code, ahead) = (callee, callee.ops.iter());
                    }
                    Op::Return { values, steps } => {
                        let caller = *or_pause!(self.callers.last());
                        fuel = or_pause!(fuel.checked_sub(steps.into()));
                        self.callers.pop();
                        let registers = &mut self.registers[..];
                        for (result, &value) in (caller.results..).zip(code.list(values)) {
                            registers[result] = registers[base + value as usize];
                        }
                        Frame { code, base, .. } = caller;
                        ahead = code.ops[caller.pc + 1..].iter();
                        regs = &mut registers[base..];
                    }
                    Op::Require { condition } => or_pause!((reg!(condition) != 0).then_some(())),
                    Op::Hazard { condition, .. } => or_pause!((reg!(condition) == 0).then_some(())),
                    Op::Idle | Op::Perform | Op::Close { .. } | Op::ReleaseSlots | Op::Halt =>
                        break,
                }
            );
        }
        self.frame = Frame { code, pc: pc!(), base, results: 0 };
        self.fuel = fuel;
    }

    /// Deals with the op at which the sprint paused. Gives the outcome if that op ends the run.
    fn attend(&mut self) -> Result<Option<Outcome>, Stop> {
        match self.frame.code.ops[self.frame.pc] {
            Op::Perform => self.perform()?,
            Op::Close { dst, function, captures } => self.close(dst, function, captures)?,
            Op::ReleaseSlots => self.release_slots(),
            Op::Idle if self.idled < self.limits.steps => self.idled += 1,
            Op::Call { callee, steps, .. } if self.fuel >= steps.into() => {
                return self.make_room(Callee::Named(callee), 1).map(|()| None);
            }
            Op::CallValue { callee, steps, .. } if self.fuel >= steps.into() => {
                return self.make_room(Callee::In(callee), 1).map(|()| None);
            }
            Op::TailCall { callee, steps, .. } if self.fuel >= steps.into() => {
                return self.make_room(callee, 0).map(|()| None);
            }
            Op::Return { steps, .. } if self.fuel >= steps.into() => {
                return self.finish(self.limits.steps - self.fuel + u64::from(steps)).map(Some);
            }
            Op::Locate { .. }
            | Op::Load { .. }
            | Op::AddLoad { .. }
            | Op::Store { .. }
            | Op::AddStore { .. } => {
                return self.fail(Self::bad_access);
            }
            Op::Dim { .. } => return self.fail(Self::bad_dim),
            Op::Hazard { index, .. } => return self.fail(|this| this.hazard(index as usize)),
            Op::Require { .. } | Op::Halt => return self.fail(Self::failure),
            // What is left transfers control, and pauses only for want of fuel.
            _ => return Err(self.limit(Limit::Steps)),
        }
        self.frame.pc += 1;
        Ok(None)
    }

    /// Stops the run with `report`, unless the op that failed was inlined. Then it makes the call that
    /// the op stands for, which fails in turn, and where a report can see it.
    fn fail(&mut self, report: impl Fn(&Self) -> Stop) -> Result<Option<Outcome>, Stop> {
        let (f, inst) = self.current();
        let callee = self.program.function(self.frame.code.function, inst, attr::CALLEE);
        let (Meaning::Call, Some(callee)) = (&f.op(inst).meaning, callee) else {
            return Err(report(self));
        };
        self.make_room(Callee::Named(callee), 1)?;
        let args = f.operands(inst).iter();
        let places: Vec<_> =
            args.flat_map(|&arg| self.places(arg).into_iter().take(words(f.ty(arg)))).collect();
        let code = self.program.code(callee as usize);
        let base = self.frame.base + self.frame.code.frame_size as usize;
        for (param, place) in (base..).zip(places) {
            self.registers[param] = self.registers[place];
        }
        code.load_constants(&mut self.registers[base..]);
        self.callers.push(self.frame);
        self.frame = Frame { code, pc: 0, base, results: 0 };
        Ok(None)
    }

    fn perform(&mut self) -> Result<(), Stop> {
        let (f, inst) = self.current();
        match f.op(inst).meaning {
            Meaning::Memory(memory) => return self.perform_memory(memory),
            Meaning::Call => return self.launch(),
            _ => {}
        }
        for (index, &operand) in f.operands(inst).iter().enumerate() {
            let (space, datum) = (if index == 0 { "" } else { " " }, self.datum(operand));
            write!(self.out, "{space}{}", datum.printed())?;
        }
        Ok(self.out.write_all(b"\n")?)
    }

    /// Compiles `callee` and grows the stacks, so that the sprint can call it with `frames` more.
    fn make_room(&mut self, callee: Callee, frames: usize) -> Result<(), Stop> {
        let (index, _) = self.heap.open(callee, &self.registers[self.frame.base..]);
        self.check_callee(index)?;
        let (callee, depth) = (self.program.code(index), self.callers.len() + frames);
        if depth > self.limits.call_depth {
            return Err(self.limit(Limit::CallDepth));
        }
        let top =
            self.frame.base + self.frame.code.frame_size as usize + callee.frame_size as usize;
        (self.heap.reserve(&mut self.callers, depth))
            .and_then(|()| self.heap.reserve(&mut self.registers, top))
            .map_err(|_| self.limit(Limit::Memory))?;
        self.max_callers = self.callers.capacity().min(self.limits.call_depth);
        self.registers.resize(self.registers.capacity(), 0);
        Ok(())
    }

    /// Ends the run at the entry's return.
    fn finish(&self, executed: u64) -> Result<Outcome, Stop> {
        let (f, inst) = self.current();
        let mut edges = f.transfer(inst).into_iter().flat_map(|transfer| transfer.edges);
        let edge = edges.find(|edge| edge.to == Destination::Caller);
        let values = &f.operands(inst)[edge.map_or(0..0, |edge| edge.args)];
        let references = values.iter().filter(|&&value| f.ty(value).scalar().is_none());
        self.check_leaks(references.map(|&value| self.read(value)).collect())?;
        Ok(Outcome { results: values.iter().map(|&value| self.datum(value)).collect(), executed })
    }

    /// The instruction at which `frame` stands, and its function.
    fn position(&self, frame: &Frame) -> (&'a Function, Inst) {
        (&self.program.module.functions[frame.code.function], frame.code.origins[frame.pc])
    }

    fn current(&self) -> (&'a Function, Inst) {
        self.position(&self.frame)
    }

    fn loc(&self) -> Loc {
        let (f, inst) = self.current();
        f.loc(inst)
    }

    /// The places in `registers` of the words of `value`.
    fn places(&self, value: Value) -> [usize; 2] {
        self.frame.code.homes[value].map(|reg| self.frame.base + reg as usize)
    }

    /// The bits of a number, or the handle of a pointer or a buffer.
    fn read(&self, value: Value) -> u64 {
        self.registers[self.places(value)[0]]
    }

    /// How many cells a pointer is from the start of its allocation; a buffer is none.
    fn offset(&self, value: Value) -> i64 {
        let has_offset = is_pointer(self.current().0.ty(value));
        if has_offset { self.registers[self.places(value)[1]] as i64 } else { 0 }
    }

    fn datum(&self, value: Value) -> Datum {
        Datum::new(self.current().0.ty(value), self.read(value))
    }
}
