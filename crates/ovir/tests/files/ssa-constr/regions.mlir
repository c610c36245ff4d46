// RUN: opt -p ssa-constr --verify-each

func.func @if_without_else(%c: i1, %x: i32, %y: i32) -> i32 {
  %v = memref.alloca() : memref<i32>
  memref.store %x, %v[] : memref<i32>
  scf.if %c {
    memref.store %y, %v[] : memref<i32>
  }
  %result = memref.load %v[] : memref<i32>
  return %result : i32
}

// `%step` is only read, and `%fresh` starts undefined on each trip: the loop carries neither.
func.func @for(%c: i1, %n: index, %x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %sum = memref.alloca() : memref<i32>
  %step = memref.alloca() : memref<i32>
  memref.store %x, %sum[] : memref<i32>
  memref.store %x, %step[] : memref<i32>
  scf.for %i = %c1 to %n step %c1 {
    %fresh = memref.alloca() : memref<i32>
    scf.if %c {
      %s = memref.load %step[] : memref<i32>
      memref.store %s, %fresh[] : memref<i32>
    }
    %a = memref.load %sum[] : memref<i32>
    %b = memref.load %fresh[] : memref<i32>
    %next = arith.addi %a, %b : i32
    memref.store %next, %sum[] : memref<i32>
  }
  %result = memref.load %sum[] : memref<i32>
  return %result : i32
}

// `%last` is written by the test and read only after the loop, so must be passed out of it.
func.func @while(%n: i32) -> (i32, i32) {
  %one = arith.constant 1 : i32
  %i = memref.alloca() : memref<i32>
  %last = memref.alloca() : memref<i32>
  memref.store %one, %i[] : memref<i32>
  scf.while : () -> () {
    %now = memref.load %i[] : memref<i32>
    %square = arith.muli %now, %now : i32
    memref.store %square, %last[] : memref<i32>
    %more = arith.cmpi slt, %square, %n : i32
    scf.condition(%more)
  } do {
    %now = memref.load %i[] : memref<i32>
    %next = arith.addi %now, %one : i32
    memref.store %next, %i[] : memref<i32>
    scf.yield
  }
  %a = memref.load %i[] : memref<i32>
  %b = memref.load %last[] : memref<i32>
  return %a, %b : i32, i32
}

func.func @switch(%k: index, %x: i32, %y: i32) -> i32 {
  %v = memref.alloca() : memref<i32>
  memref.store %x, %v[] : memref<i32>
  scf.index_switch %k
  case 1 {
    memref.store %y, %v[] : memref<i32>
    scf.yield
  }
  default {
    scf.yield
  }
  %result = memref.load %v[] : memref<i32>
  return %result : i32
}

// A slot that lives wholly inside an unknown op's region is promoted there.
func.func @inside_unknown(%x: i32) {
  "other.region"() ({
    %v = memref.alloca() : memref<i32>
    memref.store %x, %v[] : memref<i32>
    %result = memref.load %v[] : memref<i32>
    "other.end"(%result) : (i32) -> ()
  }) : () -> ()
  return
}
