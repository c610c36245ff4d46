//! For each access, the state of memory that it depends on.
//!
//! A state is named by the event that made it. One walk of the dominator tree records each write
//! where it stands, and again at each join on its iterated frontier, since that is where other paths
//! and earlier trips bring it in. A load then depends on the latest record that may overlap its
//! place: no search, so a long run of stores elsewhere costs it nothing.

use crate::recency::Recency;
use crate::{Object, Place, Places, Summaries};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use ovir_flow::{Flow, Frontiers, Segment};
use ovir_ir::{Function, Inst};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// How many records at joins each instruction pays for. Past that, writes are no longer told apart.
const RECORDS_PER_INST: usize = 32;

/// A state of all memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct State {
    pub segment: Segment,
    /// The write that it follows, or `None` for the top of the segment.
    pub after: Option<Inst>,
}

/// The states that matter to one load or store.
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    /// The last state in which its place may have changed.
    pub clobber: State,
    /// The state just before it.
    pub previous: State,
}

#[derive(Default)]
pub struct Clobbers(SecondaryMap<Inst, Option<Dependence>>);

impl Clobbers {
    pub fn new(f: &Function, flow: &Flow, places: &Places, summaries: &Summaries) -> Self {
        let mut clobbers = Self::default();
        if places.is_empty() {
            return clobbers;
        }
        let anywhere = Place::anywhere_in(Object::Unknown);
        let written = |inst| {
            places
                .written_by(inst)
                .or_else(|| summaries.hidden_effects(f, inst).writes.then_some(&anywhere))
        };
        let arriving = writes_at_joins(f, flow, written);

        let mut recency = Recency::default();
        // The states that dominate the walk, by stamp, and where each open segment's records start.
        let mut states = Vec::new();
        let mut open: Vec<(Segment, usize, usize)> = Vec::new();
        for &segment in flow.preorder() {
            while let Some((_, mark, count)) =
                open.pop_if(|(above, ..)| !flow.dominates(*above, segment))
            {
                recency.rewind(mark);
                states.truncate(count);
            }
            open.push((segment, recency.mark(), states.len()));
            let stamp = states.len() as u32;
            if stamp == 0 || !arriving[segment].is_empty() {
                states.push(State { segment, after: None });
            }
            for &place in &arriving[segment] {
                // On an earlier trip, a base defined in the loop was another address.
                let is_fixed = |base| {
                    places
                        .definer(base)
                        .is_none_or(|at| at != segment && flow.dominates(at, segment))
                };
                match place {
                    Some(place) if place.base.is_some_and(is_fixed) => recency.record(place, stamp),
                    Some(place) => recency.record_anywhere(place.object, stamp),
                    None => recency.record_barrier(stamp),
                }
            }
            for &inst in flow.insts(f, segment) {
                if let Some(place) = places.read_by(inst).or(places.written_by(inst)) {
                    let (clobber, previous) =
                        (states[recency.latest(place) as usize], states[states.len() - 1]);
                    clobbers.0[inst] = Some(Dependence { clobber, previous });
                }
                if let Some(place) = written(inst) {
                    recency.record(place, states.len() as u32);
                    states.push(State { segment, after: Some(inst) });
                }
            }
        }
        clobbers
    }

    /// What a reachable load or store depends on.
    pub fn of(&self, inst: Inst) -> Option<Dependence> {
        self.0[inst]
    }
}

/// The places that may have been written since each segment's dominator; `None` stands for all.
fn writes_at_joins<'a>(
    f: &Function,
    flow: &Flow,
    written: impl Fn(Inst) -> Option<&'a Place>,
) -> SecondaryMap<Segment, SmallVec<[Option<&'a Place>; 2]>> {
    let mut arriving = SecondaryMap::<_, SmallVec<_>>::new();
    let mut writers = IndexMap::<_, SmallVec<[Segment; 4]>, FxBuildHasher>::default();
    for &segment in flow.preorder().iter().filter(|&&segment| flow.dominator(segment).is_some()) {
        for place in flow.insts(f, segment).iter().filter_map(|&inst| written(inst)) {
            writers.entry(place).or_default().push(segment);
        }
    }
    if writers.is_empty() {
        return arriving;
    }
    let mut frontiers = Frontiers::new(flow);
    let mut allowance = RECORDS_PER_INST * f.inst_capacity();
    let mut rest = Vec::new();
    for (place, segments) in writers {
        if allowance == 0 {
            rest.extend(segments);
            continue;
        }
        let joins = frontiers.joins(&segments);
        allowance = allowance.saturating_sub(joins.len());
        joins.into_iter().for_each(|join| arriving[join].push(Some(place)));
    }
    frontiers.joins(&rest).into_iter().for_each(|join| arriving[join].push(None));
    arriving
}
