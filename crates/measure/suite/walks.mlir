// Counts a graph's closed walks, modulo a prime, by squaring its matrix.
// ARGS: 48 6

func.func private @square(%a: memref<?x?xi64>, %out: memref<?x?xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c0_i64 = arith.constant 0 : i64
  %c1000003_i64 = arith.constant 1000003 : i64
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      memref.store %c0_i64, %out[%i, %j] : memref<?x?xi64>
      scf.for %k = %c0 to %n step %c1 {
        // out[i, j] += a[i, k] * a[k, j]
        %0 = memref.load %out[%i, %j] : memref<?x?xi64>
        %1 = memref.load %a[%i, %k] : memref<?x?xi64>
        %2 = memref.load %a[%k, %j] : memref<?x?xi64>
        %3 = arith.muli %1, %2 : i64
        %4 = arith.addi %0, %3 : i64
        memref.store %4, %out[%i, %j] : memref<?x?xi64>
      }
    }
  }
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      // a[i, j] = out[i, j] % 1000003
      %5 = memref.load %out[%i, %j] : memref<?x?xi64>
      %6 = arith.remsi %5, %c1000003_i64 : i64
      memref.store %6, %a[%i, %j] : memref<?x?xi64>
    }
  }
  return
}

func.func @main(%n: index, %squarings: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c0_i64 = arith.constant 0 : i64
  %a = memref.alloc(%n, %n) : memref<?x?xi64>
  %scratch = memref.alloc(%n, %n) : memref<?x?xi64>
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      // a[i, j] = int((i * i + j) % 3 == 0)
      %0 = arith.muli %i, %i : index
      %1 = arith.addi %0, %j : index
      %2 = arith.remsi %1, %c3 : index
      %3 = arith.cmpi eq, %2, %c0 : index
      %4 = arith.extui %3 : i1 to i64
      memref.store %4, %a[%i, %j] : memref<?x?xi64>
    }
  }
  scf.for %round = %c0 to %squarings step %c1 {
    func.call @square(%a, %scratch, %n) : (memref<?x?xi64>, memref<?x?xi64>, index) -> ()
  }
  %trace = scf.for %i = %c0 to %n step %c1 iter_args(%trace_1 = %c0_i64) -> (i64) {
    %5 = memref.load %a[%i, %i] : memref<?x?xi64>
    %trace_2 = arith.addi %trace_1, %5 : i64
    scf.yield %trace_2 : i64
  }
  memref.dealloc %a : memref<?x?xi64>
  memref.dealloc %scratch : memref<?x?xi64>
  return %trace : i64
}
