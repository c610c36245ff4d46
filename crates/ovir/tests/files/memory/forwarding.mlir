// RUN: opt -p saturate

memref.global "private" @a : memref<2xi64> = dense<0>
memref.global "private" @b : memref<2xi64> = dense<0>

func.func private @touches_nothing(%x: i64) -> i64 {
  %own = memref.alloca() : memref<i64>
  memref.store %x, %own[] : memref<i64>
  %y = memref.load %own[] : memref<i64>
  return %y : i64
}

func.func private @writes(%x: i64) {
  %c0 = arith.constant 0 : index
  %a = memref.get_global @a : memref<2xi64>
  memref.store %x, %a[%c0] : memref<2xi64>
  return
}

func.func private @writes_through_a_callee(%x: i64) {
  call @writes(%x) : (i64) -> ()
  return
}

// Another offset, another global, a new allocation and a quiet call are all no barrier.
func.func @past_other_places(%x: i64, %y: i64, %i: index) -> i64 {
  %c1 = arith.constant 1 : index
  %next = arith.addi %i, %c1 : index
  %a = memref.get_global @a : memref<2xi64>
  %b = memref.get_global @b : memref<2xi64>
  %new = memref.alloc() : memref<2xi64>
  memref.store %x, %a[%i] : memref<2xi64>
  memref.store %y, %a[%next] : memref<2xi64>
  memref.store %y, %b[%i] : memref<2xi64>
  memref.store %y, %new[%i] : memref<2xi64>
  %z = call @touches_nothing(%y) : (i64) -> i64
  %forwarded = memref.load %a[%i] : memref<2xi64>
  return %forwarded : i64
}

// Each of these loads must stay.
func.func @not_past_what_may_alias(%p: memref<2xi64>, %q: memref<2xi64>, %x: i64, %y: i64, %i: index)
    -> (i64, i64, i64, i64) {
  %c0 = arith.constant 0 : index
  %a = memref.get_global @a : memref<2xi64>
  memref.store %x, %p[%c0] : memref<2xi64>
  memref.store %y, %q[%c0] : memref<2xi64>
  %after_argument = memref.load %p[%c0] : memref<2xi64>
  memref.store %y, %a[%c0] : memref<2xi64>
  %after_global = memref.load %p[%c0] : memref<2xi64>
  memref.store %y, %p[%i] : memref<2xi64>
  %after_unknown_index = memref.load %p[%c0] : memref<2xi64>
  call @writes_through_a_callee(%x) : (i64) -> ()
  %after_call = memref.load %p[%c0] : memref<2xi64>
  return %after_argument, %after_global, %after_unknown_index, %after_call : i64, i64, i64, i64
}

// An unknown op may change only the allocation that escaped.
func.func @escape(%x: i64, %i: index) -> (i64, i64) {
  %kept = memref.alloca() : memref<4xi64>
  %shared = memref.alloca() : memref<4xi64>
  "test.keep"(%shared) : (memref<4xi64>) -> ()
  memref.store %x, %kept[%i] : memref<4xi64>
  memref.store %x, %shared[%i] : memref<4xi64>
  "test.anything"() : () -> ()
  %forwarded = memref.load %kept[%i] : memref<4xi64>
  %stays = memref.load %shared[%i] : memref<4xi64>
  return %forwarded, %stays : i64, i64
}

// An even index is no odd one, which only the e-graph knows.
func.func @by_known_bits(%p: memref<?xi64>, %x: i64, %y: i64, %i: index, %j: index) -> i64 {
  %c1 = arith.constant 1 : index
  %even = arith.shli %i, %c1 : index
  %odd = arith.ori %j, %c1 : index
  memref.store %x, %p[%even] : memref<?xi64>
  memref.store %y, %p[%odd] : memref<?xi64>
  %forwarded = memref.load %p[%even] : memref<?xi64>
  return %forwarded : i64
}

// Only the first store back is idle: by the second, the cell may have changed.
func.func @storing_back(%p: memref<2xi64>, %q: memref<2xi64>, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %old = memref.load %p[%c0] : memref<2xi64>
  memref.store %x, %p[%c1] : memref<2xi64>
  memref.store %old, %p[%c0] : memref<2xi64>
  memref.store %x, %q[%c0] : memref<2xi64>
  memref.store %old, %p[%c0] : memref<2xi64>
  return
}
