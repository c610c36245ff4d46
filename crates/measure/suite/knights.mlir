// Counts a knight's paths that visit no square twice, recursively, with the board in a word.
// ARGS: 6 8

func.func private @inside(%x: i64, %side: i64) -> i1 {
  %c0 = arith.constant 0 : i64
  %false = arith.constant false
  // return x >= 0 and x < side
  %0 = arith.cmpi sge, %x, %c0 : i64
  %1 = scf.if %0 -> (i1) {
    %2 = arith.cmpi slt, %x, %side : i64
    scf.yield %2 : i1
  } else {
    scf.yield %false : i1
  }
  return %1 : i1
}

func.func private @paths(%side: i64, %x: i64, %y: i64, %visited: i64, %moves: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c4 = arith.constant 4 : i64
  %x01344310 = arith.constant 0x01344310 : i64
  %c15 = arith.constant 15 : i64
  %c2 = arith.constant 2 : i64
  %x10013443 = arith.constant 0x10013443 : i64
  %false = arith.constant false
  %0 = arith.cmpi sgt, %moves, %c0 : i64
  %count = scf.if %0 -> (i64) {
    %count_1 = scf.for %k = %c0 to %c8 step %c1 iter_args(%count_2 = %c0) -> (i64) : i64 {
      // nx = x + ((0x01344310 >> (4 * k)) & 15) - 2
      %1 = arith.muli %c4, %k : i64
      %2 = arith.shrui %x01344310, %1 : i64
      %3 = arith.andi %2, %c15 : i64
      %4 = arith.addi %x, %3 : i64
      %nx = arith.subi %4, %c2 : i64
      // ny = y + ((0x10013443 >> (4 * k)) & 15) - 2
      %5 = arith.muli %c4, %k : i64
      %6 = arith.shrui %x10013443, %5 : i64
      %7 = arith.andi %6, %c15 : i64
      %8 = arith.addi %y, %7 : i64
      %ny = arith.subi %8, %c2 : i64
      // if inside(nx, side) and inside(ny, side)
      %9 = func.call @inside(%nx, %side) : (i64, i64) -> i1
      %10 = scf.if %9 -> (i1) {
        %11 = func.call @inside(%ny, %side) : (i64, i64) -> i1
        scf.yield %11 : i1
      } else {
        scf.yield %false : i1
      }
      %count_3 = scf.if %10 -> (i64) {
        // square = 1 << (ny * side + nx)
        %12 = arith.muli %ny, %side : i64
        %13 = arith.addi %12, %nx : i64
        %square = arith.shli %c1, %13 : i64
        %14 = arith.andi %visited, %square : i64
        %15 = arith.cmpi eq, %14, %c0 : i64
        %count_4 = scf.if %15 -> (i64) {
          // count += paths(side, nx, ny, visited | square, moves - 1)
          %16 = arith.ori %visited, %square : i64
          %17 = arith.subi %moves, %c1 : i64
          %18 = func.call @paths(%side, %nx, %ny, %16, %17) : (i64, i64, i64, i64, i64) -> i64
          %count_5 = arith.addi %count_2, %18 : i64
          scf.yield %count_5 : i64
        } else {
          scf.yield %count_2 : i64
        }
        scf.yield %count_4 : i64
      } else {
        scf.yield %count_2 : i64
      }
      scf.yield %count_3 : i64
    }
    scf.yield %count_1 : i64
  } else {
    scf.yield %c1 : i64
  }
  return %count : i64
}

func.func @main(%side: i64, %moves: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %0 = func.call @paths(%side, %c0, %c0, %c1, %moves) : (i64, i64, i64, i64, i64) -> i64
  return %0 : i64
}
