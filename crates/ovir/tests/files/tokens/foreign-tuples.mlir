// Tuples that only pass through unknown ops are exported as they came, with or without tokens.
// RUN: opt -O0
// RUN: opt -p add-mem,alloc2malloc
func.func @f(%t: tuple<i32, f32>) -> tuple<f32, i32> {
  %cell = memref.alloca() : memref<i32>
  %u = "my.swap"(%t, %cell) : (tuple<i32, f32>, memref<i32>) -> tuple<f32, i32>
  return %u : tuple<f32, i32>
}
