//! Generated tile kernels run, and show a fault in a pass or in a rule.

use ovir::dialects::tile::ops::{MAX, MIN};
use ovir::fuzz::{Behaviour, Campaign, Effort, Optimizer, Oracle};
use ovir::ir::Module;
use ovir::pass::{Changed, Dialect, Pass, PassDef};
use ovir::{Format, RuleSource, Settings, Workbench};
use ovir_fuzzer::{Generator, Profile};

fn kernels(bench: &mut Workbench, settings: &Settings) -> impl Iterator<Item = Module> + use<> {
    let rules = bench.rules(settings).unwrap();
    let generator = Generator::new(bench.registry(), rules, Profile::Native);
    (0..200).map(move |seed| generator.generate_kernel(seed, 2))
}

/// The first kernel that `pipeline` gets wrong. Shrinking it would take long.
fn first_victim(bench: &mut Workbench, pipeline: &str, settings: &Settings) -> Option<Module> {
    let optimizer = Optimizer::Pipeline(pipeline.into());
    let mut oracle = Oracle::new(bench, optimizer, settings, Format::Ovir).unwrap();
    kernels(bench, settings).find(|module| oracle.judge(bench, module, 0, Effort::Quick).is_err())
}

#[test]
fn each_is_valid_and_runs_to_its_end() {
    let mut bench = Workbench::new();
    for module in kernels(&mut bench, &Settings::default()).take(24) {
        ovir::flow::verify(&module).unwrap();
        assert!(!Behaviour::of(&bench, &module, 0, 1).is_empty());
    }
}

#[test]
fn every_engine_agrees() {
    let engines = Campaign { uses_jit: true, uses_gpu_sim: true, ..Campaign::default() };
    let campaign = Campaign { has_tiles: true, count: 8, size: 2, ..engines };
    let summary = campaign.run(&mut Workbench::new(), |_| std::ops::ControlFlow::Continue(()));
    assert_eq!(summary.unwrap().findings.pop().map(|finding| finding.fault), None);
}

#[test]
fn a_pass_that_confuses_reductions_is_found() {
    let faulty = PassDef::new("faulty", "", &[], |_| {
        Pass::function(|f, _| {
            let maxima: Vec<_> = f.walk().filter(|&inst| f.op(inst) == &MAX).collect();
            maxima.iter().for_each(|&inst| f.set_op(inst, &MIN));
            Ok(Changed::from(!maxima.is_empty()))
        })
    });
    let mut bench = Workbench::new();
    bench.register(Dialect { passes: vec![faulty], ..Dialect::default() }).unwrap();
    assert!(first_victim(&mut bench, "faulty", &Settings::default()).is_some());
}

#[test]
fn a_false_rule_about_lanes_is_named() {
    let rules = vec![RuleSource::text("false.rules", "rule flat: (tile.transpose ?x) => ?x")];
    let settings = Settings { rules, unchecked: true, default_rules: false, ..Settings::default() };
    let mut bench = Workbench::new();
    let module = first_victim(&mut bench, "saturate", &settings).unwrap();
    let optimizer = Optimizer::Pipeline("saturate".into());
    let fault = Campaign { optimizer, settings, ..Campaign::default() }.replay(&mut bench, &module);
    assert_eq!(fault.unwrap().unwrap_err().rule.as_deref(), Some("flat"));
}
