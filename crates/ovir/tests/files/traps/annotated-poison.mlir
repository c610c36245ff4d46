// RUN: opt -O1

// The select becomes an `and`, which poison would pass through: the shift gains its mask.
func.func @g(%c: i1, %x: i32, %y: i32) -> i1 {
  %f = arith.constant false
  %s = arith.shli %x, %y {tag} : i32
  %l = arith.cmpi slt, %s, %x : i32
  %r = arith.select %c, %l, %f : i1
  return %r : i1
}
