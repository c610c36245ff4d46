//! What the machine form decides about calls and memory, and what the JIT promises between runs.

use crate::Subject;
use ovir::interp::{Datum, Limits};
use ovir::ir::Type;

/// Mutual tail calls with more arguments and results than registers hold, and a slot on the heap.
const TAIL_CALLS: &str = "
core.func @printf(%n: i64, %a: i64) -> (i64, f32, i1, f16, i8) {
  %one = core.const 1 : i64
  %less = core.sub %n, %one : i64
  %sum = core.add %a, %n : i64
  %big = mem.slot() : memref<600xi64>
  %next = core.function @malloc : (i64, i64, i64, i64, i64, i64, i64, i64, i64) -> (i64, f32, i1, f16, i8)
  core.call_value %next(%less, %n, %n, %n, %n, %n, %n, %n, %sum : i64, i64, i64, i64, i64, i64, i64, i64, i64)
    then return : (i64, i64, i64, i64, i64, i64, i64, i64, i64) -> (i64, f32, i1, f16, i8)
}
core.func @malloc(%n: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64, %h: i64, %a: i64)
    -> (i64, f32, i1, f16, i8) {
  %zero = core.const 0 : i64
  %is_done = core.eq %n, %zero : i64
  core.branch %is_done, ^done, ^again
^again:
  core.call @printf(%n, %a : i64, i64) then return
^done:
  %x = core.const -1.5 : f32
  %y = core.const 0.25 : f16
  %z = core.const -3 : i8
  core.return %a, %x, %is_done, %y, %z : i64, f32, i1, f16, i8
}
core.func @main(%n: i64) -> (i64, f32, i1, f16, i8) {
  core.call @printf(%n, %n : i64, i64) then return
}";

const DEEP: &str = "
core.func @main(%n: i64) -> i64 {
  %zero = core.const 0 : i64
  %one = core.const 1 : i64
  %is_done = core.eq %n, %zero : i64
  core.branch %is_done, ^done, ^again
^again:
  %less = core.sub %n, %one : i64
  %rest = direct.call @main(%less) : (i64) -> i64
  %sum = core.add %rest, %n : i64
  core.return %sum : i64
^done:
  core.return %zero : i64
}";

/// Buffers in cells and of unknown rank, slots in a loop, and a global that starts filled.
const BUFFERS: &str = "
mem.global @filled : memref<2x3xi16> = dense<-2>
core.func @main(%n: index) -> (index, i16, i16, memref<2x3xi16>) {
  %zero = core.const 0 : index
  %one = core.const 1 : index
  %two = core.const 2 : index
  %filled = mem.get_global @filled : memref<2x3xi16>
  %open = mem.alloc(%two, %n) : memref<?x?xi16>
  %cast = mem.cast %filled : memref<2x3xi16> to memref<?x?xi16>
  mem.copy %cast, %open : memref<?x?xi16> to memref<?x?xi16>
  %unranked = mem.cast %open : memref<?x?xi16> to memref<*xi16>
  %cells = mem.slot() : memref<2xmemref<*xi16>>
  mem.store %unranked, %cells[%one] : memref<2xmemref<*xi16>>
  %loaded = mem.load %cells[%one] : memref<2xmemref<*xi16>>
  %back = mem.cast %loaded : memref<*xi16> to memref<2x?xi16>
  %first = mem.slot() : memref<i16>
  %last = direct.for %i = %zero to %n step %one iter_args(%before = %first) -> (memref<i16>) {
    %own = mem.slot() : memref<i16>
    %fresh = mem.load %own[] : memref<i16>
    %x = mem.load %back[%one, %i] : memref<2x?xi16>
    mem.store %x, %own[] : memref<i16>
    %old = mem.load %before[] : memref<i16>
    %sum = core.add %x, %old : i16
    mem.store %sum, %own[] : memref<i16>
    mem.store %sum, %filled[%one, %i] : memref<2x3xi16>
    mem.print %fresh, %old : i16, i16
    direct.yield %own : memref<i16>
  }
  %size = mem.dim %loaded, %one : memref<*xi16>
  %total = mem.load %last[] : memref<i16>
  %kept = mem.load %filled[%zero, %two] : memref<2x3xi16>
  core.return %size, %total, %kept, %filled : index, i16, i16, memref<2x3xi16>
}";

const RUNS: [(&str, &str, &str); 3] = [
    (TAIL_CALLS, "100000", "5000150000\n-1.50000000000000000\n-1\n0.25000000000000000\n-3\n"),
    (DEEP, "5000000", "12500002500000\n"),
    (BUFFERS, "3", "0 0\n0 -2\n0 -4\n3\n-6\n-2\nmemref<2x3xi16>\n"),
];

#[test]
fn in_the_jit() {
    for (text, arg, expected) in RUNS {
        let small = Limits { call_depth: 2, memory: 1 << 20, ..Limits::default() };
        let limits = if text == DEEP { Limits::default() } else { small };
        assert_eq!(Subject::new(text).jit(&[arg], &limits), expected);
    }
}

#[test]
#[ignore = "needs clang"]
fn from_clang() {
    for (text, arg, expected) in RUNS {
        for level in ["-O0", "-O2"] {
            assert_eq!(Subject::new(text).clang(level, &[arg]), (expected.into(), Some(0)));
        }
    }
}

#[test]
fn each_run_starts_afresh_on_any_thread() {
    let subject = Subject::new(BUFFERS);
    let (mut jit, three) = (subject.compile(), [Datum::new(Type::INDEX, 3)]);
    // This has room for the buffer that one run leaks, but not for those of many.
    let limits = Limits { memory: 256, ..Limits::default() };
    let mut run = |args: &[Datum]| subject.transcript(|out| jit.run_trusted(args, &limits, out));
    for _ in 0..10 {
        assert!(run(&[Datum::new(Type::INDEX, 1000)]).contains("out of memory"));
        assert_eq!(
            std::thread::scope(|scope| scope.spawn(|| run(&three)).join()).unwrap(),
            RUNS[2].2
        );
    }
}
