// RUN: opt -p fixpoint(thread-jumps)

func.func private @note(i32)

// The first two follow from the outer test. The unsigned one does not.
func.func @implied(%x: i32, %y: i32) -> (i1, i1, i1) {
  %no = arith.constant false
  %max = arith.constant 2147483647 : i32
  %is_less = arith.cmpi slt, %x, %y : i32
  %found:3 = scf.if %is_less -> (i1, i1, i1) {
    %a = arith.cmpi sge, %y, %x : i32
    %b = arith.cmpi eq, %x, %max : i32
    %c = arith.cmpi ult, %x, %y : i32
    scf.yield %a, %b, %c : i1, i1, i1
  } else {
    scf.yield %no, %no, %no : i1, i1, i1
  }
  return %found#0, %found#1, %found#2 : i1, i1, i1
}

// The sum may wrap, so a positive number does not make it positive.
func.func @may_wrap(%x: i32) -> i1 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %is_positive = arith.cmpi sgt, %x, %zero : i32
  cf.cond_br %is_positive, ^positive, ^done(%is_positive : i1)
^positive:
  %next = arith.addi %x, %one : i32
  %still = arith.cmpi sgt, %next, %zero : i32
  cf.br ^done(%still : i1)
^done(%result: i1):
  return %result : i1
}

// One way in knows the flag. What the test's block defines is still there after it.
func.func @flag(%c: i1, %x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  cf.cond_br %c, ^known, ^test(%x : i32)
^known:
  func.call @note(%x) : (i32) -> ()
  cf.br ^test(%zero : i32)
^test(%flag: i32):
  %sum = arith.addi %flag, %x : i32
  %is_zero = arith.cmpi eq, %flag, %zero : i32
  cf.cond_br %is_zero, ^yes, ^no
^yes:
  func.call @note(%sum) : (i32) -> ()
  return %x : i32
^no:
  return %sum : i32
}

// What a trip learnt of the counter says nothing of the next one's.
func.func @header(%n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^test(%zero : i32)
^test(%i: i32):
  %goes_on = arith.cmpi slt, %i, %n : i32
  cf.cond_br %goes_on, ^body, ^done
^body:
  func.call @note(%i) : (i32) -> ()
  %next = arith.addi %i, %one : i32
  cf.br ^test(%next : i32)
^done:
  return
}
