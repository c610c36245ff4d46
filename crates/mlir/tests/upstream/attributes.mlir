// Every form of attribute.

#number = 7 : i16
#list = [#number, "x"]
#tag = #other.tag<1>
#flags = #arith.fastmath<fast>
#place = loc("file":1:2)

"other.numbers"() {
  plain = 1, negative = -1 : i3, hex = 0xFF : i8, yes = true, no = false, bit = -1 : i1, index = 3 : index,
  signed = -128 : si8, unsigned = 255 : ui8, empty = 0 : i0, wide = -0x10000000000000000 : i80,
  float = 1., exponent = 1.5E-3, half = 65504.0 : f16, brain = 3.14 : bf16, third = 0.333333343 : f32,
  tiny = 1.0e-45 : f32, huge = 1.0e39 : f32, nan = 0x7FF8000000000001 : f64, exact = 0.1234567890123456789,
  extended = 0.1 : f80, quad = 0x7FFF0000000000000000000000000000 : f128, small = -2.0 : f6E3M2FN
} : () -> ()

"other.text"() {
  empty = "", escapes = "\"\\\n\t\00\7F", unicode = "é // { 語", bytes = "\FF\FE", typed = "x" : !other.t,
  "a name with spaces", "0" = unit, symbol = @a, quoted = @"a b", nested = @a::@"b c"::@d, with$dollar.dot
} : () -> ()

"other.containers"() {
  list = [1, 2 : i32, 1.0, 0x7FF0000000000000 : f64, [], {}, unit, #list, i32, () -> ()],
  dictionary = {b = {c}, a = 1},
  none = array<i8>, bools = array<i1: true, false>, ints = array<i16: -1, 0x10>,
  floats = array<f32: 1.5, 0x7F800000>, unsigned = array<ui32: 4294967295>, halves = array<bf16: 1.0>
} : () -> ()

"other.elements"() {
  splat = dense<-1> : tensor<2x3xi8>, scalar = dense<1.0> : tensor<f32>, single = dense<[5]> : tensor<1xindex>,
  rows = dense<[[[1], [2]], [[3], [4]]]> : vector<2x2x1xi64>, scalable = dense<true> : vector<[4]xi1>,
  bits = dense<[1, 0]> : tensor<2xi1>, buffer = dense<[0x7E00, -2.0]> : memref<2xf16>,
  nothing = dense<> : tensor<0x4xi32>, empty_row = dense<[]> : tensor<0xf32>, empty_rows = dense<[[], []]> : tensor<2x0xi8>,
  hex = dense<"0x0100FFFF"> : tensor<2xi16>, hex_splat = dense<"0x0000803F"> : tensor<4xf32>,
  hex_bits = dense<"0x0501"> : tensor<9xi1>, hex_true = dense<"0xFF"> : tensor<20xi1>,
  hex_odd = dense<"0x0107"> : tensor<2xi3>,
  complex = dense<[(1, 2), // A comment with a bracket: >
                   (3, 4)]> : tensor<2xcomplex<i8>>,
  strings = dense<["a>", "b"]> : tensor<2x!other.string>, unsigned = dense<[255, 0]> : tensor<2xui8>,
  sparse = sparse<[[0, 1]], [2.0]> : tensor<2x2xf32>, all_zero = sparse<> : tensor<2xi32>,
  resource = dense_resource<blob> : tensor<2xi32>
} : () -> ()

"other.affine"() {
  empty = affine_map<() -> ()>, symbols = affine_map<()[n] -> (n)>,
  operators = affine_map<(i, j)[n] -> (i*2+n-1, -(j floordiv 4) mod 3, (i ceildiv n) * -1, - -j)>,
  set = affine_set<(i)[n] : (i - 1 >= 0, i <= n, n mod 2 == 0)>, everything = affine_set<(i) : ()>,
  strided = strided<[?, -4, 1], offset: ?>, no_offset = strided<[], offset: 0>
} : () -> ()

"other.others"() {
  distinct = [distinct[3]<42 : i32>, distinct[3]<42 : i32>, distinct[1]<>], place = #place,
  location = loc(fused<"why">["a", callsite("f" at "g":1:2)]),
  dialect = #other.thing<"}", (a -> b), [{<>}]>, verbose = #other<raw  text>, bare = #other.bare,
  typed = #other.number<1> : i32, address = #other.url<http://example>, aliased = [#tag, #flags],
  mentions = #llvm.loop_annotation<disableNonforced = true>
} : () -> ()

"other.properties"() <{a = 1}> {a = 2} : () -> ()
"other.properties"() <{}> : () -> ()
"other.properties"() <[1, "any attribute"]> : () -> ()

{-#
  dialect_resources: {
    builtin: { blob: "0x040000000100000002000000" }
  }
#-}
