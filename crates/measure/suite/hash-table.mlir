// Fills a hash table with linear probing, and sums the places that new keys take.
// ARGS: 80000 16

func.func private @hash(%key: i64) -> i64 {
  %c30 = arith.constant 30 : i64
  %xbf58476d1ce4e5b9 = arith.constant 0xBF58476D1CE4E5B9 : i64
  %c27 = arith.constant 27 : i64
  %x94d049bb133111eb = arith.constant 0x94D049BB133111EB : i64
  %c31 = arith.constant 31 : i64
  %key_slot = memref.alloca() : memref<i64>
  memref.store %key, %key_slot[] : memref<i64>
  // key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9
  %0 = memref.load %key_slot[] : memref<i64>
  %1 = memref.load %key_slot[] : memref<i64>
  %2 = arith.shrui %1, %c30 : i64
  %3 = arith.xori %0, %2 : i64
  %4 = arith.muli %3, %xbf58476d1ce4e5b9 : i64
  memref.store %4, %key_slot[] : memref<i64>
  // key = (key ^ (key >> 27)) * 0x94D049BB133111EB
  %5 = memref.load %key_slot[] : memref<i64>
  %6 = memref.load %key_slot[] : memref<i64>
  %7 = arith.shrui %6, %c27 : i64
  %8 = arith.xori %5, %7 : i64
  %9 = arith.muli %8, %x94d049bb133111eb : i64
  memref.store %9, %key_slot[] : memref<i64>
  // return key ^ (key >> 31)
  %10 = memref.load %key_slot[] : memref<i64>
  %11 = memref.load %key_slot[] : memref<i64>
  %12 = arith.shrui %11, %c31 : i64
  %13 = arith.xori %10, %12 : i64
  return %13 : i64
}

// Where `key` is, or else the empty place, marked by -1, where it belongs.
func.func private @find(%keys: memref<?xi64>, %mask: i64, %key: i64) -> i64 {
  %cm1 = arith.constant -1 : i64
  %false = arith.constant false
  %c1 = arith.constant 1 : i64
  %at = memref.alloca() : memref<i64>
  %0 = func.call @hash(%key) : (i64) -> i64
  %1 = arith.andi %0, %mask : i64
  memref.store %1, %at[] : memref<i64>
  // while keys[at] != -1 and keys[at] != key
  scf.while : () -> () {
    %2 = memref.load %at[] : memref<i64>
    %3 = arith.index_cast %2 : i64 to index
    %4 = memref.load %keys[%3] : memref<?xi64>
    %5 = arith.cmpi ne, %4, %cm1 : i64
    %6 = scf.if %5 -> (i1) {
      %7 = memref.load %at[] : memref<i64>
      %8 = arith.index_cast %7 : i64 to index
      %9 = memref.load %keys[%8] : memref<?xi64>
      %10 = arith.cmpi ne, %9, %key : i64
      scf.yield %10 : i1
    } else {
      scf.yield %false : i1
    }
    scf.condition(%6)
  } do {
    %11 = memref.load %at[] : memref<i64>
    %12 = arith.addi %11, %c1 : i64
    %13 = arith.andi %12, %mask : i64
    memref.store %13, %at[] : memref<i64>
    scf.yield
  }
  %14 = memref.load %at[] : memref<i64>
  return %14 : i64
}

func.func @main(%n: i64, %bits: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  %cm1 = arith.constant -1 : i64
  %c3 = arith.constant 3 : i64
  %c4 = arith.constant 4 : i64
  %sum = memref.alloca() : memref<i64>
  %size = arith.shli %c1, %bits : i64
  %0 = arith.index_cast %size : i64 to index
  %keys = memref.alloc(%0) : memref<?xi64>
  scf.for %i = %c0 to %size step %c1 : i64 {
    %1 = arith.index_cast %i : i64 to index
    memref.store %cm1, %keys[%1] : memref<?xi64>
  }
  memref.store %c0, %sum[] : memref<i64>
  scf.for %i = %c0 to %n step %c1 : i64 {
    // key = (hash(i) >> 1) % (size * 3 / 4)
    %2 = func.call @hash(%i) : (i64) -> i64
    %3 = arith.shrui %2, %c1 : i64
    %4 = arith.muli %size, %c3 : i64
    %5 = arith.divsi %4, %c4 : i64
    %key = arith.remsi %3, %5 : i64
    %6 = arith.subi %size, %c1 : i64
    %at = func.call @find(%keys, %6, %key) : (memref<?xi64>, i64, i64) -> i64
    // if keys[at] == -1
    %7 = arith.index_cast %at : i64 to index
    %8 = memref.load %keys[%7] : memref<?xi64>
    %9 = arith.cmpi eq, %8, %cm1 : i64
    scf.if %9 {
      %10 = arith.index_cast %at : i64 to index
      memref.store %key, %keys[%10] : memref<?xi64>
      %11 = memref.load %sum[] : memref<i64>
      %12 = arith.addi %11, %at : i64
      memref.store %12, %sum[] : memref<i64>
    }
  }
  memref.dealloc %keys : memref<?xi64>
  %13 = memref.load %sum[] : memref<i64>
  return %13 : i64
}
