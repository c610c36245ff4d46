// Every op of `scf`.

func.func @structured(%c: i1, %n: index, %a: i32, %wide: i128, %t: tensor<4xf32>) {
  scf.if %c {
  }
  scf.if %c {
    scf.yield {note}
  } else {
  } {note}
  %if:2 = scf.if %c -> (i32, tensor<4xf32>) {
    scf.yield %a, %t : i32, tensor<4xf32>
  } else {
    scf.yield %a, %t : i32, tensor<4xf32>
  }
  scf.for %i = %n to %n step %n {
    "other.effect"(%i) : (index) -> ()
  }
  %sum = scf.for unsigned %i = %a to %a step %a iter_args(%acc = %a) -> i32 : i32 {
    scf.yield %i : i32
  } {note}
  scf.for %i = %wide to %wide step %wide : i128 {
  }
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  %while = scf.while (%x = %a, %y = %n) : (i32, index) -> index {
    scf.condition(%c) {note} %y : index
  } do {
  ^bb0(%z: index):
    scf.yield %a, %z : i32, index
  } attributes {note}
  %switch:2 = scf.index_switch %n {note} -> i32, i1
  case -2 {
    scf.yield %a, %c : i32, i1
  }
  case 5 {
    scf.yield %sum, %c : i32, i1
  }
  default {
    scf.yield %if#0, %c : i32, i1
  }
  scf.index_switch %n
  default {
  }
  %region = scf.execute_region -> i32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %a : i32
  } {note}
  scf.execute_region {
    scf.yield
  }
  return
}

func.func @parallel(%n: index, %a: i32, %x: f32, %t: tensor<4xf32>) {
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  } {note}
  %r:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%a, %x) -> (i32, f32) {
    scf.reduce(%a, %x : i32, f32) {
    ^bb0(%lhs: i32, %rhs: i32):
      scf.reduce.return %lhs : i32
    }, {
    ^bb0(%lhs: f32, %rhs: f32):
      scf.reduce.return %rhs {note} : f32
    } {note}
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    "scf.reduce"() {note} : () -> ()
  }
  scf.forall (%i, %j) in (4, %n) {
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  %out = scf.forall (%i) = (%n) to (8) step (2) shared_outs(%o = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {
      "tensor.parallel_insert_slice"(%t, %o) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 4>, static_strides = array<i64: 1>}> : (tensor<4xf32>, tensor<4xf32>) -> ()
    }
  }
  return
}
