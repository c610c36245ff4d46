// RUN: opt -O1 --verify-each --stats

// In a graph region a value may be its own operand. Nothing can stand in for it.
func.func @f(%x: i32, %c: i1) {
  "x.graph"() ({
    %t = arith.constant true
    %r = scf.if %t -> i32 { scf.yield %r : i32 } else { scf.yield %x : i32 }
    "x.use"(%r) : (i32) -> ()
  }) : () -> ()
  return
}
