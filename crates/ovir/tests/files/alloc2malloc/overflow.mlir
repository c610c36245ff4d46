// A size that overflows traps at the allocation, also after optimizing, though it wraps to zero.
// An empty buffer is fine however large its other dimension. Exporting leaves no arithmetic behind.
// RUN: run -p alloc2malloc -- 2 3
// RUN: run -p alloc2malloc -- 2305843009213693952 4
// RUN: run -p add-mem,alloc2malloc,O2 -- 2305843009213693952 4
// RUN: run -p alloc2malloc -- 2305843009213693952 0
// RUN: run -p alloc2malloc,O2 --entry constant
// RUN: opt -p add-mem,alloc2malloc
func.func private @outside(memref<?x?xi64>)

func.func @main(%rows: index, %columns: index) {
  %table = memref.alloc(%rows, %columns) : memref<?x?xi64>
  %escapes = arith.cmpi eq, %columns, %rows : index
  scf.if %escapes {
    func.call @outside(%table) : (memref<?x?xi64>) -> ()
  }
  memref.dealloc %table : memref<?x?xi64>
  return
}

func.func @constant() -> memref<2305843009213693952xi64> {
  %table = memref.alloc() : memref<2305843009213693952xi64>
  return %table : memref<2305843009213693952xi64>
}
