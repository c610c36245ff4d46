// A function gets a token if it or a callee has an effect, even a public or a bodiless one, and its
// attributes stay with their parameters. Exporting gives the outside signatures back.
// RUN: opt -p add-mem --verify-each --emit ovir
// RUN: opt -p add-mem
func.func private @outside(i32 {my.first}) -> (i32 {my.result})

func.func @pure(%x: i32) -> i32 {
  return %x : i32
}

func.func private @even(%x: i32) -> i32 {
  %y = call @odd(%x) : (i32) -> i32
  return %y : i32
}

func.func private @odd(%x: i32) -> i32 {
  %y = call @outside(%x) {arg_attrs = [{my.first}]} : (i32) -> i32
  %z = call @even(%y) : (i32) -> i32
  return %z : i32
}

func.func @top(%x: i32, %y: i32 {my.second}) -> i32 {
  %a = call @pure(%x) : (i32) -> i32
  %b = call @even(%a) : (i32) -> i32
  return %b : i32
}
