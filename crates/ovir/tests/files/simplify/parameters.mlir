// RUN: opt -p simplify

// `%same` is always `%x`, and nothing needs `%dead`. The two that swap both stay.
func.func @f(%n: index, %x: i32, %y: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:4 = scf.for %i = %c0 to %n step %c1
      iter_args(%same = %x, %dead = %y, %a = %x, %b = %y) -> (i32, i32, i32, i32) {
    %next = arith.addi %dead, %same : i32
    scf.yield %same, %next, %b, %a : i32, i32, i32, i32
  }
  return %r#0, %r#2 : i32, i32
}

// One value goes round a loop that has two entries.
func.func @irreducible(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^left(%x : i32), ^right(%x : i32)
^left(%l: i32):
  %again = "other.test"() : () -> i1
  cf.cond_br %again, ^right(%l : i32), ^end
^right(%r: i32):
  "other.use"(%r) : (i32) -> ()
  cf.br ^left(%r : i32)
^end:
  return %l : i32
}
