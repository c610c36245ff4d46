//! Functions, continuations and checks.

use ovir_ir::{Meaning, OpDef, ops};

ops! {
    FUNC = OpDef::new("core.func", "Defines or declares a function.", Meaning::Function)
        .upstream("func.func");
    RETURN = OpDef::new("core.return", "Leaves the function with its operands.", Meaning::Return)
        .upstream("func.return");
    JUMP = OpDef::new("core.jump", "Goes to a block.", Meaning::Jump)
        .upstream("cf.br");
    BRANCH = OpDef::new("core.branch", "Goes to the first block if the condition holds, else to the second.", Meaning::Branch)
        .upstream("cf.cond_br");
    SWITCH = OpDef::new("core.switch", "Goes to the block of the matching case, else to the default.", Meaning::Switch)
        .upstream("cf.switch");
    UNREACHABLE = OpDef::new("core.unreachable", "Ends a block that no correct run reaches; traps.", Meaning::Unreachable);
    ASSERT = OpDef::new("core.assert", "Fails unless the condition holds. Removed only when proved to pass.", Meaning::Assert)
        .upstream("cf.assert");
    EXPECT = OpDef::new("core.expect", "Traps unless the condition holds. Optimizing may remove it.", Meaning::Expect);
}
