// RUN: opt -O0

// Upstream's custom form cannot read `%pair#1` among the default's arguments, as it can elsewhere.
func.func @f(%x: i32) -> i32 {
  %pair:2 = "other.pair"() : () -> (i32, i32)
  cf.switch %x : i32, [default: ^next(%x : i32), 1: ^next(%pair#0 : i32)]
^next(%y: i32):
  cf.switch %y : i32, [default: ^end(%pair#1 : i32), 1: ^end(%y : i32)]
^end(%r: i32):
  return %r : i32
}
