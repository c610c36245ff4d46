// Shortest paths from one node of a sparse graph, by relaxing every edge in rounds.
// ARGS: 300

func.func private @random(%seed: i64) -> i64 {
  %c48271 = arith.constant 48271 : i64
  %c2147483647 = arith.constant 2147483647 : i64
  // return seed * 48271 % 2147483647
  %0 = arith.muli %seed, %c48271 : i64
  %1 = arith.remsi %0, %c2147483647 : i64
  return %1 : i64
}

func.func private @relax(%distance: memref<?xi64>, %edges: memref<?x?xi64>, %e: i64) {
  %c0_index = arith.constant 0 : index
  %c2_index = arith.constant 2 : index
  %c1_index = arith.constant 1 : index
  // through = distance[edges[e, 0]] + edges[e, 2]
  %0 = arith.index_cast %e : i64 to index
  %1 = memref.load %edges[%0, %c0_index] : memref<?x?xi64>
  %2 = arith.index_cast %1 : i64 to index
  %3 = memref.load %distance[%2] : memref<?xi64>
  %4 = arith.index_cast %e : i64 to index
  %5 = memref.load %edges[%4, %c2_index] : memref<?x?xi64>
  %through = arith.addi %3, %5 : i64
  // if through < distance[edges[e, 1]]
  %6 = arith.index_cast %e : i64 to index
  %7 = memref.load %edges[%6, %c1_index] : memref<?x?xi64>
  %8 = arith.index_cast %7 : i64 to index
  %9 = memref.load %distance[%8] : memref<?xi64>
  %10 = arith.cmpi slt, %through, %9 : i64
  scf.if %10 {
    // distance[edges[e, 1]] = through
    %11 = arith.index_cast %e : i64 to index
    %12 = memref.load %edges[%11, %c1_index] : memref<?x?xi64>
    %13 = arith.index_cast %12 : i64 to index
    memref.store %through, %distance[%13] : memref<?xi64>
  }
  return
}

func.func @main(%n: i64) -> i64 {
  %c4 = arith.constant 4 : i64
  %c3_index = arith.constant 3 : index
  %c1 = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %c100 = arith.constant 100 : i64
  %c2_index = arith.constant 2 : index
  %c1000000 = arith.constant 1000000 : i64
  %c31 = arith.constant 31 : i64
  %seed = memref.alloca() : memref<i64>
  %sum = memref.alloca() : memref<i64>
  %0 = arith.muli %c4, %n : i64
  %1 = arith.index_cast %0 : i64 to index
  %edges = memref.alloc(%1, %c3_index) : memref<?x?xi64>
  memref.store %c1, %seed[] : memref<i64>
  %2 = arith.muli %c4, %n : i64
  scf.for %e = %c0 to %2 step %c1 : i64 {
    %3 = memref.load %seed[] : memref<i64>
    %4 = func.call @random(%3) : (i64) -> i64
    memref.store %4, %seed[] : memref<i64>
    %5 = arith.divsi %e, %c4 : i64
    %6 = arith.index_cast %e : i64 to index
    memref.store %5, %edges[%6, %c0_index] : memref<?x?xi64>
    %7 = memref.load %seed[] : memref<i64>
    %8 = arith.remsi %7, %n : i64
    %9 = arith.index_cast %e : i64 to index
    memref.store %8, %edges[%9, %c1_index] : memref<?x?xi64>
    // edges[e, 2] = seed / n % 100
    %10 = memref.load %seed[] : memref<i64>
    %11 = arith.divsi %10, %n : i64
    %12 = arith.remsi %11, %c100 : i64
    %13 = arith.index_cast %e : i64 to index
    memref.store %12, %edges[%13, %c2_index] : memref<?x?xi64>
  }
  %14 = arith.index_cast %n : i64 to index
  %distance = memref.alloc(%14) : memref<?xi64>
  scf.for %v = %c0 to %n step %c1 : i64 {
    %15 = arith.cmpi eq, %v, %c0 : i64
    %16 = arith.select %15, %c0, %c1000000 : i64
    %17 = arith.index_cast %v : i64 to index
    memref.store %16, %distance[%17] : memref<?xi64>
  }
  scf.for %round = %c1 to %n step %c1 : i64 {
    %18 = arith.muli %c4, %n : i64
    scf.for %e = %c0 to %18 step %c1 : i64 {
      func.call @relax(%distance, %edges, %e) : (memref<?xi64>, memref<?x?xi64>, i64) -> ()
    }
  }
  memref.store %c0, %sum[] : memref<i64>
  scf.for %v = %c0 to %n step %c1 : i64 {
    // sum = sum * 31 + distance[v]
    %19 = memref.load %sum[] : memref<i64>
    %20 = arith.muli %19, %c31 : i64
    %21 = arith.index_cast %v : i64 to index
    %22 = memref.load %distance[%21] : memref<?xi64>
    %23 = arith.addi %20, %22 : i64
    memref.store %23, %sum[] : memref<i64>
  }
  memref.dealloc %edges : memref<?x?xi64>
  memref.dealloc %distance : memref<?xi64>
  %24 = memref.load %sum[] : memref<i64>
  return %24 : i64
}
