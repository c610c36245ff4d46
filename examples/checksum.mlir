// A checksum as a simple front end writes it: the sum lives in memory, and nothing is hoisted.
func.func @checksum(%data: memref<?xi32>, %n: index, %key: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %sum = memref.alloca() : memref<i32>
  memref.store %zero, %sum[] : memref<i32>
  scf.for %i = %c0 to %n step %c1 {
    %three = arith.constant 3 : i32
    %five = arith.constant 5 : i32
    %a = arith.muli %key, %three : i32
    %b = arith.muli %key, %five : i32
    %salt = arith.addi %a, %b : i32
    %word = memref.load %data[%i] : memref<?xi32>
    %salted = arith.xori %word, %salt : i32
    %again = memref.load %data[%i] : memref<?xi32>
    %mixed = arith.addi %salted, %again : i32
    %old = memref.load %sum[] : memref<i32>
    %new = arith.addi %old, %mixed : i32
    memref.store %new, %sum[] : memref<i32>
  }
  %result = memref.load %sum[] : memref<i32>
  return %result : i32
}

memref.global "private" constant @words : memref<4xi32> = dense<[2, 3, 5, 7]>

func.func @main() -> i32 {
  %words = memref.get_global @words : memref<4xi32>
  %data = memref.cast %words : memref<4xi32> to memref<?xi32>
  %n = arith.constant 4 : index
  %key = arith.constant 9 : i32
  %result = func.call @checksum(%data, %n, %key) : (memref<?xi32>, index, i32) -> i32
  return %result : i32
}
