//! What each cargo-fuzz target does with its bytes. A panic is a finding.
//!
//! Each says whether it accepted the bytes as input. `crates/ovir/tests/fuzz_targets.rs` runs the
//! same code as an ordinary test.

use ovir::fuzz::{Effort, Optimizer, Oracle};
use ovir::ir::Module;
use ovir::{Error, Format, RuleSource, Settings, Workbench};
use ovir_fuzzer::{Generator, Profile};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{LazyLock, Mutex};

/// As much as the command gives its threads.
const STACK_BYTES: usize = 256 << 20;
const MOST_MUTATIONS: u8 = 4;

/// One thread, so that coverage depends on the bytes alone.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
        ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build().unwrap()
    });
    POOL.install(work)
}

/// An error must be one that can be shown.
fn accepted<T>(bench: &Workbench, result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert!(bench.render(error, false).contains("error"))).ok()
}

/// Whatever is read can be written in its own format, and what is written can be read.
fn read_and_write(bytes: &[u8], from: Format, to: &[Format]) -> bool {
    let mut bench = Workbench::new();
    let module = bench.read_text("input", &String::from_utf8_lossy(bytes), from);
    let Some(module) = accepted(&bench, module) else { return false };
    for &format in to {
        let text = bench.write(module.clone(), format, Default::default());
        if let Some(text) = accepted(&bench, text)
            && let Err(error) = bench.read_text("output", &text, format)
        {
            panic!("{}\n{text}", bench.render(&error, false));
        }
    }
    true
}

pub fn mlir(bytes: &[u8]) -> bool {
    on_deep_stack(|| read_and_write(bytes, Format::Mlir, &[Format::Ovir, Format::Mlir]))
}

pub fn bril(bytes: &[u8]) -> bool {
    let from = if bytes.starts_with(b"{") { Format::BrilJson } else { Format::Bril };
    on_deep_stack(|| read_and_write(bytes, from, &[Format::Ovir, Format::Bril, Format::BrilJson]))
}

/// Parses and types the rules, defines their ops, and compiles their matcher.
pub fn rules(bytes: &[u8]) -> bool {
    on_deep_stack(|| {
        let rules = vec![RuleSource::text("input", String::from_utf8_lossy(bytes))];
        let settings =
            Settings { default_rules: false, unchecked: true, rules, ..Settings::default() };
        let mut bench = Workbench::new();
        let pipeline = bench.pipeline("saturate", &settings, Format::Mlir);
        accepted(&bench, pipeline).is_some()
    })
}

/// What is built once for all the programs of the target `optimizer`.
struct Rig {
    bench: Workbench,
    setups: Vec<(Generator, Oracle)>,
}

impl Rig {
    fn new() -> Self {
        let (mut bench, settings, mut setups) = (Workbench::new(), Settings::default(), Vec::new());
        let standard = ["O1", "O2", "O3"].map(|level| Optimizer::Pipeline(level.into()));
        let native = standard.into_iter().chain([Optimizer::RandomPipelines]);
        let native = native.map(|optimizer| (Profile::Native, Format::Ovir, optimizer));
        let exported = [(Profile::Upstream, Format::Mlir), (Profile::Bril, Format::Bril)]
            .map(|(profile, format)| (profile, format, Optimizer::Pipeline("O2".into())));
        for (profile, format, optimizer) in native.chain(exported) {
            let rules = bench.rules(&settings).unwrap();
            let generator = Generator::new(bench.registry(), rules, profile).with_arguments();
            let oracle = Oracle::new(&mut bench, optimizer, &settings, format).unwrap();
            setups.push((generator, oracle));
        }
        Self { bench, setups }
    }
}

/// The bytes are a pipeline and format, a size, a count of mutations, a seed for those and for the
/// inputs, and then two for each of the generator's choices.
pub fn optimizer(bytes: &[u8]) -> bool {
    static RIG: LazyLock<Mutex<Rig>> = LazyLock::new(|| Mutex::new(Rig::new()));
    let [setup, size, mutations, low, high, tape @ ..] = bytes else { return false };
    let seed = u64::from(u16::from_le_bytes([*low, *high]));
    on_deep_stack(|| {
        let Rig { bench, setups } = &mut *RIG.lock().unwrap();
        let index = usize::from(*setup) % setups.len();
        let (generator, oracle) = &mut setups[index];
        let mutate = |module: Module, seed| {
            let mutant = generator.mutate(module.clone(), seed);
            if ovir::flow::verify(&mutant).is_ok() { mutant } else { module }
        };
        let module = generator.follow(tape, u32::from(size % 32) + 1);
        let module = (seed..).take((mutations % MOST_MUTATIONS).into()).fold(module, mutate);
        if let Err(fault) = oracle.judge(bench, &module, seed, Effort::Quick) {
            panic!("{}\n{fault}", bench.write(module, Format::Ovir, Default::default()).unwrap());
        }
        true
    })
}
