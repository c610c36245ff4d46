// RUN: opt -p saturate

func.func @writes_memory(%p: memref<i32>) -> (i32, i32) {
  %before = memref.load %p[] : memref<i32>
  %unused = "other.op"() : () -> i32
  %after = memref.load %p[] : memref<i32>
  return %before, %after : i32, i32
}

// The region is optimized, but shares nothing with the outside, and `%captured` does not sink in.
func.func @region(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %outer = arith.muli %x, %x : i32
  %captured = arith.addi %outer, %x : i32
  "other.region"() ({
    %inner = arith.muli %x, %x : i32
    %same = arith.addi %inner, %zero : i32
    "other.yield"(%same, %captured) : (i32, i32) -> ()
  }) : () -> ()
  return %outer : i32
}

// A graph region may use a value before defining it.
func.func @graph() {
  "other.graph"() ({
    %a = arith.addi %b, %b : i32
    %b = "other.delay"(%a) : (i32) -> i32
  }) : () -> ()
  return
}

// A stranger's attribute may mean anything, so its op is neither rewritten nor shared.
func.func @annotated(%x: i32) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %marked = arith.addi %x, %zero {other.mark} : i32
  %plain = arith.addi %x, %zero : i32
  return %marked, %plain : i32, i32
}
