// RUN: opt -p simplify

func.func private @effect(i32)

func.func @straight_line(%x: i32) {
  cf.br ^first(%x : i32)
^second(%b: i32):
  call @effect(%b) : (i32) -> ()
  return
^unreachable:
  cf.br ^second(%x : i32)
^first(%a: i32):
  %square = arith.muli %a, %a : i32
  cf.br ^second(%square : i32)
}

// The forwarding block swaps its arguments.
func.func @forwarding(%c: i1, %x: i32, %y: i32) -> (i32, i32) {
  cf.cond_br %c, ^swap(%x, %y : i32, i32), ^work
^swap(%a: i32, %b: i32):
  cf.br ^end(%b, %a : i32, i32)
^work:
  call @effect(%x) : (i32) -> ()
  cf.br ^end(%x, %y : i32, i32)
^end(%p: i32, %q: i32):
  return %p, %q : i32, i32
}

// A ring of forwarding blocks is an endless loop, and stays one.
func.func @ring(%c: i1) {
  cf.cond_br %c, ^a, ^end
^a:
  cf.br ^b
^b:
  cf.br ^c
^c:
  cf.br ^a
^end:
  return
}
