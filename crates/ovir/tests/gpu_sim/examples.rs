//! The kernels of `examples/tile` in the simulator.

use crate::{Launch, run_main};
use ovir::dialects::tile::ops::{BARRIER, WAIT};
use ovir::ir::{Function, Inst};

fn example(name: &str) -> String {
    let path = format!("{}/../../examples/tile/{name}.ovir", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn synchronizers(f: &Function) -> Vec<Inst> {
    f.walk().filter(|&inst| [&BARRIER, &WAIT].contains(&f.op(inst))).collect()
}

/// Takes each barrier and each wait away in turn.
fn needs_every_barrier(launch: &Launch<'_>, stages: u32) {
    let mut count = 0;
    launch.compile(stages, |staged| count = synchronizers(&staged.function).len());
    for index in 0..count {
        let kernel = launch.compile(stages, |staged| {
            let f = &mut staged.function;
            let removed = synchronizers(f)[index];
            f.retain_insts(f.block_of(removed).unwrap(), |inst| inst != removed);
        });
        let report =
            launch.simulate(&kernel).err().map(|stop| stop.to_string()).unwrap_or_default();
        assert!(
            report.starts_with("race in") || report.contains("asynchronous copy"),
            "at {stages} stages, number {index} of {count} is not missed: `{report}`"
        );
    }
}

/// No loop here makes as many as four trips.
fn check(name: &str, stages: &[u32]) {
    let checked = run_main(&example(name), true, |launch| {
        stages.iter().for_each(|&stages| needs_every_barrier(&launch, stages));
        launch.at_each(1..=4)
    });
    checked.unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn vector_add() {
    check("vector-add", &[1]);
}

#[test]
fn softmax() {
    check("softmax", &[1]);
}

#[test]
fn layernorm() {
    check("layernorm", &[1]);
}

#[test]
fn matmul() {
    check("matmul", &[1, 2, 3, 4]);
}

#[test]
fn matmul_f16() {
    check("matmul-f16", &[1, 2, 3, 4]);
}

#[test]
fn attention() {
    check("attention", &[1, 2, 3, 4]);
}

#[test]
fn two_stages_take_twice_the_shared_memory_and_one_barrier_a_trip() {
    for name in ["matmul", "matmul-f16"] {
        let checked = run_main(&example(name), false, |launch| {
            let [one, two] = [1, 2].map(|stages| launch.compile(stages, |_| {}));
            assert_eq!(two.shared_bytes, 2 * one.shared_bytes, "in {name}");
            assert_eq!([&one, &two].map(|kernel| barriers_in_loops(&kernel.function)), [2, 1]);
            Ok(launch.memory.to_vec())
        });
        checked.unwrap();
    }
}

fn barriers_in_loops(f: &Function) -> usize {
    let flow = ovir::flow::Flow::new(f);
    let loops = ovir::flow::Loops::new(&flow);
    let barriers = f.walk().filter(|&inst| f.op(inst) == &ovir::gpu::ops::BARRIER);
    barriers.filter(|&barrier| loops.depth(flow.segment_of(barrier).unwrap()) > 0).count()
}
