// 2x + 5x
func.func @sum(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %five = arith.constant 5 : i32
  %a = arith.muli %x, %two : i32
  %b = arith.muli %x, %five : i32
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}
