//! `promote-cells`: keeps a cell that a loop reads and writes in a value, which is loaded ahead of
//! the loop and stored after it.
//!
//! Nothing else in the loop may write the cell. The load must be one that the first trip was sure to
//! make. The stores leave only if nothing else may read it, and if that writes nothing which the source
//! would have left alone, as it may be read-only or another thread's; else they stay, and only the
//! loads go.

use super::{Loop, may_have_loop};
use crate::job::{self, Job, has_default};
use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use ovir_alias::{Certainty, Object, Place, Places, Summaries};
use ovir_core::compare::{SLT, ULT};
use ovir_direct::build::if_then;
use ovir_flow::{Edit, Flow, Point, Variable};
use ovir_ir::{Builder, Counter, Destination, Function, Inst, Meaning, Memory, Type, Value};
use ovir_mem::ops::{LOAD, STORE};
use ovir_pass::PassDef;
use rustc_hash::FxBuildHasher;

/// A loop that touches more places than this is left alone, since all pairs are compared.
const PLACE_LIMIT: usize = 64;
/// Each exit gets a store.
const EXIT_LIMIT: usize = 4;

pub(super) fn pass() -> PassDef {
    let doc = "Keeps a cell that a loop reads and writes in a value, and stores it after the loop.";
    PassDef::new("promote-cells", doc, &[], |options| {
        let is_on = options.context.time_counts;
        let stores = |f: &Function| f.all_insts().any(|inst| f.op(inst) == &STORE);
        let may_have_work = move |f: &Function| is_on && stores(f) && may_have_loop(f);
        job::pass(options.context, "cells promoted", may_have_work, promote)
    })
}

struct Cell {
    /// In the order of the loop's segments.
    accesses: Vec<Inst>,
    /// The operands that name it.
    address: Vec<Value>,
    ty: Type,
    is_read_first: bool,
    /// Where to store it, if the stores can leave the loop.
    exits: Option<Vec<Point>>,
}

struct Finder<'a> {
    f: &'a Function,
    flow: &'a Flow,
    summaries: &'a Summaries,
    places: Places,
    certainty: Certainty,
}

impl Finder<'_> {
    fn cells(&self, found: &Loop<'_>) -> Vec<Cell> {
        let Self { f, flow, summaries, .. } = *self;
        let anywhere = Place::anywhere_in(Object::Unknown);
        let mut accesses = IndexMap::<&Place, Vec<Inst>, FxBuildHasher>::default();
        for &inst in found.insts(f, flow) {
            let effects = summaries.hidden_effects(f, inst);
            let hidden = (effects.reads || effects.writes).then_some(&anywhere);
            for place in [self.places.read_by(inst), self.places.written_by(inst), hidden]
                .into_iter()
                .flatten()
            {
                accesses.entry(place).or_default().push(inst);
            }
        }
        let writes = |&inst: &Inst| {
            self.places.written_by(inst).is_some() || summaries.hidden_effects(f, inst).writes
        };
        let few =
            accesses.iter().filter(|_| accesses.len() <= PLACE_LIMIT && found.entry().is_some());
        let cells = few.filter(|(place, _)| place.base.is_some()).filter_map(|(&place, own)| {
            let mut others =
                accesses.iter().filter(|(it, _)| **it != place && it.may_overlap(place));
            let is_alone = others.clone().next().is_none();
            let is_clobbered = others.any(|(_, insts)| insts.iter().any(writes));
            self.cell(found, place, own, is_alone).filter(|_| !is_clobbered)
        });
        cells.collect()
    }

    fn cell(
        &self,
        found: &Loop<'_>,
        place: &Place,
        accesses: &[Inst],
        is_alone: bool,
    ) -> Option<Cell> {
        let Self { f, flow, .. } = *self;
        let (first, is_store) = (accesses[0], |&inst: &Inst| f.op(inst) == &STORE);
        let is_read_first = matches!(f.op(first).meaning, Meaning::Memory(Memory::Load));
        let address = f.operands(first)[usize::from(!is_read_first)..].to_vec();
        let ty = f.ty(address[0]).cell()?;
        let is_plain =
            |&inst: &Inst| [&LOAD, &STORE].contains(&f.op(inst)) && f.attrs(inst).is_empty();
        if !has_default(ty)
            || !accesses.iter().all(is_plain)
            || !accesses.iter().any(is_store)
            || address.iter().any(|&part| found.defines(f, flow, part))
        {
            return None;
        }
        let segment = |inst| flow.segment_of(inst).expect("it is in the loop");
        let precedes_exits = |&store: &Inst| {
            found.exits.iter().all(|exit| flow.dominates(segment(store), exit.from))
        };
        let is_written = is_alone
            && found.exits.len() <= EXIT_LIMIT
            && (accesses.iter().filter(|inst| is_store(inst)).any(precedes_exits)
                || is_read_first && matches!(place.object, Object::Private(_)));
        let exits = is_written.then(|| self.exit_points(found)).flatten();
        let pays = if is_read_first {
            let sure = self.certainty.of(first, segment(first));
            !found.members.contains(&sure.segment) || sure.segment == found.header && sure.is_top
        } else {
            let follows = |&access: &Inst| flow.dominates(segment(first), segment(access));
            exits.is_some() && accesses.iter().all(follows)
        };
        pays.then(|| Cell { accesses: accesses.to_vec(), address, ty, is_read_first, exits })
    }

    fn exit_points(&self, found: &Loop<'_>) -> Option<Vec<Point>> {
        let Self { f, flow, .. } = *self;
        let point = |&exit: &ovir_flow::Incoming<'_>| match found.op(f).map(Destination::After) {
            // A run with no trips comes here too, which the store's guard allows for.
            Some(after) if after == exit.edge.to => {
                Some(Point::top_of(f, flow, flow.segment_at(after)?))
            }
            _ => Point::start_of(f, flow, exit),
        };
        found.exits.iter().map(point).collect()
    }
}

/// Runs `build` only if the loop with `counter` makes a trip.
fn if_entered(b: &mut Builder<'_>, counter: Option<Counter>, build: impl FnOnce(&mut Builder<'_>)) {
    let Some(Counter { lower, upper, is_unsigned, .. }) = counter else { return build(b) };
    let is_entered = b.value(if is_unsigned { &ULT } else { &SLT }, &[lower, upper], Type::I1);
    if_then(b, is_entered, build);
}

fn promote(Job { f, flow, summaries, staples, .. }: Job<'_>) -> usize {
    let (places, certainty) = (Places::new(f, flow), Certainty::new(f, flow, summaries));
    let finder = Finder { f, flow, summaries, places, certainty };
    let loops = Loop::all(flow);
    // A loop around one that changes waits for another run, which sees the new accesses.
    let mut changed = EntitySet::new();
    let mut work = Vec::new();
    for found in &loops {
        let is_annotated = found.op(f).is_some_and(|op| f.attrs(op).is_annotated());
        if !is_annotated && !found.segments.iter().any(|&segment| changed.contains(segment)) {
            let cells = finder.cells(found);
            changed.extend(cells.first().map(|_| found.header));
            work.extend(cells.into_iter().map(|cell| (found, cell)));
        }
    }
    let mut edit = Edit::new(f, staples);
    for (found, Cell { accesses, address, ty, is_read_first, exits }) in &work {
        let (variable, entry) = (Variable::new(edit.f, *ty), found.entries[0]);
        let counter =
            found.counter().filter(|_| entry.transfer.decide(edit.f, |v| v) != Some(entry.edge));
        if *is_read_first {
            edit.build(Point::end_of(edit.f, entry), |b| {
                if_entered(b, counter, |b| {
                    let value = b.value(&LOAD, address, *ty);
                    variable.write(b, value);
                });
            });
        }
        for &access in accesses {
            if edit.f.op(access) == &LOAD {
                let value = edit.build(Point::before(access), |b| variable.read(b));
                edit.replaced.replace(edit.f.result(access), value);
                edit.removed.insert(access);
            } else {
                edit.build(Point::before(access), |b| variable.write(b, b.f.operands(access)[0]));
                edit.removed.extend(exits.as_ref().map(|_| access));
            }
        }
        for &exit in exits.iter().flatten() {
            edit.build(exit, |b| {
                if_entered(b, counter, |b| {
                    let value = variable.read(b);
                    b.inst(&STORE, &[&[value], &address[..]].concat(), &[]);
                });
            });
        }
    }
    edit.finish();
    work.len()
}
