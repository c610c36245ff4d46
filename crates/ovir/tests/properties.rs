//! Properties of generated programs. The seed is fixed, so every run tries the same ones.
//!
//! `PROPTEST_CASES=100000 cargo test --release --test properties` tries more, and
//! `PROPTEST_RNG_SEED` others.

use ovir::interp::{Datum, Limits, Stop};
use ovir::ir::{Function, Meaning, Module, Registry, Sources};
use ovir::pass::{Catalog, Manager, OptionValue, Pipeline};
use ovir::saturate::Measure;
use ovir::syntax::PrintOptions;
use ovir::{Format, RuleSource, Settings, Workbench};
use ovir_fuzzer::{Generator, Profile};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestError, TestRunner};

const CASES: u32 = 64;
const FORMATS: [Format; 3] = [Format::Ovir, Format::Mlir, Format::Bril];

/// What a run shows of itself.
#[derive(PartialEq, Debug)]
struct Behaviour {
    printed: String,
    /// The results, or the message of the check that failed.
    end: Result<Vec<Datum>, String>,
}

/// Fails on a trap, which no generated program has and no pass may add.
fn behaviour(module: &Module) -> Result<Behaviour, TestCaseError> {
    let mut printed = Vec::new();
    let limits = Limits { steps: 100_000_000, ..Limits::default() };
    let end = match Workbench::new().run(module.clone(), "main", &[], &limits, &mut printed) {
        Err(Stop::FailedCheck(why)) => Err(why.message),
        outcome => Ok(outcome?.results),
    };
    Ok(Behaviour { printed: String::from_utf8(printed)?, end })
}

fn write(module: &Module, format: Format, generic: bool) -> Result<String, TestCaseError> {
    let options = PrintOptions { generic, ..PrintOptions::default() };
    Ok(Workbench::new().write(module.clone(), format, options)?)
}

fn read(text: &str, format: Format) -> Result<Module, TestCaseError> {
    Ok(Workbench::new().read_text("generated", text, format)?)
}

/// Checks `property` on programs that `format` can hold, each with one of `extras`.
fn check<S: Strategy>(
    format: Format,
    extras: S,
    property: impl Fn(Module, S::Value) -> TestCaseResult,
) {
    let profile = match format {
        Format::Ovir => Profile::Native,
        Format::Mlir => Profile::Upstream,
        Format::Bril | Format::BrilJson => Profile::Bril,
    };
    let mut bench = Workbench::new();
    let growing = vec![RuleSource::Named("growing".into())];
    let rules = bench.rules(&Settings { rules: growing, ..Settings::default() }).unwrap();
    let generator = Generator::new(bench.registry(), rules, profile);

    let config = Config { cases: CASES, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let config = proptest::test_runner::contextualize_config(config);
    let mut runner = TestRunner::new(Config { failure_persistence: None, ..config });
    let inputs = (any::<u64>().no_shrink(), 1..40_u32, extras);
    match runner.run(&inputs, |(seed, size, extra)| property(generator.generate(seed, size), extra))
    {
        Ok(()) => {}
        Err(TestError::Fail(why, (seed, size, extra))) => {
            let text = write(&generator.generate(seed, size), Format::Ovir, false).unwrap();
            panic!("{text}\n{format:?}, seed {seed}, size {size}, {extra:?}: {why}");
        }
        Err(abort) => panic!("{abort}"),
    }
}

fn catalog(format: Format, measure: Option<Measure>) -> Catalog {
    Workbench::new().catalog(&Settings { measure, ..Settings::default() }, format).unwrap()
}

fn parse(text: &str, catalog: &Catalog) -> Pipeline {
    Pipeline::parse(&Sources::default().add("pipeline", text).unwrap(), catalog).unwrap()
}

/// Text for any order of the catalog's passes, each with some of its options set at random.
fn any_pipeline(catalog: &Catalog) -> impl Strategy<Value = String> + use<> {
    let passes: Vec<_> = catalog.passes().map(|pass| (pass.name, pass.options)).collect();
    let most = 2 * passes.len();
    let step = select(passes).prop_flat_map(|(name, options)| {
        let options = options.iter().map(|option| {
            let limit = match option.default {
                OptionValue::Flag(_) => 1,
                OptionValue::Count(default) => default.saturating_mul(2),
                OptionValue::Word(words, _) => words.len() as u32 - 1,
            };
            let set = (0..=limit).prop_map(|value| match option.default {
                OptionValue::Word(words, _) => format!("{}={}", option.name, words[value as usize]),
                _ => format!("{}={value}", option.name),
            });
            prop_oneof![Just(String::new()), set]
        });
        options.collect::<Vec<_>>().prop_map(move |set| format!("{name}{{{}}}", set.join(" ")))
    });
    (prop::collection::vec(step, 1..=most), prop::bool::weighted(0.1)).prop_map(
        |(steps, repeats)| {
            if repeats { format!("fixpoint({})", steps.join(",")) } else { steps.join(",") }
        },
    )
}

fn optimize_and_verify(module: &mut Module, pipeline: &Pipeline) -> TestCaseResult {
    let verify = &mut |_, module: &Module| ovir::flow::verify(module);
    Ok(Manager { after_pass: Some(verify), ..Manager::default() }.run(pipeline, module)?)
}

/// Runs the optimized program before and after writing it.
fn keeps_behaviour(mut module: Module, pipeline: &Pipeline, format: Format) -> TestCaseResult {
    let expected = behaviour(&module)?;
    optimize_and_verify(&mut module, pipeline)?;
    prop_assert_eq!(&behaviour(&module)?, &expected);
    let written = read(&write(&module, format, false)?, format)?;
    prop_assert_eq!(&behaviour(&written)?, &expected, "once written");
    Ok(())
}

/// Optimizes a program some of whose ops stand under unknown names until it has to run.
#[test]
fn unknown_ops_keep_their_behaviour() {
    const PREFIX: &str = "hidden.";
    let (bench, catalog) = (Workbench::new(), catalog(Format::Ovir, None));
    check(Format::Ovir, (any_pipeline(&catalog), 2..40_usize), |mut module, (text, period)| {
        let expected = behaviour(&module)?;
        let hide = |f: &mut Function, inst| {
            f.set_op(inst, Registry::unregistered(&format!("{PREFIX}{}", f.op(inst).name)));
        };
        let is_yield = |f: &Function, inst| matches!(f.op(inst).meaning, Meaning::Yield);
        for f in &mut module.functions {
            let hidden = f.walk().filter(|&inst| !is_yield(f, inst)).step_by(period);
            for inst in hidden.collect::<Vec<_>>() {
                let blocks = f.regions(inst).iter().flat_map(|&region| f.blocks(region));
                let ends: Vec<_> =
                    blocks.flat_map(|&block| f.insts(block).last().copied()).collect();
                ends.into_iter().chain([inst]).for_each(|inst| hide(f, inst));
            }
        }
        // An op that gets its name back would have no token.
        optimize_and_verify(&mut module, &parse(&format!("{text},drop-mem"), &catalog))?;
        for f in &mut module.functions {
            for inst in f.all_insts() {
                if let Some(name) = f.op(inst).name.strip_prefix(PREFIX) {
                    f.set_op(inst, bench.registry().get(name).unwrap());
                }
            }
        }
        ovir::flow::verify(&module)?;
        prop_assert_eq!(behaviour(&module)?, expected);
        Ok(())
    });
}

fn levels_keep_behaviour(format: Format) {
    let catalog = catalog(format, None);
    let levels = ["O1", "O2", "O3"].map(|level| parse(level, &catalog));
    check(format, 1..=3_usize, |module, level| keeps_behaviour(module, &levels[level - 1], format));
}

fn any_order_keeps_behaviour(format: Format) {
    let catalog = catalog(format, None);
    check(format, (any_pipeline(&catalog), any::<bool>()), |mut module, (text, is_read)| {
        // A reader leaves marks of its own, such as upstream's flags and Bril's implicit ops.
        if is_read {
            module = read(&write(&module, format, false)?, format)?;
        }
        keeps_behaviour(module, &parse(&text, &catalog), format)
    });
}

macro_rules! for_each_format {
    ($($property:ident),*) => {$(
        mod $property {
            #[test]
            fn native() {
                super::$property(ovir::Format::Ovir);
            }

            #[test]
            fn upstream() {
                super::$property(ovir::Format::Mlir);
            }

            #[test]
            fn bril() {
                super::$property(ovir::Format::Bril);
            }
        }
    )*};
}

for_each_format!(levels_keep_behaviour, any_order_keeps_behaviour);

#[test]
fn native_text_parses_to_the_same_module() {
    check(Format::Ovir, any::<bool>(), |module, generic| {
        ovir::flow::verify(&module)?;
        let parsed = read(&write(&module, Format::Ovir, generic)?, Format::Ovir)?;
        // The generic form shows all that a module holds.
        prop_assert_eq!(write(&parsed, Format::Ovir, true)?, write(&module, Format::Ovir, true)?);
        prop_assert_eq!(behaviour(&parsed)?, behaviour(&module)?);
        Ok(())
    });
}

#[test]
fn upstream_text_parses_to_the_same_text() {
    check(Format::Mlir, any::<bool>(), |module, generic| {
        let text = write(&module, Format::Mlir, generic)?;
        let parsed = read(&text, Format::Mlir)?;
        prop_assert_eq!(write(&parsed, Format::Mlir, generic)?, text);
        prop_assert_eq!(behaviour(&parsed)?, behaviour(&module)?);
        Ok(())
    });
}

/// Reading builds SSA and writing leaves it, which may rename and reorder. So the identity here is
/// that both spellings read as one program, which behaves as the one that was written.
#[test]
fn bril_text_and_json_parse_to_the_same_program() {
    check(Format::Bril, Just(()), |module, ()| {
        let [text, json] = [Format::Bril, Format::BrilJson]
            .map(|format| read(&write(&module, format, false)?, format));
        let (text, json) = (text?, json?);
        prop_assert_eq!(write(&text, Format::Ovir, true)?, write(&json, Format::Ovir, true)?);
        prop_assert_eq!(behaviour(&text)?, behaviour(&module)?);
        Ok(())
    });
}

#[test]
fn token_form_is_stable_and_can_be_undone() {
    use ovir::dialects::mem::{ops::BEGIN, tokens};

    check(Format::Ovir, any::<bool>(), |module, generic| {
        let mut threaded = module.clone();
        let _ = tokens::add_mem(&mut threaded)?;
        let text = write(&threaded, Format::Ovir, generic)?;

        let mut parsed = read(&text, Format::Ovir)?;
        prop_assert_eq!(tokens::add_mem(&mut parsed)?, ovir::pass::Changed::No);
        parsed
            .functions
            .iter_mut()
            .for_each(|f| ovir::flow::tokens::by_position(f, &BEGIN, |_| ()));
        prop_assert_eq!(write(&parsed, Format::Ovir, generic)?, text);

        let _ = tokens::drop_mem(&mut parsed);
        prop_assert!(!write(&parsed, Format::Ovir, generic)?.contains("!mem.token"));
        prop_assert_eq!(behaviour(&parsed)?, behaviour(&module)?);
        Ok(())
    });
}

#[test]
fn counting_ops_never_adds_one() {
    let catalog = catalog(Format::Ovir, Some(Measure::Count));
    let levels = ["O1", "O2", "O3"].map(|level| parse(level, &catalog));
    check(Format::Ovir, 1..=3_usize, |mut module, level| {
        // An optimized program has no slack in which a loss could hide.
        for _ in 0..2 {
            let before = module.op_count();
            Manager::default().run(&levels[level - 1], &mut module)?;
            prop_assert!(module.op_count() <= before, "{before} became {}", module.op_count());
        }
        Ok(())
    });
}

#[test]
fn output_is_the_same_on_one_thread_and_on_two() {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let pools = [1, 2].map(pool);
    for format in FORMATS {
        let pipeline = parse("O2", &catalog(format, None));
        check(format, Just(()), |module, ()| {
            let input = write(&module, format, false)?;
            let optimize = || {
                let mut module = read(&input, format)?;
                Manager::default().run(&pipeline, &mut module)?;
                write(&module, format, false)
            };
            prop_assert_eq!(pools[0].install(optimize)?, pools[1].install(optimize)?);
            Ok(())
        });
    }
}
