// The Levenshtein distance of two strings, in a flat table.
// ARGS: 400 350

func.func private @text(%n: index, %stride: index) -> memref<?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c4 = arith.constant 4 : index
  %c97 = arith.constant 97 : index
  %letters = memref.alloc(%n) : memref<?xi8>
  scf.for %i = %c0 to %n step %c1 {
    // letters[i] = i8(97 + i * i * stride / 7 % 4)
    %0 = arith.muli %i, %i : index
    %1 = arith.muli %0, %stride : index
    %2 = arith.divsi %1, %c7 : index
    %3 = arith.remsi %2, %c4 : index
    %4 = arith.addi %c97, %3 : index
    %5 = arith.index_cast %4 : index to i8
    memref.store %5, %letters[%i] : memref<?xi8>
  }
  return %letters : memref<?xi8>
}

func.func @main(%n: index, %m: index) -> i64 {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c1_i32 = arith.constant 1 : i32
  %a = func.call @text(%n, %c3) : (index, index) -> memref<?xi8>
  %b = func.call @text(%m, %c5) : (index, index) -> memref<?xi8>
  // d = new(i32, (n + 1) * (m + 1))
  %0 = arith.addi %n, %c1 : index
  %1 = arith.addi %m, %c1 : index
  %2 = arith.muli %0, %1 : index
  %d = memref.alloc(%2) : memref<?xi32>
  %3 = arith.addi %n, %c1 : index
  scf.for %i = %c0 to %3 step %c1 {
    // d[i * (m + 1)] = i
    %4 = arith.index_cast %i : index to i32
    %5 = arith.addi %m, %c1 : index
    %6 = arith.muli %i, %5 : index
    memref.store %4, %d[%6] : memref<?xi32>
  }
  %7 = arith.addi %m, %c1 : index
  scf.for %j = %c0 to %7 step %c1 {
    %8 = arith.index_cast %j : index to i32
    memref.store %8, %d[%j] : memref<?xi32>
  }
  %9 = arith.addi %n, %c1 : index
  scf.for %i = %c1 to %9 step %c1 {
    %10 = arith.addi %m, %c1 : index
    scf.for %j = %c1 to %10 step %c1 {
      // replace = d[(i - 1) * (m + 1) + j - 1] + i32(a[i - 1] != b[j - 1])
      %11 = arith.subi %i, %c1 : index
      %12 = arith.addi %m, %c1 : index
      %13 = arith.muli %11, %12 : index
      %14 = arith.addi %13, %j : index
      %15 = arith.subi %14, %c1 : index
      %16 = memref.load %d[%15] : memref<?xi32>
      %17 = arith.subi %i, %c1 : index
      %18 = memref.load %a[%17] : memref<?xi8>
      %19 = arith.subi %j, %c1 : index
      %20 = memref.load %b[%19] : memref<?xi8>
      %21 = arith.cmpi ne, %18, %20 : i8
      %22 = arith.extui %21 : i1 to i32
      %replace = arith.addi %16, %22 : i32
      // delete = d[(i - 1) * (m + 1) + j] + 1
      %23 = arith.subi %i, %c1 : index
      %24 = arith.addi %m, %c1 : index
      %25 = arith.muli %23, %24 : index
      %26 = arith.addi %25, %j : index
      %27 = memref.load %d[%26] : memref<?xi32>
      %delete = arith.addi %27, %c1_i32 : i32
      // insert = d[i * (m + 1) + j - 1] + 1
      %28 = arith.addi %m, %c1 : index
      %29 = arith.muli %i, %28 : index
      %30 = arith.addi %29, %j : index
      %31 = arith.subi %30, %c1 : index
      %32 = memref.load %d[%31] : memref<?xi32>
      %insert = arith.addi %32, %c1_i32 : i32
      // d[i * (m + 1) + j] = min(replace, min(delete, insert))
      %33 = arith.minsi %delete, %insert : i32
      %34 = arith.minsi %replace, %33 : i32
      %35 = arith.addi %m, %c1 : index
      %36 = arith.muli %i, %35 : index
      %37 = arith.addi %36, %j : index
      memref.store %34, %d[%37] : memref<?xi32>
    }
  }
  // distance = d[n * (m + 1) + m]
  %38 = arith.addi %m, %c1 : index
  %39 = arith.muli %n, %38 : index
  %40 = arith.addi %39, %m : index
  %distance = memref.load %d[%40] : memref<?xi32>
  memref.dealloc %a : memref<?xi8>
  memref.dealloc %b : memref<?xi8>
  memref.dealloc %d : memref<?xi32>
  %41 = arith.extui %distance : i32 to i64
  return %41 : i64
}
