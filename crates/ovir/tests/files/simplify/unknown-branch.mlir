// RUN: opt -p simplify --verify-each

// `^end` keeps its parameter for the unknown branch, so the known one must keep its argument.
func.func @f(%c: i1, %x: i32) {
  %square = arith.muli %x, %x : i32
  cf.cond_br %c, ^end(%square : i32), ^other
^other:
  "other.branch"(%x)[^end] : (i32) -> ()
^end(%unused: i32):
  return
}
