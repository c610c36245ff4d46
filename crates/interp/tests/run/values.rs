//! Arguments, results and printing.

use crate::{bril, mlir};
use expect_test::expect;
use ovir_interp::{Datum, Limits, Program, Stop};
use ovir_ir::Type;

/// The result of returning `arg`, read as a `ty`.
fn echo(ty: &str, arg: &str) -> String {
    mlir(&format!("func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}")).args(&[arg]).run()
}

#[test]
fn arguments_are_read_by_type() {
    for (ty, arg, result) in [
        ("i8", "255", "-1"),
        ("i8", "-128", "-128"),
        ("index", "18446744073709551615", "-1"),
        ("i1", "true", "-1"),
        ("f32", "0.1", "0.10000000149011612"),
        ("f32", "1.00000005960464477539062500001", "1.00000011920928955"),
        ("f16", "1e5", "Infinity"),
        ("f64", "-inf", "-Infinity"),
        ("!core.char", "é", "é"),
    ] {
        assert_eq!(echo(ty, arg).trim_end(), result);
    }
}

#[test]
fn bad_arguments_say_what_is_needed() {
    let bad =
        [("i8", "256"), ("i1", "yes"), ("f32", "1,5"), ("!core.char", "ab"), ("memref<i8>", "0")];
    expect![[r#"
        error at 1:1: `@main` got `256` as argument 1, but needs an integer from -128 to 255
        error at 1:1: `@main` got `yes` as argument 1, but needs `true` or `false`
        error at 1:1: `@main` got `1,5` as argument 1, but needs a number
        error at 1:1: `@main` got `ab` as argument 1, but needs one character
        error at 1:1: `@main` got `0` as argument 1, but needs a memref<i8>, which cannot be written as an argument
    "#]].assert_eq(&bad.map(|(ty, arg)| echo(ty, arg)).concat());
    expect![[r#"
        error at 1:1: `@main` takes 2 arguments (i64, f64), but got 1
    "#]]
    .assert_eq(&bril("@main(n: int, x: float) {}").args(&["1"]).run());
}

#[test]
fn the_entry_must_be_defined() {
    expect![[r#"
        error: there is no function `@main` to run; did you mean `mian`?
    "#]]
    .assert_eq(&bril("@mian {}").run());
    expect![[r#"
        error at 1:1: `@main` is only declared, so it cannot be run
    "#]]
    .assert_eq(&mlir("func.func private @main()").run());
}

#[test]
fn floats_print_as_in_c() {
    for (x, text) in [
        (-0.0, "-0.00000000000000000"),
        (-0.3, "-0.29999999999999999"),
        (f64::NAN, "NaN"),
        (9999999999.5, "9999999999.50000000000000000"),
        (1e10f64.next_down(), "9.99999999999999809e+09"),
        (1e10, "1.00000000000000000e+10"),
        (2e-10, "0.00000000020000000"),
        (-1e-10, "-1.00000000000000004e-10"),
        (5e-324, "4.94065645841246544e-324"),
        // Ties go to the even digit.
        (1.0 / 262144.0, "0.00000381469726562"),
        (3.0 / 262144.0, "0.00001144409179688"),
        (1e10 + 1.0 / 256.0, "1.00000000000039062e+10"),
    ] {
        assert_eq!(Datum::new(Type::F64, x.to_bits()).to_string(), text);
    }
}

#[test]
fn print_writes_one_line() {
    let text = "@main(n: int, b: bool, c: char, x: float) { print n b c x; print; }";
    let output = bril(text).args(&["-7", "true", "λ", "2"]).run();
    assert_eq!(output, "-7 true λ 2.00000000000000000\n\n");
}

#[test]
fn all_nans_are_equal_and_zeros_are_not() {
    let float = |x: f64| Datum::new(Type::F64, x.to_bits());
    assert_eq!(float(f64::NAN), float(-f64::NAN));
    assert_ne!(float(0.0), float(-0.0));
    assert_ne!(float(0.0), Datum::new(Type::I64, 0));
}

#[test]
fn a_program_runs_again_after_a_stop() {
    let case = bril("@main(n: int) { print n; }");
    let program = Program::new(&case.module).unwrap();
    let main = program.entry("@main").unwrap();
    let (limits, args) = (Limits::default(), [Datum::new(Type::I64, 1234)]);
    let (mut full, mut roomy) = (&mut [0u8; 2][..], Vec::new());
    assert!(matches!(main.run(&args, &limits, &mut full), Err(Stop::Output(_))));
    assert!(matches!(main.run(&[], &limits, &mut roomy), Err(Stop::CannotRun(_))));
    assert_eq!(main.run(&args, &limits, &mut roomy).unwrap().executed, 1);
    assert_eq!(roomy, b"1234\n");
}

#[test]
fn extended_arithmetic_gives_both_results() {
    let text = r#"
        func.func @main(%a: i8, %b: i8) -> (i8, i1, i8, i8, i8, i8) {
          %sum, %carry = arith.addui_extended %a, %b : i8, i1
          %s:2 = arith.mulsi_extended %a, %b : i8
          %u:2 = arith.mului_extended %a, %b : i8
          return %sum, %carry, %s#0, %s#1, %u#0, %u#1 : i8, i1, i8, i8, i8, i8
        }"#;
    let run = |args: &[&str]| mlir(text).args(args).run().replace('\n', " ");
    assert_eq!(run(&["200", "100"]), "44 -1 32 -22 32 78 ");
    assert_eq!(run(&["3", "0"]), "3 0 0 0 0 0 ");
}
