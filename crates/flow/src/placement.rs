//! Where to put an instruction that is free to move.

use crate::{Flow, Loops, Segment};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

pub struct Placement<'a> {
    flow: &'a Flow,
    /// The nearest dominator that fewer loops hold.
    shallower: SecondaryMap<Segment, PackedOption<Segment>>,
}

impl<'a> Placement<'a> {
    pub fn new(flow: &'a Flow) -> Self {
        let loops = Loops::new(flow);
        let mut shallower = SecondaryMap::<_, PackedOption<_>>::with_capacity(flow.len());
        for &segment in flow.preorder() {
            let mut above =
                std::iter::successors(flow.dominator(segment), |&s| shallower[s].expand());
            shallower[segment] = above.find(|&s| loops.depth(s) < loops.depth(segment)).into();
        }
        Self { flow, shallower }
    }

    /// The least loop-nested of the dominators of `latest` that `earliest` dominates, and the
    /// latest of those on a tie.
    pub fn between(&self, earliest: Segment, latest: Segment) -> Segment {
        let outwards = std::iter::successors(Some(latest), |&s| self.shallower[s].expand());
        outwards.take_while(|&s| self.flow.dominates(earliest, s)).last().unwrap_or(latest)
    }
}
