// RUN: opt -p closed-forms,saturate

func.func @triangle(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %t = arith.addi %s, %i : i32
    scf.yield %t : i32
  }
  return %sum : i32
}

// The second loop starts where the first one ends.
func.func @one_after_another(%a: i64, %b: i64, %x: i64) -> i64 {
  %one = arith.constant 1 : i64
  cf.br ^first(%a : i64)
^first(%i: i64):
  %next_i = arith.addi %i, %one : i64
  %is_short = arith.cmpi slt, %next_i, %b : i64
  cf.cond_br %is_short, ^first(%next_i : i64), ^second(%next_i, %x : i64, i64)
^second(%j: i64, %sum: i64):
  %next_j = arith.subi %j, %one : i64
  %more = arith.addi %sum, %x : i64
  %differs = arith.cmpi ne, %next_j, %a : i64
  cf.cond_br %differs, ^second(%next_j, %more : i64, i64), ^done
^done:
  return %more : i64
}

// By threes, the counter may wrap past its bound and come round again.
func.func @may_wrap(%n: i8) -> i8 {
  %zero = arith.constant 0 : i8
  %three = arith.constant 3 : i8
  cf.br ^loop(%zero : i8)
^loop(%i: i8):
  %next = arith.addi %i, %three : i8
  %goes_on = arith.cmpi slt, %next, %n : i8
  cf.cond_br %goes_on, ^loop(%next : i8), ^done
^done:
  return %next : i8
}

func.func @never_ends(%start: i8) {
  %one = arith.constant 1 : i8
  %max = arith.constant 127 : i8
  cf.br ^loop(%start : i8)
^loop(%i: i8):
  %next = arith.addi %i, %one : i8
  %goes_on = arith.cmpi sle, %next, %max : i8
  cf.cond_br %goes_on, ^loop(%next : i8), ^done
^done:
  return
}

func.func @has_effect(%n: i32, %out: memref<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    memref.store %i, %out[] : memref<i32>
  }
  return
}
