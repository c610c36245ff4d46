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
        let mut pending = Vec::new();
        for &header in order.iter().rev() {
            let inside = |segment| {
                let sources = flow.incoming(segment).map(|incoming| incoming.from);
                sources.filter(|from| rank[from.index()] >= rank[header.index()])
            };
            pending.extend(inside(header));
            depth[header] = u32::from(!pending.is_empty());
            while let Some(segment) = pending.pop() {
                let member = header_of_set[collapsed.find_mut(segment.index())];
                if collapsed.union(header.index(), member.index()) {
                    header_of_set[collapsed.find_mut(header.index())] = header;
                    enclosing[member] = header.into();
                    pending.extend(inside(member));
                }
            }
        }
        for &segment in order {
            depth[segment] += enclosing[segment].expand().map_or(0, |header| depth[header]);
        }
        Self { depth }
    }

    /// How many loops hold `segment`.
    #[inline]
    pub fn depth(&self, segment: Segment) -> u32 {
        self.depth[segment]
    }
}
