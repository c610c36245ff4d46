//! Writing keeps the behaviour of random programs, irreducible ones included.

use crate::writing::propagate_copies;
use crate::{read, rewritten, run};
use ovir_interp::Stop;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const VARIABLES: usize = 4;
const LABELS: usize = 6;

fn instruction() -> impl Strategy<Value = String> {
    (0..18, 0..VARIABLES, 0..VARIABLES, 0..VARIABLES).prop_map(|(kind, a, b, c)| match kind {
        0..4 => format!("v{a}: int = id v{b};"),
        4 => format!("v{a}: int = const {b};"),
        5 => format!("v{a}: int = add v{b} v{c};"),
        6 => format!("v{a}: int = sub v{b} v{c};"),
        7 => format!("c: bool = lt v{a} v{b};"),
        8 => "c: bool = not c;".into(),
        9 => format!("old: int = load p; store p v{b}; v{a}: int = id old;"),
        10 => format!("print v{a} v{b};"),
        11 => format!("d: bool = eq v{a} v{b}; c: bool = and c d;"),
        12 => format!("d: bool = gt v{a} one; e: bool = lt v{b} v{c}; c: bool = or d e;"),
        13 => format!("k: int = const {b}; c: bool = eq v{a} k;"),
        14 => format!("c: bool = const {};", a % 2 == 0),
        15 => format!("v{a}: int = call @count v{b};"),
        16 => format!("t: int = add v{a} v{b}; v{c}: int = sub t v{a}; v{a}: int = id t;"),
        _ => format!("t: int = id v{a}; v{a}: int = id v{b}; v{b}: int = id t;"),
    })
}

fn block() -> impl Strategy<Value = String> {
    let exit = (0..6, 0..LABELS, 0..LABELS).prop_map(|(kind, a, b)| match kind {
        0 => format!("jmp .l{a};"),
        1 => format!("br c .l{a} .l{b};"),
        2 | 3 => format!("n: int = sub n one; go: bool = gt n one; br go .l{a} .l{};", LABELS - 1),
        _ => String::new(),
    });
    (prop::collection::vec(instruction(), 0..5), exit)
        .prop_map(|(body, exit)| body.concat() + &exit)
}

/// The last variable starts unassigned.
fn program() -> impl Strategy<Value = String> {
    prop::collection::vec(block(), LABELS - 1).prop_map(|blocks| {
        let blocks =
            blocks.iter().enumerate().map(|(index, block)| format!(".l{index}: {block}\n"));
        format!(
            "@main(v0: int, v1: int, c: bool) {{
               one: int = const 1; n: int = const 9; v2: int = const 7;
               p: ptr<int> = alloc one; store p n;\n{}
               .l{}: print v0 v1 v2; free p; ret; v3: int = const 0;
             }}
             @count(n: int): int {{
               two: int = const 2; small: bool = lt n two; br small .stop .more;
               .more: big: int = const 50; n: int = div n big; m: int = call @count n;
               two: int = add two m; .stop: ret two;
             }}",
            blocks.collect::<String>(),
            LABELS - 1
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn writing_keeps_behaviour(text in program(), propagates: bool, tunes: bool, truth: bool) {
        let args = ["3", "50", if truth { "true" } else { "false" }];
        let mut module = read(&text);
        let (expected, before) = run(&module, &args);
        if propagates {
            propagate_copies(&mut module);
        }
        if tunes {
            ovir_bril::tune(&mut module);
        }
        let (printed, after) = run(&rewritten(&module), &args);
        // Even where the source reads an unassigned variable, the result must not.
        prop_assert!(!matches!(after, Err(Stop::Trap(_))), "{after:?}");
        if before.is_ok() {
            prop_assert!(after.is_ok());
            prop_assert_eq!(printed, expected);
        } else {
            prop_assert!(printed.starts_with(&expected) || expected.starts_with(&printed));
        }
    }
}
