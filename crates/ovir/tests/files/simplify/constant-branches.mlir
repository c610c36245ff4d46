// RUN: opt -p simplify

// Each decision makes the next block's parameter a constant.
func.func @chain(%x: i32, %y: i32) -> i32 {
  %true = arith.constant true
  %false = arith.constant false
  cf.cond_br %true, ^second(%false : i1), ^second(%true : i1)
^second(%c: i1):
  cf.cond_br %c, ^wrong, ^third(%true : i1)
^third(%d: i1):
  cf.cond_br %d, ^right, ^wrong
^wrong:
  return %y : i32
^right:
  return %x : i32
}

func.func @switch(%x: i32, %y: i32) -> i32 {
  %minus_one = arith.constant -1 : i8
  cf.switch %minus_one : i8, [default: ^end(%y : i32), 1: ^end(%y : i32), -1: ^end(%x : i32)]
^end(%r: i32):
  return %r : i32
}

func.func @regions(%x: i32, %y: i32) -> i32 {
  %false = arith.constant false
  %c5 = arith.constant 5 : index
  %r = scf.if %false -> i32 {
    scf.yield %y : i32
  } else {
    %s = scf.index_switch %c5 -> i32
    case 4 { scf.yield %y : i32 }
    default { scf.yield %x : i32 }
    scf.yield %s : i32
  }
  return %r : i32
}
