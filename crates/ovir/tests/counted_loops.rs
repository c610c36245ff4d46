//! Every kind of counted loop on `i8`, where counters soon wrap, before and after the passes that
//! reason about its trips.

use ovir::interp::{Datum, Limits, Program};
use ovir::ir::Module;
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const STEPS: [i8; 7] = [1, -1, 2, -4, 3, -7, 64];
const ENDS: [i8; 8] = [0, 1, 13, -1, -6, 125, 127, -128];

/// A loop from `%a` to `%bound`, which sums its counter and the square of that.
fn text(shape: usize, predicate: &str, step: i8, bound: Option<i8>) -> String {
    let bound = bound.map_or("core.id %b".into(), |bound| format!("core.const {bound}"));
    let body = "%square = core.mul %i, %i : i8
                %term = core.add %square, %i : i8
                %more = core.add %sum, %term : i8
                %next = core.add %i, %step : i8";
    let start = "core.jump ^top(%a, %b : i8, i8)\n^top(%i: i8, %sum: i8):";
    let code = match shape {
        0 => format!(
            "{start} %on = core.{predicate} %i, %bound : i8
             core.branch %on, ^body, ^done
             ^body: {body}
             core.jump ^top(%next, %more : i8, i8)
             ^done: core.return %i, %sum : i8, i8"
        ),
        1 => format!(
            "{start} {body}
             %off = core.{predicate} %bound, %next : i8
             core.branch %off, ^done, ^top(%next, %more : i8, i8)
             ^done: core.return %i, %more : i8, i8"
        ),
        _ => format!(
            "%last = direct.for {} %i = %a to %bound step %step iter_args(%sum = %b) -> (i8) : i8 {{
               {body}
               direct.yield %more : i8
             }}
             core.return %a, %last : i8, i8",
            if predicate == "ult" { "unsigned" } else { "" }
        ),
    };
    format!(
        "core.func @main(%a: i8, %b: i8) -> (i8, i8) {{
           %step = core.const {step} : i8
           %bound = {bound} : i8
           {code}
         }}"
    )
}

/// What it returns on each pair of ends, where it returns.
fn results(module: &Module) -> Vec<Option<Vec<Datum>>> {
    let program = Program::new(module).unwrap();
    let main = program.entry("main").unwrap();
    // A counter has only 256 values.
    let limits = Limits { steps: 2000, ..Limits::default() };
    let run = |ends: [i8; 2]| {
        let args = main.parse_args(&ends.map(|end| end.to_string())).unwrap();
        main.run(&args, &limits, &mut std::io::sink()).ok().map(|outcome| outcome.results)
    };
    ENDS.iter().flat_map(|&a| ENDS.map(|b| run([a, b]))).collect()
}

#[test]
fn closed_forms_agree_wherever_the_loop_ends() {
    let mut bench = Workbench::new();
    let pipeline = bench
        .pipeline(
            "simplify,saturate{iterations=0},closed-forms",
            &Settings::default(),
            Format::Ovir,
        )
        .unwrap();
    let mut replaced = 0;
    for (shape, predicate) in (0..3).flat_map(|shape| PREDICATES.map(|it| (shape, it))) {
        let is_repeat = shape == 2 && !["slt", "ult"].contains(&predicate);
        for step in STEPS.into_iter().filter(|_| !is_repeat) {
            for bound in [None, Some(13), Some(126), Some(-2)] {
                let text = text(shape, predicate, step, bound);
                let source = bench.read_text("loop", &text, Format::Ovir).unwrap();
                let mut module = source.clone();
                Manager::default().run(&pipeline, &mut module).unwrap();
                let f = &module.functions[0];
                if f.walk_blocks().len() > 1 {
                    continue;
                }
                replaced += 1;
                for (before, after) in results(&source).into_iter().zip(results(&module)) {
                    assert!(before.is_none() || before == after, "{before:?} {after:?}\n{text}");
                }
            }
        }
    }
    assert!(replaced > 150, "only {replaced} loops were replaced");
}
