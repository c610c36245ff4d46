// Why a rule was not even tried.
// RUN: explain --why-not add-zero --disable-rule add-zero
// RUN: explain --why-not add-zero --no-default-rules
// RUN: explain --why-not add-zero -O0
// RUN: explain --why-not swap-slt
// RUN: explain --why-not add-zeor
// RUN: explain --why-not my-own-rule
func.func @f(%x: i32) -> i32 {
  return %x : i32
}
