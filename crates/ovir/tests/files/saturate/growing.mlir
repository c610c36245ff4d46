// RUN: opt -O2
// RUN: opt -O3
// Only reassociation shows that the two sums are one.
func.func @regrouped(%a: i32, %b: i32, %c: i32) -> (i32, i32) {
  %ab = arith.addi %a, %b : i32
  %abc = arith.addi %ab, %c : i32
  %bc = arith.addi %b, %c : i32
  %bca = arith.addi %bc, %a : i32
  return %abc, %bca : i32, i32
}

// Only distribution shows that x * (y + z) - (x * y + w) is x * z - w.
func.func @distributed(%x: i32, %y: i32, %z: i32, %w: i32) -> i32 {
  %sum = arith.addi %y, %z : i32
  %all = arith.muli %x, %sum : i32
  %part = arith.muli %x, %y : i32
  %more = arith.addi %part, %w : i32
  %rest = arith.subi %all, %more : i32
  return %rest : i32
}

func.func @tenth(%x: i32) -> i32 {
  %ten = arith.constant 10 : i32
  %tenth = arith.divui %x, %ten : i32
  return %tenth : i32
}
