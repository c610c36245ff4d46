// RUN: opt -p saturate

func.func private @anything()

// `%p` and `%q` may be one buffer. Only `%again` can be shared, and `%a` may not sink to its use.
func.func @writes(%c: i1, %p: memref<i32>, %q: memref<i32>, %v: i32) -> (i32, i32, i32, i32, i32) {
  %a = memref.load %p[] : memref<i32>
  %again = memref.load %p[] : memref<i32>
  memref.store %v, %q[] : memref<i32>
  %after_store = memref.load %p[] : memref<i32>
  scf.if %c {
    memref.store %a, %q[] : memref<i32>
  }
  %after_branch = memref.load %p[] : memref<i32>
  call @anything() : () -> ()
  %after_call = memref.load %p[] : memref<i32>
  return %a, %again, %after_store, %after_branch, %after_call : i32, i32, i32, i32, i32
}

// The store comes before the second load on every trip but the first.
func.func @round_a_loop(%n: index, %p: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.load %p[] : memref<i32>
  scf.for %i = %c0 to %n step %c1 {
    %now = memref.load %p[] : memref<i32>
    %sum = arith.addi %now, %first : i32
    memref.store %sum, %p[] : memref<i32>
  }
  return
}
