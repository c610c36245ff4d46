// RUN: run

// What `tail-recursion` leaves in the place of a call's result can be run again.
func.func @main() -> i32 {
  %nothing = "ub.poison"() : () -> memref<i32>
  %something = memref.alloca() : memref<i32>
  %yes = arith.constant true
  %seven = arith.constant 7 : i32
  %chosen = arith.select %yes, %something, %nothing : memref<i32>
  memref.store %seven, %chosen[] : memref<i32>
  %found = memref.load %something[] : memref<i32>
  return %found : i32
}
