//! Where threads wait for their asynchronous copies, and for how many.
//!
//! A thread can wait only for its own part of a copy, so a barrier must follow the wait. Each copy is
//! followed to the first site that needs it to have landed, and is waited for at the last barrier on
//! the way there. The copies that were started between it and that barrier may stay in flight.

use super::ASYNC;
use super::barriers::{Access, Hazards};
use super::rings::{AGE_LIMIT, Buffer};
use super::sites::Search;
use cranelift_entity::SecondaryMap;
use ovir_ir::Inst;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flight {
    buffer: Buffer,
    /// At least this many copies have been started since.
    younger: u32,
    /// The last barrier that it passed, and `younger` at that time.
    barrier: Option<(Inst, u32)>,
}

/// For each site that needs a wait ahead of it, how many copies that may leave in flight.
pub(super) fn waits(hazards: &Hazards<'_>) -> SecondaryMap<Inst, Option<u32>> {
    let (f, sites, touched) = (hazards.f, &hazards.rings.info.sites, &hazards.rings.touched);
    let started_at = |site: Inst| touched[site].fills.filter(|_| f.attrs(site).has(ASYNC));
    let mut search = Search::default();
    for (site, ring) in sites.all.iter().filter_map(|&site| Some((site, started_at(site)?))) {
        let flight = Flight { buffer: Buffer { ring, age: 0 }, younger: 0, barrier: None };
        search.add(&sites.next[site], flight);
    }
    let mut pending = SecondaryMap::<Inst, Option<u32>>::new();
    while let Some((site, Flight { buffer, younger, mut barrier })) = search.next() {
        let here = Some((site, younger));
        if hazards.fenced.contains(site) {
            barrier = here;
        }
        if hazards.conflicts(site, Access { buffer, is_write: true }) {
            let (barrier, younger) = barrier.expect("every hazard has its barrier");
            pending[barrier] = Some(pending[barrier].map_or(younger, |old| old.min(younger)));
            continue;
        }
        let flight = Flight {
            buffer: touched[site].aged(buffer),
            younger: AGE_LIMIT.min(younger + u32::from(started_at(site).is_some())),
            barrier: if hazards.synchronizes(site) { here } else { barrier },
        };
        search.add(&sites.next[site], flight);
    }
    pending
}
