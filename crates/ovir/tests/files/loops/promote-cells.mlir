// RUN: opt -p promote-cells,saturate

// With no trips, the cell is neither read nor written.
func.func @accumulates(%total: memref<?xi32>, %at: index, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %old = memref.load %total[%at] : memref<?xi32>
    %new = arith.xori %old, %i : i32
    memref.store %new, %total[%at] : memref<?xi32>
  }
  return
}

// Two arguments may be one buffer, so the other load must see each store.
func.func @may_alias(%total: memref<?xi32>, %data: memref<?xi32>, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %old = memref.load %total[%zero] : memref<?xi32>
    %x = memref.load %data[%i] : memref<?xi32>
    %new = arith.addi %old, %x : i32
    memref.store %new, %total[%zero] : memref<?xi32>
  }
  return
}

// The store may never run, and the cell may be read-only, so only the load leaves.
func.func @stores_sometimes(%most: memref<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %old = memref.load %most[] : memref<i32>
    %is_more = arith.cmpi sgt, %i, %old : i32
    scf.if %is_more {
      memref.store %i, %most[] : memref<i32>
    }
  }
  return
}

// A load ahead of the loop could trap before the assert fails.
func.func @checks_first(%total: memref<?xi32>, %at: index, %is_valid: i1, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    cf.assert %is_valid, "no such cell"
    %old = memref.load %total[%at] : memref<?xi32>
    %new = arith.xori %old, %i : i32
    memref.store %new, %total[%at] : memref<?xi32>
  }
  return
}

// And the other store may change the cell.
func.func @may_be_overwritten(%total: memref<?xindex>, %data: memref<?xindex>, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %old = memref.load %total[%zero] : memref<?xindex>
    %new = arith.addi %old, %i : index
    memref.store %new, %total[%zero] : memref<?xindex>
    memref.store %i, %data[%i] : memref<?xindex>
  }
  return
}
