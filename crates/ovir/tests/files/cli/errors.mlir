// RUN: opt --split-input-file
// RUN: opt --split-input-file --verify-diagnostics
func.func @undefined() -> i8 {
  // expected-error @+1 {{`%x`}}
  return %x : i8
}

// -----

func.func @mistyped(%x: i8) -> i16 {
  return %x : i8 // expected-error {{from a function that returns}}
}

// -----

func.func @fine() {
  return
}
