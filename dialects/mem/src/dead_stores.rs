//! `dead-stores`: removes the stores that nothing can read.
//!
//! Each segment is scanned from its end. A store is dead if a later one writes the same cell with
//! no read between that may overlap it, or if its cell is private and either the function returns
//! first or nothing reads that object at all.

use cranelift_entity::EntitySet;
use ovir_alias::{Object, Places, Recency, Summaries};
use ovir_flow::Flow;
use ovir_flow::tokens::by_position;
use ovir_ir::{Function, Inst, Meaning, Memory};
use ovir_pass::{Changed, Pass, PassDef, Stats};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) fn pass() -> PassDef {
    let doc = "Removes stores that straight code overwrites unread, and those to private memory that is not read again.";
    PassDef::new("dead-stores", doc, &[], |_| {
        Pass::refining(|f, summaries, stats| {
            Ok(by_position(f, &crate::ops::BEGIN, |f| remove(f, summaries, stats)))
        })
    })
}

fn is_store(f: &Function, inst: Inst) -> bool {
    matches!(f.op(inst).meaning, Meaning::Memory(Memory::Store)) && !f.attrs(inst).is_annotated()
}

fn remove(f: &mut Function, summaries: &Summaries, stats: &mut Stats) -> Changed {
    if !f.all_insts().any(|inst| is_store(f, inst)) {
        return Changed::No;
    }
    let flow = Flow::new(f);
    let places = Places::new(f, &flow);
    let read: FxHashSet<_> =
        f.walk().filter_map(|inst| Some(places.read_by(inst)?.object)).collect();
    let mut dead = EntitySet::new();
    // Stamps rise as the scan goes back, so the highest is the first to come.
    let (mut reads, mut overwritten, mut stamp) = (Recency::default(), FxHashMap::default(), 0);
    for &segment in flow.preorder() {
        stamp += 1;
        let end = stamp;
        let returns = flow
            .exit(segment)
            .is_some_and(|(exit, _)| matches!(f.op(exit).meaning, Meaning::Return));
        for &inst in flow.insts(f, segment).iter().rev() {
            stamp += 1;
            if let Some(place) = places.written_by(inst).filter(|_| is_store(f, inst)) {
                let next_store = place
                    .base
                    .and_then(|_| overwritten.insert(place, stamp))
                    .filter(|&at| at > end);
                let is_private = matches!(place.object, Object::Private(_));
                let until = next_store.or((returns && is_private).then_some(end));
                if until.is_some_and(|until| reads.latest(place) < until)
                    || is_private && !read.contains(&place.object)
                {
                    dead.insert(inst);
                }
            } else if let Some(place) = places.read_by(inst) {
                reads.record(place, stamp);
            } else if summaries.hidden_effects(f, inst).reads {
                reads.record_anywhere(Object::Unknown, stamp);
            }
        }
    }
    let count = dead.iter().count();
    if count > 0 {
        f.walk_blocks()
            .into_iter()
            .for_each(|block| f.retain_insts(block, |inst| !dead.contains(inst)));
    }
    stats.add("stores removed", count);
    Changed::from(count > 0)
}
