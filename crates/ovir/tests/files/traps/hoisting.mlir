// RUN: opt -p saturate

// `y | 1` is not zero, which makes the unsigned division safe to hoist. It may be -1, so the signed
// one stays: `MIN / -1` is undefined upstream.
func.func @f(%x: i32, %y: i32, %n: index, %out: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %odd = arith.ori %y, %one : i32
    %safe = arith.divui %x, %odd : i32
    %risky = arith.divsi %x, %odd : i32
    %sum = arith.addi %safe, %risky : i32
    memref.store %sum, %out[%i] : memref<?xi32>
  }
  return
}
