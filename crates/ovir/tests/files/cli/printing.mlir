// RUN: opt -O0 --allow-unregistered-dialect --mlir-print-op-generic
// RUN: opt -O0 --mlir-print-debuginfo
// RUN: opt -O0 --emit ovir
// RUN: opt -O0 --emit bril
// RUN: opt -p simplify,saturate --verify-each --mlir-print-ir-after-all
// RUN: opt -p simplify,saturate --mlir-print-ir-after=simplify
func.func @f(%x: i64) -> i64 {
  %r = arith.subi %x, %x : i64 loc("source.c":3:9)
  return %r : i64
}
