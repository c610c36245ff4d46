//! Inputs that are large in one direction.

use crate::{CUSTOM, GENERIC, on_threads, to_upstream};
use ovir_syntax::MAX_DEPTH;

fn check_stable(text: &str) {
    let written = to_upstream(text, CUSTOM).unwrap();
    assert!(to_upstream(&to_upstream(&written, GENERIC).unwrap(), CUSTOM).unwrap() == written);
}

fn nested(depth: usize) -> String {
    let (open, close) = ("scf.if %c {\n".repeat(depth), "}\n".repeat(depth));
    format!("func.func @f(%c: i1) {{\n{open}{close}return }}")
}

#[test]
fn regions_nest_up_to_the_limit() {
    on_threads(2, || {
        let written = to_upstream(&nested(4500), CUSTOM).unwrap();
        assert_eq!(written.matches("scf.if").count(), 4500);
        let error = to_upstream(&nested(100 * MAX_DEPTH), CUSTOM).unwrap_err();
        assert!(error.contains("nested past the limit of 5000 levels"), "{error}");
    });
}

#[test]
fn blocks_may_use_values_from_far_ahead() {
    let block = |i| format!("^b{i}: %v{i} = arith.addi %v{}, %a : i32 cf.br ^b{}\n", i - 1, i + 1);
    let blocks: String = (1..10_000).rev().map(block).collect();
    check_stable(&format!(
        "func.func @f(%a: i32, %v0: i32) {{ cf.br ^b1\n{blocks}^b10000: return }}"
    ));
}

#[test]
fn a_switch_may_have_many_cases() {
    let cases: String = (0..10_000).map(|case| format!(", {case}: ^end(%a : i32)")).collect();
    check_stable(&format!(
        "func.func @f(%a: i32) {{ cf.switch %a : i32, [default: ^end(%a : i32){cases}]
         ^end(%b: i32): return }}"
    ));
}

#[test]
fn output_is_the_same_at_any_thread_count() {
    let function = |index: usize| {
        let space = " ".repeat((index + 1) % 3);
        format!(
            "func.func @f{index}(%p: !other.t<a,{space}b>) {{ %0 = arith.constant {index} return }}\n"
        )
    };
    let text: String = (0..300).map(function).collect();
    let [one, many] =
        [1, 8].map(|threads| on_threads(threads, || to_upstream(&text, CUSTOM).unwrap()));
    assert_eq!(one, many);
    assert_eq!(one.matches("!other.t<a, b>").count(), 300);
}
