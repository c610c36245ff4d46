// RUN: opt -p copy-prop --verify-each

func.func @for(%x: i32, %n: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %x, %dead = %x, %sum = %x) -> (i32, i32, i32) {
    %twice = arith.addi %dead, %dead : i32
    %more = arith.addi %sum, %same : i32
    scf.yield %same, %twice, %more : i32, i32, i32
  }
  return %r#0, %r#2 : i32, i32
}

func.func @while_and_if(%x: i32, %c: i1) -> i32 {
  %r:2 = scf.while (%a = %x, %go = %c) : (i32, i1) -> (i32, i1) {
    scf.condition(%go) %a, %go : i32, i1
  } do {
  ^body(%b: i32, %unused: i1):
    %either = scf.if %c -> (i32) {
      scf.yield %b : i32
    } else {
      scf.yield %x : i32
    }
    %again = "other.ask"(%either) : (i32) -> i1
    scf.yield %either, %again : i32, i1
  }
  return %r#0 : i32
}

// The constant is made inside the unknown op, which may be isolated from what is around it.
func.func @unknown_region() {
  "other.region"() ({
  ^entry(%c: i1, %unused: i32):
    %a = arith.constant 1 : i32
    %b = arith.constant 1 : i32
    cf.cond_br %c, ^join(%a : i32), ^join(%b : i32)
  ^join(%one: i32):
    "other.end"(%one) : (i32) -> ()
  }) : () -> ()
  return
}
