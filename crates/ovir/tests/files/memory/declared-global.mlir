// RUN: opt -O1
// RUN: run -O2

// The loop has no trips, so the run does not need `@g` to exist.
memref.global @g : memref<i32>
func.func @f(%c: i1, %n: index) -> i32 {
  %z = arith.constant 0 : index
  %o = arith.constant 1 : index
  %k = arith.constant 7 : i32
  %r = scf.for %i = %z to %n step %o iter_args(%a = %k) -> i32 {
    %m = memref.get_global @g : memref<i32>
    %v = memref.load %m[] : memref<i32>
    %s = arith.addi %a, %v : i32
    scf.yield %s : i32
  }
  return %r : i32
}
func.func @main() -> i32 {
  %c = arith.constant false
  %n = arith.constant 0 : index
  %r = func.call @f(%c, %n) : (i1, index) -> i32
  return %r : i32
}
