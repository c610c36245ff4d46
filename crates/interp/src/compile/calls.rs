//! Compiles calls and function values.

use super::{Compiler, Word};
use crate::bytecode::{Callee, Op};
use ovir_ir::{Inst, Meaning, attr};

impl Compiler<'_> {
    pub(super) fn function_value(&mut self, inst: Inst) -> Option<()> {
        let (function, result) = (self.function(inst, attr::VALUE)?, self.f.result(inst));
        if self.f.operands(inst).is_empty() {
            let reg = self.out.reg(Word::Known(u64::from(function) + 1));
            self.out.code.homes[result] = [reg; 2];
        } else {
            let (captures, [dst, _]) = (self.list(self.f.operands(inst)), self.define(result));
            self.out.emit(Op::Close { dst, function, captures });
        }
        Some(())
    }

    pub(super) fn call(&mut self, inst: Inst, is_tail: bool) -> Option<()> {
        let (callee, args) = match (&self.f.op(inst).meaning, self.f.operands(inst)) {
            (Meaning::CallValue, [callee, args @ ..]) => (Callee::In(self.home(*callee)[0]), args),
            (_, args) => (Callee::Named(self.function(inst, attr::CALLEE)?), args),
        };
        if let Callee::Named(callee) = callee
            && !is_tail
            && self.program.hands_over
            && self.program.kernel_of(callee as usize).is_some()
        {
            self.out.emit(Op::Perform);
            return Some(());
        }
        if let Callee::Named(callee) = callee
            && !is_tail
            && self.can_inline(callee)
        {
            return self.inline(inst, callee);
        }
        let (args, steps) = (self.list(args), std::mem::take(&mut self.steps));
        if is_tail {
            if steps == 0 {
                self.out.emit(Op::Idle);
            }
            self.release_slots();
            self.out.emit(Op::TailCall { callee, args, steps });
            return Some(());
        }
        let results = self.define_all(self.f.results(inst));
        self.out.emit(match callee {
            Callee::Named(callee) => Op::Call { callee, args, results, steps },
            Callee::In(callee) => Op::CallValue { callee, args, results, steps },
        });
        Some(())
    }

    pub(super) fn release_slots(&mut self) {
        if self.has_slots {
            self.out.emit(Op::ReleaseSlots);
        }
    }

    /// The index of the function that the attribute `key` names.
    fn function(&self, inst: Inst, key: &str) -> Option<u32> {
        self.program.function(self.index, inst, key)
    }
}
