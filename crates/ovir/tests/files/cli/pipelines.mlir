// RUN: opt -p saturte
// RUN: opt -p saturate{iteratons=2}
// RUN: opt -p saturate{iterations=many}
// RUN: opt -p fixpoint(simplify
// RUN: opt --mlir-print-ir-after=saturat
// RUN: opt --pass-pipeline=builtin.module(func.func(simplify),fixpoint(O1))
func.func @f(%x: i8) -> i8 {
  %r = arith.subi %x, %x : i8
  return %r : i8
}
