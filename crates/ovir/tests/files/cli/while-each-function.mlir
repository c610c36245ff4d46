// RUN: opt -p while(dead-stores,saturate)
// RUN: opt -p while(dead-stores,saturate) --verify-each

// Only `@a` has a dead store, so only it is saturated, whether or not passes are watched.
func.func @a(%m: memref<i32>, %x: i32, %y: i32) {
  memref.store %x, %m[] : memref<i32>
  memref.store %y, %m[] : memref<i32>
  return
}
func.func @b(%x: i32) -> i32 {
  %z = arith.constant 0 : i32
  %s = arith.addi %x, %z : i32
  return %s : i32
}
