// RUN: opt -p saturate

// The sum that promised no overflow now also serves a use that made no promise.
func.func @flags(%x: i32, %y: i32) -> (i32, i32) {
  %promised = arith.addi %x, %y overflow<nsw> : i32
  %plain = arith.addi %y, %x : i32
  return %promised, %plain : i32, i32
}

// Only `%any` may be too far, and needs a mask.
func.func @shifts(%x: i32, %any: i32, %y: i32) -> (i32, i32, i32) {
  %c7 = arith.constant 7 : i32
  %fits = arith.andi %y, %c7 : i32
  %a = arith.shli %x, %any : i32
  %b = arith.shli %x, %fits : i32
  %c = arith.shli %x, %c7 : i32
  return %a, %b, %c : i32, i32, i32
}
