//! Each phase of `ovir opt`, through the library, on a module of 20,000 ops.

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};
use ovir_benches::mixed_module;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn phases(criterion: &mut Criterion) {
    let text = mixed_module(1, 200, 96);
    let mut bench = Workbench::new();
    let module = bench.read_text("in.mlir", &text, Format::Mlir).expect("the module is valid");
    let mut group = criterion.benchmark_group("phases");
    group.throughput(Throughput::Elements(module.op_count() as u64));

    group.bench_function("read", |timer| {
        let read = |mut bench: Workbench| bench.read_text("in.mlir", &text, Format::Mlir);
        timer.iter_batched(Workbench::new, read, BatchSize::LargeInput);
    });
    group.bench_function("verify", |timer| timer.iter(|| ovir::flow::verify(&module)));
    for text in ["simplify", "O1", "O2", "O3"] {
        let pipeline =
            bench.pipeline(text, &Settings::default(), Format::Mlir).expect("it is built in");
        group.bench_function(text, |timer| {
            let optimize = |module: &mut _| Manager::default().run(&pipeline, module);
            timer.iter_batched_ref(|| module.clone(), optimize, BatchSize::LargeInput);
        });
    }
    group.bench_function("write", |timer| {
        let write = |module| bench.write(module, Format::Mlir, Default::default());
        timer.iter_batched(|| module.clone(), write, BatchSize::LargeInput);
    });
}

fn start_up(criterion: &mut Criterion) {
    criterion.bench_function("load the rules and build O2", |timer| {
        timer.iter(|| Workbench::new().pipeline("O2", &Settings::default(), Format::Mlir));
    });
}

criterion_group!(benches, phases, start_up);
criterion_main!(benches);
