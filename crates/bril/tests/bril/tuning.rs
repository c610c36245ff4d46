//! The code that the writer gives when it may reshape a program.

use crate::writing::{check_module, propagate_copies};
use crate::{ovir_main, read, read_ovir};
use expect_test::{Expect, expect};

fn check(text: &str, args: &[&str], expected: Expect) {
    let mut module = read(text);
    propagate_copies(&mut module);
    ovir_bril::tune(&mut module);
    check_module(&module, args, expected);
}

#[test]
fn two_names_take_turns_in_a_doubled_loop() {
    check(
        "@main(a: int, b: int) {
           .loop: q: int = div a b; p: int = mul q b; done: bool = eq a p; br done .out .more;
           .more: r: int = sub a p; a: int = id b; b: int = id r; jmp .loop; .out: print b; }",
        &["84", "30"],
        expect![[r#"
            @main(a: int, b: int) {
              q: int = div a b;
              p: int = mul q b;
              done: bool = eq a p;
              br done .out .more;
            .more:
              a: int = sub a p;
              q.1: int = div b a;
              p.1: int = mul q.1 a;
              done.1: bool = eq b p.1;
              br done.1 .b .more.1;
            .more.1:
              b: int = sub b p.1;
              q: int = div a b;
              p: int = mul q b;
              done: bool = eq a p;
              br done .out .more;
            .b:
              b: int = id a;
            .out:
              print b;
            }
        "#]],
    );
}

#[test]
fn a_value_leaves_a_doubled_loop_by_exits_that_meet() {
    check(
        "@main(x: int, n: int) {
           .loop: y: int = add x x; c: bool = gt y n; br c .big .test;
           .test: print x; x: int = id y; c: bool = eq y n; br c .out .loop;
           .big: print n; .out: print y; }",
        &["1", "9"],
        expect![[r#"
            @main(x: int, n: int) {
            .loop:
              y: int = add x x;
              c: bool = gt y n;
              br c .big .test;
            .test:
              print x;
              c.1: bool = eq y n;
              br c.1 .out .b;
            .b:
              x: int = add y y;
              c.2: bool = gt x n;
              br c.2 .b.1 .test.1;
            .test.1:
              print y;
              c.3: bool = eq x n;
              br c.3 .b.2 .loop;
            .b.2:
              y: int = id x;
              jmp .out;
            .b.1:
              y: int = id x;
            .big:
              print n;
            .out:
              print y;
            }
        "#]],
    );
}

#[test]
fn doubling_saves_a_copy_on_one_arm() {
    check(
        "@main(x: int, two: int) {
           .loop: half: int = div x two; y: int = mul half two; c: bool = eq x y; br c .even .odd;
           .even: x: int = id half; jmp .test; .odd: x: int = sub y two;
           .test: c: bool = gt x two; br c .loop .out; .out: print two; }",
        &["22", "2"],
        expect![[r#"
            @main(x: int, two: int) {
            .loop:
              x.1: int = div x two;
              y: int = mul x.1 two;
              c: bool = eq x y;
              br c .test .odd;
            .odd:
              x.1: int = sub y two;
            .test:
              c.1: bool = gt x.1 two;
              br c.1 .b .out;
            .b:
              x: int = div x.1 two;
              y.1: int = mul x two;
              c.2: bool = eq x.1 y.1;
              br c.2 .test.1 .odd.1;
            .odd.1:
              x: int = sub y.1 two;
            .test.1:
              c.3: bool = gt x two;
              br c.3 .loop .out;
            .out:
              print two;
            }
        "#]],
    );
}

#[test]
fn a_loop_stays_single_if_doubling_would_leave_its_copy() {
    check(
        "@main(x: int, most: int, n: int) {
           .loop: x: int = add x x; c: bool = gt x most; br c .new .test; .new: most: int = id x;
           .test: c: bool = lt x n; br c .loop .out; .out: print most; }",
        &["1", "2", "5"],
        expect![[r#"
            @main(x: int, most: int, n: int) {
            .loop:
              x: int = add x x;
              c: bool = gt x most;
              br c .new .test;
            .new:
              most: int = id x;
            .test:
              c.1: bool = lt x n;
              br c.1 .loop .out;
            .out:
              print most;
            }
        "#]],
    );
}

#[test]
fn logic_becomes_control_flow() {
    check(
        "@main(x: int, y: int, b: bool) {
           s: int = mul x y; c: bool = lt s y; d: bool = not c; e: bool = and b d; br e .yes .no;
           .yes: print x; .no: print y; }",
        &["1", "2", "true"],
        expect![[r#"
            @main(x: int, y: int, b: bool) {
              br b .b .no;
            .b:
              s: int = mul x y;
              c: bool = lt s y;
              br c .no .yes;
            .yes:
              print x;
            .no:
              print y;
            }
        "#]],
    );
}

#[test]
fn a_constant_runs_once_and_not_on_an_early_exit() {
    check(
        "@main(n: int) { ten: int = const 10; zero: int = const 0; c: bool = lt n zero; br c .out .loop;
           .loop: one: int = const 1; n: int = add n one; print n; c: bool = lt n ten; br c .loop .out;
           .out: }",
        &["7"],
        expect![[r#"
            @main(n: int) {
              zero: int = const 0;
              c: bool = lt n zero;
              br c .out .b;
            .b:
              one: int = const 1;
              ten: int = const 10;
            .loop:
              n: int = add n one;
              print n;
              c.1: bool = lt n ten;
              br c.1 .loop .out;
            .out:
            }
        "#]],
    );
}

#[test]
fn a_tested_variable_stands_for_its_constant() {
    check(
        "@main(x: int) { one: int = const 1; c: bool = eq x one; br c .same .other;
           .same: x: int = const 1; jmp .out; .other: x: int = mul x x; .out: print x one; }",
        &["1"],
        expect![[r#"
            @main(x: int) {
              one: int = const 1;
              c: bool = eq x one;
              br c .out .other;
            .other:
              x: int = mul x x;
            .out:
              print x one;
            }
        "#]],
    );
}

#[test]
fn offsets_share_one_constant() {
    check(
        "@main(x: int) { one: int = const 1; two: int = const 2; three: int = const 3;
           a: int = add x one; b: int = add two x; c: int = add x three; print a b c; }",
        &["1"],
        expect![[r#"
            @main(x: int) {
              one: int = const 1;
              a: int = add x one;
              b: int = add a one;
              c: int = add b one;
              print a b c;
            }
        "#]],
    );
}

#[test]
fn a_load_does_not_sink_past_a_store() {
    check(
        "@main(n: int, b: bool) { p: ptr<int> = alloc n; store p n; old: int = load p;
           m: int = add n n; store p m; new: int = load p; br b .yes .no;
           .yes: print old new; .no: free p; }",
        &["1", "true"],
        expect![[r#"
            @main(n: int, b: bool) {
              p: ptr<int> = alloc n;
              store p n;
              old: int = load p;
              m: int = add n n;
              store p m;
              br b .yes .no;
            .yes:
              new: int = load p;
              print old new;
            .no:
              free p;
            }
        "#]],
    );
}

#[test]
fn a_recursive_function_borrows_its_constants() {
    let down = "@down(n: int) { zero: int = const 0; c: bool = gt n zero; br c .more .out;
                  .more: one: int = const 1; m: int = sub n one; call @down m; print n; .out: }";
    check(
        &format!("@main(n: int) {{ call @down n; }} {down}"),
        &["3"],
        expect![[r#"
        @main(n: int) {
          v: int = const 0;
          v.1: int = const 1;
          call @down n v v.1;
        }

        @down(n: int, zero: int, one: int) {
          c: bool = gt n zero;
          br c .more .out;
        .more:
          m: int = sub n one;
          call @down m zero one;
          print n;
        .out:
        }
    "#]],
    );

    let mut library = read(down);
    ovir_bril::tune(&mut library);
    assert!(ovir_bril::write_text(&library).unwrap().starts_with("@down(n: int) {"));
}

#[test]
fn selects_share_a_branch_and_compute_only_the_chosen_arm() {
    let body = r#"
        %low = "core.select"(%p0, %p1, %p2) : (i1, i64, i64) -> i64
        %square = "core.mul"(%p1, %p1) : (i64, i64) -> i64
        %high = "core.select"(%p0, %square, %low) : (i1, i64, i64) -> i64
        "mem.print"(%low, %high) : (i64, i64) -> ()"#;
    let mut module = read_ovir(&ovir_main(&["i1", "i64", "i64"], body)).0;
    ovir_bril::tune(&mut module);
    check_module(
        &module,
        &["true", "3", "4"],
        expect![[r#"
        @main(p0: bool, p1: int, p2: int) {
          br p0 .b .b.1;
        .b.1:
          p1: int = id p2;
          jmp .b.2;
        .b:
          p2: int = mul p1 p1;
        .b.2:
          print p1 p2;
        }
    "#]],
    );
}

#[test]
fn a_constant_is_defined_on_each_of_two_rare_paths() {
    check(
        "@main(x: int, y: int) { k: int = const 9; c: bool = eq x y; br c .same .other;
           .same: print k x; ret; .other: s: int = add x x; c: bool = eq s y; br c .half .out;
           .half: print k y; .out: }",
        &["1", "2"],
        expect![[r#"
            @main(x: int, y: int) {
              c: bool = eq x y;
              br c .same .other;
            .other:
              s: int = add x x;
              c.1: bool = eq s y;
              br c.1 .half .out;
            .half:
              k: int = const 9;
              print k y;
              ret;
            .same:
              k.1: int = const 9;
              print k.1 x;
            .out:
            }
        "#]],
    );
}

#[test]
fn a_computation_leaves_the_loop_that_does_not_read_it() {
    check(
        "@main(x: int, n: int) {
           .loop: x: int = add x x; y: int = mul x n; c: bool = lt x n; br c .loop .out;
           .out: print y; }",
        &["1", "9"],
        expect![[r#"
            @main(x: int, n: int) {
            .loop:
              x: int = add x x;
              c: bool = lt x n;
              br c .loop .out;
            .out:
              y: int = mul x n;
              print y;
            }
        "#]],
    );
}

#[test]
fn a_copy_goes_before_the_branch_to_save_a_jump() {
    check(
        "@main(x: int, y: int, b: bool) { br b .first .second;
           .first: z: int = id x; jmp .out; .second: z: int = id y;
           .out: print x; print y; print z; print x; print y; print z; }",
        &["1", "2", "true"],
        expect![[r#"
            @main(x: int, y: int, b: bool) {
              z: int = id x;
              br b .out .second;
            .second:
              z: int = id y;
            .out:
              print x;
              print y;
              print z;
              print x;
              print y;
              print z;
            }
        "#]],
    );
}

#[test]
fn repeated_code_reads_the_source_of_a_copy() {
    check(
        "@main(x: int, y: int, b: bool): int { br b .first .second;
           .first: z: int = id x; jmp .out; .second: z: int = id y;
           .out: print x y z; ret z; }",
        &["1", "2", "true"],
        expect![[r#"
            @main(x: int, y: int, b: bool): int {
              br b .first .second;
            .first:
              print x y x;
              ret x;
            .second:
              print x y y;
              ret y;
            }
        "#]],
    );
}

#[test]
fn a_longer_tail_is_repeated_in_a_loop() {
    check(
        "@main(x: int, n: int, b: bool) {
           .loop: br b .first .second; .first: print n; jmp .rest; .second: print b;
           .rest: print x; print x; print x; print x; x: int = add x x; c: bool = lt x n;
           br c .loop .out; .out: }",
        &["1", "3", "true"],
        expect![[r#"
            @main(x: int, n: int, b: bool) {
            .loop:
              br b .first .second;
            .first:
              print n;
              print x;
              print x;
              print x;
              print x;
              x: int = add x x;
              c: bool = lt x n;
              br c .loop .out;
            .second:
              print b;
              print x;
              print x;
              print x;
              print x;
              x: int = add x x;
              c: bool = lt x n;
              br c .loop .out;
            .out:
            }
        "#]],
    );
}

#[test]
fn a_function_that_may_trap_keeps_something_to_return() {
    let (mut module, _) = read_ovir(
        r#""core.func"() <{sym_name = "main", function_type = (i1, i64) -> i64}> ({
           ^entry(%ok: i1, %x: i64):
             "core.assert"(%ok) <{msg = "no"}> : (i1) -> ()
             "core.return"(%x) : (i64) -> ()
           }) : () -> ()"#,
    );
    ovir_bril::tune(&mut module);
    check_module(
        &module,
        &["true", "3"],
        expect![[r#"
        @main(ok: bool, x: int): int {
          br ok .b .b.1;
        .b:
          ret x;
        .b.1:
          v: int = const 0;
          v.1: int = div v v;
          print v.1;
          v.2: int = const 0;
          ret v.2;
        }
    "#]],
    );
}
