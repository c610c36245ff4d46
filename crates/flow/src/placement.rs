//! Where to put an instruction that is free to move.

use crate::{Flow, Loops, Segment};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

pub struct Placement<'a> {
    flow: &'a Flow,
    loops: Loops,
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
        Self { flow, loops, shallower }
    }

    /// How many loops hold `segment`.
    #[inline]
    pub fn depth(&self, segment: Segment) -> u32 {
        self.loops.depth(segment)
    }

    /// `segment`, and then each of its dominators that is in fewer loops than the one before.
    #[inline]
    pub fn outwards(&self, segment: Segment) -> impl Iterator<Item = Segment> {
        std::iter::successors(Some(segment), |&s| self.shallower[s].expand())
    }

    /// The least loop-nested of the dominators of `latest` that `earliest` dominates, and the
    /// latest of those on a tie.
    pub fn between(&self, earliest: Segment, latest: Segment) -> Segment {
        let outwards = self.outwards(latest);
        outwards.take_while(|&s| self.flow.dominates(earliest, s)).last().unwrap_or(latest)
    }
}
