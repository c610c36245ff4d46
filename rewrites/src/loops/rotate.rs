//! `rotate`: moves a loop's test from its top to its bottom, and puts a copy of it ahead of the loop.
//!
//! The first test then sees the starting values and often folds, a trip takes one branch and not
//! two, and what the body always runs is sure to run once the loop is entered, so it can be hoisted.

use super::{Loop, may_have_loop};
use crate::job::{self, Job, is_light};
use ovir_flow::{Duplicator, Flow, split_edge};
use ovir_ir::{Block, Function, Inst, Meaning};
use ovir_pass::{OptionDef, PassDef};
use rustc_hash::{FxHashMap, FxHashSet};

const THRESHOLD: OptionDef =
    OptionDef::count("threshold", 12, "The most ops in a test that is copied.");

pub(super) fn pass() -> PassDef {
    let doc =
        "Turns a loop of blocks that tests at its top into a guarded one that tests at its bottom.";
    PassDef::new("rotate", doc, &[THRESHOLD], |options| {
        let (threshold, is_on) = (options.count(&THRESHOLD) as usize, options.context.time_counts);
        let may_have_work = move |f: &Function| is_on && may_have_loop(f);
        job::pass(options.context, "loops rotated", may_have_work, move |job| {
            rotate(job, threshold)
        })
    })
}

struct Rotation {
    header: Block,
    test: Inst,
    /// The successor of `test` that stays in the loop, if other edges lead there too.
    shared_successor: Option<usize>,
    /// Each branch into the loop, and its successor that does so.
    entries: Vec<(Inst, usize)>,
}

impl Rotation {
    fn of(f: &Function, flow: &Flow, found: &Loop<'_>, threshold: usize) -> Option<Self> {
        let (header, (test, _)) = (flow.block(found.header), flow.exit(found.header)?);
        let exiting: FxHashSet<_> = found.exits.iter().map(|exit| exit.from).collect();
        let tests_at_top = matches!(f.op(test).meaning, Meaning::Branch)
            && exiting.contains(&found.header)
            && !found.latches.iter().any(|latch| exiting.contains(&latch.from));
        if !tests_at_top || found.op(f).is_some() || !is_light(f, header, threshold) {
            return None;
        }
        let (inward, body) = flow.outgoing(found.header).find_map(|edge| {
            Some((edge, flow.segment_at(edge.edge.to).filter(|to| found.members.contains(to))?))
        })?;
        let shared_successor = flow.incoming(body).nth(1).map(|_| inward.index());
        let entries = found.entries.iter().map(|entry| (entry.inst, entry.index())).collect();
        Some(Self { header, test, shared_successor, entries })
    }
}

fn rotate(Job { f, flow, staples, .. }: Job<'_>, threshold: usize) -> usize {
    let loops = Loop::all(flow);
    let rotations: Vec<_> =
        loops.iter().filter_map(|l| Rotation::of(f, flow, l, threshold)).collect();
    if rotations.is_empty() {
        return 0;
    }
    // A body that starts with an inner loop needs a header of its own, or the two would be one loop.
    let mut moved = FxHashMap::default();
    for &Rotation { test, shared_successor, .. } in &rotations {
        if let Some(successor) = shared_successor {
            let block = split_edge(f, staples, test, successor);
            moved.insert((test, successor), (f.insts(block)[0], 0));
        }
    }
    let mut duplicator = Duplicator::new(f, staples, rotations.iter().map(|r| r.header));
    let guards: FxHashMap<_, _> =
        rotations.iter().map(|r| (r.test, duplicator.copy(f, r.header))).collect();
    for rotation in &rotations {
        for entry in &rotation.entries {
            let &(branch, successor) = moved.get(entry).unwrap_or(entry);
            // One loop's test may lead to the next loop, and then so does its copy.
            for branch in [branch].into_iter().chain(guards.get(&branch).map(|&(_, copy)| copy)) {
                f.successors_mut(branch)[successor].block = guards[&rotation.test].0;
            }
        }
    }
    duplicator.finish(f);
    rotations.len()
}
