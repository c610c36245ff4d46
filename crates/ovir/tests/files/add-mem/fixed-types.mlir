// Where no token can be handed in, a chain starts from `mem.begin`: in a function that is a value,
// that an unknown op names or returns from, in an unknown op's region, and after its branches.
// RUN: opt -p add-mem,add-mem --verify-each --emit ovir
func.func private @effect()

func.func private @value() {
  call @effect() : () -> ()
  return
}

func.func private @named(%c: i1) {
  cf.assert %c, "no"
  return
}

func.func @left_by_a_stranger(%c: i1) {
  cf.assert %c, "no"
  "my.return"() : () -> ()
}

func.func @user(%c: i1) {
  %f = func.constant @value : () -> ()
  func.call_indirect %f() : () -> ()
  call @value() : () -> ()
  "my.launch"() ({
    func.call @effect() : () -> ()
    "my.end"() : () -> ()
  }) {kernel = @named} : () -> ()
  call @effect() : () -> ()
  return
}

func.func @strange_branch(%c: i1) {
  "my.branch"()[^side, ^join] : () -> ()
^side:
  cf.assert %c, "no"
  "my.jump"()[^join] : () -> ()
^join:
  call @effect() : () -> ()
  return
^unreachable:
  cf.assert %c, "never"
  cf.br ^join
}
