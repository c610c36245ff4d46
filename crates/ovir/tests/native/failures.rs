//! Each way in which native code stops early.

use crate::Subject;
use ovir::interp::{Limits, Stop};

/// The body of a `@main(%n: i64)` that has printed `%n`, its argument, its error and its exit status.
const CASES: &[(&str, &str, &str, i32)] = &[
    (
        "%k = core.const -7 : i64\n%x = core.sdiv %k, %n : i64",
        "0",
        "(the operands are -7 and 0)",
        1,
    ),
    ("%b = core.trunc %n : i64 to i8\n%x = core.urem %b, %b : i8", "256", "division by zero", 1),
    ("%c = core.int_to_char %n : i64", "55296", "(the operand is 55296)", 1),
    ("%x = core.check_upper %n, %n : i64, \"100%s \\22\\\\ é\"", "1", "failed: 100%s \"\\ é", 1),
    ("%p = mem.alloc(%n) : !mem.ptr<i8>", "0", "a size of 0; the least is 1", 1),
    (
        "%i = core.index_cast %n : i64 to index\n%p = mem.slot(%i) : memref<?xi8>",
        "-1",
        "a size of -1; the least is 0",
        1,
    ),
    ("%p = mem.alloc(%n) : !mem.ptr<i64>", "2305843009213693953", "out of memory", 1),
    ("%p = mem.slot(%n) : !mem.ptr<i16>", "9223372036854775807", "out of memory", 1),
    ("%f = core.undef : () -> ()\ndirect.call_value %f() : () -> ()", "1", "undefined function", 1),
    ("direct.call @declared() : () -> ()", "1", "`@declared`, which has no body", 2),
    ("\"other.op\"() : () -> ()", "1", "cannot run `other.op`", 2),
    ("%t = core.undef : tensor<2xi8>", "1", "on the type tensor<2xi8>", 2),
    ("direct.call @runaway() : () -> ()", "1", "calls are nested", 1),
];

fn subject(body: &str) -> Subject {
    Subject::new(&format!(
        "core.func private @declared()
        core.func private @runaway() {{
          direct.call @runaway() : () -> ()
          core.return
        }}
        core.func @main(%n: i64) {{
          mem.print %n : i64
          {body}
          core.return
        }}"
    ))
}

#[test]
fn the_jit_stops_as_the_interpreter_does() {
    let limits = Limits { call_depth: 1000, ..Limits::default() };
    for &(body, arg, error, _) in CASES {
        let subject = subject(body);
        let found = subject.jit(&[arg], &limits);
        assert!(found.contains(error), "{found}");
        assert_eq!(found, subject.interpret(&[arg], &limits));
    }
}

#[test]
#[ignore = "needs clang"]
fn an_executable_stops_at_the_same_place() {
    let limits = Limits { call_depth: 1000, ..Limits::default() };
    for &(body, arg, error, status) in CASES {
        let subject = subject(body);
        let ((found, code), expected) =
            (subject.clang("-O0", &[arg]), subject.interpret(&[arg], &limits));
        assert!(found.contains(error) && code == Some(status), "{code:?} {found}");
        // Its limits are its machine's, so it words those otherwise.
        assert_eq!(found.split(error).next(), expected.split(error).next());
    }
}

#[test]
fn the_stack_counts_against_the_limit_on_memory() {
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    let found = subject("direct.call @runaway() : () -> ()").jit(&["1"], &limits);
    assert!(found.ends_with("error: out of memory; the limit is 1 MiB\n"), "{found}");
}

#[test]
fn a_failed_write_ends_the_run() {
    let arg = ovir::interp::Datum::new(ovir::ir::Type::I64, 1);
    let stop =
        subject("").compile().run_trusted(&[arg], &Limits::default(), &mut &mut [0u8; 0][..]);
    assert!(matches!(stop, Err(Stop::Output(_))));
}

#[test]
fn a_second_free_points_to_the_interpreter() {
    let free = "mem.free %p : !mem.ptr<i8>\n";
    let subject = subject(&format!("%p = mem.alloc(%n) : !mem.ptr<i8>\n{free}{free}"));
    for size in ["1", "100000000"] {
        let found = subject.jit(&[size], &Limits::default());
        assert!(found.contains("frees memory twice") && found.contains("interpreter"), "{found}");
    }
}
