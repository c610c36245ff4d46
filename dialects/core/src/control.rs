//! Functions, continuations and checks.

use crate::syntax;
use ovir_ir::{Meaning, OpDef, ops};
use ovir_syntax::OPERAND_LIST;

ops! {
    FUNC = OpDef::new("core.func", "Defines or declares a function.", Meaning::Function)
        .upstream("func.func").interfaces(&[&syntax::FUNC]);
    RETURN = OpDef::new("core.return", "Leaves the function with its operands.", Meaning::Return)
        .upstream("func.return").interfaces(&[&OPERAND_LIST]);
    JUMP = OpDef::new("core.jump", "Goes to a block.", Meaning::Jump)
        .upstream("cf.br").interfaces(&[&syntax::JUMP]);
    BRANCH = OpDef::new("core.branch", "Goes to the first block if the condition holds, else to the second.", Meaning::Branch)
        .upstream("cf.cond_br").interfaces(&[&syntax::BRANCH]);
    SWITCH = OpDef::new("core.switch", "Goes to the block of the matching case, else to the default.", Meaning::Switch)
        .upstream("cf.switch").interfaces(&[&syntax::SWITCH]);
    UNREACHABLE = OpDef::new("core.unreachable", "Ends a block that no correct run reaches; traps.", Meaning::Unreachable)
        .interfaces(&[&syntax::UNREACHABLE]);
    ASSERT = OpDef::new("core.assert", "Fails unless the condition holds. Removed only when proved to pass.", Meaning::Assert)
        .upstream("cf.assert").interfaces(&[&syntax::CHECK]);
    EXPECT = OpDef::new("core.expect", "Traps unless the condition holds. Optimizing may remove it.", Meaning::Expect)
        .interfaces(&[&syntax::CHECK]);
}
