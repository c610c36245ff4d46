// RUN: opt -p saturate

// The division is invariant, but may not leave its guard, nor a loop that may make no trips.
func.func @under_branch(%x: i32, %y: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %ok = arith.cmpi ne, %y, %zero : i32
    %next = scf.if %ok -> i32 {
      %q = arith.divui %x, %y : i32
      %t = arith.addi %s, %q : i32
      scf.yield %t : i32
    } else {
      scf.yield %s : i32
    }
    scf.yield %next : i32
  }
  return %sum : i32
}

// Nothing dominates both divisions safely, so there are two copies.
func.func @two_copies(%a: i1, %b: i1, %x: i32, %y: i32, %out: memref<i32>) {
  scf.if %a {
    %p = arith.divui %x, %y : i32
    memref.store %p, %out[] : memref<i32>
  }
  scf.if %b {
    %q = arith.divui %x, %y : i32
    memref.store %q, %out[] : memref<i32>
  }
  return
}

// The first has run, so it serves the second. The unused remainder goes.
func.func @dominated(%a: i1, %x: i32, %y: i32, %out: memref<i32>) -> i32 {
  %p = arith.divui %x, %y : i32
  %unused = arith.remui %y, %x : i32
  scf.if %a {
    %q = arith.divui %x, %y : i32
    memref.store %q, %out[] : memref<i32>
  }
  return %p : i32
}
