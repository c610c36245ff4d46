//! Dominance, in the sense that decides where a value may be used.
//!
//! A value is visible only inside its own region, even where control flow alone would make it
//! dominate more: the test of a `while` always runs before the code after the loop, which still
//! cannot name its values. So the parent of a region's entry, and of the point after its op, is the
//! segment that ends with the op. Only a region of several blocks needs petgraph's algorithm.

use crate::graph_dominators::immediate_dominators;
use crate::{Flow, Segment};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use ovir_ir::{Block, Destination, Function};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
struct Node {
    parent: PackedOption<Segment>,
    /// An ancestor at a skew-binary distance, which makes any climb logarithmic.
    shortcut: PackedOption<Segment>,
    depth: u32,
    /// Its place in the preorder.
    first: u32,
    /// How many segments it dominates; 0 if it is unreachable.
    size: u32,
}

/// A forest, with one tree for each scope.
#[derive(Default)]
pub(crate) struct DominatorTree {
    nodes: SecondaryMap<Segment, Node>,
    preorder: Vec<Segment>,
}

impl DominatorTree {
    pub(crate) fn new(f: &Function, flow: &Flow) -> Self {
        let mut tree = Self::default();
        tree.nodes.resize(flow.len());
        for &segment in flow.reverse_postorder() {
            match flow.head(segment) {
                Destination::After(op) => tree.nodes[segment].parent = flow.segment_of(op).into(),
                _ => tree.enter_region(f, flow, segment),
            }
        }
        tree.number(flow.reverse_postorder());
        tree
    }

    /// If `segment` is a region's entry, finds the parent of each of the region's blocks.
    fn enter_region(&mut self, f: &Function, flow: &Flow, segment: Segment) {
        let block = flow.block(segment);
        let Some(region) = f.region_of(block).filter(|&r| f.entry(r) == Some(block)) else {
            return;
        };
        if flow.scope(segment) != Some(segment) {
            self.nodes[segment].parent = f.owner(region).and_then(|op| flow.segment_of(op)).into();
        }
        let first = |block| flow.segment_at(Destination::Block(block));
        let last = |block| flow.segment_of(*f.insts(block).last()?);
        for (block, dominator) in block_dominators(f, f.blocks(region)) {
            if let Some(first) = first(block) {
                self.nodes[first].parent = last(dominator).into();
            }
        }
    }

    /// Numbers the forest in preorder, with each node's children in reverse postorder.
    fn number(&mut self, order: &[Segment]) {
        for &segment in order.iter().rev() {
            self.nodes[segment].size += 1;
            if let Some(parent) = self.nodes[segment].parent.expand() {
                self.nodes[parent].size += self.nodes[segment].size;
            }
        }
        self.preorder = order.to_vec();
        let mut next_root = 0;
        let mut next_child = vec![0; self.nodes.capacity()];
        for &segment in order {
            let mut node = self.nodes[segment];
            let parent = node.parent.expand();
            let next = parent.map_or(&mut next_root, |parent| &mut next_child[parent.index()]);
            node.first = std::mem::replace(next, *next + node.size);
            next_child[segment.index()] = node.first + 1;
            if let Some(parent) = parent {
                node.depth = self.nodes[parent].depth + 1;
                node.shortcut = self.shortcut_below(parent).into();
            }
            self.preorder[node.first as usize] = segment;
            self.nodes[segment] = node;
        }
    }

    fn shortcut_below(&self, parent: Segment) -> Segment {
        let hop = |from: Segment| self.nodes[from].shortcut.expand().unwrap_or(from);
        let depth = |segment: Segment| self.nodes[segment].depth;
        let (once, twice) = (hop(parent), hop(hop(parent)));
        if depth(parent) - depth(once) == depth(once) - depth(twice) { twice } else { parent }
    }
}

/// Each reachable block of a region but the entry, with its immediate dominator.
fn block_dominators(f: &Function, blocks: &[Block]) -> Vec<(Block, Block)> {
    if blocks.len() < 2 {
        return Vec::new();
    }
    let index_of: FxHashMap<_, _> = blocks.iter().zip(0..).collect();
    let mut edges = Vec::with_capacity(2 * blocks.len());
    for (source, &block) in blocks.iter().enumerate() {
        let successors = f.insts(block).last().map_or(&[][..], |&last| f.successors(last));
        edges.extend(successors.iter().map(|successor| (index_of[&successor.block], source)));
    }
    let dominators = blocks.iter().zip(immediate_dominators(blocks.len(), edges));
    dominators.filter_map(|(&block, dominator)| Some((block, blocks[dominator?]))).collect()
}

impl Flow {
    /// The reachable segments, each before those that it dominates and, unless a loop is entered
    /// in two places, after every predecessor that does not close a loop.
    pub fn preorder(&self) -> &[Segment] {
        &self.tree.preorder
    }

    /// The place of a reachable segment in [`Self::preorder`].
    #[inline]
    pub fn preorder_index(&self, segment: Segment) -> u32 {
        self.tree.nodes[segment].first
    }

    /// The immediate dominator. A scope's entry has none.
    #[inline]
    pub fn dominator(&self, segment: Segment) -> Option<Segment> {
        self.tree.nodes[segment].parent.expand()
    }

    /// How many segments dominate this one, besides itself.
    #[inline]
    pub fn depth(&self, segment: Segment) -> u32 {
        self.tree.nodes[segment].depth
    }

    /// Whether the values of `a` are visible in `b`, which must be reachable. True if they are one.
    #[inline]
    pub fn dominates(&self, a: Segment, b: Segment) -> bool {
        let (a, b) = (&self.tree.nodes[a], &self.tree.nodes[b]);
        b.first.wrapping_sub(a.first) < a.size
    }

    /// The lower of two segments, one of which must dominate the other.
    #[inline]
    pub fn later(&self, a: Segment, b: Segment) -> Segment {
        if self.depth(a) < self.depth(b) { b } else { a }
    }

    /// The last segment that dominates both, which must be in one scope.
    pub fn common_dominator(&self, mut a: Segment, b: Segment) -> Segment {
        while !self.dominates(a, b) {
            let node = &self.tree.nodes[a];
            let far = node.shortcut.expand().filter(|&far| !self.dominates(far, b));
            a = far.or(node.parent.expand()).expect("segments of one scope share a dominator");
        }
        a
    }
}
