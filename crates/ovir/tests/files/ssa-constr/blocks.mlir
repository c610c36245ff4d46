// RUN: opt -p ssa-constr --verify-each

// Only `%differs` needs a parameter: `%same` gets one value on both paths, and `%dead` is not read.
func.func @join(%c: i1, %x: i32, %y: i32) -> (i32, i32) {
  %differs = memref.alloca() : memref<i32>
  %same = memref.alloca() : memref<i32>
  %dead = memref.alloca() : memref<i32>
  memref.store %x, %differs[] : memref<i32>
  memref.store %x, %same[] : memref<i32>
  memref.store %x, %dead[] : memref<i32>
  cf.cond_br %c, ^then, ^end
^then:
  memref.store %y, %differs[] : memref<i32>
  memref.store %x, %same[] : memref<i32>
  memref.store %y, %dead[] : memref<i32>
  cf.br ^end
^end:
  %a = memref.load %differs[] : memref<i32>
  %b = memref.load %same[] : memref<i32>
  return %a, %b : i32, i32
}

// `%fresh` starts undefined on each trip, so the loop does not carry it.
func.func @loop(%c: i1, %n: i32) -> i32 {
  %sum = memref.alloc() : memref<i32>
  memref.store %n, %sum[] : memref<i32>
  cf.br ^head
^head:
  %fresh = memref.alloca() : memref<i32>
  cf.cond_br %c, ^set, ^add
^set:
  memref.store %n, %fresh[] : memref<i32>
  cf.br ^add
^add:
  %a = memref.load %sum[] : memref<i32>
  %b = memref.load %fresh[] : memref<i32>
  %next = arith.addi %a, %b : i32
  memref.store %next, %sum[] : memref<i32>
  %again = arith.cmpi slt, %next, %n : i32
  cf.cond_br %again, ^head, ^end
^end:
  %result = memref.load %sum[] : memref<i32>
  memref.dealloc %sum : memref<i32>
  return %result : i32
}

func.func @unreachable(%x: i32) -> i32 {
  %a = memref.alloca() : memref<i32>
  %b = memref.alloca() : memref<i32>
  memref.store %x, %a[] : memref<i32>
  %c = arith.cmpi eq, %x, %x : i32
  cf.cond_br %c, ^square, ^end
^square:
  %square = arith.muli %x, %x : i32
  memref.store %square, %a[] : memref<i32>
  cf.br ^end
^never:
  %unwritten = memref.load %b[] : memref<i32>
  memref.store %unwritten, %a[] : memref<i32>
  cf.br ^end
^end:
  %result = memref.load %a[] : memref<i32>
  return %result : i32
}
