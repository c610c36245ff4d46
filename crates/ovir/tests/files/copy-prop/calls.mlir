// RUN: opt -p copy-prop --verify-each
// RUN: run
// RUN: run -p copy-prop

memref.global "private" @table : memref<2xi32> = dense<[10, 20]>

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

// `%step` is 1 through both functions and a join. `%dead` and the second result only go round.
func.func private @even(%dead: i32 {a.dead}, %n: i32 {a.count}, %step: i32) -> (i1 {a.truth}, i32) {
  %zero = arith.constant 0 : i32
  %done = arith.cmpi eq, %n, %zero : i32
  cf.cond_br %done, ^end, ^recur
^end:
  return %done, %dead : i1, i32
^recur:
  %m = arith.subi %n, %step : i32
  %other = arith.muli %dead, %n : i32
  %r:2 = func.call @odd(%m, %step, %other) : (i32, i32, i32) -> (i1, i32)
  return %r#0, %r#1 : i1, i32
}

func.func private @odd(%n: i32, %step: i32, %dead: i32) -> (i1, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %more = arith.cmpi ne, %n, %zero : i32
  cf.cond_br %more, ^pick, ^end
^end:
  return %more, %dead : i1, i32
^pick:
  %is_one = arith.cmpi eq, %n, %one : i32
  cf.cond_br %is_one, ^recur(%one : i32), ^recur(%step : i32)
^recur(%either: i32):
  %m = arith.subi %n, %either : i32
  %r:2 = func.call @even(%dead, %m, %either) {arg_attrs = [{a.dead}, {a.count}, {}]} : (i32, i32, i32) -> (i1, i32)
  return %r#0, %r#1 : i1, i32
}

func.func private @apply(%f: (i32) -> i32, %cells: memref<2xi32>, %at: index) -> i32 {
  %x = memref.load %cells[%at] : memref<2xi32>
  %y = func.call_indirect %f(%x) : (i32) -> i32
  return %y : i32
}

func.func @main() -> (i1, i32, i32) {
  %one = arith.constant 1 : i32
  %six = arith.constant 6 : i32
  %r:2 = func.call @even(%six, %six, %one) : (i32, i32, i32) -> (i1, i32)
  %f = func.constant @twice : (i32) -> i32
  %cells = memref.get_global @table : memref<2xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = func.call @apply(%f, %cells, %c0) : ((i32) -> i32, memref<2xi32>, index) -> i32
  %b = func.call @apply(%f, %cells, %c1) : ((i32) -> i32, memref<2xi32>, index) -> i32
  return %r#0, %a, %b : i1, i32, i32
}
