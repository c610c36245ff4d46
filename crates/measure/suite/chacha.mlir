// Stirs sixteen words with the double round of the ChaCha cipher.
// ARGS: 6000

func.func private @rotate(%x: i32, %by: i32) -> i32 {
  %c32_i32 = arith.constant 32 : i32
  // return (x << by) | (x >> (32 - by))
  %0 = arith.shli %x, %by : i32
  %1 = arith.subi %c32_i32, %by : i32
  %2 = arith.shrui %x, %1 : i32
  %3 = arith.ori %0, %2 : i32
  return %3 : i32
}

func.func private @mix(%state: memref<?xi32>, %a: index, %b: index, %d: index, %by: i32) {
  // state[a] += state[b]
  %0 = memref.load %state[%a] : memref<?xi32>
  %1 = memref.load %state[%b] : memref<?xi32>
  %2 = arith.addi %0, %1 : i32
  memref.store %2, %state[%a] : memref<?xi32>
  // state[d] = rotate(state[d] ^ state[a], by)
  %3 = memref.load %state[%d] : memref<?xi32>
  %4 = memref.load %state[%a] : memref<?xi32>
  %5 = arith.xori %3, %4 : i32
  %6 = func.call @rotate(%5, %by) : (i32, i32) -> i32
  memref.store %6, %state[%d] : memref<?xi32>
  return
}

func.func private @quarter_round(%state: memref<?xi32>, %a: index, %b: index, %c: index, %d: index) {
  %c16_i32 = arith.constant 16 : i32
  %c12_i32 = arith.constant 12 : i32
  %c8_i32 = arith.constant 8 : i32
  %c7_i32 = arith.constant 7 : i32
  func.call @mix(%state, %a, %b, %d, %c16_i32) : (memref<?xi32>, index, index, index, i32) -> ()
  func.call @mix(%state, %c, %d, %b, %c12_i32) : (memref<?xi32>, index, index, index, i32) -> ()
  func.call @mix(%state, %a, %b, %d, %c8_i32) : (memref<?xi32>, index, index, index, i32) -> ()
  func.call @mix(%state, %c, %d, %b, %c7_i32) : (memref<?xi32>, index, index, index, i32) -> ()
  return
}

func.func @main(%rounds: index) -> i64 {
  %c16 = arith.constant 16 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x61707865_i32 = arith.constant 0x61707865 : i32
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c12 = arith.constant 12 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c0_i64 = arith.constant 0 : i64
  %c31_i64 = arith.constant 31 : i64
  %state = memref.alloc(%c16) : memref<?xi32>
  scf.for %i = %c0 to %c16 step %c1 {
    // state[i] = i * 0x61707865
    %0 = arith.index_cast %i : index to i32
    %1 = arith.muli %0, %x61707865_i32 : i32
    memref.store %1, %state[%i] : memref<?xi32>
  }
  scf.for %round = %c0 to %rounds step %c1 {
    scf.for %i = %c0 to %c4 step %c1 {
      // quarter_round(state, i, 4 + i, 8 + i, 12 + i)
      %2 = arith.addi %c4, %i : index
      %3 = arith.addi %c8, %i : index
      %4 = arith.addi %c12, %i : index
      func.call @quarter_round(%state, %i, %2, %3, %4) : (memref<?xi32>, index, index, index, index) -> ()
    }
    scf.for %i = %c0 to %c4 step %c1 {
      // quarter_round(state, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4)
      %5 = arith.addi %i, %c1 : index
      %6 = arith.remsi %5, %c4 : index
      %7 = arith.addi %c4, %6 : index
      %8 = arith.addi %i, %c2 : index
      %9 = arith.remsi %8, %c4 : index
      %10 = arith.addi %c8, %9 : index
      %11 = arith.addi %i, %c3 : index
      %12 = arith.remsi %11, %c4 : index
      %13 = arith.addi %c12, %12 : index
      func.call @quarter_round(%state, %i, %7, %10, %13) : (memref<?xi32>, index, index, index, index) -> ()
    }
  }
  %sum = scf.for %i = %c0 to %c16 step %c1 iter_args(%sum_1 = %c0_i64) -> (i64) {
    // sum = sum * 31 + int(state[i])
    %14 = arith.muli %sum_1, %c31_i64 : i64
    %15 = memref.load %state[%i] : memref<?xi32>
    %16 = arith.extui %15 : i32 to i64
    %sum_2 = arith.addi %14, %16 : i64
    scf.yield %sum_2 : i64
  }
  memref.dealloc %state : memref<?xi32>
  return %sum : i64
}
