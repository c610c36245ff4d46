//! `insert-barriers`: adds the barriers that shared memory needs, and no others.
//!
//! Any thread may touch any part of a buffer. So there is a hazard wherever a path with no barrier
//! leads from a write to an access of the same bytes, or from a read to a write. Each access is
//! followed to the first site that conflicts with it, and a barrier goes there. A barrier that is
//! placed later may cover an earlier one's hazards, as the one ahead of a prefetch does for the `dot`
//! after it. So each is then taken away in turn, deepest in loops first, and stays away unless
//! something that it stopped now gets to a conflict.

use super::rings::{Buffer, Owner, Rings, Touched};
use super::sites::Search;
use super::waits::waits;
use super::{ASYNC, BUFFERS, OFFSET, PENDING, WAIT, annotate, number};
use crate::ops::{BARRIER, LOAD};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_flow::{Edit, Flow, Loops, Point};
use ovir_ir::{Diagnostic, Function, Inst, Staples};
use ovir_pass::Changed;
use std::cmp::Reverse;
use std::ops::Range;

/// One that no barrier has followed yet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub buffer: Buffer,
    pub is_write: bool,
}

pub(super) struct Hazards<'a> {
    pub f: &'a Function,
    pub rings: &'a Rings,
    /// The bytes of each ring.
    spans: Vec<Range<u64>>,
    /// The sites that get a barrier ahead of them.
    pub fenced: EntitySet<Inst>,
}

/// Replaces any waits that `f` has.
pub fn insert_barriers(f: &mut Function, staples: Staples) -> Result<Changed, Diagnostic> {
    let (rings, _) = Rings::separate(f, staples);
    let spans = spans(f, &rings)?;
    let mut hazards = Hazards { f, rings: &rings, spans, fenced: EntitySet::new() };
    hazards.place();
    hazards.prune();
    let (pending, fenced) = (waits(&hazards), hazards.fenced);
    let before = synchronization(f);
    let old_waits: Vec<_> = f.walk().filter(|&inst| f.op(inst) == &WAIT).collect();
    // Nothing may come between an asynchronous copy and its load.
    let mut starts = SecondaryMap::new();
    for (load, copy) in f.walk().zip(f.walk().skip(1)) {
        starts[copy] = (f.attrs(copy).has(ASYNC) && f.op(load) == &LOAD).then_some(load);
    }
    let mut edit = Edit::new(f, staples);
    edit.removed.extend(old_waits);
    for &site in &rings.info.sites.all {
        let point = Point::before(starts[site].unwrap_or(site));
        if let Some(pending) = pending[site] {
            let wait = edit.build(point, |b| b.inst(&WAIT, &[], &[]));
            _ = annotate(edit.f, wait, PENDING, number(pending.into()));
        }
        if fenced.contains(site) {
            edit.build(point, |b| b.inst(&BARRIER, &[], &[]));
        }
    }
    edit.finish();
    Ok(Changed::from(synchronization(f) != before))
}

/// All that this pass can change: how many ops there are, and which wait for what.
fn synchronization(f: &Function) -> Vec<Option<u64>> {
    f.walk().map(|inst| f.attrs(inst).number(PENDING)).collect()
}

fn spans(f: &Function, rings: &Rings) -> Result<Vec<Range<u64>>, Diagnostic> {
    let mut spans = Vec::new();
    for (owner, ring) in &rings.all {
        let start = f.attrs(ring.writers[0]).number(OFFSET);
        let buffers = matches!(owner, Owner::Reference(_)).then_some(ring.buffers.into());
        let is_stale = |&&writer: &&Inst| {
            let attrs = f.attrs(writer);
            start.is_none() || attrs.number(OFFSET) != start || attrs.number(BUFFERS) != buffers
        };
        if let Some(&writer) = ring.writers.iter().find(is_stale) {
            let message = "this has no place in shared memory; run `allocate-shared` first";
            return Err(Diagnostic::refusal(f.loc(writer), message));
        }
        spans.extend(start.map(|start| start..start.saturating_add(ring.size())));
    }
    Ok(spans)
}

impl Hazards<'_> {
    /// Whether `site` must not run until every thread is done with `access`.
    pub fn conflicts(&self, site: Inst, Access { buffer, is_write }: Access) -> bool {
        let (touched, held) = (&self.rings.touched[site], &self.spans[buffer.ring]);
        let overwrites = |ring: usize| match ring == buffer.ring {
            true => buffer.age + 1 == self.rings.all[ring].buffers,
            false => self.spans[ring].start < held.end && held.start < self.spans[ring].end,
        };
        is_write && touched.reads.contains(&buffer) || touched.writes().any(overwrites)
    }

    /// Whether the threads meet in `site` itself.
    pub fn synchronizes(&self, site: Inst) -> bool {
        self.f.op(site) == &BARRIER || self.rings.touched[site].scratch.is_some()
    }

    fn pass(&self, search: &mut Search<Access>, site: Inst, access: Access) {
        if !self.synchronizes(site) {
            let buffer = self.rings.touched[site].aged(access.buffer);
            search.add(&self.rings.info.sites.next[site], Access { buffer, ..access });
        }
    }

    /// Follows every access, and gives all that they reached.
    fn place(&mut self) -> Search<Access> {
        let (sites, mut search) = (&self.rings.info.sites, Search::default());
        for &source in &sites.all {
            let Touched { reads, scratch, fills } = &self.rings.touched[source];
            reads.iter().for_each(|&buffer| {
                self.pass(&mut search, source, Access { buffer, is_write: false });
            });
            for (ring, is_write) in [(*scratch, false), (*fills, true)] {
                let access = ring.map(|ring| Access { buffer: Buffer { ring, age: 0 }, is_write });
                access.into_iter().for_each(|access| search.add(&sites.next[source], access));
            }
            while let Some((site, access)) = search.next() {
                if self.conflicts(site, access) {
                    self.fenced.insert(site);
                } else if !self.fenced.contains(site) {
                    self.pass(&mut search, site, access);
                }
            }
        }
        search
    }

    fn prune(&mut self) {
        // This time no access gets past a barrier that was placed after it had gone by.
        let mut stopped = SecondaryMap::<Inst, Vec<Access>>::new();
        let reached = self.place().seen.into_iter().filter(|&(site, _)| self.fenced.contains(site));
        reached.for_each(|(site, access)| stopped[site].push(access));
        let flow = Flow::new(self.f);
        let loops = Loops::new(&flow);
        let mut barriers = self.rings.info.sites.all.clone();
        barriers.retain(|&site| self.fenced.contains(site));
        barriers.sort_by_key(|&site| Reverse(flow.segment_of(site).map(|at| loops.depth(at))));
        for barrier in barriers {
            self.fenced.remove(barrier);
            match self.release(barrier, &stopped[barrier]) {
                Some(later) => later.into_iter().for_each(|(site, it)| stopped[site].push(it)),
                None => _ = self.fenced.insert(barrier),
            }
        }
    }

    /// The barriers that stop `accesses` once they are let past `from`, unless one meets a conflict.
    fn release(&self, from: Inst, accesses: &[Access]) -> Option<Vec<(Inst, Access)>> {
        let (mut search, mut stopped) = (Search::default(), Vec::new());
        accesses.iter().for_each(|&access| search.add(&[from], access));
        while let Some((site, access)) = search.next() {
            if self.fenced.contains(site) {
                stopped.push((site, access));
            } else if self.conflicts(site, access) {
                return None;
            } else {
                self.pass(&mut search, site, access);
            }
        }
        Some(stopped)
    }
}
