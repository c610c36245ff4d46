// RUN: opt -p saturate

func.func @into_its_branch(%c: i1, %x: i32, %y: i32, %out: memref<i32>) {
  %product = arith.muli %x, %y : i32
  %q = arith.divui %product, %y : i32
  scf.if %c {
    memref.store %q, %out[] : memref<i32>
  }
  return
}

func.func @never_into_a_loop(%x: i32, %n: index, %out: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %square = arith.muli %x, %x : i32
  scf.for %i = %c0 to %n step %c1 {
    memref.store %square, %out[%i] : memref<?xi32>
  }
  return
}
