// Blurs a grey image with a 3x3 box, clamping at the edges.
// ARGS: 160 120

func.func private @clamp(%x: i64, %size: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  // return max(0, min(x, size - 1))
  %0 = arith.subi %size, %c1 : i64
  %1 = arith.minsi %x, %0 : i64
  %2 = arith.maxsi %c0, %1 : i64
  return %2 : i64
}

func.func private @pixel(%image: memref<?xi32>, %width: i64, %height: i64, %x: i64, %y: i64) -> i32 {
  // return image[clamp(y, height) * width + clamp(x, width)]
  %0 = func.call @clamp(%y, %height) : (i64, i64) -> i64
  %1 = arith.muli %0, %width : i64
  %2 = func.call @clamp(%x, %width) : (i64, i64) -> i64
  %3 = arith.addi %1, %2 : i64
  %4 = arith.index_cast %3 : i64 to index
  %5 = memref.load %image[%4] : memref<?xi32>
  return %5 : i32
}

func.func @main(%width: i64, %height: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c7 = arith.constant 7 : i64
  %c255 = arith.constant 255 : i64
  %c0_i32 = arith.constant 0 : i32
  %cm1 = arith.constant -1 : i64
  %c2 = arith.constant 2 : i64
  %c9_i32 = arith.constant 9 : i32
  %c31 = arith.constant 31 : i64
  // image = new(i32, width * height)
  %0 = arith.muli %width, %height : i64
  %1 = arith.index_cast %0 : i64 to index
  %image = memref.alloc(%1) : memref<?xi32>
  // blurred = new(i32, width * height)
  %2 = arith.muli %width, %height : i64
  %3 = arith.index_cast %2 : i64 to index
  %blurred = memref.alloc(%3) : memref<?xi32>
  scf.for %y = %c0 to %height step %c1 : i64 {
    scf.for %x = %c0 to %width step %c1 : i64 {
      // image[y * width + x] = i32(((x * x) ^ (y * 7)) & 255)
      %4 = arith.muli %x, %x : i64
      %5 = arith.muli %y, %c7 : i64
      %6 = arith.xori %4, %5 : i64
      %7 = arith.andi %6, %c255 : i64
      %8 = arith.trunci %7 : i64 to i32
      %9 = arith.muli %y, %width : i64
      %10 = arith.addi %9, %x : i64
      %11 = arith.index_cast %10 : i64 to index
      memref.store %8, %image[%11] : memref<?xi32>
    }
  }
  scf.for %y = %c0 to %height step %c1 : i64 {
    scf.for %x = %c0 to %width step %c1 : i64 {
      %total = scf.for %dy = %cm1 to %c2 step %c1 iter_args(%total_1 = %c0_i32) -> (i32) : i64 {
        %total_2 = scf.for %dx = %cm1 to %c2 step %c1 iter_args(%total_3 = %total_1) -> (i32) : i64 {
          // total += pixel(image, width, height, x + dx, y + dy)
          %12 = arith.addi %x, %dx : i64
          %13 = arith.addi %y, %dy : i64
          %14 = func.call @pixel(%image, %width, %height, %12, %13) : (memref<?xi32>, i64, i64, i64, i64) -> i32
          %total_4 = arith.addi %total_3, %14 : i32
          scf.yield %total_4 : i32
        }
        scf.yield %total_2 : i32
      }
      // blurred[y * width + x] = total / 9
      %15 = arith.divsi %total, %c9_i32 : i32
      %16 = arith.muli %y, %width : i64
      %17 = arith.addi %16, %x : i64
      %18 = arith.index_cast %17 : i64 to index
      memref.store %15, %blurred[%18] : memref<?xi32>
    }
  }
  %19 = arith.muli %width, %height : i64
  %sum = scf.for %i = %c0 to %19 step %c1 iter_args(%sum_1 = %c0) -> (i64) : i64 {
    // sum = sum * 31 + int(blurred[i])
    %20 = arith.muli %sum_1, %c31 : i64
    %21 = arith.index_cast %i : i64 to index
    %22 = memref.load %blurred[%21] : memref<?xi32>
    %23 = arith.extui %22 : i32 to i64
    %sum_2 = arith.addi %20, %23 : i64
    scf.yield %sum_2 : i64
  }
  memref.dealloc %image : memref<?xi32>
  memref.dealloc %blurred : memref<?xi32>
  return %sum : i64
}
