// RUN: opt -O1

// A linker may supply another `@hook`. The load stays.
func.func @hook(%m: memref<i32>) attributes {llvm.linkage = #llvm.linkage<weak>} { return }
func.func @g(%m: memref<i32>) -> i32 {
  %k = arith.constant 7 : i32
  memref.store %k, %m[] : memref<i32>
  func.call @hook(%m) : (memref<i32>) -> ()
  %v = memref.load %m[] : memref<i32>
  return %v : i32
}
