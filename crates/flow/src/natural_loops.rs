//! Natural loops, of blocks and of regions alike, with the edges into, round and out of each.

use crate::{Flow, Incoming, Loops, Segment};
use cranelift_entity::SecondaryMap;
use ovir_ir::{Choice, Counter, Function, Inst, Value};
use rustc_hash::FxHashSet;

/// A loop with more levels of loops inside it than this is left alone, which keeps the work linear.
const HEIGHT_LIMIT: usize = 5;

/// A loop that control enters only at its header.
pub struct Loop<'a> {
    pub header: Segment,
    /// In the order of [`Flow::preorder`], those of inner loops included.
    pub segments: Vec<Segment>,
    /// Those that no inner loop holds.
    pub own_segments: Vec<Segment>,
    pub members: FxHashSet<Segment>,
    pub entries: Vec<Incoming<'a>>,
    pub latches: Vec<Incoming<'a>>,
    pub exits: Vec<Incoming<'a>>,
}

impl<'a> Loop<'a> {
    /// Each comes before the loops around it.
    pub fn all(flow: &'a Flow) -> Vec<Self> {
        let loops = Loops::new(flow);
        let mut lists = SecondaryMap::<Segment, Vec<Segment>>::new();
        let mut is_tall = SecondaryMap::<Segment, bool>::new();
        for &segment in flow.preorder() {
            let mut around = loops.around(segment);
            around.by_ref().take(HEIGHT_LIMIT + 1).for_each(|header| lists[header].push(segment));
            around.take(1).for_each(|header| is_tall[header] = true);
        }
        let headers = flow.preorder().iter().rev().filter(|&&s| loops.is_header(s) && !is_tall[s]);
        let build = |&header| Self::new(flow, &loops, header, std::mem::take(&mut lists[header]));
        headers.filter_map(build).collect()
    }

    fn new(flow: &'a Flow, loops: &Loops, header: Segment, segments: Vec<Segment>) -> Option<Self> {
        let members: FxHashSet<_> = segments.iter().copied().collect();
        let is_inside = |edge: &Incoming<'_>| members.contains(&edge.from);
        let others = segments.iter().filter(|&&segment| segment != header);
        if !others.flat_map(|&segment| flow.incoming(segment)).all(|edge| is_inside(&edge)) {
            return None;
        }
        let (latches, entries) = flow.incoming(header).partition(is_inside);
        let leaves = |edge: &Incoming<'_>| {
            flow.segment_at(edge.edge.to).is_none_or(|to| !members.contains(&to))
        };
        let exits = segments.iter().flat_map(|&from| flow.outgoing(from)).filter(leaves).collect();
        let is_own = |&segment: &Segment| loops.depth(segment) == loops.depth(header);
        let own_segments = segments.iter().copied().filter(is_own).collect();
        Some(Self { header, segments, own_segments, members, entries, latches, exits })
    }

    pub fn is_innermost(&self) -> bool {
        self.own_segments.len() == self.segments.len()
    }

    /// The way in, if there is just one.
    pub fn entry(&self) -> Option<Incoming<'a>> {
        if let [only] = self.entries[..] { Some(only) } else { None }
    }

    /// The op with regions that is this loop, unless it is one of blocks.
    pub fn op(&self, f: &Function) -> Option<Inst> {
        self.entry().map(|entry| entry.inst).filter(|&inst| f.successors(inst).is_empty())
    }

    /// The op in whose region the header stands.
    pub fn owner(&self, f: &Function, flow: &Flow) -> Option<Inst> {
        f.owner(f.region_of(flow.block(self.header))?)
    }

    /// The counter that the loop's op keeps. Such a loop may make no trip at all.
    pub fn counter(&self) -> Option<Counter> {
        match self.entry()?.transfer.choice {
            Choice::StartCount(counter) => Some(counter),
            _ => None,
        }
    }

    pub fn defines(&self, f: &Function, flow: &Flow, value: Value) -> bool {
        flow.definer(f, value).is_some_and(|definer| self.members.contains(&definer))
    }

    /// Whether every trip that goes round passes `segment`.
    pub fn always_passes(&self, flow: &Flow, segment: Segment) -> bool {
        segment == self.header
            || self.latches.iter().all(|latch| flow.dominates(segment, latch.from))
    }

    pub fn insts<'f>(&self, f: &'f Function, flow: &Flow) -> impl Iterator<Item = &'f Inst> {
        self.segments.iter().flat_map(|&segment| flow.insts(f, segment))
    }
}
