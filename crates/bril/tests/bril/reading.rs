//! What programs mean once read, and the errors for those that are wrong.

use crate::{read, read_named, summary};
use expect_test::{Expect, expect};

/// Runs a `@main(b: bool)` with each truth.
fn check_runs(body: &str, expected: Expect) {
    let module = read(&format!("@main(b: bool) {{ {body} }}"));
    let [yes, no] = ["true", "false"].map(|truth| summary(&module, &[truth]));
    expected.assert_eq(&format!("{yes} | {no}"));
}

fn check_errors(name: &str, texts: &[&str], expected: Expect) {
    let error = |text: &&str| read_named(name, text).err().unwrap_or("accepted".into()) + "\n";
    expected.assert_eq(&texts.iter().map(error).collect::<String>());
}

const EVERY_FORM: &str = "# ARGS: 3\n\
    @main(n: int) { # é\n\
      p: ptr<ptr<char>> = alloc n; c: char = const '🐶'; t: char = const '\\t';\n\
      x: float = const -.5e1; y: float = const 2; no: bool = const false;\n\
      br no .a.1 .%b; .a.1: ret; .%b: m: int = call @twice n; print c t x y m; free p;\n\
    }\n\
    @twice(n: int): int { n: int = add n n; ret n; }";

#[test]
fn each_instruction_counts_once() {
    check_runs(
        "nop; c: bool = not b; .a: d: bool = id c; .b: print d;",
        expect!["[false] in 4 | [true] in 4"],
    );
    check_runs("br b .a .b; .a: jmp .b; nop; .b: ret;", expect!["[] in 3 | [] in 2"]);
    check_runs(
        "u: int = undef; set x u; x: int = get; set unread b;",
        expect!["[] in 4 | [] in 4"],
    );
}

#[test]
fn an_unassigned_variable_traps_only_where_it_is_read() {
    check_runs(
        "br b .a .b; .a: x: int = const 1; .b: print b; y: int = id x;",
        expect!["[true] in 4 | [false] then `x` is read before it is assigned"],
    );
    check_runs(
        "br b .a .b; .a: x: int = const 1; .b: br b .c .d; .c: print x; .d:",
        expect!["[1] in 4 | [] in 2"],
    );
    check_runs(
        "br b .a .b; .a: set x b; .b: x: bool = get;",
        expect!["[] in 3 | [] then `get` of `x` comes before any `set`"],
    );
    check_runs(
        "x: int = undef; br b .a .b; .a: x: int = const 1; .b: y: int = id x; print b; print y;",
        expect!["[true, 1] in 6 | [false] then `y` is `undef`, which may only be copied"],
    );
}

#[test]
fn a_failed_guard_restores_variables_but_not_the_heap() {
    check_runs(
        "x: int = const 1; p: ptr<int> = alloc x; speculate; x: int = const 2; store p x;
         guard b .out; commit; .out: y: int = load p; print x y; free p;",
        expect!["[2 2] in 10 | [1 2] in 9"],
    );
    check_runs(
        "speculate; x: int = const 2; guard b .out; commit; .out: print x;",
        expect!["[2] in 5 | [] then `x` is read before it is assigned"],
    );
    check_runs(
        "x: int = const 1; speculate; x: int = const 2; speculate; x: int = const 3;
         guard b .inner; .inner: print x; guard b .outer; commit; .outer: print x;",
        expect!["[3, 3] in 10 | [2, 1] in 9"],
    );
}

#[test]
fn speculation_errors_depend_on_the_path() {
    check_runs(
        "br b .a .b; .a: speculate; .b: commit;",
        expect!["[] in 3 | [] then `commit` has no speculation to end"],
    );
    check_runs(
        "br b .a .b; .a: speculate; .b: ret;",
        expect!["[] then `ret` is not allowed during speculation | [] in 2"],
    );
    check_runs(
        "br b .a .b; .a: speculate; .b:",
        expect!["[] then `@main` ends during speculation | [] in 1"],
    );
    check_runs(
        "guard b .a; .a:",
        expect!["[] in 1 | [] then `guard` failed with no speculation to abort"],
    );
}

#[test]
fn a_missing_ret_traps_only_when_reached() {
    check_runs(
        "c: bool = call @f b; } @f(b: bool): bool { br b .a .b; .a: ret b; .b:",
        expect!["[] in 3 | [] then `@f` ends without returning its bool"],
    );
    expect!["[] in 1"].assert_eq(&summary(&read("@main: int { nop; }"), &[]));
}

#[test]
fn only_main_is_public_if_there_is_one() {
    let privacy = |text| read(text).functions.iter().map(|f| f.is_private()).collect::<Vec<_>>();
    assert_eq!(privacy("@f {} @main {}"), [true, false]);
    assert_eq!(privacy("@f {} @g {}"), [false, false]);
}

#[test]
fn line_ends_and_formats_do_not_matter() {
    let module = read(EVERY_FORM);
    expect!["[🐶 	 -5.00000000000000000 2.00000000000000000 6] in 12"]
        .assert_eq(&summary(&module, &["3"]));
    let text = ovir_bril::write_text(&module).unwrap();
    let windows = read(&EVERY_FORM.replace('\n', "\r\n\t"));
    assert_eq!(ovir_bril::write_text(&windows).unwrap(), text);
    let json = read_named("test.json", &ovir_bril::write_json(&module).unwrap()).unwrap();
    assert_eq!(summary(&json, &["3"]), summary(&read(&text), &["3"]));
}

#[test]
fn a_file_cut_short_gets_a_located_error() {
    let json = ovir_bril::write_json(&read(EVERY_FORM)).unwrap();
    for (name, text) in [("test.bril", EVERY_FORM), ("test.json", json.trim_end())] {
        for (end, _) in text.char_indices().skip_while(|&(_, c)| c != '{') {
            assert!(read_named(name, &text[..end]).is_err(), "{}", &text[..end]);
        }
    }
}

#[test]
fn wrong_text() {
    let deep = format!("@f(p: {}int{}) {{}}", "ptr<".repeat(101), ">".repeat(101));
    let texts = [
        "main {}",
        "@f { print",
        "@f { x: int = const 1 }",
        "@f { x = const 1; }",
        "@f { x: itn = const 1; }",
        "@f { x: int = const 1.5; }",
        "@f { x: int = const 99999999999999999999; }",
        "@f { x: char = const 'ab'; }",
        "@f { print é; }",
        "@f(x: int, x: int) {}",
        "@f(x: int) { y: int = mull x x; }",
        "@f(x: int) { y: int = phi x .a; .a: }",
        "@f(count: int) { print coutn; }",
        "@f { jmp .lop; .loop: }",
        "@f { .a: .a: }",
        "@f(b: bool) { br b .a; .a: }",
        "@f(x: int) { x: bool = eq x x; }",
        "@f(x: int) { add x x; }",
        "@f(x: int) { y: int = print x; }",
        "@f(x: int) { y: int = load x; }",
        "@f(p: ptr<int>, x: float) { store p x; }",
        "@f(x: int) { p: int = alloc x; }",
        "@f(x: int) { call @f; }",
        "@fib { call @fibb; }",
        "@f {} @f {}",
        "@f: int { ret; }",
        "@f(x: int) { ret x; }",
        "@f: int {}",
        "@f { .a: speculate; jmp .a; }",
        &deep,
    ];
    check_errors(
        "test.bril",
        &texts,
        expect![[r#"
            1:1: expected a function such as `@main`, found `main`
            1:11: expected a variable or `;`, but the file ends; is it cut short?
            1:23: expected `;`, found `}`
            1:6: `x` needs a type, as in `x: int = ...`
            1:9: unknown type `itn`; did you mean `int`?
            1:6: `x` is int, but `const 1.5` gives float
            1:21: this does not fit in 64 bits
            1:22: expected a number, a character, `true` or `false`, found `'a`
            1:12: expected a variable or `;`, found `é`
            1:12: `@f` has two parameters called `x`
            1:14: unknown operation `mull`; did you mean `mul`?
            1:14: unknown operation `phi`; Bril's SSA form now uses `set` and `get`
            1:24: the variable `coutn` is never assigned; did you mean `count`?
            1:10: `@f` has no label `.lop`; did you mean `loop`?
            1:10: the label `.a` is defined twice
            1:15: `br` takes 2 labels, but has 1
            1:14: `x` cannot have both the types int and bool
            1:14: `add` gives a value, which needs a destination
            1:14: `print` gives no value to assign to `y`
            1:28: `x` is int, but `load` needs a pointer
            1:37: `x` is float, but `store` needs int
            1:14: `p` is int, but `alloc` gives a pointer
            1:14: `@f` takes 1 argument, but has 0
            1:13: this program has no function `@fibb`; did you mean `fib`?
            1:7: `@f` is defined twice
            1:11: `ret` needs a value: `@f` returns int
            1:14: `ret` has a value, but `@f` has no return type
            1:1: `@f` returns int, but has no `ret`
            1:10: speculation may nest more than 16 deep here
            1:411: this type nests more than 100 pointers
        "#]],
    );
}

#[test]
fn wrong_json() {
    let with = |instr| format!("{{\"functions\": [{{\"name\": \"f\", \"instrs\": [\n{instr}]}}]}}");
    let texts = [
        "",
        "{}",
        r#"{"functions": [1]}"#,
        r#"{"functions": [], }"#,
        &with("{}"),
        &with(r#"{"op": 3}"#),
        &with(r#"{"op": "print", "args": "x"}"#),
        &with(r#"{"op": "print", "args": ["\u0078"]}"#),
        &with(r#"{"op": "const", "dest": "x", "value": 1}"#),
        &with(r#"{"op": "const", "dest": "x", "type": "int"}"#),
        &with(r#"{"op": "const", "dest": "x", "type": "int", "value": []}"#),
        &with(r#"{"op": "const", "dest": "x", "type": "char", "value": "ab"}"#),
        &with(r#"{"op": "undef", "dest": "x", "type": {"ref": "int"}}"#),
    ];
    check_errors(
        "test.json",
        &texts,
        expect![[r#"
        1:1: the JSON ends early; is the file cut short?
        1:2: missing field `functions`
        1:16: invalid type: integer `1`, expected a function
        1:19: trailing comma
        2:1: this needs an `op` or a `label`
        2:8: invalid type: integer `3`, expected a string
        2:27: invalid type: string "x", expected a sequence
        2:26: the variable `x` is never assigned
        2:25: `x` needs a `type`
        2:1: `const` takes 1 value, but has 0
        2:54: expected a number, a character, `true` or `false`
        2:58: invalid value: string "ab", expected a character
        2:51: missing field `ptr`
    "#]],
    );
}
