// The CRC-32 of a buffer of bytes, by table.
// ARGS: 250000

func.func private @entry(%byte: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c1_i32 = arith.constant 1 : i32
  %xedb88320_i32 = arith.constant 0xEDB88320 : i32
  %crc = scf.for %bit = %c0 to %c8 step %c1 iter_args(%crc_1 = %byte) -> (i32) {
    // crc = (crc >> 1) ^ 0xEDB88320 if ((crc & 1)) == 1 else crc >> 1
    %0 = arith.andi %crc_1, %c1_i32 : i32
    %1 = arith.cmpi eq, %0, %c1_i32 : i32
    %2 = arith.shrui %crc_1, %c1_i32 : i32
    %3 = arith.xori %2, %xedb88320_i32 : i32
    %4 = arith.shrui %crc_1, %c1_i32 : i32
    %crc_2 = arith.select %1, %3, %4 : i32
    scf.yield %crc_2 : i32
  }
  return %crc : i32
}

func.func private @update(%table: memref<?xi32>, %crc: i32, %byte: i8) -> i32 {
  %c255_i32 = arith.constant 255 : i32
  %c8_i32 = arith.constant 8 : i32
  // return table[(crc ^ byte) & 255] ^ (crc >> 8)
  %0 = arith.extui %byte : i8 to i32
  %1 = arith.xori %crc, %0 : i32
  %2 = arith.andi %1, %c255_i32 : i32
  %3 = arith.index_castui %2 : i32 to index
  %4 = memref.load %table[%3] : memref<?xi32>
  %5 = arith.shrui %crc, %c8_i32 : i32
  %6 = arith.xori %4, %5 : i32
  return %6 : i32
}

func.func @main(%n: index) -> i64 {
  %c256 = arith.constant 256 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %cm1_i32 = arith.constant -1 : i32
  %table = memref.alloc(%c256) : memref<?xi32>
  scf.for %i = %c0 to %c256 step %c1 {
    // table[i] = entry(i)
    %0 = arith.index_cast %i : index to i32
    %1 = func.call @entry(%0) : (i32) -> i32
    memref.store %1, %table[%i] : memref<?xi32>
  }
  %data = memref.alloc(%n) : memref<?xi8>
  scf.for %i = %c0 to %n step %c1 {
    // data[i] = i8((i * i) >> 3)
    %2 = arith.muli %i, %i : index
    %3 = arith.shrui %2, %c3 : index
    %4 = arith.index_cast %3 : index to i8
    memref.store %4, %data[%i] : memref<?xi8>
  }
  %crc = scf.for %i = %c0 to %n step %c1 iter_args(%crc_1 = %cm1_i32) -> (i32) {
    %5 = memref.load %data[%i] : memref<?xi8>
    %crc_2 = func.call @update(%table, %crc_1, %5) : (memref<?xi32>, i32, i8) -> i32
    scf.yield %crc_2 : i32
  }
  memref.dealloc %table : memref<?xi32>
  memref.dealloc %data : memref<?xi8>
  // return int(crc ^ (-1))
  %6 = arith.xori %crc, %cm1_i32 : i32
  %7 = arith.extui %6 : i32 to i64
  return %7 : i64
}
