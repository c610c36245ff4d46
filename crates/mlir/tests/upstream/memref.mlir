// Every op of `memref`.

#shifted = affine_map<(i)[s] -> (i + s)>

memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]> {alignment = 64 : i64}
memref.global @filled : memref<3xf32, 1> = dense<1.5>
memref.global "public" @unwritten : memref<f64> = uninitialized
memref.global "private" @external : memref<4xvector<2xi8>>
memref.global @pairs : memref<1xcomplex<f32>> = dense<(1.0, 2.0)>
memref.global @blob : memref<1xi32> = dense_resource<missing>

func.func @access(%i: index, %x: f32) {
  %heap = memref.alloc(%i) {alignment = 16 : i64} : memref<?x4xf32>
  %stack = memref.alloca() : memref<f32>
  %mapped = memref.alloc()[%i] : memref<8xf32, #shifted>
  %table = memref.get_global @table : memref<2x2xi32> {note}
  %blob = memref.get_global @blob : memref<1xi32>
  %0 = memref.load %heap[%i, %i] {nontemporal = true} : memref<?x4xf32>
  %1 = memref.load %mapped[%i] : memref<8xf32, affine_map<(d0)[s0]->(d0+s0)>>
  memref.store %x, %stack[] {alignment = 4 : i64, nontemporal = false} : memref<f32>
  memref.copy %heap, %heap : memref<?x4xf32> to memref<?x4xf32>
  %unranked = memref.cast %heap : memref<?x4xf32> to memref<*xf32>
  %2 = memref.dim {note} %unranked, %i : memref<*xf32>
  %3 = memref.rank %unranked : memref<*xf32>
  %4 = memref.atomic_rmw maximumf %x, %heap[%i, %i] : (f32, memref<?x4xf32>) -> f32
  %5 = memref.generic_atomic_rmw %stack[] : memref<f32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  memref.prefetch %heap[%i, %i], write, locality<3>, data : memref<?x4xf32>
  "memref.prefetch"(%stack) <{isDataCache = false, isWrite = false, localityHint = 0 : i32}> {note} : (memref<f32>) -> ()
  %6 = memref.alloca_scope -> (f32) {
    memref.alloca_scope.return %x : f32
  }
  memref.alloca_scope {
  } {note}
  memref.dealloc %heap : memref<?x4xf32>
  return
}

func.func @views(%m: memref<4x8xf32>, %flat: memref<?xf32>, %bytes: memref<64xi8>, %shape: memref<1xi32>, %i: index) {
  %0 = memref.subview %m[1, 0] [2, 8] [1, 1] : memref<4x8xf32> to memref<2x8xf32, strided<[8, 1], offset: 8>>
  %1 = memref.subview %m[%i, 0] [1, %i] [1, %i] : memref<4x8xf32> to memref<?xf32, strided<[?], offset: ?>>
  %2 = memref.reinterpret_cast %m to offset: [%i], sizes: [32], strides: [-1] : memref<4x8xf32> to memref<32xf32, strided<[-1], offset: ?>>
  %3 = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: [] : memref<4x8xf32> to memref<f32>
  %4 = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?x2xf32>
  %5 = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<1xi32>) -> memref<32xf32>
  %6 = memref.expand_shape %flat [[0, 1]] output_shape [%i, 2] : memref<?xf32> into memref<?x2xf32>
  %7 = memref.collapse_shape %m [[0, 1]] : memref<4x8xf32> into memref<32xf32>
  %8 = memref.transpose %m (i, j) -> (j, i) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
  %9 = memref.memory_space_cast %m : memref<4x8xf32> to memref<4x8xf32, #gpu.address_space<workgroup>>
  %10 = memref.assume_alignment %m, 16 : memref<4x8xf32>
  %11:2 = memref.distinct_objects %m, %flat : memref<4x8xf32>, memref<?xf32>
  %12 = memref.realloc %flat(%i) {alignment = 8 : i64} : memref<?xf32> to memref<?xf32>
  %13 = memref.realloc %12 : memref<?xf32> to memref<4xf32>
  %14 = memref.extract_aligned_pointer_as_index %m : memref<4x8xf32> -> index
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : memref<4x8xf32> -> memref<f32>, index, index, index, index, index
  return
}

func.func @transfers(%from: memref<4x8xf32>, %to: memref<8xf32, 1>, %tag: memref<1xi32>, %i: index) {
  memref.dma_start %from[%i, %i], %to[%i], %i, %tag[%i] : memref<4x8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_start %from[%i, %i], %to[%i], %i, %tag[%i], %i, %i : memref<4x8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_wait %tag[%i], %i : memref<1xi32>
  return
}
