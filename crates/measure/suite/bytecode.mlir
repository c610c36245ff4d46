// An accumulator machine whose program sums squares, dispatched by a switch.
// ARGS: 25000

func.func private @emit(%code: memref<?xi64>, %at: i64, %opcode: i64, %operand: i64) {
  %c2 = arith.constant 2 : i64
  %c1 = arith.constant 1 : i64
  // code[2 * at] = opcode
  %0 = arith.muli %c2, %at : i64
  %1 = arith.index_cast %0 : i64 to index
  memref.store %opcode, %code[%1] : memref<?xi64>
  // code[2 * at + 1] = operand
  %2 = arith.muli %c2, %at : i64
  %3 = arith.addi %2, %c1 : i64
  %4 = arith.index_cast %3 : i64 to index
  memref.store %operand, %code[%4] : memref<?xi64>
  return
}

func.func private @execute(%code: memref<?xi64>, %cells: memref<?xi64>) -> i64 {
  %c0 = arith.constant 0 : i64
  %c2 = arith.constant 2 : i64
  %c1 = arith.constant 1 : i64
  %cm1 = arith.constant -1 : i64
  %pc = memref.alloca() : memref<i64>
  %acc = memref.alloca() : memref<i64>
  memref.store %c0, %pc[] : memref<i64>
  memref.store %c0, %acc[] : memref<i64>
  // while pc >= 0
  scf.while : () -> () {
    %0 = memref.load %pc[] : memref<i64>
    %1 = arith.cmpi sge, %0, %c0 : i64
    scf.condition(%1)
  } do {
    %2 = memref.load %pc[] : memref<i64>
    %3 = arith.muli %c2, %2 : i64
    %4 = arith.index_cast %3 : i64 to index
    %opcode = memref.load %code[%4] : memref<?xi64>
    // operand = code[2 * pc + 1]
    %5 = memref.load %pc[] : memref<i64>
    %6 = arith.muli %c2, %5 : i64
    %7 = arith.addi %6, %c1 : i64
    %8 = arith.index_cast %7 : i64 to index
    %operand = memref.load %code[%8] : memref<?xi64>
    %9 = memref.load %pc[] : memref<i64>
    %10 = arith.addi %9, %c1 : i64
    memref.store %10, %pc[] : memref<i64>
    %11 = arith.index_cast %opcode : i64 to index
    scf.index_switch %11
    case 0 { // load
      %12 = arith.index_cast %operand : i64 to index
      %13 = memref.load %cells[%12] : memref<?xi64>
      memref.store %13, %acc[] : memref<i64>
      scf.yield
    }
    case 1 { // store
      %14 = memref.load %acc[] : memref<i64>
      %15 = arith.index_cast %operand : i64 to index
      memref.store %14, %cells[%15] : memref<?xi64>
      scf.yield
    }
    case 2 { // add
      // acc += cells[operand]
      %16 = memref.load %acc[] : memref<i64>
      %17 = arith.index_cast %operand : i64 to index
      %18 = memref.load %cells[%17] : memref<?xi64>
      %19 = arith.addi %16, %18 : i64
      memref.store %19, %acc[] : memref<i64>
      scf.yield
    }
    case 3 { // multiply
      // acc *= cells[operand]
      %20 = memref.load %acc[] : memref<i64>
      %21 = arith.index_cast %operand : i64 to index
      %22 = memref.load %cells[%21] : memref<?xi64>
      %23 = arith.muli %20, %22 : i64
      memref.store %23, %acc[] : memref<i64>
      scf.yield
    }
    case 4 { // add a constant
      %24 = memref.load %acc[] : memref<i64>
      %25 = arith.addi %24, %operand : i64
      memref.store %25, %acc[] : memref<i64>
      scf.yield
    }
    case 5 { // jump if positive
      %26 = memref.load %acc[] : memref<i64>
      %27 = arith.cmpi sgt, %26, %c0 : i64
      scf.if %27 {
        memref.store %operand, %pc[] : memref<i64>
      }
      scf.yield
    }
    default { // halt
      memref.store %cm1, %pc[] : memref<i64>
      scf.yield
    }
    scf.yield
  }
  %28 = memref.load %acc[] : memref<i64>
  return %28 : i64
}

// The program is: do { cells[1] += cells[0] * cells[0] } while (--cells[0] > 0).
func.func @main(%n: i64) -> i64 {
  %c20_index = arith.constant 20 : index
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %c2 = arith.constant 2 : i64
  %c4 = arith.constant 4 : i64
  %c5 = arith.constant 5 : i64
  %cm1 = arith.constant -1 : i64
  %c6 = arith.constant 6 : i64
  %c7 = arith.constant 7 : i64
  %c8 = arith.constant 8 : i64
  %c9 = arith.constant 9 : i64
  %c2_index = arith.constant 2 : index
  %c0_index = arith.constant 0 : index
  %c1_index = arith.constant 1 : index
  %code = memref.alloc(%c20_index) : memref<?xi64>
  func.call @emit(%code, %c0, %c0, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c1, %c3, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c2, %c2, %c1) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c3, %c1, %c1) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c4, %c0, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c5, %c4, %cm1) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c6, %c1, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c7, %c5, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c8, %c0, %c1) : (memref<?xi64>, i64, i64, i64) -> ()
  func.call @emit(%code, %c9, %c6, %c0) : (memref<?xi64>, i64, i64, i64) -> ()
  %cells = memref.alloc(%c2_index) : memref<?xi64>
  memref.store %n, %cells[%c0_index] : memref<?xi64>
  memref.store %c0, %cells[%c1_index] : memref<?xi64>
  %sum = func.call @execute(%code, %cells) : (memref<?xi64>, memref<?xi64>) -> i64
  memref.dealloc %code : memref<?xi64>
  memref.dealloc %cells : memref<?xi64>
  return %sum : i64
}
