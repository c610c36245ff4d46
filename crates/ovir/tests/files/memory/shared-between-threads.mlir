// RUN: opt

// Other threads reach the same allocation, so a barrier may change it. Every access stays.
func.func @kernel(%first: i1, %v: i32) -> i32 {
  %k = arith.constant 0 : i32
  %m = memref.alloc() : memref<i32, 3>
  memref.store %k, %m[] : memref<i32, 3>
  "gpu.barrier"() : () -> ()
  %r = scf.if %first -> i32 {
    memref.store %v, %m[] : memref<i32, 3>
    "gpu.barrier"() : () -> ()
    scf.yield %v : i32
  } else {
    "gpu.barrier"() : () -> ()
    %x = memref.load %m[] : memref<i32, 3>
    scf.yield %x : i32
  }
  return %r : i32
}
