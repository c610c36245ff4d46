// Adds up a range of times, each converted to microseconds and then to milliseconds.
// ARGS: 100000
func.func @main(%count: i32) -> i64 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %start = arith.constant 0 : i64
  %million = arith.constant 1000000 : i64
  %thousand = arith.constant 1000 : i64
  %total = scf.for %seconds = %zero to %count step %one iter_args(%sum = %start) -> (i64) : i32 {
    %wide = arith.extui %seconds : i32 to i64
    %micros = arith.muli %wide, %million : i64
    %millis = arith.divui %micros, %thousand : i64
    %next = arith.addi %sum, %millis : i64
    scf.yield %next : i64
  }
  return %total : i64
}
