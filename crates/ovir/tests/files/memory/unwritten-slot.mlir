// RUN: opt -O1

// The load may move, but may then give poison upstream, so the division by it may not.
func.func @f(%c: i1, %k: i32, %n: index) -> i32 {
  %z = arith.constant 0 : index
  %o = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %m = memref.alloca() : memref<i32>
  scf.if %c { memref.store %k, %m[] : memref<i32> }
  %r = scf.for %i = %z to %n step %o iter_args(%a = %k) -> i32 {
    %x = scf.if %c -> i32 {
      %v = memref.load %m[] : memref<i32>
      %w = arith.ori %v, %one : i32
      %d = arith.divui %k, %w : i32
      %s = arith.addi %a, %d : i32
      scf.yield %s : i32
    } else { scf.yield %a : i32 }
    scf.yield %x : i32
  }
  return %r : i32
}
