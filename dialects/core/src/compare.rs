//! Comparisons. A float comparison is *ordered* if a NaN makes it false, *unordered* if true.

use crate::signatures::{FLOAT_COMPARE, INT_COMPARE};
use ovir_ir::{OpDef, Term, ops, term};

const fn int(name: &'static str, predicate: &'static str, doc: &'static str, term: Term) -> OpDef {
    OpDef::pure(name, doc, INT_COMPARE, term).upstream_predicate("arith.cmpi", predicate)
}

const fn float(
    name: &'static str,
    predicate: &'static str,
    doc: &'static str,
    term: Term,
) -> OpDef {
    OpDef::pure(name, doc, FLOAT_COMPARE, term).cost(2).upstream_predicate("arith.cmpf", predicate)
}

ops! {
    EQ = int("core.eq", "eq", "Equal.", term!((Eq a b))).commutative();
    NE = int("core.ne", "ne", "Not equal.", term!((not (Eq a b)))).commutative();
    SLT = int("core.slt", "slt", "Signed less.", term!((Slt a b)));
    SLE = int("core.sle", "sle", "Signed less or equal.", term!((not (Slt b a))));
    SGT = int("core.sgt", "sgt", "Signed greater.", term!((Slt b a)));
    SGE = int("core.sge", "sge", "Signed greater or equal.", term!((not (Slt a b))));
    ULT = int("core.ult", "ult", "Unsigned less.", term!((Ult a b)));
    ULE = int("core.ule", "ule", "Unsigned less or equal.", term!((not (Ult b a))));
    UGT = int("core.ugt", "ugt", "Unsigned greater.", term!((Ult b a)));
    UGE = int("core.uge", "uge", "Unsigned greater or equal.", term!((not (Ult a b))));

    FFALSE = float("core.ffalse", "false", "Never.", term!((not true))).commutative();
    FOEQ = float("core.foeq", "oeq", "Ordered and equal.", term!((FEq a b))).commutative();
    FONE = float("core.fone", "one", "Ordered and not equal.", term!((Or (FLt a b) (FLt b a)))).commutative();
    FOLT = float("core.folt", "olt", "Ordered and less.", term!((FLt a b)));
    FOLE = float("core.fole", "ole", "Ordered and less or equal.", term!((Or (FLt a b) (FEq a b))));
    FOGT = float("core.fogt", "ogt", "Ordered and greater.", term!((FLt b a)));
    FOGE = float("core.foge", "oge", "Ordered and greater or equal.", term!((Or (FLt b a) (FEq a b))));
    FORD = float("core.ford", "ord", "Neither is NaN.", term!((And (FEq a a) (FEq b b)))).commutative();
    FUEQ = float("core.fueq", "ueq", "Unordered or equal.", term!((not (Or (FLt a b) (FLt b a))))).commutative();
    FUNE = float("core.fune", "une", "Unordered or not equal.", term!((not (FEq a b)))).commutative();
    FULT = float("core.fult", "ult", "Unordered or less.", term!((not (Or (FLt b a) (FEq a b)))));
    FULE = float("core.fule", "ule", "Unordered or less or equal.", term!((not (FLt b a))));
    FUGT = float("core.fugt", "ugt", "Unordered or greater.", term!((not (Or (FLt a b) (FEq a b)))));
    FUGE = float("core.fuge", "uge", "Unordered or greater or equal.", term!((not (FLt a b))));
    FUNO = float("core.funo", "uno", "Either is NaN.", term!((not (And (FEq a a) (FEq b b))))).commutative();
    FTRUE = float("core.ftrue", "true", "Always.", term!(true)).commutative();
}
