// RUN: opt -O1

// The `while` never ends if `%y` is zero, so the division stays after it.
func.func @f(%x: i32, %y: i32) -> i32 {
  %z = arith.constant 0 : index
  %o = arith.constant 1 : index
  %n = arith.constant 4 : index
  %k = arith.constant 0 : i32
  %bad = arith.cmpi eq, %y, %k : i32
  %r = scf.for %i = %z to %n step %o iter_args(%a = %k) -> i32 {
    scf.while : () -> () { scf.condition(%bad) } do { scf.yield }
    %d = arith.divsi %x, %y : i32
    %s = arith.addi %a, %d : i32
    scf.yield %s : i32
  }
  return %r : i32
}
