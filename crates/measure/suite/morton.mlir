// Interleaves the bits of coordinates, and counts the bits that differ between neighbours.
// ARGS: 220

// Moves each of the low 16 bits to twice its position.
func.func private @spread(%x: i64) -> i64 {
  %c8 = arith.constant 8 : i64
  %x00ff00ff = arith.constant 0x00FF00FF : i64
  %c4 = arith.constant 4 : i64
  %x0f0f0f0f = arith.constant 0x0F0F0F0F : i64
  %c2 = arith.constant 2 : i64
  %x33333333 = arith.constant 0x33333333 : i64
  %c1 = arith.constant 1 : i64
  %x55555555 = arith.constant 0x55555555 : i64
  // x = (x | (x << 8)) & 0x00FF00FF
  %0 = arith.shli %x, %c8 : i64
  %1 = arith.ori %x, %0 : i64
  %x_1 = arith.andi %1, %x00ff00ff : i64
  // x = (x | (x << 4)) & 0x0F0F0F0F
  %2 = arith.shli %x_1, %c4 : i64
  %3 = arith.ori %x_1, %2 : i64
  %x_2 = arith.andi %3, %x0f0f0f0f : i64
  // x = (x | (x << 2)) & 0x33333333
  %4 = arith.shli %x_2, %c2 : i64
  %5 = arith.ori %x_2, %4 : i64
  %x_3 = arith.andi %5, %x33333333 : i64
  // return (x | (x << 1)) & 0x55555555
  %6 = arith.shli %x_3, %c1 : i64
  %7 = arith.ori %x_3, %6 : i64
  %8 = arith.andi %7, %x55555555 : i64
  return %8 : i64
}

func.func private @encode(%x: i64, %y: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  // return spread(x) | (spread(y) << 1)
  %0 = func.call @spread(%x) : (i64) -> i64
  %1 = func.call @spread(%y) : (i64) -> i64
  %2 = arith.shli %1, %c1 : i64
  %3 = arith.ori %0, %2 : i64
  return %3 : i64
}

func.func private @count_ones(%x: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %x55555555 = arith.constant 0x55555555 : i64
  %x33333333 = arith.constant 0x33333333 : i64
  %c2 = arith.constant 2 : i64
  %c4 = arith.constant 4 : i64
  %x0f0f0f0f = arith.constant 0x0F0F0F0F : i64
  %x01010101 = arith.constant 0x01010101 : i64
  %c24 = arith.constant 24 : i64
  %c255 = arith.constant 255 : i64
  // x = x - ((x >> 1) & 0x55555555)
  %0 = arith.shrui %x, %c1 : i64
  %1 = arith.andi %0, %x55555555 : i64
  %x_1 = arith.subi %x, %1 : i64
  // x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
  %2 = arith.andi %x_1, %x33333333 : i64
  %3 = arith.shrui %x_1, %c2 : i64
  %4 = arith.andi %3, %x33333333 : i64
  %x_2 = arith.addi %2, %4 : i64
  // x = (x + (x >> 4)) & 0x0F0F0F0F
  %5 = arith.shrui %x_2, %c4 : i64
  %6 = arith.addi %x_2, %5 : i64
  %x_3 = arith.andi %6, %x0f0f0f0f : i64
  // return ((x * 0x01010101) >> 24) & 255
  %7 = arith.muli %x_3, %x01010101 : i64
  %8 = arith.shrui %7, %c24 : i64
  %9 = arith.andi %8, %c255 : i64
  return %9 : i64
}

func.func @main(%side: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %sum = scf.for %y = %c0 to %side step %c1 iter_args(%sum_1 = %c0) -> (i64) : i64 {
    %sum_2 = scf.for %x = %c0 to %side step %c1 iter_args(%sum_3 = %sum_1) -> (i64) : i64 {
      // sum += count_ones(encode(x, y) ^ encode(x + 1, y + 1))
      %0 = func.call @encode(%x, %y) : (i64, i64) -> i64
      %1 = arith.addi %x, %c1 : i64
      %2 = arith.addi %y, %c1 : i64
      %3 = func.call @encode(%1, %2) : (i64, i64) -> i64
      %4 = arith.xori %0, %3 : i64
      %5 = func.call @count_ones(%4) : (i64) -> i64
      %sum_4 = arith.addi %sum_3, %5 : i64
      scf.yield %sum_4 : i64
    }
    scf.yield %sum_2 : i64
  }
  return %sum : i64
}
