// RUN: opt -p dead-stores

func.func private @unknown()

func.func @overwritten(%p: memref<2xi64>, %dead: i64, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  memref.store %dead, %p[%c0] : memref<2xi64>
  %other_cell = memref.load %p[%c1] : memref<2xi64>
  memref.store %x, %p[%c0] : memref<2xi64>
  return %other_cell : i64
}

func.func @may_be_read(%p: memref<2xi64>, %q: memref<2xi64>, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  memref.store %x, %p[%c0] : memref<2xi64>
  %alias = memref.load %q[%c0] : memref<2xi64>
  memref.store %x, %p[%c0] : memref<2xi64>
  call @unknown() : () -> ()
  memref.store %x, %p[%c0] : memref<2xi64>
  return %alias : i64
}

func.func @private_memory(%dead: i64, %x: i64, %i: index, %j: index, %c: i1) -> i64 {
  %read = memref.alloca() : memref<8xi64>
  %never_read = memref.alloca() : memref<8xi64>
  scf.if %c {
    memref.store %x, %read[%i] : memref<8xi64>
    memref.store %dead, %never_read[%i] : memref<8xi64>
  }
  %y = memref.load %read[%j] : memref<8xi64>
  memref.store %dead, %read[%j] : memref<8xi64>
  return %y : i64
}
