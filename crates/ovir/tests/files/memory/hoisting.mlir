// RUN: opt -p saturate,guard-loads

// The loop is sure to run, and stores only to another cell.
func.func @hoisted(%p: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %fixed = memref.load %p[%c0] : memref<?xi64>
    %old = memref.load %p[%c1] : memref<?xi64>
    %new = arith.addi %old, %fixed : i64
    memref.store %new, %p[%c1] : memref<?xi64>
  }
  return
}

// The loop may not run, and the load may trap: it moves under the loop's own test.
func.func @guarded(%p: memref<?xi64>, %n: index) -> memref<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = memref.alloc(%n) : memref<?xi64>
  scf.for %i = %c0 to %n step %c1 {
    %fixed = memref.load %p[%c0] : memref<?xi64>
    memref.store %fixed, %out[%i] : memref<?xi64>
  }
  return %out : memref<?xi64>
}

func.func @guarded_in_blocks(%p: memref<?xi64>, %n: index) -> memref<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = memref.alloc(%n) : memref<?xi64>
  cf.br ^test(%c0 : index)
^test(%i: index):
  %done = arith.cmpi sge, %i, %n : index
  cf.cond_br %done, ^end, ^body
^body:
  %fixed = memref.load %p[%c0] : memref<?xi64>
  memref.store %fixed, %out[%i] : memref<?xi64>
  %next = arith.addi %i, %c1 : index
  cf.br ^test(%next : index)
^end:
  return %out : memref<?xi64>
}

// Two arguments may be one buffer.
func.func @may_alias(%p: memref<?xi64>, %q: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %stays = memref.load %p[%c0] : memref<?xi64>
    %new = arith.addi %stays, %stays : i64
    memref.store %new, %q[%i] : memref<?xi64>
  }
  return
}

// A branch or a check may be what keeps a load from trapping.
func.func @could_trap(%p: memref<?xi64>, %k: index, %ok: i1) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0 : i64
  %sum = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %zero) -> i64 {
    %a = scf.if %ok -> i64 {
      %under_a_branch = memref.load %p[%k] : memref<?xi64>
      scf.yield %under_a_branch : i64
    } else {
      scf.yield %s : i64
    }
    cf.assert %ok, "empty"
    %after_a_check = memref.load %p[%c0] : memref<?xi64>
    %t = arith.addi %a, %after_a_check : i64
    scf.yield %t : i64
  }
  return %sum : i64
}

// Within a slot's bounds nothing can trap, so even a conditional load moves.
func.func @safe(%n: index, %k: index, %ok: i1, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = memref.alloca() : memref<2xi64>
  %bit = arith.andi %k, %c1 : index
  memref.store %x, %table[%c0] : memref<2xi64>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> i64 {
    %t = scf.if %ok -> i64 {
      %entry = memref.load %table[%bit] : memref<2xi64>
      %more = arith.addi %s, %entry : i64
      scf.yield %more : i64
    } else {
      scf.yield %s : i64
    }
    scf.yield %t : i64
  }
  return %sum : i64
}
