// RUN: opt -p saturate --rules select-divisor.rules
// RUN: run -O3 --rules select-divisor.rules --entry f -- 7 0

// The rule is true, and its `x / 1` folds, but its `x / y` would trap.
func.func @f(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %is_zero = arith.cmpi eq, %y, %zero : i32
  %divisor = arith.select %is_zero, %one, %y : i32
  %q = arith.divui %x, %divisor : i32
  return %q : i32
}
