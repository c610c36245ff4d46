// Every form of type, and several spellings of one.

!int = i32
!pair = !llvm.struct<(!int, f32)>
!signature = (i32) -> i32
#transposed = affine_map<(i, j) -> (j, i)>

func.func private @scalars(i1, i7, i64, i0, i65, si8, ui16, index, none, f16, bf16, f32, f64, f80, f128, tf32)
func.func private @small(f4E2M1FN, f6E2M3FN, f6E3M2FN, f8E3M4, f8E4M3, f8E4M3FN, f8E4M3FNUZ, f8E4M3B11FNUZ, f8E5M2, f8E5M2FNUZ, f8E8M0FNU)
func.func private @compound(complex<f32>, tuple<>, tuple<!int, tuple<f32>>, () -> (), (i1, i1) -> (i1, i1), (() -> ()) -> (() -> i1))
func.func private @vectors(vector<f32>, vector<4xi1>, vector<2x[4]x[8]xindex>)
func.func private @tensors(tensor<f32>, tensor<*xf32>, tensor<0x?x4xvector<2xi8>>, tensor<0xf32>, tensor<4xf32, "a>b">, tensor<4xf32, {a = 1}>, tensor<2x!other.t, #other.encoding<x>>)
func.func private @buffers(memref<f32>, memref<*xf32, 2>, memref<?x4xmemref<f32>>, memref<4xf32, 1 : i32>, memref<4xf32, "shared">, memref<4x4xf32, #transposed, 3>, memref<4xf32, strided<[2], offset: 1>, {a}>)
func.func private @dialects(!other.bare, !other.t<"x", [1]>, !other<raw  text>, !other.function<(i32) -> i32>, !pair)

func.func @spellings(%a: memref<4 x 4 x f32, #transposed>, %b: memref<4xf32, affine_map<(i) -> (i)>, 0>,
                     %c: complex< f32 >, %d: !pair, %e: memref<4xf32, strided<[1], offset: 0>, 1 : i64>, %f: !int)
    -> (memref<4x4xf32, affine_map<(a,b)->(b,a)>>, memref<4xf32>, complex<f32>, !llvm.struct<(i32,f32)>, memref<4xf32, strided<[1]>, 1>) {
  %0 = "other.aliased_signature"(%f) : !signature
  return %a, %b, %c, %d, %e : memref<4x4xf32, #transposed>, memref<4xf32>, complex<f32>, !llvm.struct<( i32, f32 )>, memref<4xf32, strided<[1]>, 1>
}
