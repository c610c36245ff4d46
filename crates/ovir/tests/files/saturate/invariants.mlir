// RUN: opt -p saturate
// RUN: opt -p saturate --cost count
// RUN: opt -O1
// RUN: opt -p saturate{greedy}
// Sums are regrouped so that their invariant part leaves the loop, except at -O1 or for size.
// That takes one step downhill, so the greedy baseline finds it too.
func.func @sum(%a: index, %b: index, %n: index, %m: memref<?xindex>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %ai = arith.addi %a, %i : index
    %aib = arith.addi %ai, %b : index
    memref.store %aib, %m[%i] : memref<?xindex>
  }
  return
}
