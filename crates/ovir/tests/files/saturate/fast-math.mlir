// RUN: opt
// RUN: opt --rules fast-math
// Neither the laws of the reals nor the folding of a library function apply unless asked for.
func.func @inexact(%x: f64, %y: f64) -> (f64, f64, f64) {
  %one = arith.constant 1.0 : f64
  %minus_one = arith.constant -1.0 : f64
  %sum = arith.addf %x, %y : f64
  %back = arith.subf %sum, %y : f64
  %e = math.exp %one : f64
  %nan = math.log %minus_one : f64
  return %back, %e, %nan : f64, f64, f64
}
