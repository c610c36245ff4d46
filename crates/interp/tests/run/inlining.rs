//! Inlined calls and fused ops, which nothing but the clock should notice.

use crate::{bril, mlir};
use expect_test::expect;
use ovir_interp::Limits;

const ACCESSORS: &str = "
    @at(p: ptr<int>, i: int): ptr<int> { q: ptr<int> = ptradd p i; ret q; }
    @get(p: ptr<int>, i: int): int { q: ptr<int> = call @at p i; x: int = load q; ret x; }
    @set(p: ptr<int>, i: int, x: int) { q: ptr<int> = call @at p i; store q x; }
    @share(p: ptr<int>, i: int, by: int): int { x: int = call @get p i; y: int = div x by; ret y; }
    @main(to: int, from: int, by: int) {
      six: int = const 6;
      p: ptr<int> = alloc six;
      call @set p to six;
      print to;
      y: int = call @share p from by;
      print y;
      free p;
    }";

#[test]
fn inlined_instructions_are_counted() {
    let case = bril(ACCESSORS).args(&["1", "1", "2"]);
    assert_eq!(case.run(), "1\n3\n");
    let (main, set, share, get, at) = (7, 2, 3, 3, 2);
    assert_eq!(case.executed(), main + set + share + get + 2 * at);
    for steps in [case.executed() - 1, case.executed()] {
        let limited =
            bril(ACCESSORS).args(&["1", "1", "2"]).limits(Limits { steps, ..case.limits });
        assert_eq!(limited.run().contains("Steps limit"), steps < case.executed());
    }
}

#[test]
fn a_fault_is_reported_in_the_callee() {
    let reports = [["6", "1", "2"], ["1", "2", "2"], ["1", "1", "0"]];
    expect![[r#"
        trap at 4:69: out of bounds: store to cell 6 of an allocation of 6 cells
          note at 8:7: allocated here
          note at 9:7: in this call of `@set`
        1
        trap at 3:66: load from cell 2 of an allocation of 6 cells, which was never written
          note at 8:7: allocated here
          note at 5:49: in this call of `@get`
          note at 11:7: in this call of `@share`
        1
        trap at 5:73: division by zero (the operands are 6 and 0)
          note at 11:7: in this call of `@share`
    "#]]
    .assert_eq(&reports.map(|args| bril(ACCESSORS).args(&args).run()).concat());
}

#[test]
fn a_store_before_a_fault_happens_once() {
    let text = "
        @bump(p: ptr<int>, by: int) {
          x: int = load p;
          y: int = add x x;
          store p y;
          z: int = div y by;
        }
        @main(by: int) {
          one: int = const 1;
          p: ptr<int> = alloc one;
          store p one;
          call @bump p by;
          free p;
        }";
    expect![[r#"
        trap at 6:11: division by zero (the operands are 2 and 0)
          note at 12:11: in this call of `@bump`
    "#]]
    .assert_eq(&bril(text).args(&["0"]).run());
}

#[test]
fn a_short_function_that_calls_itself_is_called() {
    let limits = Limits { call_depth: 100, ..Limits::default() };
    let report = bril("@again { call @again; } @main { call @again; }").limits(limits).run();
    assert!(report.starts_with("CallDepth limit"), "{report}");
}

#[test]
fn the_parts_of_a_fused_op_keep_their_values() {
    let text = r#"
        func.func @main(%a: index, %b: index) -> (index, index, index, i1, i1) {
          %cells = memref.alloca() : memref<16xindex>
          %product = arith.muli %a, %b : index
          %twice = arith.addi %product, %product : index
          %at = arith.addi %a, %b : index
          memref.store %twice, %cells[%at] : memref<16xindex>
          %same = arith.addi %b, %a : index
          %loaded = memref.load %cells[%same] : memref<16xindex>
          %differ = arith.cmpi ne, %a, %b : index
          cf.assert %differ, "equal"
          %in_order = arith.cmpi sle, %a, %b : index
          cf.cond_br %in_order, ^end, ^end
        ^end:
          return %product, %same, %loaded, %differ, %in_order : index, index, index, i1, i1
        }"#;
    assert_eq!(mlir(text).args(&["2", "3"]).run(), "6\n5\n12\n-1\n-1\n");
    assert_eq!(mlir(text).args(&["3", "2"]).run(), "6\n5\n12\n-1\n0\n");
    assert!(mlir(text).args(&["2", "2"]).run().starts_with("failed check at 11:11"));
}
