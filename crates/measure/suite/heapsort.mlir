// Sorts pseudo-random numbers in a binary heap.
// ARGS: 8000

// Fills `a` with pseudo-random numbers below `limit`.
func.func private @fill(%a: memref<?xi64>, %limit: i64) {
  %c1_i64 = arith.constant 1 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c48271_i64 = arith.constant 48271 : i64
  %c2147483647_i64 = arith.constant 2147483647 : i64
  %seed = memref.alloca() : memref<i64>
  memref.store %c1_i64, %seed[] : memref<i64>
  %0 = memref.dim %a, %c0 : memref<?xi64>
  scf.for %i = %c0 to %0 step %c1 {
    %1 = memref.load %seed[] : memref<i64>
    %2 = arith.muli %1, %c48271_i64 : i64
    %3 = arith.remsi %2, %c2147483647_i64 : i64
    memref.store %3, %seed[] : memref<i64>
    %4 = memref.load %seed[] : memref<i64>
    %5 = arith.remsi %4, %limit : i64
    memref.store %5, %a[%i] : memref<?xi64>
  }
  return
}

func.func private @checksum(%a: memref<?xi64>) -> i64 {
  %c0_i64 = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c31_i64 = arith.constant 31 : i64
  %sum = memref.alloca() : memref<i64>
  memref.store %c0_i64, %sum[] : memref<i64>
  %0 = memref.dim %a, %c0 : memref<?xi64>
  scf.for %i = %c0 to %0 step %c1 {
    // sum = sum * 31 + a[i]
    %1 = memref.load %sum[] : memref<i64>
    %2 = arith.muli %1, %c31_i64 : i64
    %3 = memref.load %a[%i] : memref<?xi64>
    %4 = arith.addi %2, %3 : i64
    memref.store %4, %sum[] : memref<i64>
  }
  %5 = memref.load %sum[] : memref<i64>
  return %5 : i64
}

func.func private @swap(%a: memref<?xi64>, %i: index, %j: index) {
  %first = memref.load %a[%i] : memref<?xi64>
  %0 = memref.load %a[%j] : memref<?xi64>
  memref.store %0, %a[%i] : memref<?xi64>
  memref.store %first, %a[%j] : memref<?xi64>
  return
}

func.func private @sift_down(%a: memref<?xi64>, %root: index, %end: index) {
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  %root_slot = memref.alloca() : memref<index>
  %child = memref.alloca() : memref<index>
  memref.store %root, %root_slot[] : memref<index>
  // while 2 * root + 1 < end
  scf.while : () -> () {
    %0 = memref.load %root_slot[] : memref<index>
    %1 = arith.muli %c2, %0 : index
    %2 = arith.addi %1, %c1 : index
    %3 = arith.cmpi slt, %2, %end : index
    scf.condition(%3)
  } do {
    %4 = memref.load %root_slot[] : memref<index>
    %5 = arith.muli %c2, %4 : index
    %6 = arith.addi %5, %c1 : index
    memref.store %6, %child[] : memref<index>
    // if child + 1 < end and a[child] < a[child + 1]
    %7 = memref.load %child[] : memref<index>
    %8 = arith.addi %7, %c1 : index
    %9 = arith.cmpi slt, %8, %end : index
    %10 = scf.if %9 -> (i1) {
      %11 = memref.load %child[] : memref<index>
      %12 = memref.load %a[%11] : memref<?xi64>
      %13 = memref.load %child[] : memref<index>
      %14 = arith.addi %13, %c1 : index
      %15 = memref.load %a[%14] : memref<?xi64>
      %16 = arith.cmpi slt, %12, %15 : i64
      scf.yield %16 : i1
    } else {
      scf.yield %false : i1
    }
    scf.if %10 {
      %17 = memref.load %child[] : memref<index>
      %18 = arith.addi %17, %c1 : index
      memref.store %18, %child[] : memref<index>
    }
    // if a[root] < a[child]
    %19 = memref.load %root_slot[] : memref<index>
    %20 = memref.load %a[%19] : memref<?xi64>
    %21 = memref.load %child[] : memref<index>
    %22 = memref.load %a[%21] : memref<?xi64>
    %23 = arith.cmpi slt, %20, %22 : i64
    scf.if %23 {
      %24 = memref.load %root_slot[] : memref<index>
      %25 = memref.load %child[] : memref<index>
      func.call @swap(%a, %24, %25) : (memref<?xi64>, index, index) -> ()
      %26 = memref.load %child[] : memref<index>
      memref.store %26, %root_slot[] : memref<index>
    } else {
      memref.store %end, %root_slot[] : memref<index>
    }
    scf.yield
  }
  return
}

func.func @main(%n: index) -> i64 {
  %c1000000_i64 = arith.constant 1000000 : i64
  %c2 = arith.constant 2 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : memref<?xi64>
  func.call @fill(%a, %c1000000_i64) : (memref<?xi64>, i64) -> ()
  %0 = arith.divsi %n, %c2 : index
  scf.for %i = %c0 to %0 step %c1 {
    // sift_down(a, n / 2 - 1 - i, n)
    %1 = arith.divsi %n, %c2 : index
    %2 = arith.subi %1, %c1 : index
    %3 = arith.subi %2, %i : index
    func.call @sift_down(%a, %3, %n) : (memref<?xi64>, index, index) -> ()
  }
  scf.for %i = %c1 to %n step %c1 {
    %4 = arith.subi %n, %i : index
    func.call @swap(%a, %c0, %4) : (memref<?xi64>, index, index) -> ()
    %5 = arith.subi %n, %i : index
    func.call @sift_down(%a, %c0, %5) : (memref<?xi64>, index, index) -> ()
  }
  %sum = func.call @checksum(%a) : (memref<?xi64>) -> i64
  memref.dealloc %a : memref<?xi64>
  return %sum : i64
}
