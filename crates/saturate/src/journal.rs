//! What the rules did to one e-graph. It is kept only for an [`Observer`](crate::Observer).

use crate::{EGraph, Match, Node};
use egg::Id;
use indexmap::IndexMap;
use ovir_facts::Facts;
use ovir_ir::{Inst, Op};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

/// Each `Id` here is that of a node, as [`egg::EGraph::id_to_node`] takes it.
#[derive(Default)]
pub struct Journal {
    /// In order. The other merges are those of congruence and of the analysis.
    pub unions: Vec<Union>,
    /// The matches that a budget kept from being applied.
    pub refusals: Vec<Refusal>,
    /// Each leaf, with what was assumed of it before any rule ran.
    pub leaves: Vec<(Id, Option<Facts>)>,
    /// After each iteration, the class of each node.
    pub iterations: Vec<Vec<Id>>,
    pub times: IndexMap<Account, Duration>,
    /// The node of each load and store, whose operands are not those of its instruction.
    pub(crate) accesses: FxHashMap<Inst, Node>,
    charged: Duration,
}

pub struct Union {
    pub reason: Reason,
    pub old: Id,
    pub new: Id,
    /// Whether they were in two classes until then.
    pub is_merge: bool,
    /// The nodes that were added for it, or for the unions that it set off, which precede it.
    pub added: Range<usize>,
}

pub enum Reason {
    Rule(Match),
    /// An index into [`Run::rewrites`](crate::Run::rewrites).
    Rewrite(usize),
    /// Two loads read one place, and nothing between their states may write it.
    Unwritten,
}

pub struct Refusal {
    pub rule: usize,
    pub node: Id,
    pub limit: Limit,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Limit {
    /// The graph may hold no more than this many nodes.
    Nodes(usize),
    /// The rule has been applied at this node as often as it may be.
    Matches,
    /// A growing rule is resting.
    BackOff,
    /// A growing rule leaves what another rule has just made for the next iteration.
    Deferred,
    /// Without the option `growing`, a rule of that pack applies only to take work out of a loop.
    NotHoisting,
}

/// What time was spent on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Account {
    /// Matching, which the rules whose left sides start with this op do together.
    Search(Op),
    /// Adding a rule's right side.
    Rule(usize),
    Rewrite(usize),
}

/// The start of some timed work.
pub(crate) struct Start(Instant, Duration);

impl Journal {
    pub(crate) fn start(&self) -> Start {
        Start(Instant::now(), self.charged)
    }

    /// Charges the time since `start`, less what has been charged meanwhile.
    pub(crate) fn charge(&mut self, account: Account, Start(then, charged): Start) {
        let own = then.elapsed().saturating_sub(self.charged - charged);
        *self.times.entry(account).or_default() += own;
        self.charged += own;
    }

    /// Finds the unions that a rewrite made out of our sight, from the classes `before` it ran.
    pub(crate) fn infer_unions(&mut self, rewrite: usize, before: &[Id], egraph: &EGraph) {
        for (index, new) in partition(egraph).into_iter().enumerate() {
            let old = Id::from(index);
            if before.get(index).is_none_or(|&class| class == old) && new != old {
                let added = before.len()..egraph.nodes().len();
                let reason = Reason::Rewrite(rewrite);
                self.unions.push(Union { reason, old, new, is_merge: true, added });
            }
        }
    }
}

/// The class of each node.
pub(crate) fn partition(egraph: &EGraph) -> Vec<Id> {
    (0..egraph.nodes().len()).map(|id| egraph.find(Id::from(id))).collect()
}
