// Runs a sawtooth through a finite impulse response filter, and measures its energy.
// ARGS: 12000 48

func.func @main(%n: index, %taps: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c37 = arith.constant 37 : index
  %f18 = arith.constant 18.0 : f64
  %f1 = arith.constant 1.0 : f64
  %f0 = arith.constant 0.0 : f64
  %f1000000 = arith.constant 1000000.0 : f64
  %0 = arith.addi %n, %taps : index
  %signal = memref.alloc(%0) : memref<?xf64>
  %weights = memref.alloc(%taps) : memref<?xf64>
  %out = memref.alloc(%n) : memref<?xf64>
  %1 = arith.addi %n, %taps : index
  scf.for %i = %c0 to %1 step %c1 {
    // signal[i] = float(i % 37) / 18.0 - 1.0
    %2 = arith.remsi %i, %c37 : index
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.sitofp %3 : i64 to f64
    %5 = arith.divf %4, %f18 : f64
    %6 = arith.subf %5, %f1 : f64
    memref.store %6, %signal[%i] : memref<?xf64>
  }
  scf.for %k = %c0 to %taps step %c1 {
    // weights[k] = 1.0 / float(k + 1)
    %7 = arith.addi %k, %c1 : index
    %8 = arith.index_cast %7 : index to i64
    %9 = arith.sitofp %8 : i64 to f64
    %10 = arith.divf %f1, %9 : f64
    memref.store %10, %weights[%k] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    memref.store %f0, %out[%i] : memref<?xf64>
    scf.for %k = %c0 to %taps step %c1 {
      // out[i] += weights[k] * signal[i + taps - 1 - k]
      %11 = memref.load %out[%i] : memref<?xf64>
      %12 = memref.load %weights[%k] : memref<?xf64>
      %13 = arith.addi %i, %taps : index
      %14 = arith.subi %13, %c1 : index
      %15 = arith.subi %14, %k : index
      %16 = memref.load %signal[%15] : memref<?xf64>
      %17 = arith.mulf %12, %16 : f64
      %18 = arith.addf %11, %17 : f64
      memref.store %18, %out[%i] : memref<?xf64>
    }
  }
  %energy = scf.for %i = %c0 to %n step %c1 iter_args(%energy_1 = %f0) -> (f64) {
    // energy += out[i] * out[i]
    %19 = memref.load %out[%i] : memref<?xf64>
    %20 = memref.load %out[%i] : memref<?xf64>
    %21 = arith.mulf %19, %20 : f64
    %energy_2 = arith.addf %energy_1, %21 : f64
    scf.yield %energy_2 : f64
  }
  memref.dealloc %signal : memref<?xf64>
  memref.dealloc %weights : memref<?xf64>
  memref.dealloc %out : memref<?xf64>
  // return int(energy * 1000000.0)
  %22 = arith.mulf %energy, %f1000000 : f64
  %23 = arith.fptosi %22 : f64 to i64
  return %23 : i64
}
