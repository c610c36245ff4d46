// RUN: opt -p if-convert,saturate

func.func @of_regions(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %is_negative = arith.cmpi slt, %x, %zero : i32
  %size = scf.if %is_negative -> i32 {
    %negated = arith.subi %zero, %x : i32
    scf.yield %negated : i32
  } else {
    scf.yield %x : i32
  }
  return %size : i32
}

func.func @of_blocks(%x: i32, %y: i32) -> i32 {
  %is_less = arith.cmpi slt, %x, %y : i32
  cf.cond_br %is_less, ^done(%x : i32), ^done(%y : i32)
^done(%least: i32):
  return %least : i32
}

func.func @may_trap(%c: i1, %x: i32, %y: i32) -> i32 {
  %result = scf.if %c -> i32 {
    %quotient = arith.divui %x, %y : i32
    scf.yield %quotient : i32
  } else {
    scf.yield %x : i32
  }
  return %result : i32
}
