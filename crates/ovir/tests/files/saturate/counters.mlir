// RUN: opt -p saturate

func.func @bounded(%out: memref<8xi1>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %always = arith.cmpi slt, %i, %c8 : index
    memref.store %always, %out[%i] : memref<8xi1>
  }
  return
}

// The counter would be at least 8 and below 4. That says nothing of `%low` or `%high` after the loop.
func.func @no_trips(%x: i8, %y: i8, %out: memref<i8>) -> (i8, i8) {
  %c1 = arith.constant 1 : i8
  %c3 = arith.constant 3 : i8
  %c8 = arith.constant 8 : i8
  %low = arith.maxsi %x, %c8 : i8
  %high = arith.andi %y, %c3 : i8
  scf.for %i = %low to %high step %c1 : i8 {
    memref.store %i, %out[] : memref<i8>
  }
  return %low, %high : i8, i8
}
