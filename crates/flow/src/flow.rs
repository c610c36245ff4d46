//! The graph itself: segments, and the edges that ops' transfers give.
//!
//! An op whose regions Ovir understands cuts its block in two, and its regions' segments lie
//! between the halves. An unknown op cuts nothing: each of its regions is a *scope* of its own,
//! joined to the rest by no edge, which is why nothing ever moves across that boundary.

use crate::dominators::DominatorTree;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use ovir_ir::{
    Block, Choice, Destination, Edge, Function, Inst, Meaning, Transfer, Value, ValueDef,
};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};
use std::ops::Range;

/// A run of one block's instructions that control enters only at the top and leaves at the bottom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment(u32);
entity_impl!(Segment, "segment");

impl Segment {
    fn node(self) -> NodeIndex {
        NodeIndex::new(self.index())
    }

    fn of(node: NodeIndex) -> Self {
        Self::new(node.index())
    }
}

struct SegmentData {
    block: Block,
    insts: Range<usize>,
    head: Destination,
    exit: Option<(Inst, Transfer)>,
    /// The entry of its scope, if control can reach it.
    scope: PackedOption<Segment>,
}

/// An edge, seen from its destination.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    pub from: Segment,
    /// The instruction that ends `from`, whose operands the edge's arguments are.
    pub inst: Inst,
    pub transfer: &'a Transfer,
    pub edge: &'a Edge,
}

impl Incoming<'_> {
    /// Its place among the edges of its transfer, and so among a branch's successors.
    pub fn index(&self) -> usize {
        self.transfer.edges.element_offset(self.edge).expect("it is one of them")
    }
}

/// A snapshot of a verified function's control flow. Adding, removing or moving instructions or
/// blocks makes it stale.
pub struct Flow {
    /// An edge's weight is its index in its source's transfer.
    graph: DiGraph<SegmentData, u32>,
    first_segment: SecondaryMap<Block, PackedOption<Segment>>,
    segment_of: SecondaryMap<Inst, PackedOption<Segment>>,
    reverse_postorder: Vec<Segment>,
    pub(crate) tree: DominatorTree,
}

impl Flow {
    pub fn new(f: &Function) -> Self {
        let segments = 2 * f.block_capacity();
        let mut flow = Self {
            graph: DiGraph::with_capacity(segments, 2 * segments),
            first_segment: SecondaryMap::with_capacity(f.block_capacity()),
            segment_of: SecondaryMap::new(),
            reverse_postorder: Vec::with_capacity(segments),
            tree: DominatorTree::default(),
        };
        flow.segment_of.resize(f.inst_capacity());
        let blocks = f.walk_blocks();
        blocks.iter().for_each(|&block| flow.cut(f, block));
        flow.link();
        flow.order(f, &blocks);
        flow.tree = DominatorTree::new(f, &flow);
        flow
    }

    fn cut(&mut self, f: &Function, block: Block) {
        let insts = f.insts(block);
        let (mut start, mut head) = (0, Destination::Block(block));
        self.first_segment[block] = Segment::new(self.len()).into();
        for (index, &inst) in insts.iter().enumerate() {
            self.segment_of[inst] = Segment::new(self.len()).into();
            if matches!(f.op(inst).meaning, Meaning::Regions(_)) {
                self.add_segment(f, block, start..index + 1, head);
                (start, head) = (index + 1, Destination::After(inst));
            }
        }
        self.add_segment(f, block, start..insts.len(), head);
    }

    fn add_segment(&mut self, f: &Function, block: Block, insts: Range<usize>, head: Destination) {
        let last = f.insts(block)[insts.clone()].last();
        let exit = last.and_then(|&last| Some((last, f.transfer(last)?)));
        self.graph.add_node(SegmentData { block, insts, head, exit, scope: None.into() });
    }

    fn link(&mut self) {
        for from in self.segments() {
            for index in 0..self.exit(from).map_or(0, |(_, transfer)| transfer.edges.len()) {
                let to =
                    self.exit(from).and_then(|(_, exit)| self.segment_at(exit.edges[index].to));
                if let Some(to) = to {
                    self.graph.add_edge(from.node(), to.node(), index as u32);
                }
            }
        }
    }

    /// Finds what each scope reaches. `blocks` has outer scopes first.
    fn order(&mut self, f: &Function, blocks: &[Block]) {
        let mut search = DfsPostOrder::empty(&self.graph);
        for &block in blocks {
            let Some(region) = f.region_of(block).filter(|&r| f.entry(r) == Some(block)) else {
                continue;
            };
            let owner = f.owner(region).filter(|&owner| owner != f.root());
            let starts_scope = owner.is_none_or(|owner| {
                !matches!(f.op(owner).meaning, Meaning::Regions(_))
                    && self.segment_of(owner).is_some_and(|outer| self.is_reachable(outer))
            });
            if let Some(entry) = self.first_segment[block].expand().filter(|_| starts_scope) {
                let start = self.reverse_postorder.len();
                search.move_to(entry.node());
                while let Some(node) = search.next(&self.graph) {
                    self.graph[node].scope = entry.into();
                    self.reverse_postorder.push(Segment::of(node));
                }
                self.reverse_postorder[start..].reverse();
            }
        }
    }

    #[inline]
    fn data(&self, segment: Segment) -> &SegmentData {
        &self.graph[segment.node()]
    }

    /// How many segments there are: the size of a table indexed by [`Segment`].
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.graph.node_count()
    }

    /// Every segment, reachable or not. Those of one block are consecutive.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = Segment> + use<> {
        (0..self.len()).map(Segment::new)
    }

    /// The reachable segments, scope by scope from the outside in. The first is the entry.
    pub fn reverse_postorder(&self) -> &[Segment] {
        &self.reverse_postorder
    }

    pub fn is_reachable(&self, segment: Segment) -> bool {
        self.scope(segment).is_some()
    }

    /// The entry of the function's body, or of the unknown op's region, that reaches `segment`.
    #[inline]
    pub fn scope(&self, segment: Segment) -> Option<Segment> {
        self.data(segment).scope.expand()
    }

    #[inline]
    pub fn block(&self, segment: Segment) -> Block {
        self.data(segment).block
    }

    /// Where the segment starts: at the top of its block, or after an op with regions.
    #[inline]
    pub fn head(&self, segment: Segment) -> Destination {
        self.data(segment).head
    }

    #[inline]
    pub fn params<'f>(&self, f: &'f Function, segment: Segment) -> &'f [Value] {
        f.destination_params(self.head(segment))
    }

    /// Its instructions, the one that ends it included.
    #[inline]
    pub fn insts<'f>(&self, f: &'f Function, segment: Segment) -> &'f [Inst] {
        let data = self.data(segment);
        &f.insts(data.block)[data.insts.clone()]
    }

    /// The instruction that ends the segment and where it goes, unless control just runs off it.
    #[inline]
    pub fn exit(&self, segment: Segment) -> Option<(Inst, &Transfer)> {
        self.data(segment).exit.as_ref().map(|(inst, transfer)| (*inst, transfer))
    }

    /// The segment that holds `inst`, unless that is deleted or new.
    #[inline]
    pub fn segment_of(&self, inst: Inst) -> Option<Segment> {
        self.segment_of[inst].expand()
    }

    /// The segment that starts at `destination`, unless that is the caller.
    #[inline]
    pub fn segment_at(&self, destination: Destination) -> Option<Segment> {
        match destination {
            Destination::Block(block) => self.first_segment[block].expand(),
            Destination::After(inst) => Some(Segment(self.segment_of(inst)?.0 + 1)),
            Destination::Caller => None,
        }
    }

    /// The segment that defines `value`, unless that is pending, deleted or new.
    #[inline]
    pub fn definer(&self, f: &Function, value: Value) -> Option<Segment> {
        match f.def(value) {
            ValueDef::Param(block) => self.segment_at(Destination::Block(block)),
            ValueDef::Result(inst) if matches!(f.op(inst).meaning, Meaning::Regions(_)) => {
                self.segment_at(Destination::After(inst))
            }
            ValueDef::Result(inst) => self.segment_of(inst),
            ValueDef::Pending => None,
        }
    }

    pub fn successors(&self, segment: Segment) -> impl Iterator<Item = Segment> {
        self.graph.neighbors(segment.node()).map(Segment::of)
    }

    /// The edges into `segment` from reachable segments.
    pub fn incoming(&self, segment: Segment) -> impl Iterator<Item = Incoming<'_>> {
        self.graph.edges_directed(segment.node(), Direction::Incoming).filter_map(|link| {
            let from = Segment::of(link.source());
            let (inst, transfer) = self.exit(from).filter(|_| self.is_reachable(from))?;
            Some(Incoming { from, inst, transfer, edge: &transfer.edges[*link.weight() as usize] })
        })
    }

    /// The edges out of `segment`, each as its destination sees it.
    pub fn outgoing(&self, from: Segment) -> impl Iterator<Item = Incoming<'_>> {
        self.exit(from).into_iter().flat_map(move |(inst, transfer)| {
            transfer.edges.iter().map(move |edge| Incoming { from, inst, transfer, edge })
        })
    }

    /// Whether its parameters are set by someone that Ovir cannot see: a caller or an unknown op.
    pub fn is_sealed(&self, segment: Segment) -> bool {
        self.scope(segment) == Some(segment)
            || self.incoming(segment).any(|incoming| incoming.transfer.choice == Choice::Unknown)
    }
}
