//! Finds the blocks in which a value is computed least often, and is still there for all its uses.
//!
//! Each use starts with a copy of its own, outside the loops that the value need not be in. The
//! copies then climb the dominator tree together, latest first, and a block takes over all those
//! below it if it runs no more often than they do in sum. The climb ends where all have met, or
//! after a number of steps in proportion to the uses.

use super::code::{Code, Label};
use super::graph::{Dominators, Graph};
use super::tails;
use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;

const CLIMBS_PER_USE: usize = 32;
/// Estimates that differ by less than this factor count as equal.
const MARGIN: f64 = 1.01;

pub struct Placement {
    pub graph: Graph,
    pub dominators: Dominators,
    blocks: SecondaryMap<Label, Site>,
}

#[derive(Clone, Default)]
struct Site {
    /// How many more instructions run if one is added here.
    cost: f64,
    depth: u32,
    /// The nearest dominator that fewer loops hold, unless it is very far out.
    shallower: Option<Label>,
}

/// The best copies for the uses that one block dominates.
#[derive(Default)]
struct Plan {
    blocks: SmallVec<[Label; 2]>,
    cost: f64,
}

impl Placement {
    pub fn new(code: &Code) -> Self {
        let graph = Graph::new(code);
        let dominators = Dominators::new(code, &graph);
        let mut blocks = SecondaryMap::<Label, Site>::with_capacity(code.blocks.len());
        let mut is_fallen_into = SecondaryMap::<Label, bool>::new();
        for block in code.blocks.values().filter(|block| !block.steps.is_empty()) {
            block.exit.as_jump().into_iter().for_each(|to| is_fallen_into[to] = true);
        }
        for &label in &graph.order {
            let block = &code.blocks[label];
            // An empty block is skipped for free, but one with a step in it may need a `jmp`.
            let gains_jump = block.steps.is_empty()
                && block.exit.as_jump().is_some_and(|to| is_fallen_into[to])
                && tails::tail(code, label).is_none();
            let cost = block.frequency * if gains_jump { 2.0 } else { 1.0 };
            let shallower =
                std::iter::successors(dominators.parent[label], |&at| blocks[at].shallower)
                    .take(CLIMBS_PER_USE)
                    .find(|&above| blocks[above].depth < block.depth);
            blocks[label] = Site { cost, depth: block.depth, shallower };
        }
        Self { graph, dominators, blocks }
    }

    /// The nearest dominator of `label`, itself included, that at most `depth` loops hold, unless
    /// it is very far out.
    fn within(&self, depth: u32, label: Label) -> Option<Label> {
        std::iter::successors(Some(label), |&at| self.blocks[at].shallower)
            .take(CLIMBS_PER_USE)
            .find(|&at| self.blocks[at].depth <= depth)
    }

    /// The one block that serves `uses`, if it is cheaper than `home`, which dominates them.
    pub fn below(&self, home: Label, uses: &[Label]) -> Option<Label> {
        let (&first, others) = uses.split_first().filter(|_| !uses.contains(&home))?;
        let mut common = first;
        let mut climbs = CLIMBS_PER_USE * uses.len();
        for &other in others {
            while !self.dominators.dominates(common, other) {
                climbs = climbs.checked_sub(1)?;
                common = self.dominators.parent[common]?;
            }
        }
        let best = self.within(self.blocks[home].depth, common)?;
        (self.blocks[best].cost * MARGIN < self.blocks[home].cost).then_some(best)
    }

    /// The blocks, outside all loops, for copies of a value that has no operands. They are in
    /// preorder, and none dominates another.
    pub fn spread(&self, uses: &[Label]) -> SmallVec<[Label; 2]> {
        let alone = |label| Plan { blocks: smallvec![label], cost: self.blocks[label].cost };
        // By rank. A block with a use must have a copy, whatever those below it cost.
        let mut front = BTreeMap::new();
        for &label in uses {
            let needy = Plan { cost: f64::INFINITY, ..Plan::default() };
            front.insert(self.graph.rank[self.within(0, label).unwrap_or(Code::entry())], needy);
        }
        let mut climbs = CLIMBS_PER_USE * front.len();
        let mut chosen = SmallVec::new();
        while let Some((rank, mut plan)) = front.pop_last() {
            let label = self.graph.order[rank as usize];
            let Site { cost, depth, .. } = self.blocks[label];
            // On a tie, one copy is better than several, and a late one than an early one.
            let margin = if plan.blocks.len() > 1 { 1.0 / MARGIN } else { MARGIN };
            if plan.cost.is_infinite() || depth == 0 && cost * margin < plan.cost {
                plan = alone(label);
            }
            let goes_on = |&above: &Label| {
                climbs > 0 && (!front.is_empty() || self.blocks[above].cost < plan.cost)
            };
            let Some(above) = self.dominators.parent[label].filter(goes_on) else {
                chosen.extend(plan.blocks);
                continue;
            };
            climbs -= 1;
            let joint = front.entry(self.graph.rank[above]).or_default();
            if joint.blocks.len() < plan.blocks.len() {
                std::mem::swap(&mut joint.blocks, &mut plan.blocks);
            }
            joint.blocks.extend(plan.blocks);
            joint.cost += plan.cost;
        }
        chosen.sort_by_key(|&label| self.dominators.place[label]);
        chosen.dedup_by(|later, kept| self.dominators.dominates(*kept, *later));
        chosen
    }
}
