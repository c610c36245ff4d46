// RUN: opt -p copy-prop{bb-only=true} --verify-each

// `%a` and `%b` swap round the loop, but both only ever hold `%x`. `%sum` feeds only itself.
func.func @cycles(%x: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %start = arith.muli %x, %x : i32
  cf.br ^loop(%zero, %x, %x, %start : i32, i32, i32, i32)
^loop(%i: i32, %a: i32, %b: i32, %sum: i32):
  %more = arith.addi %sum, %a : i32
  %next = arith.addi %i, %one : i32
  %again = arith.cmpi slt, %next, %n : i32
  cf.cond_br %again, ^loop(%next, %b, %a, %more : i32, i32, i32, i32), ^done
^done:
  return %a : i32
}

// Two copies of a constant are one value.
func.func @equal_constants(%c: i1) -> (f32, f32) {
  cf.cond_br %c, ^left, ^right
^left:
  %l = arith.constant 0.0 : f32
  cf.br ^join(%l, %l : f32, f32)
^right:
  %r = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  cf.br ^join(%r, %minus : f32, f32)
^join(%same: f32, %differs: f32):
  return %same, %differs : f32, f32
}

// Only what uses or feeds a parameter goes with it. Other dead code stays, and no branch folds.
func.func @only_its_job(%x: i32, %y: i32) {
  %true = arith.constant true
  %unrelated = arith.addi %x, %y : i32
  %feeds = arith.subi %x, %y : i32
  cf.cond_br %true, ^join(%feeds : i32), ^join(%y : i32)
^join(%dead: i32):
  %uses = arith.muli %dead, %dead : i32
  return
}

// An unknown branch sets its block's parameters, whether or not it can run.
func.func @unknown_branch(%x: i32) {
  cf.br ^end(%x : i32)
^never:
  "other.branch"(%x)[^end] : (i32) -> ()
^end(%unused: i32):
  return
}

func.func private @signature_stays(%unused: i32) {
  func.call @signature_stays(%unused) : (i32) -> ()
  return
}
