//! Dominance frontiers: where what a segment defines meets what other paths bring.

use crate::{Flow, Segment};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub struct Frontiers {
    frontier: SecondaryMap<Segment, SmallVec<[Segment; 4]>>,
    /// The last query that reached each segment, so that none pays to clear a table.
    reached_by: SecondaryMap<Segment, u32>,
    queries: u32,
}

impl Frontiers {
    pub fn new(flow: &Flow) -> Self {
        let mut frontier = SecondaryMap::<_, SmallVec<_>>::with_capacity(flow.len());
        for &join in flow.reverse_postorder() {
            for incoming in flow.incoming(join) {
                let mut runner = Some(incoming.from);
                while let Some(segment) = runner.filter(|_| runner != flow.dominator(join))
                    && frontier[segment].last() != Some(&join)
                {
                    frontier[segment].push(join);
                    runner = flow.dominator(segment);
                }
            }
        }
        Self { frontier, reached_by: SecondaryMap::with_capacity(flow.len()), queries: 0 }
    }

    /// The segments at whose top a variable assigned in `writers` may differ from what it was at
    /// the end of their immediate dominator: the iterated frontier.
    pub fn joins(&mut self, writers: &[Segment]) -> Vec<Segment> {
        self.joins_where(writers, |_| true)
    }

    /// Likewise for a variable that exists only at the top of the segments that `exists` picks.
    pub fn joins_where(
        &mut self,
        writers: &[Segment],
        exists: impl Fn(Segment) -> bool,
    ) -> Vec<Segment> {
        self.queries += 1;
        let mut joins = Vec::new();
        let mut pending = writers.to_vec();
        while let Some(segment) = pending.pop() {
            for &join in &self.frontier[segment] {
                if std::mem::replace(&mut self.reached_by[join], self.queries) != self.queries
                    && exists(join)
                {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins
    }
}
