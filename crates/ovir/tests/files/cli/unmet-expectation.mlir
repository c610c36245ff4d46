// RUN: opt --verify-diagnostics
// expected-error @below {{something}}
func.func @fine() {
  return
}
