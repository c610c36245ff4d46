// RUN: opt -p copy-prop --verify-each

// Only `@changes` does, and the parameter of `@unknown_return`.
#alias = #other.attr<@in_alias>
func.func @public(%x: i32) { return }
func.func private @bodiless(i32)
func.func private @never_called(%x: i32) { return }
func.func private @value(%x: i32) { return }
func.func private @in_array(%x: i32) { return }
func.func private @in_text(%x: i32) { return }
func.func private @in_alias(%x: i32) { return }
func.func private @"in quotes"(%x: i32) { return }
func.func private @changes(%x: i32) { return }
func.func private @unknown_return(%x: i32) -> i32 { "other.return"() : () -> () }

module @inner {
  func.func private @nested(%x: i32) { return }
  func.func @f(%x: i32) {
    func.call @nested(%x) : (i32) -> ()
    return
  }
}

func.func @main(%x: i32) {
  func.call @public(%x) : (i32) -> ()
  func.call @bodiless(%x) : (i32) -> ()
  func.call @value(%x) : (i32) -> ()
  func.call @in_array(%x) : (i32) -> ()
  func.call @in_text(%x) : (i32) -> ()
  func.call @in_alias(%x) : (i32) -> ()
  func.call @"in quotes"(%x) : (i32) -> ()
  func.call @changes(%x) : (i32) -> ()
  %unused = func.call @unknown_return(%x) : (i32) -> i32
  %f = func.constant @value : (i32) -> ()
  "other.names"() {a = [{b = @in_array}], c = #other.attr<@in_text, #alias, @"in quotes">, d = @inner::@nested} : () -> ()
  return
}

// A call outside any function counts as well.
%loose = arith.constant 1 : i32
func.call @changes(%loose) : (i32) -> ()
