// RUN: opt -p saturate
// RUN: run -O2 --entry contradiction -- 1

// Only the check that is proved to pass goes.
func.func @f(%x: i8, %unknown: i1) {
  %c8 = arith.constant 8 : i8
  %low = arith.andi %x, %c8 : i8
  %proved = arith.cmpi ule, %low, %c8 : i8
  cf.assert %proved, "proved"
  cf.assert %unknown, "unknown"
  return
}

// This one always fails. It stays, and teaches nothing about `x`.
func.func @contradiction(%x: i8) -> i8 {
  %c4 = arith.constant 4 : i8
  %c8 = arith.constant 8 : i8
  %big = arith.ori %x, %c8 : i8
  %never = arith.cmpi ult, %big, %c4 : i8
  cf.assert %never, "always fails"
  return %big : i8
}
