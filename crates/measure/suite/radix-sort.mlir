// Sorts pseudo-random numbers a byte at a time, lowest first.
// ARGS: 40000

// Fills `a` with pseudo-random numbers below `limit`.
func.func private @fill(%a: memref<?xi64>, %limit: i64) {
  %c1_i64 = arith.constant 1 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c48271_i64 = arith.constant 48271 : i64
  %c2147483647_i64 = arith.constant 2147483647 : i64
  %0 = memref.dim %a, %c0 : memref<?xi64>
  %seed = scf.for %i = %c0 to %0 step %c1 iter_args(%seed_1 = %c1_i64) -> (i64) {
    %1 = arith.muli %seed_1, %c48271_i64 : i64
    %seed_2 = arith.remsi %1, %c2147483647_i64 : i64
    %2 = arith.remsi %seed_2, %limit : i64
    memref.store %2, %a[%i] : memref<?xi64>
    scf.yield %seed_2 : i64
  }
  return
}

func.func private @checksum(%a: memref<?xi64>) -> i64 {
  %c0_i64 = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c31_i64 = arith.constant 31 : i64
  %0 = memref.dim %a, %c0 : memref<?xi64>
  %sum = scf.for %i = %c0 to %0 step %c1 iter_args(%sum_1 = %c0_i64) -> (i64) {
    // sum = sum * 31 + a[i]
    %1 = arith.muli %sum_1, %c31_i64 : i64
    %2 = memref.load %a[%i] : memref<?xi64>
    %sum_2 = arith.addi %1, %2 : i64
    scf.yield %sum_2 : i64
  }
  return %sum : i64
}

func.func private @digit(%x: i64, %place: index) -> index {
  %c8_i64 = arith.constant 8 : i64
  %c255_i64 = arith.constant 255 : i64
  // return idx((x >> (place * 8)) & 255)
  %0 = arith.index_cast %place : index to i64
  %1 = arith.muli %0, %c8_i64 : i64
  %2 = arith.shrui %x, %1 : i64
  %3 = arith.andi %2, %c255_i64 : i64
  %4 = arith.index_cast %3 : i64 to index
  return %4 : index
}

func.func private @sort_by(%place: index, %source: memref<?xi64>, %to: memref<?xi64>, %starts: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c257 = arith.constant 257 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  scf.for %d = %c0 to %c257 step %c1 {
    memref.store %c0, %starts[%d] : memref<?xindex>
  }
  %0 = memref.dim %source, %c0 : memref<?xi64>
  scf.for %i = %c0 to %0 step %c1 {
    // starts[digit(source[i], place) + 1] += 1
    %1 = memref.load %source[%i] : memref<?xi64>
    %2 = func.call @digit(%1, %place) : (i64, index) -> index
    %3 = arith.addi %2, %c1 : index
    %4 = memref.load %starts[%3] : memref<?xindex>
    %5 = arith.addi %4, %c1 : index
    memref.store %5, %starts[%3] : memref<?xindex>
  }
  scf.for %d = %c0 to %c256 step %c1 {
    // starts[d + 1] += starts[d]
    %6 = arith.addi %d, %c1 : index
    %7 = memref.load %starts[%6] : memref<?xindex>
    %8 = memref.load %starts[%d] : memref<?xindex>
    %9 = arith.addi %7, %8 : index
    memref.store %9, %starts[%6] : memref<?xindex>
  }
  %10 = memref.dim %source, %c0 : memref<?xi64>
  scf.for %i = %c0 to %10 step %c1 {
    %11 = memref.load %source[%i] : memref<?xi64>
    %d = func.call @digit(%11, %place) : (i64, index) -> index
    // to[starts[d]] = source[i]
    %12 = memref.load %source[%i] : memref<?xi64>
    %13 = memref.load %starts[%d] : memref<?xindex>
    memref.store %12, %to[%13] : memref<?xi64>
    // starts[d] += 1
    %14 = memref.load %starts[%d] : memref<?xindex>
    %15 = arith.addi %14, %c1 : index
    memref.store %15, %starts[%d] : memref<?xindex>
  }
  return
}

func.func @main(%n: index) -> i64 {
  %c257 = arith.constant 257 : index
  %c2000000000_i64 = arith.constant 2000000000 : i64
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  %starts = memref.alloc(%c257) : memref<?xindex>
  func.call @fill(%a, %c2000000000_i64) : (memref<?xi64>, i64) -> ()
  scf.for %place = %c0 to %c4 step %c2 {
    func.call @sort_by(%place, %a, %b, %starts) : (index, memref<?xi64>, memref<?xi64>, memref<?xindex>) -> ()
    %0 = arith.addi %place, %c1 : index
    func.call @sort_by(%0, %b, %a, %starts) : (index, memref<?xi64>, memref<?xi64>, memref<?xindex>) -> ()
  }
  %sum = func.call @checksum(%a) : (memref<?xi64>) -> i64
  memref.dealloc %a : memref<?xi64>
  memref.dealloc %b : memref<?xi64>
  memref.dealloc %starts : memref<?xindex>
  return %sum : i64
}
