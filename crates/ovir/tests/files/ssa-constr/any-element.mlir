// RUN: opt

// A local may hold a buffer, or a type that Ovir gives no meaning to.
func.func @buffer(%a: memref<?xi32>, %i: index) -> i32 {
  %p = memref.alloca() : memref<memref<?xi32>>
  memref.store %a, %p[] : memref<memref<?xi32>>
  %b = memref.load %p[] : memref<memref<?xi32>>
  %x = memref.load %b[%i] : memref<?xi32>
  return %x : i32
}

func.func @vector(%v: vector<4xf32>) -> vector<4xf32> {
  %p = memref.alloca() : memref<vector<4xf32>>
  memref.store %v, %p[] : memref<vector<4xf32>>
  %x = memref.load %p[] : memref<vector<4xf32>>
  return %x : vector<4xf32>
}
