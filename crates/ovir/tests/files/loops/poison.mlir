// RUN: opt -p closed-forms

// With no trips the source uses neither value, so neither may be poison in the formula.
func.func @unused_without_trips(%x: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %square = arith.muli %x, %x overflow<nsw> : i32
  %unset = "ub.poison"() <{value = #ub.poison}> : () -> i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %t = arith.addi %s, %square : i32
    %u = arith.addi %t, %unset : i32
    scf.yield %u : i32
  }
  return %sum : i32
}

// What an annotation promises may depend on the loop's shape.
func.func @annotated(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %t = arith.addi %s, %i : i32
    scf.yield %t : i32
  } {outside.parallel}
  return %sum : i32
}
