// RUN: opt -p tail-recursion
// RUN: run -p tail-recursion --max-depth 2

// It stays structured, and the product is gathered on the way down.
func.func private @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %is_last = arith.cmpi sle, %n, %one : i64
  %result = scf.if %is_last -> i64 {
    scf.yield %one : i64
  } else {
    %less = arith.subi %n, %one : i64
    %rest = func.call @factorial(%less) : (i64) -> i64
    %product = arith.muli %n, %rest : i64
    scf.yield %product : i64
  }
  return %result : i64
}

// Differences cannot be regrouped.
func.func @alternating(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %is_last = arith.cmpi sle, %n, %one : i64
  %result = scf.if %is_last -> i64 {
    scf.yield %one : i64
  } else {
    %less = arith.subi %n, %one : i64
    %rest = func.call @alternating(%less) : (i64) -> i64
    %difference = arith.subi %n, %rest : i64
    scf.yield %difference : i64
  }
  return %result : i64
}

func.func @main() -> i64 {
  %ten = arith.constant 10 : i64
  %result = func.call @factorial(%ten) : (i64) -> i64
  return %result : i64
}
