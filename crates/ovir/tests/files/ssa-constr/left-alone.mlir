// RUN: opt -p fixpoint(ssa-constr) --verify-each

func.func private @use(memref<i32>)

func.func @escapes(%c: i1, %x: i32, %other: memref<i32>, %holder: memref<memref<i32>>) -> memref<i32> {
  %passed = memref.alloca() : memref<i32>
  memref.store %x, %passed[] : memref<i32>
  call @use(%passed) : (memref<i32>) -> ()
  %stored = memref.alloc() : memref<i32>
  memref.store %stored, %holder[] : memref<memref<i32>>
  %mixed = memref.alloca() : memref<i32>
  %either = arith.select %c, %mixed, %other : memref<i32>
  memref.store %x, %either[] : memref<i32>
  %returned = memref.alloc() : memref<i32>
  return %returned : memref<i32>
}

// `[0, 2]` would be a cell of the buffer if only the whole offset counted.
func.func @indices(%i: index, %x: i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %variable = memref.alloca() : memref<2xi32>
  memref.store %x, %variable[%i] : memref<2xi32>
  %out_of_bounds = memref.alloca() : memref<2x2xi32>
  memref.store %x, %out_of_bounds[%c0, %c0] : memref<2x2xi32>
  memref.store %x, %out_of_bounds[%c0, %c2] : memref<2x2xi32>
  %large = memref.alloca() : memref<65xi32>
  memref.store %x, %large[%c0] : memref<65xi32>
  %strided = memref.alloca() : memref<4xi32, strided<[2]>>
  memref.store %x, %strided[%c0] : memref<4xi32, strided<[2]>>
  %shared = memref.alloca() : memref<4xi32, 3>
  memref.store %x, %shared[%c0] : memref<4xi32, 3>
  return
}

func.func @annotated(%x: i32) {
  %a = memref.alloca() {other.keep} : memref<i32>
  memref.store %x, %a[] : memref<i32>
  %b = memref.alloca() : memref<i32>
  memref.store %x, %b[] {other.keep} : memref<i32>
  return
}

// The region may run many times, each seeing what the last one stored.
func.func @captured() {
  %v = memref.alloca() : memref<i32>
  "other.loop"() ({
    %old = memref.load %v[] : memref<i32>
    %new = arith.addi %old, %old : i32
    memref.store %new, %v[] : memref<i32>
    "other.end"(%new) : (i32) -> ()
  }) : () -> ()
  return
}

// An unknown branch cannot be given an argument.
func.func @unknown_branch(%x: i32, %y: i32) -> i32 {
  %v = memref.alloca() : memref<i32>
  memref.store %x, %v[] : memref<i32>
  "other.branch"()[^set, ^end] : () -> ()
^set:
  memref.store %y, %v[] : memref<i32>
  cf.br ^end
^end:
  %result = memref.load %v[] : memref<i32>
  return %result : i32
}
