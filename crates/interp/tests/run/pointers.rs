//! Pointers, and each way to misuse one.

use crate::{bril, mlir};
use expect_test::expect;

/// Runs `body`, from line 4 on, with `p` at two fresh cells.
fn with_two_cells(body: &[&str]) -> String {
    let start = "@main {\none: int = const 1; two: int = const 2;\np: ptr<int> = alloc two;";
    bril(&format!("{start}\n{}\n}}", body.join("\n"))).run()
}

#[test]
fn a_pointer_may_go_far_away_and_come_back() {
    let output = with_two_cells(&[
        "far: int = const -9223372036854775808;",
        "q: ptr<int> = ptradd p far; q: ptr<int> = ptradd q one; q: ptr<int> = ptradd q far;",
        "store q two;",
        "r: ptr<int> = ptradd p one; x: int = load r; print x; free p;",
    ]);
    assert_eq!(output, "2\n");
}

#[test]
fn a_pointer_keeps_its_offset_through_memory_and_calls() {
    let text = "
        @next(p: ptr<int>, by: int): ptr<int> { q: ptr<int> = ptradd p by; ret q; }
        @main {
          one: int = const 1; two: int = const 2;
          p: ptr<int> = alloc two;
          box: ptr<ptr<int>> = alloc one;
          q: ptr<int> = call @next p one;
          store p one; store q two; store box q;
          r: ptr<int> = load box;
          x: int = load r;
          print x;
          free box; free p;
        }";
    assert_eq!(bril(text).run(), "2\n");
}

#[test]
fn out_of_bounds() {
    expect![[r#"
        trap at 5:1: out of bounds: store to cell 2 of an allocation of 2 cells
          note at 3:1: allocated here
    "#]]
    .assert_eq(&with_two_cells(&["q: ptr<int> = ptradd p two;", "store q one;"]));
    let before = "back: int = const -1; q: ptr<int> = ptradd p back;";
    expect![[r#"
        trap at 5:1: out of bounds: load from cell -1 of an allocation of 2 cells
          note at 3:1: allocated here
    "#]]
    .assert_eq(&with_two_cells(&[before, "x: int = load q;"]));
    let aliasing = "far: int = const 4294967296; q: ptr<int> = ptradd p far;";
    expect![[r#"
        trap at 5:1: out of bounds: store to cell 4294967296 of an allocation of 2 cells
          note at 3:1: allocated here
    "#]]
    .assert_eq(&with_two_cells(&[aliasing, "store q one;"]));
}

#[test]
fn unwritten_cell() {
    let body = ["store p one; q: ptr<int> = ptradd p one;", "x: int = load q;"];
    expect![[r#"
        trap at 5:1: load from cell 1 of an allocation of 2 cells, which was never written
          note at 3:1: allocated here
    "#]]
    .assert_eq(&with_two_cells(&body));
}

#[test]
fn bad_count() {
    expect![[r#"
        trap at 5:1: cannot allocate with a size of 0; the least is 1
    "#]]
    .assert_eq(&with_two_cells(&["n: int = const 0;", "q: ptr<int> = alloc n;"]));
}

#[test]
fn use_after_free() {
    expect![[r#"
        trap at 6:1: load from memory that is already freed
          note at 3:1: allocated here
          note at 5:1: freed here
    "#]]
    .assert_eq(&with_two_cells(&["store p one;", "free p;", "x: int = load p;"]));
}

#[test]
fn use_after_free_is_caught_while_the_record_is_reused() {
    let text = "
        @main(n: int) {
          one: int = const 1;
          stale: ptr<int> = alloc one;
          free stale;
        .loop:
          fresh: ptr<int> = alloc one;
          n: int = sub n one;
          more: bool = ge n one;
          br more .again .done;
        .again:
          free fresh;
          jmp .loop;
        .done:
          store stale one;
        }";
    for trips in 1020..1030 {
        let report = bril(text).args(&[&trips.to_string()]).run();
        assert!(report.starts_with("trap at 15:11: store to memory that is already"), "{report}");
    }
}

#[test]
fn bad_frees() {
    expect![[r#"
        trap at 5:1: free of memory that is already freed
          note at 3:1: allocated here
          note at 4:1: freed here
    "#]]
    .assert_eq(&with_two_cells(&["free p;", "free p;"]));
    expect![[r#"
        trap at 5:1: free of a pointer to cell 1, not to the first cell
          note at 3:1: allocated here
    "#]]
    .assert_eq(&with_two_cells(&["q: ptr<int> = ptradd p one;", "free q;"]));
    let slot = "
        func.func @main() {
          %p = mem.slot() : !mem.ptr<i64>
          mem.free %p : !mem.ptr<i64>
          return
        }";
    expect![[r#"
        trap at 4:11: free of a slot, which lasts until its function returns
          note at 3:16: allocated here
    "#]]
    .assert_eq(&mlir(slot).run());
}

#[test]
fn leak() {
    expect![[r#"
        trap at 3:1: memory leak: an allocation of 2 cells is never freed (2 leaks in all)
          note at 5:1: the run ends here
    "#]]
    .assert_eq(&with_two_cells(&["q: ptr<int> = alloc one;", "ret;"]));
}

#[test]
fn what_the_result_leads_to_is_no_leak() {
    let text = "
        func.func @main() -> !mem.ptr<!mem.ptr<i64>> {
          %inner = mem.alloc() : !mem.ptr<i64>
          %outer = mem.alloc() : !mem.ptr<!mem.ptr<i64>>
          mem.store %inner, %outer : !mem.ptr<!mem.ptr<i64>>
          return %outer : !mem.ptr<!mem.ptr<i64>>
        }";
    assert_eq!(mlir(text).run(), "!mem.ptr<!mem.ptr<i64>>\n");
}

#[test]
fn select_chooses_a_whole_pointer_and_an_undefined_one_is_null() {
    let text = "
        func.func @main(%valid: i1) -> i64 {
          %1 = arith.constant 1 : i64
          %2 = arith.constant 2 : i64
          %null = core.undef : !mem.ptr<i64>
          %start = mem.slot(%2) : !mem.ptr<i64>
          %second = mem.lea %start, %1 : !mem.ptr<i64>
          mem.store %2, %second : !mem.ptr<i64>
          %p = core.select %valid, %second, %null : !mem.ptr<i64>
          %x = mem.load %p : !mem.ptr<i64>
          return %x : i64
        }";
    assert_eq!(mlir(text).args(&["true"]).run(), "2\n");
    expect![[r#"
        trap at 10:16: load from a null pointer
    "#]]
    .assert_eq(&mlir(text).args(&["false"]).run());
}
