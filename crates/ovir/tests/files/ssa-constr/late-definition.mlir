// RUN: opt -p ssa-constr --verify-each

// An unknown op's region may use a value before defining it.
func.func @f() {
  "other.graph"() ({
    %v = memref.alloca() : memref<i32>
    memref.store %own, %v[] : memref<i32>
    %own = memref.load %v[] : memref<i32>
    "other.use"(%own, %escapes) : (i32, memref<i32>) -> ()
    %escapes = memref.alloca() : memref<i32>
  }) : () -> ()
  return
}
