//! Faults in passes are caught and laid to those passes.

use ovir::Workbench;
use ovir::fuzz::{Campaign, Event, Finding, Kind, Optimizer};
use ovir::ir::{Function, Inst, Meaning, Memory, Substitution};
use ovir::pass::{Changed, Dialect, Pass, PassDef};
use std::ops::ControlFlow;

fn first_finding(optimizer: Optimizer, fault: fn(&mut Function)) -> Finding {
    let faulty = PassDef::new("faulty", "", &[], move |_| {
        Pass::function(move |f, _| {
            fault(f);
            Ok(Changed::Yes)
        })
    });
    let mut bench = Workbench::new();
    bench.register(Dialect { passes: vec![faulty], ..Dialect::default() }).unwrap();
    let campaign = Campaign { optimizer, count: 2000, size: 5, ..Campaign::default() };
    let summary = campaign.run(&mut bench, |event| match event {
        Event::Found(..) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    let finding = summary.unwrap().findings.pop().expect("the fault is found");
    assert_eq!((finding.fault.pass.as_deref(), &finding.fault.rule), (Some("faulty"), &None));
    finding
}

fn kind_of(fault: fn(&mut Function)) -> Kind {
    first_finding(Optimizer::Pipeline("simplify,faulty,O1".into()), fault).fault.kind
}

fn find(f: &Function, test: impl Fn(Inst) -> bool) -> Vec<Inst> {
    f.walk().filter(|&inst| test(inst)).collect()
}

#[test]
fn hoisting_a_division() {
    let kind = kind_of(|f| {
        let may_trap = |inst| f.op(inst).as_pure().is_some_and(|pure| !pure.hazards.is_empty());
        for inst in find(f, |inst| may_trap(inst) && f.parent(inst) != Some(f.root())) {
            let (block, parent) = (f.block_of(inst).unwrap(), f.parent(inst).unwrap());
            let is_outer = |&value| match f.defining_inst(value) {
                Some(def) => f.block_of(def) != Some(block),
                None => !f.params(block).contains(&value),
            };
            let is_invariant = f.blocks(f.region_of(block).unwrap()) == [block]
                && f.operands(inst).iter().all(is_outer);
            if is_invariant {
                f.retain_insts(block, |other| other != inst);
                let outer = f.block_of(parent).unwrap();
                for other in f.take_insts(outer) {
                    (other == parent).then(|| f.append(outer, inst));
                    f.append(outer, other);
                }
            }
        }
    });
    assert_eq!(kind, Kind::NewTrap);
}

#[test]
fn ignoring_an_alias() {
    let kind = kind_of(|f| {
        let mut forwarded = Substitution::default();
        for block in f.walk_blocks() {
            let mut stores = Vec::new();
            for &inst in f.insts(block) {
                match f.op(inst).meaning {
                    Meaning::Memory(Memory::Store) => stores.push(f.operands(inst)),
                    Meaning::Memory(Memory::Load) => {
                        if let Some(store) = stores.iter().rfind(|it| it[1..] == *f.operands(inst))
                        {
                            forwarded.replace(f.result(inst), store[0]);
                        }
                    }
                    _ => {}
                }
            }
        }
        forwarded.apply(f);
    });
    assert_eq!(kind, Kind::WrongResult);
}

fn swap_block_arguments(f: &mut Function) {
    for inst in find(f, |inst| matches!(f.op(inst).meaning, Meaning::Jump)) {
        if let [.., a, b] = *f.operands(inst)
            && f.ty(a) == f.ty(b)
        {
            let count = f.operands(inst).len();
            f.operands_mut(inst).swap(count - 2, count - 1);
        }
    }
}

#[test]
fn swapping_block_arguments() {
    // A loop whose counter is swapped away may leave its array, or never end.
    let kind = kind_of(swap_block_arguments);
    assert!(matches!(kind, Kind::WrongResult | Kind::NewTrap | Kind::BlowUp), "{kind:?}");
}

#[test]
fn dropping_a_check() {
    let kind = kind_of(|f| {
        for inst in find(f, |inst| matches!(f.op(inst).meaning, Meaning::Assert)) {
            f.retain_insts(f.block_of(inst).unwrap(), |other| other != inst);
        }
    });
    assert_eq!(kind, Kind::LostCheck);
}

#[test]
fn dropping_a_definition() {
    let kind = kind_of(|f| {
        for inst in find(f, |inst| f.op(inst).name == "core.mul") {
            f.retain_insts(f.block_of(inst).unwrap(), |other| other != inst);
        }
    });
    assert_eq!(kind, Kind::InvalidIr);
}

#[test]
fn a_random_pipeline_shrinks_to_the_pass_that_panics() {
    let finding = first_finding(Optimizer::RandomPipelines, |f| {
        assert!(f.walk().all(|inst| f.op(inst).name != "core.xor"), "planted");
    });
    assert_eq!((finding.fault.kind, &*finding.fault.message), (Kind::Panic, "planted"));
    // One step may be a `fixpoint` of two passes.
    assert!(finding.command.matches(',').count() <= 1, "{}", finding.command);
}
