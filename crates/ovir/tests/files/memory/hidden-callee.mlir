// RUN: opt -O1

// The inner `@w` writes, whatever the outer one does. The load stays.
func.func private @w(%m: memref<i32>, %u: i32) { return }
func.func @outer() {
  builtin.module {
    func.func private @w(%m: memref<i32>, %u: i32) {
      memref.store %u, %m[] : memref<i32>
      return
    }
    func.func @g(%m: memref<i32>, %u: i32) -> i32 {
      %k = arith.constant 7 : i32
      memref.store %k, %m[] : memref<i32>
      func.call @w(%m, %u) : (memref<i32>, i32) -> ()
      %v = memref.load %m[] : memref<i32>
      return %v : i32
    }
  }
  return
}
