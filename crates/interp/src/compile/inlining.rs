//! Compiles the call of a short, straight function as that function's body.
//!
//! An accessor does less work than the call that reaches it. Its ops are emitted in the call's place,
//! with the call as their origin, and its instructions are counted as the caller's.
//!
//! A report must not show any of this. So a body qualifies only if it can be run twice: it changes
//! nothing until its last instruction. If one of its ops fails, the machine makes the call after all,
//! and the callee fails in the same way in a frame of its own.

use super::{Compiler, control::steps};
use crate::Program;
use crate::bytecode::Home;
use ovir_ir::{Inst, Meaning, Memory, Value, attr};
use smallvec::SmallVec;

/// The most instructions that stand in for one call, those of the calls within included. It bounds
/// the depth of the recursion here too.
const MOST_INSTRUCTIONS: usize = 32;

const MOST_VALUES: usize = 1024;

type Homes = SmallVec<[Home; 8]>;

/// Follows a call as it would run, to see whether it qualifies.
struct Trial<'a> {
    program: &'a Program<'a>,
    room: usize,
    has_stored: bool,
}

impl Trial<'_> {
    fn admits(&mut self, index: usize) -> bool {
        let f = &self.program.module.functions[index];
        let &[block] = f.blocks(f.body()) else { return false };
        let Some(room) = self.room.checked_sub(f.insts(block).len()) else { return false };
        self.room = room;
        // Each call site pays for a table of the callee's values, the removed ones too.
        if f.value_capacity() > MOST_VALUES {
            return false;
        }
        f.insts(block).iter().all(|&inst| match f.op(inst).meaning {
            Meaning::Return => true,
            _ if self.has_stored => false,
            Meaning::Constant | Meaning::Pure(_) | Meaning::Assert | Meaning::Expect => true,
            Meaning::Memory(Memory::Offset | Memory::Load | Memory::Dim) => true,
            Meaning::Memory(Memory::Store) => {
                self.has_stored = true;
                true
            }
            Meaning::Call => {
                let callee = self.program.function(index, inst, attr::CALLEE);
                callee.is_some_and(|callee| self.admits(callee as usize))
            }
            _ => false,
        })
    }
}

impl Compiler<'_> {
    pub(super) fn can_inline(&self, callee: u32) -> bool {
        Trial { program: self.program, room: MOST_INSTRUCTIONS, has_stored: false }
            .admits(callee as usize)
    }

    /// `None` if a run cannot get through the callee.
    pub(super) fn inline(&mut self, call: Inst, callee: u32) -> Option<()> {
        let (caller, f) = (self.f, &self.program.module.functions[callee as usize]);
        let block = f.blocks(f.body())[0];
        let args = self.homes_of(caller.operands(call));

        let index = std::mem::replace(&mut self.index, callee as usize);
        let homes = std::mem::take(&mut self.out.code.homes);
        self.f = f;
        self.house(f.params(block), args);
        let results = self.straight(f.insts(block));
        (self.f, self.index, self.out.code.homes) = (caller, index, homes);

        self.house(caller.results(call), results?);
        Some(())
    }

    /// Compiles instructions that end in a return, and gives the homes of what that returns.
    fn straight(&mut self, insts: &[Inst]) -> Option<Homes> {
        let (&end, body) = insts.split_last()?;
        self.steps += insts.iter().map(|&inst| steps(self.f, inst)).sum::<u32>();
        body.iter().try_for_each(|&inst| self.instruction(inst))?;
        Some(self.homes_of(self.f.operands(end)))
    }

    fn homes_of(&self, values: &[Value]) -> Homes {
        values.iter().map(|&value| self.home(value)).collect()
    }

    fn house(&mut self, values: &[Value], homes: Homes) {
        values.iter().zip(homes).for_each(|(&value, home)| self.out.code.homes[value] = home);
    }
}
