//! `guard-loads`: hoists a load or a division, which may trap, out of a loop that may not run.
//!
//! `saturate` hoists a load only to where it is safe or sure to run. This pass makes such a place:
//! it works out the loop's first test ahead of the loop, and loads under that condition. If the test
//! fails the loop does not run, and the value, which is then undefined, is never used.

mod build;
mod find;

use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_alias::Summaries;
use ovir_flow::split_edge;
use ovir_flow::tokens::by_position;
use ovir_ir::{Function, Inst, Staples, Value};
use ovir_pass::{Changed, Pass, PassDef, Stats};

/// The pass trades size for time, so does nothing unless time counts.
pub(crate) fn pass() -> PassDef {
    let doc =
        "Hoists a load or a division out of a loop that may not run, under the loop's first test.";
    PassDef::new("guard-loads", doc, &[], |options| {
        let (staples, time_counts) = (options.context.staples(), options.context.time_counts);
        Pass::refining(move |f, summaries, stats| {
            let hoist = |f: &mut Function| hoist(f, staples, summaries, stats);
            Ok(if time_counts { by_position(f, staples.begin, hoist) } else { Changed::No })
        })
    })
}

fn hoist(f: &mut Function, staples: Staples, summaries: &Summaries, stats: &mut Stats) -> Changed {
    let guards = find::guards(f, summaries);
    if guards.is_empty() {
        return Changed::No;
    }
    let mut moved = EntitySet::new();
    moved.extend(guards.iter().flat_map(|guard| &guard.loads).copied());
    stats.add("loads hoisted", moved.iter().count());
    let blocks = f.walk_blocks();
    blocks.iter().for_each(|&block| f.retain_insts(block, |inst| !moved.contains(inst)));

    let mut preludes = SecondaryMap::<Inst, Vec<Inst>>::new();
    for guard in &guards {
        match guard.successor {
            Some(successor) if matches!(guard.test, Test::Passed) => {
                let block = split_edge(f, staples, guard.entry, successor);
                let jump = f.pop_inst(block);
                guard.loads.iter().copied().chain(jump).for_each(|inst| f.append(block, inst));
            }
            Some(successor) => guard.branch(f, staples, successor),
            None => preludes[guard.entry] = guard.nest(f),
        }
    }
    for block in blocks {
        for inst in f.take_insts(block) {
            preludes[inst].iter().chain([&inst]).for_each(|&inst| f.append(block, inst));
        }
    }
    Changed::Yes
}

/// A loop's first test, and the loads that are sure to run if it passes.
struct Guard {
    /// The op that enters the loop, and for a terminator the successor by which it does.
    entry: Inst,
    successor: Option<usize>,
    test: Test,
    loads: Vec<Inst>,
}

enum Test {
    /// The branch into the loop is the test, as after `rotate`.
    Passed,
    Below {
        lower: Value,
        upper: Value,
        is_unsigned: bool,
    },
    /// The ops of a loop's header that give `condition`, with its parameters bound as on entry.
    Header {
        ops: Vec<Inst>,
        bindings: Vec<(Value, Value)>,
        condition: Value,
        enters_if: bool,
    },
}
