//! Loop nesting.
//!
//! A loop is a header and all that reaches one of its retreating edges without passing it. Headers
//! are taken innermost first and each loop is collapsed into its header, so the work is near linear.
//! A loop with several entries counts as a loop of the entry that the search met first.

use crate::{Flow, Segment};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::unionfind::UnionFind;

pub struct Loops {
    depth: SecondaryMap<Segment, u32>,
    /// The header of the innermost loop that holds a segment, other than its own.
    enclosing: SecondaryMap<Segment, PackedOption<Segment>>,
}

impl Loops {
    pub fn new(flow: &Flow) -> Self {
        let order = flow.reverse_postorder();
        let mut rank = vec![0; flow.len()];
        order.iter().enumerate().for_each(|(index, segment)| rank[segment.index()] = index);

        let mut collapsed = UnionFind::new(flow.len());
        let mut header_of_set: Vec<Segment> = flow.segments().collect();
        let mut enclosing = SecondaryMap::<Segment, PackedOption<Segment>>::new();
        let mut depth = SecondaryMap::with_capacity(flow.len());
        // The sources of edges into each loop from outside it, at its header or in its middle.
        let mut entries = SecondaryMap::<Segment, Vec<Segment>>::new();
        let mut pending = Vec::new();
        for &header in order.iter().rev() {
            let is_inside = |segment: &Segment| rank[segment.index()] >= rank[header.index()];
            let sources = |segment| flow.incoming(segment).map(|incoming| incoming.from);
            pending.extend(sources(header).filter(is_inside));
            depth[header] = u32::from(!pending.is_empty());
            while let Some(segment) = pending.pop() {
                if !is_inside(&segment) {
                    entries[header].push(segment);
                    continue;
                }
                let member = header_of_set[collapsed.find_mut(segment.index())];
                if collapsed.union(header.index(), member.index()) {
                    header_of_set[collapsed.find_mut(header.index())] = header;
                    enclosing[member] = header.into();
                    pending.extend(sources(member).chain(std::mem::take(&mut entries[member])));
                }
            }
        }
        for &segment in order {
            depth[segment] += enclosing[segment].expand().map_or(0, |header| depth[header]);
        }
        Self { depth, enclosing }
    }

    /// How many loops hold `segment`.
    #[inline]
    pub fn depth(&self, segment: Segment) -> u32 {
        self.depth[segment]
    }

    /// Whether a loop starts at `segment`.
    pub fn is_header(&self, segment: Segment) -> bool {
        self.depth[segment] > self.enclosing[segment].expand().map_or(0, |outer| self.depth[outer])
    }

    /// The headers of the loops that hold `segment`, from the inside out.
    pub fn around(&self, segment: Segment) -> impl Iterator<Item = Segment> {
        let outwards = std::iter::successors(Some(segment), |&s| self.enclosing[s].expand());
        outwards.skip(usize::from(!self.is_header(segment)))
    }
}
