//! Control flow between just the instructions that matter to shared memory, and a search over it.
//!
//! Every question here has the form "where can this fact get to?", and no fact depends on another.
//! So each analysis is a [`Search`] over pairs of a site and a fact, and needs no lattice.

use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Function, Inst};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::Hash;

#[derive(Default)]
pub(super) struct Sites {
    /// In reverse postorder.
    pub all: Vec<Inst>,
    pub next: SecondaryMap<Inst, SmallVec<[Inst; 2]>>,
    pub previous: SecondaryMap<Inst, SmallVec<[Inst; 2]>>,
    first: SecondaryMap<Segment, usize>,
}

impl Sites {
    /// The instructions that matter, and the last of each segment.
    pub fn new(f: &Function, flow: &Flow, matters: impl Fn(Inst) -> bool) -> Self {
        let mut sites = Self::default();
        let mut links = Vec::new();
        for &segment in flow.reverse_postorder() {
            let (&last, others) = flow.insts(f, segment).split_last().expect("it has an end");
            let start = sites.all.len();
            sites.first[segment] = start;
            sites.all.extend(others.iter().copied().filter(|&inst| matters(inst)).chain([last]));
            links.extend(sites.all[start..].windows(2).map(|pair| (pair[0], pair[1])));
        }
        for &segment in flow.reverse_postorder() {
            links.extend(flow.incoming(segment).map(|edge| (edge.inst, sites.first(segment))));
        }
        for (from, to) in links {
            sites.next[from].push(to);
            sites.previous[to].push(from);
        }
        sites
    }

    pub fn first(&self, segment: Segment) -> Inst {
        self.all[self.first[segment]]
    }
}

/// An iterator that gives each pair that is added to it once. A fact holds just before its site.
pub(super) struct Search<F> {
    pub seen: IndexSet<(Inst, F), FxBuildHasher>,
    given: usize,
}

impl<F> Default for Search<F> {
    fn default() -> Self {
        Self { seen: IndexSet::default(), given: 0 }
    }
}

impl<F: Copy + Eq + Hash> Search<F> {
    pub fn add(&mut self, sites: &[Inst], fact: F) {
        self.seen.extend(sites.iter().map(|&site| (site, fact)));
    }
}

impl<F: Copy> Iterator for Search<F> {
    type Item = (Inst, F);

    fn next(&mut self) -> Option<Self::Item> {
        let &pair = self.seen.get_index(self.given)?;
        self.given += 1;
        Some(pair)
    }
}
