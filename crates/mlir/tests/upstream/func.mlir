// Every op of `builtin`, `func` and `cf`.

module @outer attributes {other.note = "x"} {
  func.func private @declared(i32 {other.a}, f32) -> (i32 {other.b = 1 : i8}, f32) attributes {no_inline}
  func.func private @"not a word"() -> (() -> ())
  func.func nested @named_but_declared(%unused: i32)
  func.func public @labelled(i32) -> i32 attributes {llvm.emit_c_interface} {
  ^bb0(%a: i32):
    func.return {note} %a : i32
  }

  func.func @calls(%a: i32 {other.c = [1]}, %x: f32) -> (i32, f32) {
    %pair:2 = call @declared(%a, %x) {no_inline, arg_attrs = [{other.d}, {}]} : (i32, f32) -> (i32, f32)
    %f = constant @labelled : (i32) -> i32
    %r = call_indirect %f(%pair#0) : (i32) -> i32
    %g = func.call @"not a word"() : () -> (() -> ())
    func.call_indirect %g() : () -> ()
    %cast:2 = builtin.unrealized_conversion_cast %a, %x : i32, f32 to i8, !other.t {note}
    %made = builtin.unrealized_conversion_cast to none
    return %r, %pair#1 : i32, f32
  }

  func.func @branches(%c: i1, %a: i32, %wide: i128, %unsigned: ui8) -> i32 {
    cf.assert %c, "say \"why\"\n" {note}
    cf.br ^later
  ^uses_first:
    cf.cond_br %c weights([3, 1]), ^done(%defined_later : i32), ^switches {note}
  ^later:
    %defined_later = arith.addi %a, %a : i32
    cf.cond_br %c, ^uses_first, ^two(%a, %c : i32, i1)
  ^two(%b: i32, %d: i1):
    cf.switch %d : i1, [default: ^done(%b : i32), 1: ^switches]
  ^switches:
    cf.switch %a : i32, [default: ^3, -1: ^done(%a : i32), 7: ^two(%a, %c : i32, i1), 7: ^3]
  ^3:
    cf.switch %wide : i128, [default: ^4, -2: ^done(%a : i32)]
  ^4:
    cf.switch %unsigned : ui8, [default: ^5, 200: ^5]
  ^5:
    cf.switch %a : i32, [default: ^done(%a : i32)] {note}
  ^done(%result: i32):
    return %result : i32
  }

  module {
    func.func @calls() {
      call @calls() : () -> ()
      builtin.module {
        func.func @own() {
          call @own() : () -> ()
          return
        }
      }
      return
    }
  }
  builtin.module @empty attributes {sym_visibility = "private"} {}

  "func.func"() ({
  ^bb0(%c: i1):
    "cf.cond_br"(%c, %c)[^bb1, ^bb2] {operand_segment_sizes = array<i32: 1, 0, 1>} : (i1, i1) -> ()
  ^bb1:
    "func.return"() : () -> ()
  ^bb2(%d: i1):
    "other.jump"(%d)[^bb2, ^bb1] : (i1) -> ()
  }) {sym_name = "old_style", function_type = (i1) -> ()} : () -> ()

  "func.func"() <{sym_name = "empty_dictionaries", function_type = (i1) -> (), arg_attrs = [{}], sym_visibility = "private"}> ({
  }) : () -> ()
}
