//! The code that the writer gives.

use crate::{located, ovir_main, read, read_ovir, rewritten, run, summary};
use expect_test::{Expect, expect};
use ovir_ir::{Module, Substitution};

/// Removes every `id`, as an optimizer would, which makes the ranges of a variable overlap.
pub fn propagate_copies(module: &mut Module) {
    for f in &mut module.functions {
        let mut replaced = Substitution::default();
        for copy in f.walk().filter(|&inst| f.op(inst) == &ovir_core::basic::ID) {
            replaced.replace(f.result(copy), f.operands(copy)[0]);
        }
        replaced.apply(f);
    }
}

pub fn check_module(module: &Module, args: &[&str], expected: Expect) {
    expected.assert_eq(&ovir_bril::write_text(module).unwrap());
    let ((before, _), (after, outcome)) = (run(module, args), run(&rewritten(module), args));
    assert_eq!(before, after);
    outcome.unwrap();
}

fn check(text: &str, args: &[&str], expected: Expect) {
    let mut module = read(text);
    propagate_copies(&mut module);
    check_module(&module, args, expected);
}

#[test]
fn a_while_loop_runs_no_jump() {
    check(
        "# ARGS: 3
         @main(n: int) { i: int = const 0; one: int = const 1;
           .test: done: bool = ge i n; more: bool = not done; br more .body .out;
           .body: print i; i: int = add i one; jmp .test; .out: ret; }",
        &["3"],
        expect![[r#"
            # ARGS: 3
            @main(n: int) {
              i: int = const 0;
              one: int = const 1;
              done: bool = ge i n;
              more: bool = not done;
              br more .body .out;
            .body:
              print i;
              i: int = add i one;
              done: bool = ge i n;
              more: bool = not done;
              br more .body .out;
            .out:
            }
        "#]],
    );
}

#[test]
fn the_swap_problem() {
    check(
        "@main(x: int, y: int) {
           .loop: print x y; t: int = id x; x: int = id y; y: int = id t;
           again: bool = gt x y; br again .loop .out; .out: }",
        &["1", "2"],
        expect![[r#"
            @main(x: int, y: int) {
              print x y;
              again: bool = gt y x;
              br again .b .out;
            .b:
              x.1: int = id x;
              x: int = id y;
              y: int = id x.1;
              print x y;
              again: bool = gt y x;
              br again .b .out;
            .out:
            }
        "#]],
    );
}

#[test]
fn the_lost_copy_problem() {
    check(
        "@main(x: int, n: int) {
           .loop: old: int = id x; x: int = add x x; again: bool = lt x n; br again .loop .out;
           .out: print old; }",
        &["1", "9"],
        expect![[r#"
            @main(x: int, n: int) {
              x.1: int = add x x;
              again: bool = lt x.1 n;
              br again .b .out;
            .b:
              x: int = id x.1;
              x.1: int = add x x;
              again: bool = lt x.1 n;
              br again .b .out;
            .out:
              print x;
            }
        "#]],
    );
}

#[test]
fn an_update_waits_for_the_reads_of_the_old_value() {
    check(
        "@main(i: int, sum: int, n: int) {
           .loop: old: int = id i; i: int = add i i; again: bool = lt i n; sum: int = add sum old;
           br again .loop .out; .out: print sum; }",
        &["1", "0", "9"],
        expect![[r#"
            @main(i: int, sum: int, n: int) {
            .loop:
              sum: int = add sum i;
              i: int = add i i;
              again: bool = lt i n;
              br again .loop .out;
            .out:
              print sum;
            }
        "#]],
    );
}

#[test]
fn keeping_the_previous_value_costs_one_copy() {
    check(
        "@main(previous: int, x: int, n: int) {
           .loop: print previous; previous: int = id x; x: int = add x x; again: bool = lt x n;
           br again .loop .out; .out: }",
        &["0", "1", "9"],
        expect![[r#"
            @main(previous: int, x: int, n: int) {
            .loop:
              print previous;
              previous: int = id x;
              x: int = add x x;
              again: bool = lt x n;
              br again .loop .out;
            .out:
            }
        "#]],
    );
}

#[test]
fn an_undefined_value_gets_one_only_if_it_is_read() {
    check(
        "@main(b: bool) { br b .set .join;
           .set: n: int = const 1; p: ptr<int> = alloc n; .join: br b .use .out; .use: free p; .out: }",
        &["false"],
        expect![[r#"
            @main(b: bool) {
              v: int = const 1;
              p: ptr<int> = alloc v;
              free p;
              br b .set .join;
            .set:
              n: int = const 1;
              p: ptr<int> = alloc n;
            .join:
              br b .use .out;
            .use:
              free p;
            .out:
            }
        "#]],
    );
    check(
        "@main(b: bool) { x: int = undef; set y x; y: int = get; print b; }",
        &["true"],
        expect![[r#"
            @main(b: bool) {
              print b;
            }
        "#]],
    );
}

#[test]
fn structured_ops_become_branches() {
    let body = r#"
        %zero = "core.const"() <{value = 0 : index}> : () -> index
        %one = "core.const"() <{value = 1 : index}> : () -> index
        %sum = "direct.for"(%zero, %p0, %one, %zero) ({
        ^body(%i: index, %partial: index):
          %term = "direct.switch"(%i) <{cases = array<i64: 2>}> ({
            "direct.yield"(%i) : (index) -> ()
          }, {
            "direct.yield"(%p0) : (index) -> ()
          }) : (index) -> index
          %0 = "core.add"(%partial, %term) : (index, index) -> index
          "direct.yield"(%0) : (index) -> ()
        }) : (index, index, index, index) -> index
        "mem.print"(%sum) : (index) -> ()"#;
    check_module(
        &read_ovir(&ovir_main(&["index"], body)).0,
        &["5"],
        expect![[r#"
            @main(p0: int) {
              i: int = const 0;
              one: int = const 1;
              v: bool = lt i p0;
              br v .b .b.1;
            .b.3:
              term: int = id p0;
              sum: int = add sum term;
              i: int = add i one;
              v.1: bool = lt i p0;
              br v.1 .body .b.2;
            .b.4:
              sum: int = add sum i;
              i: int = add i one;
              v.1: bool = lt i p0;
              br v.1 .body .b.2;
            .b:
              sum: int = const 0;
            .body:
              v.2: int = const 2;
              v.3: bool = eq i v.2;
              br v.3 .b.3 .b.4;
            .b.1:
              sum: int = const 0;
            .b.2:
              print sum;
            }
        "#]],
    );
}

#[test]
fn written_text_is_written_the_same_again() {
    let text = "@f(n: int): int { i: int = const 0;
        .test: old: int = id i; c: bool = lt old n; br c .body .out;
        .body: i: int = add old n; print old; br c .test .negate;
        .negate: i: int = sub n i; jmp .done; .out: i: int = const 4; .done: ret i; }";
    let once = ovir_bril::write_text(&read(text)).unwrap();
    assert_eq!(ovir_bril::write_text(&read(&once)).unwrap(), once);
}

#[test]
fn a_failed_check_still_stops_the_program() {
    let body = r#""core.assert"(%p0) <{msg = "no"}> : (i1) -> ()  "mem.print"(%p0) : (i1) -> ()"#;
    let written = rewritten(&read_ovir(&ovir_main(&["i1"], body)).0);
    expect!["[true] in 2"].assert_eq(&summary(&written, &["true"]));
    expect!["[] then division by zero (the operands are 0 and 0)"]
        .assert_eq(&summary(&written, &["false"]));
}

#[test]
fn names_are_made_legal_and_distinct() {
    let json = r#"{"functions": [
        {"name": "a b", "args": [{"name": "1", "type": "int"}, {"name": "_1", "type": "bool"}]},
        {"name": "a_b"}, {"name": "é", "instrs": [{"op": "call", "funcs": ["a_b"]}]}]}"#;
    let module = crate::read_named("test.json", json).unwrap();
    expect![[r#"
        @a_b(_1: int, _1.1: bool) {
        }

        @a_b.1 {
        }

        @__ {
          call @a_b.1;
        }
    "#]]
    .assert_eq(&ovir_bril::write_text(&module).unwrap());
}

#[test]
fn what_bril_cannot_express() {
    let texts = [
        ovir_main(&["i32"], ""),
        ovir_main(&["i64"], r#"%x = "core.shl"(%p0, %p0) : (i64, i64) -> i64"#),
        ovir_main(&["i64"], r#"%x = "core.sitofp"(%p0) : (i64) -> f64"#),
        ovir_main(&[], r#"%x = "mem.slot"() : () -> !mem.ptr<i64>"#),
        ovir_main(&[], r#""other.op"() : () -> ()"#),
        r#""other.op"() : () -> ()"#.into(),
        r#""core.func"() <{sym_name = "f", function_type = () -> ()}> ({}) : () -> ()"#.into(),
    ];
    let error = |text: &String| {
        let (module, sources) = read_ovir(text);
        located(&ovir_bril::write_text(&module).unwrap_err(), &sources) + "\n"
    };
    expect![[r#"
        2:8: Bril cannot express the type i32; it has only i64, index, i1, f64, characters and pointers
        3:6: Bril cannot express `core.shl` on i64
        3:6: Bril cannot express `core.sitofp` from i64 to f64
        3:6: Bril cannot express `mem.slot`
        3:1: Bril cannot express `other.op`
        1:1: Bril cannot hold `other.op` outside a function
        1:1: Bril cannot express `@f`, which has no body
    "#]].assert_eq(&texts.iter().map(error).collect::<String>());
}
