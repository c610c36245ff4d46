//! Dominance frontiers: where what a segment defines meets what other paths bring.
//!
//! Only their closure is ever asked for, so a segment need not list what another in its frontier
//! will. Joins are added deepest first, and once a segment has a loop's header, the shallower ones go
//! to that header alone. Whole frontiers would be quadratic in the depth of loops.

use crate::{Flow, Segment};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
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
        let mut header_of = SecondaryMap::new();
        let mut joins = flow.reverse_postorder().to_vec();
        joins.sort_by_key(|&join| std::cmp::Reverse(flow.depth(join)));
        for join in joins {
            for incoming in flow.incoming(join) {
                let mut runner = Some(incoming.from);
                while let Some(segment) = runner.map(|runner| outermost(&mut header_of, runner))
                    && Some(segment) != flow.dominator(join)
                    && frontier[segment].last() != Some(&join)
                {
                    frontier[segment].push(join);
                    if segment != join && flow.dominates(join, segment) {
                        header_of[segment] = join.into();
                    }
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

    /// Likewise for a variable that exists only at the top of the segments that `exists` picks,
    /// which must be all those that one segment strictly dominates.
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

/// The end of the chain of headers that starts at `segment`, shortening the chain on the way.
fn outermost(
    header_of: &mut SecondaryMap<Segment, PackedOption<Segment>>,
    mut segment: Segment,
) -> Segment {
    while let Some(header) = header_of[segment].expand() {
        let next = header_of[header].expand().unwrap_or(header);
        header_of[segment] = next.into();
        segment = next;
    }
    segment
}
