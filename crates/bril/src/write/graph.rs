//! Snapshots of how a function's blocks are linked: their order, predecessors and dominators.

use super::code::{Code, Label};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use smallvec::SmallVec;

pub struct Graph {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Label>,
    pub rank: SecondaryMap<Label, u32>,
    /// The source of each link into a block.
    pub sources: SecondaryMap<Label, SmallVec<[Label; 2]>>,
}

impl Graph {
    pub fn new(code: &Code) -> Self {
        let mut order = Vec::with_capacity(code.blocks.len());
        let mut sources = SecondaryMap::<_, SmallVec<_>>::with_capacity(code.blocks.len());
        let mut seen = EntitySet::with_capacity(code.blocks.len());
        let mut path = vec![(Code::entry(), code.targets(Code::entry()))];
        while let Some((from, targets)) = path.last_mut() {
            let Some(to) = targets.next() else {
                order.push(*from);
                path.pop();
                continue;
            };
            sources[to].push(*from);
            if seen.insert(to) {
                path.push((to, code.targets(to)));
            }
        }
        order.reverse();
        let mut rank = SecondaryMap::with_capacity(code.blocks.len());
        order.iter().zip(0..).for_each(|(&label, index)| rank[label] = index);
        Self { order, rank, sources }
    }

    /// Whether a link between these blocks closes a loop.
    pub fn goes_back(&self, from: Label, to: Label) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// The blocks that start a loop.
    pub fn headers(&self) -> EntitySet<Label> {
        let closes = |&to: &Label| self.sources[to].iter().any(|&from| self.goes_back(from, to));
        let mut headers = EntitySet::new();
        headers.extend(self.order.iter().copied().filter(closes));
        headers
    }
}

pub struct Dominators {
    pub parent: SecondaryMap<Label, Option<Label>>,
    /// A block's place in a preorder of the tree. Those that it dominates follow it.
    pub place: SecondaryMap<Label, u32>,
    /// How many blocks it strictly dominates.
    size: SecondaryMap<Label, u32>,
}

impl Dominators {
    pub fn new(code: &Code, graph: &Graph) -> Self {
        let into = |&to: &Label| graph.sources[to].iter().map(move |f| (to.index(), f.index()));
        let links = graph.order.iter().flat_map(into).collect();
        let parents = ovir_flow::immediate_dominators(code.blocks.len(), links);
        let (mut parent, mut place, mut size) =
            (SecondaryMap::new(), SecondaryMap::<_, u32>::new(), SecondaryMap::<_, u32>::new());
        for &label in graph.order.iter().rev() {
            parent[label] = parents[label.index()].map(Label::new);
            if let Some(above) = parent[label] {
                // For now, the place is counted from the parent's.
                place[label] = size[above] + 1;
                size[above] += size[label] + 1;
            }
        }
        for &label in &graph.order {
            place[label] += parent[label].map_or(0, |above| place[above]);
        }
        Self { parent, place, size }
    }

    pub fn dominates(&self, a: Label, b: Label) -> bool {
        self.place[b].wrapping_sub(self.place[a]) <= self.size[a]
    }

    /// Which of `blocks` dominates `label`. They are in preorder, and none dominates another.
    pub fn among(&self, blocks: &[Label], label: Label) -> Option<usize> {
        let is_before = |&block: &Label| self.place[block] <= self.place[label];
        let last = blocks.partition_point(is_before).checked_sub(1)?;
        self.dominates(blocks[last], label).then_some(last)
    }
}
