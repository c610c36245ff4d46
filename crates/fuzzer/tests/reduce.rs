//! The reducer, on generated programs. What single edits do is tested through `ovir reduce`.

use ovir::interp::Limits;
use ovir::ir::Module;
use ovir::pass::Manager;
use ovir::{Format, Settings, Workbench};
use ovir_fuzzer::{Generator, Profile, reduce};

const LIMITS: Limits = Limits { steps: 200_000, call_depth: 200, memory: 1 << 24 };
const SEEDS: u64 = 4;
const PROFILES: [(Profile, Format); 3] = [
    (Profile::Native, Format::Ovir),
    (Profile::Upstream, Format::Mlir),
    (Profile::Bril, Format::Bril),
];

/// The result, and how many candidates were tested.
fn shrink(bench: &Workbench, module: Module, test: impl Fn(&Module) -> bool) -> (Module, usize) {
    assert!(test(&module));
    let mut tests = 0;
    let small = reduce(module, bench.registry().staples().unwrap(), |candidate| {
        ovir::flow::verify(candidate).unwrap();
        tests += 1;
        test(candidate)
    });
    assert!(test(&small));
    (small, tests)
}

fn text(bench: &Workbench, module: &Module) -> String {
    bench.write(module.clone(), Format::Ovir, Default::default()).unwrap()
}

fn behaviour(bench: &Workbench, module: Module) -> Option<String> {
    let mut printed = Vec::new();
    let outcome = bench.run(module, "main", &[], &LIMITS, &mut printed).ok()?;
    Some(format!("{printed:?} {:?}", outcome.results))
}

/// Whether a compiler that takes each `mul` for an `add` changes what the program does.
fn is_miscompiled(bench: &Workbench, module: &Module) -> bool {
    let [mul, add] = ["core.mul", "core.add"].map(|name| bench.registry().get(name).unwrap());
    let mut wrong = module.clone();
    for f in &mut wrong.functions {
        let muls: Vec<_> = f.walk().filter(|&inst| f.op(inst) == mul).collect();
        muls.into_iter().for_each(|inst| f.set_op(inst, add));
    }
    let both = behaviour(bench, module.clone()).zip(behaviour(bench, wrong));
    both.is_some_and(|(right, wrong)| right != wrong)
}

fn generator(bench: &mut Workbench, profile: Profile) -> Generator {
    let rules = bench.rules(&Settings::default()).unwrap();
    Generator::new(bench.registry(), rules, profile)
}

#[test]
fn a_faulty_expression_is_all_that_is_left() {
    let mut bench = Workbench::new();
    for (profile, format) in PROFILES {
        let generator = generator(&mut bench, profile);
        let is_faulty = |module: &Module| {
            is_miscompiled(&bench, module)
                && bench.write(module.clone(), format, Default::default()).is_ok()
        };
        let programs = (0..).map(|seed| generator.generate(seed, 20));
        for module in programs.filter(|m| m.op_count() >= 200 && is_faulty(m)).take(3) {
            let (small, tests) = shrink(&bench, module, is_faulty);
            assert!(small.op_count() <= 10 && tests < 400, "{tests}: {}", text(&bench, &small));
        }
    }
}

#[test]
fn a_large_program_takes_few_tests() {
    let mut source = String::from("func.func @f(%v0: i64) -> i64 {\n");
    for at in 0..10_000 {
        let op = if at % 3_000 == 1_234 { "muli" } else { "addi" };
        source += &format!("  %v{} = arith.{op} %v{at}, %v{} : i64\n", at + 1, at / 2);
    }
    source += "  return %v10000 : i64\n}";
    let mut bench = Workbench::new();
    let module = bench.read_text("large.mlir", &source, Format::Mlir).unwrap();
    let (small, tests) = shrink(&bench, module, |module| count(module, "core.mul") == 3);
    assert!(small.op_count() == 6 && tests < 400, "{tests}: {}", text(&bench, &small));
}

/// Upstream refuses a step of zero, even in a loop with no trips.
#[test]
fn a_loop_keeps_a_positive_step() {
    let source = "func.func @f(%lower: index, %upper: index, %cell: memref<index>) {
      %step = arith.constant 3 : index
      scf.for %i = %lower to %upper step %step {
        memref.store %i, %cell[] : memref<index>
      }
      return
    }";
    let mut bench = Workbench::new();
    let module = bench.read_text("loop.mlir", source, Format::Mlir).unwrap();
    let (small, _) = shrink(&bench, module, |module| count(module, "direct.for") == 1);
    let f = &small.functions[0];
    let step = f.walk().find_map(|inst| f.operands(inst).get(2));
    assert_eq!(f.constant(*step.unwrap()), Some(1), "{}", text(&bench, &small));
}

fn count(module: &Module, name: &str) -> usize {
    let units = module.functions.iter().chain([&module.shell]);
    units.flat_map(|f| f.walk().filter(|&inst| f.op(inst).name == name)).count()
}

/// A test that answers at random leads the edits to programs that no sensible test would.
#[test]
fn any_answers_give_the_same_valid_candidates_twice() {
    let mut bench = Workbench::new();
    let generator = generator(&mut bench, Profile::Native);
    let add_tokens = bench.pipeline("add-mem", &Settings::default(), Format::Ovir).unwrap();
    for seed in 0..SEEDS {
        let mut module = generator.generate(seed, 6);
        if seed % 2 == 0 {
            Manager::default().run(&add_tokens, &mut module).unwrap();
        }
        let candidates = || {
            let (mut rng, mut seen) = (fastrand::Rng::with_seed(seed), Vec::new());
            let mut ops = module.op_count();
            reduce(module.clone(), bench.registry().staples().unwrap(), |candidate| {
                seen.push(text(&bench, candidate));
                let is_kept = candidate.op_count() * 10 >= ops * 7 && rng.u8(..8) == 0;
                ops = if is_kept { candidate.op_count() } else { ops };
                is_kept
            });
            seen
        };
        let seen = candidates();
        assert!(seen == candidates(), "seed {seed}");
        for text in seen {
            let read = Workbench::new().read_text("candidate", &text, Format::Ovir);
            assert!(read.is_ok(), "{:?}\n{text}", read.err());
        }
    }
}
