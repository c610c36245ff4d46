//! Per-thread functions that are written by hand, and what the simulator makes of them.

use expect_test::{Expect, expect};
use ovir::gpu::{Kernel, ops, simulate};
use ovir::interp::{Argument, Limits};
use ovir::pass::Dialect;
use ovir::{Format, Workbench};

const THREADS: u32 = 64;

/// Each thread has four bytes of shared memory at `%own`, and a cell at `%cell` that holds its id.
/// The thread 32 away has its bytes at `%far`.
const PRELUDE: &str = r#"core.func @kernel(%cells: !mem.ptr<i32>) {
  %id = "gpu.thread_id"() : () -> i32
  %yes = core.const true
  %one = core.const 1 : i32
  %four = core.const 4 : i32
  %warp = core.const 32 : i32
  %own = core.mul %id, %four : i32
  %other = core.xor %id, %warp : i32
  %far = core.mul %other, %four : i32
  %index = core.sext %id : i32 to i64
  %cell = mem.lea %cells, %index : !mem.ptr<i32>
  %is_first = core.slt %id, %one : i32
"#;

const WRITE: &str = r#""gpu.store_shared"(%own, %yes, %id) : (i32, i1, i32) -> ()"#;
const COPY: &str =
    r#""gpu.copy_async"(%own, %cell, %yes) {bytes = 4} : (i32, !mem.ptr<i32>, i1) -> ()"#;
const COMMIT: &str = r#""gpu.commit"() : () -> ()"#;
const WAIT_FOR_ALL: &str = r#""gpu.wait"() {pending = 0} : () -> ()"#;
const WAIT_FOR_OLDER: &str = r#""gpu.wait"() {pending = 1} : () -> ()"#;
const BARRIER: &str = r#""gpu.barrier"() : () -> ()"#;
const READ_FAR: &str = r#"%x = "gpu.load_shared"(%far) : (i32) -> i32"#;
const READ_OWN: &str = r#"%x = "gpu.load_shared"(%own) : (i32) -> i32"#;
const SHUFFLE: &str = r#"%x = "gpu.shuffle"(%id, %one) : (i32, i32) -> i32"#;
const KEEP: &str = r#""gpu.store"(%cell, %yes, %x) : (!mem.ptr<i32>, i1, i32) -> ()"#;

/// The first cells that the lines leave, or each message with the number of its line among them.
#[track_caller]
fn check(lines: &[&str], expected: Expect) {
    let mut bench = Workbench::new();
    bench.register(Dialect { ops: ops::OPS.to_vec(), ..Dialect::default() }).unwrap();
    let text = format!("{PRELUDE}{}\ncore.return\n}}", lines.join("\n"));
    let function = bench.read_text("kernel", &text, Format::Ovir).unwrap().functions.remove(0);
    let kernel = Kernel { function, threads: THREADS, shared_bytes: 4 * THREADS };
    let mut memory = [(0..THREADS).flat_map(u32::to_le_bytes).collect::<Vec<_>>()];
    let limits = Limits { steps: 1000, ..Limits::default() };
    let args = [Argument::Pointer { allocation: 0, offset: 0 }];
    let Err(stop) = simulate(&kernel, [1; 3], &args, &mut memory, &limits) else {
        let cells = memory[0].as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        return expected.assert_eq(&format!("{:?}", cells.take(4).collect::<Vec<_>>()));
    };
    let error = stop.diagnostic().unwrap().clone();
    let located =
        [(error.loc, error.message)].into_iter().chain(error.notes).map(|(loc, message)| {
            let offset = bench.sources().position(loc).unwrap().offset;
            format!("{}: {message}\n", 1 + text[PRELUDE.len()..offset].matches('\n').count())
        });
    expected.assert_eq(&located.collect::<String>());
}

#[test]
fn a_barrier_orders_threads() {
    check(&[WRITE, BARRIER, READ_FAR, KEEP], expect!["[32, 33, 34, 35]"]);
    check(&[WRITE, READ_OWN, WRITE, KEEP], expect!["[0, 1, 2, 3]"]);
}

#[test]
fn each_kind_of_race_is_reported() {
    let write_far = WRITE.replace("%own", "%far");
    check(
        &[WRITE, READ_FAR],
        expect![[r#"
        1: race in shared memory: thread 32 writes 4 bytes at offset 128 of shared memory
        2: thread 0 reads 4 bytes at offset 128 of shared memory, with no barrier between
    "#]],
    );
    check(
        &[WRITE, BARRIER, READ_FAR, WRITE],
        expect![[r#"
        3: race in shared memory: thread 32 reads 4 bytes at offset 0 of shared memory
        4: thread 0 writes 4 bytes at offset 0 of shared memory, with no barrier between
    "#]],
    );
    check(
        &[WRITE, &write_far],
        expect![[r#"
        1: race in shared memory: thread 32 writes 4 bytes at offset 128 of shared memory
        2: thread 0 writes 4 bytes at offset 128 of shared memory, with no barrier between
    "#]],
    );
    let first = r#"%x = "gpu.load"(%cells, %yes, %id) : (!mem.ptr<i32>, i1, i32) -> i32"#;
    check(
        &[first, KEEP],
        expect![[r#"
        2: race in global memory: thread 0 writes 4 bytes at offset 0 of an allocation
        1: thread 1 reads 4 bytes at offset 0 of an allocation, with no barrier between
    "#]],
    );
}

#[test]
fn threads_may_store_in_one_place_only_what_is_the_same() {
    let store = r#""gpu.store"(%cells, %yes, %four) : (!mem.ptr<i32>, i1, i32) -> ()"#;
    check(&[store], expect!["[4, 1, 2, 3]"]);
    check(
        &[&store.replace("%four", "%id")],
        expect![[r#"
        1: race in global memory: thread 1 writes 4 bytes at offset 0 of an allocation
        1: thread 0 writes 4 bytes at offset 0 of an allocation, with no barrier between
    "#]],
    );
    check(&[&store.replace("store", "atomic_add")], expect!["[256, 1, 2, 3]"]);
}

#[test]
fn a_copy_lands_when_its_group_is_waited_for() {
    check(&[COPY, COMMIT, WAIT_FOR_ALL, BARRIER, READ_FAR, KEEP], expect!["[32, 33, 34, 35]"]);
    check(&[COPY, COMMIT, COMMIT, WAIT_FOR_OLDER, READ_OWN, KEEP], expect!["[0, 1, 2, 3]"]);
    check(
        &[&COPY.replace("%yes", "%is_first"), COMMIT, WAIT_FOR_ALL, READ_OWN, KEEP],
        expect!["[0, 0, 0, 0]"],
    );
    check(
        &[COPY, COMMIT, WAIT_FOR_OLDER, BARRIER, READ_OWN],
        expect![[r#"
        5: read before an asynchronous copy has landed: thread 0 reads 4 bytes at offset 0 of shared memory
        1: thread 0 copies to 4 bytes at offset 0 of shared memory, with no wait between
    "#]],
    );
    check(
        &[COPY, WAIT_FOR_ALL, READ_OWN],
        expect![[r#"
        3: read before an asynchronous copy has landed: thread 0 reads 4 bytes at offset 0 of shared memory
        1: thread 0 copies to 4 bytes at offset 0 of shared memory, with no wait between
    "#]],
    );
    check(
        &[COPY, COMMIT, BARRIER, WAIT_FOR_ALL, READ_FAR],
        expect![[r#"
        5: read before an asynchronous copy has landed: thread 0 reads 4 bytes at offset 128 of shared memory
        1: thread 32 copies to 4 bytes at offset 128 of shared memory, with no wait between
    "#]],
    );
}

#[test]
fn threads_that_branch_apart_may_meet_again() {
    let apart = ["core.branch %is_first, ^aside, ^join", "^aside:", "core.jump ^join", "^join:"];
    check(&[&apart[..], &[SHUFFLE, BARRIER, KEEP]].concat(), expect!["[1, 0, 3, 2]"]);
}

#[test]
fn divergence_is_reported() {
    let branch = "core.branch %is_first, ^first, ^rest";
    check(
        &[branch, "^first:", BARRIER, "core.return", "^rest:", BARRIER],
        expect![[r#"
        6: divergent barrier: thread 1 waits at `gpu.barrier`
        3: but thread 0 waits at `gpu.barrier`
    "#]],
    );
    check(
        &[branch, "^first:", BARRIER, "core.jump ^rest", "^rest:"],
        expect![[r#"
        3: divergent barrier: thread 0 waits at `gpu.barrier`
        6: but thread 1 has returned
    "#]],
    );
    check(
        &[branch, "^first:", SHUFFLE, "core.jump ^rest", "^rest:"],
        expect![[r#"
        3: divergent warp: thread 0 waits at `gpu.shuffle`
        6: but thread 1 has returned
    "#]],
    );
}

#[test]
fn bad_addresses_are_reported() {
    check(
        &[&WRITE.replace("%own", "%id")],
        expect![[r#"
        1: misaligned access: thread 1 writes 4 bytes at offset 1 of shared memory
    "#]],
    );
    check(
        &["%past = core.add %own, %four : i32", &WRITE.replace("%own", "%past")],
        expect![[r#"
        2: out of the bounds of 256 bytes: thread 63 writes 4 bytes at offset 256 of shared memory
    "#]],
    );
    let twice = "%past = mem.lea %cell, %index : !mem.ptr<i32>";
    check(
        &[twice, &COPY.replace("%cell", "%past")],
        expect![[r#"
        2: out of the bounds of 256 bytes: thread 32 reads 4 bytes at offset 256 of an allocation
    "#]],
    );
    check(
        &[READ_OWN],
        expect![[r#"
        1: nothing has been written there: thread 0 reads 4 bytes at offset 0 of shared memory
    "#]],
    );
}

#[test]
fn an_endless_loop_meets_the_limit() {
    let lines = ["core.jump ^again", "^again:", BARRIER, "core.jump ^again", "^never:"];
    check(
        &lines,
        expect![[r#"
        4: the kernel has run past the limit on steps
    "#]],
    );
}
