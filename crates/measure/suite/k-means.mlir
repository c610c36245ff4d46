// Clusters points of the plane around moving centres.
// ARGS: 2000 8 10

func.func private @random(%seed: i64) -> i64 {
  %c48271_i64 = arith.constant 48271 : i64
  %c2147483647_i64 = arith.constant 2147483647 : i64
  // return seed * 48271 % 2147483647
  %0 = arith.muli %seed, %c48271_i64 : i64
  %1 = arith.remsi %0, %c2147483647_i64 : i64
  return %1 : i64
}

func.func private @distance(%points: memref<?x?xf64>, %i: index, %centres: memref<?x?xf64>, %c: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // dx = points[i, 0] - centres[c, 0]
  %0 = memref.load %points[%i, %c0] : memref<?x?xf64>
  %1 = memref.load %centres[%c, %c0] : memref<?x?xf64>
  %dx = arith.subf %0, %1 : f64
  // dy = points[i, 1] - centres[c, 1]
  %2 = memref.load %points[%i, %c1] : memref<?x?xf64>
  %3 = memref.load %centres[%c, %c1] : memref<?x?xf64>
  %dy = arith.subf %2, %3 : f64
  // return sqrt(dx * dx + dy * dy)
  %4 = arith.mulf %dx, %dx : f64
  %5 = arith.mulf %dy, %dy : f64
  %6 = arith.addf %4, %5 : f64
  %7 = math.sqrt %6 : f64
  return %7 : f64
}

func.func private @nearest(%points: memref<?x?xf64>, %i: index, %centres: memref<?x?xf64>, %k: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %best = scf.for %c = %c1 to %k step %c1 iter_args(%best_1 = %c0) -> (index) {
    // if distance(points, i, centres, c) < distance(points, i, centres, best)
    %0 = func.call @distance(%points, %i, %centres, %c) : (memref<?x?xf64>, index, memref<?x?xf64>, index) -> f64
    %1 = func.call @distance(%points, %i, %centres, %best_1) : (memref<?x?xf64>, index, memref<?x?xf64>, index) -> f64
    %2 = arith.cmpf olt, %0, %1 : f64
    %best_2 = scf.if %2 -> (index) {
      scf.yield %c : index
    } else {
      scf.yield %best_1 : index
    }
    scf.yield %best_2 : index
  }
  return %best : index
}

// Each point draws its nearest centre a little towards itself.
func.func @main(%n: index, %k: index, %rounds: index) -> i64 {
  %c2 = arith.constant 2 : index
  %c1_i64 = arith.constant 1 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1000_i64 = arith.constant 1000 : i64
  %f0 = arith.constant 0.0 : f64
  %f16 = arith.constant 16.0 : f64
  %f1000 = arith.constant 1000.0 : f64
  %points = memref.alloc(%n, %c2) : memref<?x?xf64>
  %centres = memref.alloc(%k, %c2) : memref<?x?xf64>
  %seed = scf.for %i = %c0 to %n step %c1 iter_args(%seed_1 = %c1_i64) -> (i64) {
    %seed_2 = scf.for %axis = %c0 to %c2 step %c1 iter_args(%seed_3 = %seed_1) -> (i64) {
      %seed_4 = func.call @random(%seed_3) : (i64) -> i64
      // points[i, axis] = float(seed % 1000)
      %0 = arith.remsi %seed_4, %c1000_i64 : i64
      %1 = arith.sitofp %0 : i64 to f64
      memref.store %1, %points[%i, %axis] : memref<?x?xf64>
      %2 = arith.cmpi slt, %i, %k : index
      scf.if %2 {
        %3 = memref.load %points[%i, %axis] : memref<?x?xf64>
        memref.store %3, %centres[%i, %axis] : memref<?x?xf64>
      }
      scf.yield %seed_4 : i64
    }
    scf.yield %seed_2 : i64
  }
  %error = scf.for %round = %c0 to %rounds step %c1 iter_args(%error_1 = %f0) -> (f64) {
    %error_2 = scf.for %i = %c0 to %n step %c1 iter_args(%error_3 = %error_1) -> (f64) {
      %c = func.call @nearest(%points, %i, %centres, %k) : (memref<?x?xf64>, index, memref<?x?xf64>, index) -> index
      %4 = func.call @distance(%points, %i, %centres, %c) : (memref<?x?xf64>, index, memref<?x?xf64>, index) -> f64
      %error_4 = arith.addf %error_3, %4 : f64
      scf.for %axis = %c0 to %c2 step %c1 {
        // centres[c, axis] += (points[i, axis] - centres[c, axis]) / 16.0
        %5 = memref.load %centres[%c, %axis] : memref<?x?xf64>
        %6 = memref.load %points[%i, %axis] : memref<?x?xf64>
        %7 = memref.load %centres[%c, %axis] : memref<?x?xf64>
        %8 = arith.subf %6, %7 : f64
        %9 = arith.divf %8, %f16 : f64
        %10 = arith.addf %5, %9 : f64
        memref.store %10, %centres[%c, %axis] : memref<?x?xf64>
      }
      scf.yield %error_4 : f64
    }
    scf.yield %error_2 : f64
  }
  memref.dealloc %points : memref<?x?xf64>
  memref.dealloc %centres : memref<?x?xf64>
  // return int(error * 1000.0)
  %11 = arith.mulf %error, %f1000 : f64
  %12 = arith.fptosi %11 : f64 to i64
  return %12 : i64
}
