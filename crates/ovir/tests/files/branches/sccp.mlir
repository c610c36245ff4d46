// RUN: opt -p sccp

// Only a branch that is never taken would change the value.
func.func @round_a_loop(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last = scf.for %i = %zero to %n step %one iter_args(%x = %one) -> i32 : i32 {
    %has_changed = arith.cmpi ne, %x, %one : i32
    %next = scf.if %has_changed -> i32 {
      scf.yield %i : i32
    } else {
      %square = arith.muli %x, %x : i32
      scf.yield %square : i32
    }
    scf.yield %next : i32
  }
  return %last : i32
}

func.func private @recurs(%depth: i32, %scale: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %is_last = arith.cmpi eq, %depth, %zero : i32
  %result = scf.if %is_last -> i32 {
    scf.yield %scale : i32
  } else {
    %less = arith.subi %depth, %one : i32
    %same = arith.andi %scale, %scale : i32
    %inner = func.call @recurs(%less, %same) : (i32, i32) -> i32
    scf.yield %inner : i32
  }
  return %result : i32
}

// Others may call this with anything.
func.func @public(%x: i32) -> i32 {
  return %x : i32
}

func.func @through_calls(%depth: i32) -> (i32, i32) {
  %seven = arith.constant 7 : i32
  %a = func.call @recurs(%depth, %seven) : (i32, i32) -> i32
  %b = func.call @public(%seven) : (i32) -> i32
  return %a, %b : i32, i32
}
