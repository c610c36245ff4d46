// RUN: opt -p unroll{factor=3},saturate
// RUN: opt -p unroll --cost count

// No branch is left behind, even inside another loop.
func.func @three_trips(%data: memref<3xf32>, %n: index) -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %start = arith.constant 0.0 : f32
  %total = scf.for %round = %zero to %n step %one iter_args(%outer = %start) -> f32 {
    %sum = scf.for %i = %zero to %three step %one iter_args(%s = %outer) -> f32 {
      %x = memref.load %data[%i] : memref<3xf32>
      %t = arith.addf %s, %x : f32
      scf.yield %t : f32
    }
    scf.yield %sum : f32
  }
  return %total : f32
}

func.func @nine_trips(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %nine = arith.constant 9 : i32
  %power = scf.for %i = %zero to %nine step %one iter_args(%p = %x) -> i32 : i32 {
    %square = arith.muli %p, %p : i32
    scf.yield %square : i32
  }
  return %power : i32
}

// Any counter will do: this one is 4, 2, 1 and then 0.
func.func @halving(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %last:2 = scf.while (%n = %four, %p = %x) : (i32, i32) -> (i32, i32) {
    %goes_on = arith.cmpi ne, %n, %zero : i32
    scf.condition(%goes_on) %n, %p : i32, i32
  } do {
  ^body(%n: i32, %p: i32):
    %half = arith.shrui %n, %one : i32
    %square = arith.muli %p, %p : i32
    scf.yield %half, %square : i32, i32
  }
  return %last#1 : i32
}

// It ends within two trips, but may end sooner, which would take a branch.
func.func @may_end_early(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %last = scf.while (%i = %zero) : (i32) -> i32 {
    %is_early = arith.cmpi slt, %i, %two : i32
    %differs = arith.cmpi ne, %i, %x : i32
    %goes_on = arith.andi %is_early, %differs : i1
    scf.condition(%goes_on) %i : i32
  } do {
  ^body(%i: i32):
    %next = arith.addi %i, %one : i32
    scf.yield %next : i32
  }
  return %last : i32
}
