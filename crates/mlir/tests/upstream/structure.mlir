// Names, scopes, graph regions and locations, at an implicit top level.

#early = loc("early.c":3:4)

%first = "other.use_first"(%later#1) : (i32) -> i32 loc(#late)
%later:2, %single = "other.results"(%first) : (i32) -> (i32, i32, f32) loc("name"("inner.c":1))
%shared = arith.constant 1 : i32 loc(unknown)
arith.constant 2 : i32

"other.regions"() ({
}, {
^only:
}, {
^entry(%a: i32 loc("a.c":1:2 to 3:4), %$odd-name.1: i32):
  %self = "other.cycle"(%self, %shared) : (i32, i32) -> i32
  func.func @inside(%own: f32) {
    return
  }
}, {
  %a = "other.sibling"() : () -> i1
  "other.branch"()[^next] : () -> ()
^next:
  "other.end"(%a) : (i1) -> ()
}) : () -> () loc(fused[#early, "b.c":5:6 to :9])

func.func @located(%n: index loc(#early), %c: i1 {other.a} loc(#late)) {
  %0 = scf.if %c -> index {
    %0 = arith.addi %n, %n : index loc(callsite(#early at "caller.c":7:8))
    scf.yield %0 : index
  } else {
    scf.yield %n : index
  } loc(fused<{why = "merged"}>[#early])
  "scf.for"(%0, %0, %0) ({
  ^bb0(%i: index loc("counter")):
    scf.yield loc("end")
  }) : (index, index, index) -> ()
  return loc(#late)
} loc(#late)

#late = loc("late.c":1:1)
#unused = loc("unused.c":1:1)
