//! The register bytecode that a function compiles to.
//!
//! A register holds one 64-bit word. A number is its bits, a buffer is the handle of an allocation,
//! and a pointer is two words: a handle and an offset. So moving a pointer is an ordinary addition,
//! and all zeros is the null pointer or buffer. A function is one more than its index in the module
//! or, if it has captures, the handle of a closure.

mod ops;

pub(crate) use ops::dispatch;
pub use ops::{Op, kind};

use cranelift_entity::SecondaryMap;
use ovir_ir::{Inst, Prim, Scalar, Type, TypeData, Value};

/// An index into the frame of the running call.
pub type Reg = u32;

/// The place of an op in [`Code::ops`]; while the function is being compiled, a number for one.
pub type Label = u32;

/// The registers that hold a value. Only a pointer uses the second.
pub type Home = [Reg; 2];

/// How many words a value of type `ty` takes.
pub fn words(ty: Type) -> usize {
    if is_pointer(ty) { 2 } else { 1 }
}

pub fn is_pointer(ty: Type) -> bool {
    matches!(ty.data(), TypeData::Pointer(_))
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// The function at this index.
    Named(u32),
    /// The function value in this register.
    In(Reg),
}

#[derive(Default)]
pub struct Code {
    /// The function's index in its module.
    pub function: usize,
    pub ops: Vec<Op>,
    /// The instruction that each op came from.
    pub origins: Vec<Inst>,
    pub homes: SecondaryMap<Value, Home>,
    /// How many registers a call needs. The first ones hold its arguments.
    pub frame_size: Reg,
    /// The registers that are set on entry and never change.
    pub constants: Vec<(Reg, u64)>,
    /// Every [`List`], end to end.
    pub lists: Vec<Reg>,
    pub switches: Vec<Switch>,
    pub applications: Vec<Application>,
}

/// A range of [`Code::lists`].
#[derive(Clone, Copy, Debug)]
pub struct List {
    pub start: u32,
    pub end: u32,
}

impl Code {
    #[inline(always)]
    pub fn list(&self, list: List) -> &[Reg] {
        &self.lists[list.start as usize..list.end as usize]
    }

    #[inline(always)]
    pub fn load_constants(&self, regs: &mut [u64]) {
        self.constants.iter().for_each(|&(reg, bits)| regs[reg as usize] = bits);
    }
}

pub struct Switch {
    /// In order of their selectors.
    pub cases: Vec<(u64, Label)>,
    pub default: Label,
}

impl Switch {
    pub fn target(&self, selector: u64) -> Label {
        let found = self.cases.binary_search_by_key(&selector, |&(case, _)| case);
        found.map_or(self.default, |index| self.cases[index].1)
    }
}

/// One use of a primitive. Arguments that it does not take repeat the first.
#[derive(Clone, Copy, Debug)]
pub struct Application {
    pub prim: Prim,
    pub from: Scalar,
    pub to: Scalar,
    pub args: [Reg; 3],
}

impl Application {
    #[inline(always)]
    pub fn eval(&self, regs: &[u64]) -> u64 {
        let arg = |index: usize| regs[self.args[index] as usize];
        // An unused argument would still cost its bounds check.
        let third = if matches!(self.prim, Prim::Select | Prim::Fma) { arg(2) } else { 0 };
        self.prim.apply(self.from, self.to, [arg(0), arg(1), third])
    }

    /// Keeps the code of all the primitives out of the machine's loop.
    #[inline(never)]
    pub fn eval_out_of_line(&self, regs: &[u64]) -> u64 {
        self.eval(regs)
    }
}

/// The registers of a comparison.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub dst: Reg,
    pub args: [Reg; 2],
    pub is_negated: bool,
}

impl Test {
    /// Sets `dst`, and says whether it holds.
    #[inline(always)]
    pub fn run(self, prim: Prim, from: Scalar, regs: &mut [u64]) -> bool {
        let [a, b] = self.args.map(|arg| regs[arg as usize]);
        let holds = (prim.apply(from, Scalar::BOOL, [a, b, 0]) != 0) != self.is_negated;
        regs[self.dst as usize] = holds.into();
        holds
    }
}

/// The kind under which the words of a pointer or a buffer are selected and added to.
pub const WORD: Scalar = kind::I64;
