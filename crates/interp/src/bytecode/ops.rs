//! The ops of the bytecode, and the pairs of them that run as one.
//!
//! Going from one op to the next costs more than most ops do, so common pairs are *fused*. A fused op
//! writes every register that its parts would. Hence fusing needs no knowledge of who reads them, and
//! a report finds each value in its home.

use super::{Application, Callee, Label, List, Reg, Test};
use ovir_ir::Prim;

/// Defines [`Op`] with a variant of its own for each `name: primitive(from) -> to`, and two for each
/// comparison: one alone, and one fused with a branch.
///
/// Each runs as [`Prim::apply`] with constant arguments, which compiles to a machine instruction or
/// two. So the tables decide only how fast an op is, and never what it means. The first token is a
/// `$`, for the macro that this one defines.
macro_rules! ops {
    (
        $d:tt { $($others:tt)* }
        { $($test:ident, $branch:ident: $comparison:ident($compared:ident),)* }
        $($name:ident: $prim:ident($from:ident) -> $to:ident,)*
    ) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Op {
            $($others)*
            $($test(Test), $branch { test: Test, then: Label, otherwise: Label, steps: u32 },)*
            $($name { dst: Reg, args: [Reg; 3] },)*
        }

        impl Op {
            /// The op that is made for `application`, if one is.
            pub fn specialised(dst: Reg, application: Application) -> Option<Self> {
                let Application { prim, from, to, args } = application;
                let test = Test { dst, args: [args[0], args[1]], is_negated: false };
                match (prim, from, to) {
                    $((Prim::$comparison, kind::$compared, _) => Some(Self::$test(test)),)*
                    $((Prim::$prim, kind::$from, kind::$to) => Some(Self::$name { dst, args }),)*
                    _ => None,
                }
            }

            /// Its registers, if it is a comparison alone.
            pub fn test(&mut self) -> Option<&mut Test> {
                match self {
                    $(Self::$test(test))|* => Some(test),
                    _ => None,
                }
            }

            /// This op and a branch on `condition`, if it is the comparison that sets that.
            fn and_branch(self, condition: Reg, [then, otherwise]: [Label; 2], steps: u32) -> Option<Self> {
                match self {
                    $(Self::$test(test) if test.dst == condition => {
                        Some(Self::$branch { test, then, otherwise, steps })
                    })*
                    _ => None,
                }
            }

            /// Where it may go, unless it is a switch.
            pub fn labels(&mut self) -> [Option<&mut Label>; 2] {
                match self {
                    Self::Jump { to, .. } | Self::MoveJump { to, .. } | Self::MoveTwoJump { to, .. } => {
                        [Some(to), None]
                    }
                    Self::Branch { then, otherwise, .. }
                    $(| Self::$branch { then, otherwise, .. })* => [Some(then), Some(otherwise)],
                    _ => [None, None],
                }
            }
        }

        /// Completes a `match` on an [`Op`] with arms that run the specialised ops on `regs`, and
        /// that branch by `fork!(holds, then, otherwise, steps)`. A second `match` in a default arm
        /// would cost a second indirect jump.
        macro_rules! dispatch {
            ($d regs:ident, $d fork:ident, match *$d op:ident { $d($d arms:tt)* }) => {{
                use $crate::bytecode::{Application, kind};
                use ovir_ir::Prim;
                match *$d op {
                    $d($d arms)*
                    $(Op::$test(test) => _ = test.run(Prim::$comparison, kind::$compared, $d regs),
                    Op::$branch { test, then, otherwise, steps } => {
                        let holds = test.run(Prim::$comparison, kind::$compared, $d regs);
                        $d fork!(holds, then, otherwise, steps)
                    })*
                    $(Op::$name { dst, args } => {
                        let (prim, from, to) = (Prim::$prim, kind::$from, kind::$to);
                        $d regs[dst as usize] = Application { prim, from, to, args }.eval($d regs);
                    })*
                }
            }};
        }
        pub(crate) use dispatch;
    };
}

/// Short names for the tables of specialised ops.
pub mod kind {
    pub use ovir_ir::Scalar::{self, F32, F64};

    pub const I1: Scalar = Scalar::BOOL;
    pub const I8: Scalar = Scalar::Int(8);
    pub const I32: Scalar = Scalar::Int(32);
    pub const I64: Scalar = Scalar::Int(64);
}

// An op that transfers control carries the `steps` of the instructions that ran since the last one.
ops! {
    $ {
        Move { dst: Reg, src: Reg },
        /// Any primitive, from [`Code::applications`].
        Apply { dst: Reg, index: u32 },

        /// Finds the offset of a buffer's element.
        Locate { dst: Reg, handle: Reg, indices: List },
        Load { dst: Reg, handle: Reg, offset: Reg },
        Store { src: Reg, handle: Reg, offset: Reg },
        /// Follows the `Load` of a pointer, for its second word.
        LoadSecond { dst: Reg, handle: Reg, offset: Reg },
        StoreSecond { src: Reg, handle: Reg, offset: Reg },
        Dim { dst: Reg, handle: Reg, dimension: Reg },

        Jump { to: Label, steps: u32 },
        Branch { condition: Reg, then: Label, otherwise: Label, steps: u32 },
        Switch { selector: Reg, index: u32, steps: u32 },
        /// The words of the callee's results go to the registers from `results` on.
        Call { callee: u32, args: List, results: Reg, steps: u32 },
        CallValue { callee: Reg, args: List, results: Reg, steps: u32 },
        /// The callee takes over the frame, and returns to its caller.
        TailCall { callee: Callee, args: List, steps: u32 },
        Return { values: List, steps: u32 },
        /// Stands in each loop that might count no steps, so that the step limit ends that too.
        Idle,

        /// Stops the run with the message of its instruction unless the condition holds.
        Require { condition: Reg },
        /// Traps if the condition holds, with the message of its instruction's hazard at `index`.
        Hazard { condition: Reg, index: u32 },
        /// Does what its instruction means, reading the IR: the way of all that is rare or slow.
        Perform,
        /// Makes a closure of the function at an index.
        Close { dst: Reg, function: u32, captures: List },
        /// Ends the life of the running call's slots.
        ReleaseSlots,
        /// Stops the run, which cannot get past its instruction.
        Halt,

        // What `fuse` makes.
        MoveTwo { dsts: [Reg; 2], srcs: [Reg; 2] },
        MoveJump { dst: Reg, src: Reg, to: Label, steps: u32 },
        MoveTwoJump { dsts: [Reg; 2], srcs: [Reg; 2], to: Label, steps: u32 },
        MulAdd { product: Reg, factors: [Reg; 2], dst: Reg, addend: Reg },
        AddLoad { offset: Reg, terms: [Reg; 2], dst: Reg, handle: Reg },
        AddStore { offset: Reg, terms: [Reg; 2], src: Reg, handle: Reg },
    }

    {
        Eq64, BranchEq64: Eq(I64),
        Slt64, BranchSlt64: Slt(I64),
        Ult64, BranchUlt64: Ult(I64),
        Eq32, BranchEq32: Eq(I32),
        Slt32, BranchSlt32: Slt(I32),
        Ult32, BranchUlt32: Ult(I32),
        Eq8, BranchEq8: Eq(I8),
        FEq64, BranchFEq64: FEq(F64),
        FLt64, BranchFLt64: FLt(F64),
        FLt32, BranchFLt32: FLt(F32),
    }

    Add64: Add(I64) -> I64,
    Sub64: Sub(I64) -> I64,
    Mul64: Mul(I64) -> I64,
    SDiv64: SDiv(I64) -> I64,
    SRem64: SRem(I64) -> I64,
    UDiv64: UDiv(I64) -> I64,
    URem64: URem(I64) -> I64,
    And64: And(I64) -> I64,
    Or64: Or(I64) -> I64,
    Xor64: Xor(I64) -> I64,
    Shl64: Shl(I64) -> I64,
    LShr64: LShr(I64) -> I64,
    AShr64: AShr(I64) -> I64,
    SMin64: SMin(I64) -> I64,
    SMax64: SMax(I64) -> I64,
    Select64: Select(I64) -> I64,

    Add32: Add(I32) -> I32,
    Sub32: Sub(I32) -> I32,
    Mul32: Mul(I32) -> I32,
    SDiv32: SDiv(I32) -> I32,
    SRem32: SRem(I32) -> I32,
    And32: And(I32) -> I32,
    Or32: Or(I32) -> I32,
    Xor32: Xor(I32) -> I32,
    Shl32: Shl(I32) -> I32,
    LShr32: LShr(I32) -> I32,
    AShr32: AShr(I32) -> I32,
    SMin32: SMin(I32) -> I32,
    SMax32: SMax(I32) -> I32,
    Select32: Select(I32) -> I32,

    And1: And(I1) -> I1,
    Or1: Or(I1) -> I1,
    Xor1: Xor(I1) -> I1,

    FAdd64: FAdd(F64) -> F64,
    FSub64: FSub(F64) -> F64,
    FMul64: FMul(F64) -> F64,
    FDiv64: FDiv(F64) -> F64,
    FSqrt64: FSqrt(F64) -> F64,
    FSelect64: Select(F64) -> F64,

    FAdd32: FAdd(F32) -> F32,
    FSub32: FSub(F32) -> F32,
    FMul32: FMul(F32) -> F32,
    FDiv32: FDiv(F32) -> F32,

    Widen32: SResize(I32) -> I64,
    Narrow64: SResize(I64) -> I32,
    Extend32: UResize(I32) -> I64,
    Extend8: UResize(I8) -> I32,
    Truncate64: UResize(I64) -> I32,
    ToFloat64: SToFloat(I64) -> F64,
}

impl Op {
    /// One op that does this and then `next`, if there is one. Only the part of `next` can fail.
    pub fn fuse(self, next: Self) -> Option<Self> {
        use Op::*;
        Some(match (self, next) {
            (_, Branch { condition, then, otherwise, steps }) => {
                self.and_branch(condition, [then, otherwise], steps)?
            }
            (Move { dst: first, src: from }, Move { dst, src }) => {
                MoveTwo { dsts: [first, dst], srcs: [from, src] }
            }
            (Move { dst, src }, Jump { to, steps }) => MoveJump { dst, src, to, steps },
            (MoveTwo { dsts, srcs }, Jump { to, steps }) => MoveTwoJump { dsts, srcs, to, steps },
            (Mul64 { dst: product, args: [a, b, _] }, Add64 { dst, args: [x, y, _] })
                if x == product || y == product =>
            {
                MulAdd { product, factors: [a, b], dst, addend: if x == product { y } else { x } }
            }
            (Add64 { dst: sum, args: [a, b, _] }, Load { dst, handle, offset })
                if offset == sum =>
            {
                AddLoad { offset, terms: [a, b], dst, handle }
            }
            (Add64 { dst: sum, args: [a, b, _] }, Store { src, handle, offset })
                if offset == sum =>
            {
                AddStore { offset, terms: [a, b], src, handle }
            }
            _ => return None,
        })
    }
}
