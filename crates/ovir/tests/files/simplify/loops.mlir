// RUN: opt -p simplify

func.func @unused(%n: index, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> i32 {
    %next = arith.muli %a, %x : i32
    scf.yield %next : i32
  }
  return
}

func.func @may_not_end(%c: i1) {
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}

func.func @none_then_one(%x: i8) -> i8 {
  %c2 = arith.constant 2 : i8
  %c3 = arith.constant 3 : i8
  %none = scf.for %i = %c3 to %c2 step %c2 iter_args(%a = %x) -> i8 : i8 {
    scf.yield %i : i8
  }
  %one = scf.for %i = %c2 to %c3 step %c2 iter_args(%a = %none) -> i8 : i8 {
    %next = arith.xori %a, %i : i8
    scf.yield %next : i8
  }
  return %one : i8
}
