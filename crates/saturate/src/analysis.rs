//! The e-class analysis: each class's type, and its constant, known bits and ranges.

use crate::callees::Callees;
use crate::language::ELEMENT;
use crate::{EGraph, Node};
use egg::{DidMerge, Id};
use ovir_alias::Place;
use ovir_facts::{Abstract, Facts};
use ovir_ir::{Lane, Meaning, Op, Scalar, Term, Type};
use smallvec::SmallVec;

/// A range can narrow by one on each trip round a cycle of classes, so narrowing has a limit.
const REFINEMENT_LIMIT: u8 = 16;

#[derive(Clone)]
pub struct Knowledge {
    constant: Op,
    pub(crate) places: Vec<Place>,
    pub(crate) callees: Callees,
    /// Set, and never cleared, when two classes merge that cannot hold the same value.
    pub(crate) is_contradicted: bool,
}

#[derive(Clone, Debug)]
pub struct ClassData {
    pub ty: Type,
    /// What is known of its value, if that is a number, or else of each lane of a tile.
    pub facts: Option<Facts>,
    /// Its value, once it holds the constant's node.
    pub constant: Option<u64>,
    /// Where a pointer points, as an index into [`Knowledge::places`].
    pub(crate) place: Option<u32>,
    /// The earliest segment in which it can be had, by its number in the dominator tree's preorder.
    /// The segments that a node's operands come from are on one path, so the last has the greatest.
    pub(crate) since: u32,
    refinements: u8,
    pub(crate) is_contradicted: bool,
}

impl Knowledge {
    /// `constant` is the op that holds a number.
    pub fn new(constant: Op) -> Self {
        Self { constant, places: Vec::new(), callees: Callees::default(), is_contradicted: false }
    }

    pub fn constant_node(&self, ty: Type, bits: u64) -> Node {
        Node::atom(self.constant, ty, bits)
    }
}

impl ClassData {
    pub(crate) fn new(ty: Type, facts: Option<Facts>) -> Self {
        Self {
            ty,
            facts,
            constant: None,
            place: None,
            since: 0,
            refinements: 0,
            is_contradicted: false,
        }
    }

    #[inline]
    pub(crate) fn operand(&self) -> Option<(Facts, Scalar)> {
        self.facts.zip(self.ty.element().scalar())
    }
}

/// What is known of `term` on the given classes, if they are all numbers.
#[inline]
pub(crate) fn evaluate(
    egraph: &EGraph,
    term: &Term,
    children: &[Id],
    result: Scalar,
) -> Option<Facts> {
    let mut operands = SmallVec::<[_; 3]>::new();
    for &child in children {
        operands.push(egraph[child].data.operand()?);
    }
    Some(term.eval(&mut Abstract, &operands, result))
}

/// What is known of an op that works across lanes, or that asks about the grid.
fn of_lanes(egraph: &EGraph, node: &Node, scalar: Scalar) -> Option<Facts> {
    let Meaning::Lanes(lanes) = &node.head.op.meaning else {
        return Facts::signed_range(scalar, 0, i64::MAX);
    };
    match lanes.lane {
        Lane::Number => Facts::unsigned_range(scalar, 0, node.head.ty.lane_count() as u64 - 1),
        Lane::Moved(_) => egraph[node.children[0]].data.facts,
        Lane::Reduced(_) | Lane::Dot { .. } => None,
    }
}

/// The [`ClassData::since`] that the operands of `node` allow.
#[inline]
pub(crate) fn since(egraph: &EGraph, node: &Node) -> u32 {
    node.children.iter().map(|&child| egraph[child].data.since).max().unwrap_or(0)
}

fn never_holds(egraph: &EGraph, condition: &Term, node: &Node) -> bool {
    let result = node.head.ty.element().scalar();
    let facts = result.and_then(|result| evaluate(egraph, condition, &node.children, result));
    facts.is_some_and(|facts| facts.as_constant() == Some(0))
}

/// Whether `node` may run anywhere that its operands are in scope.
pub(crate) fn is_safe(egraph: &EGraph, node: &Node) -> bool {
    use ovir_ir::Memory::{Field, GlobalAddress, Offset};
    match &node.head.op.meaning {
        Meaning::Pure(pure) => {
            pure.hazards.iter().all(|hazard| never_holds(egraph, &hazard.when, node))
        }
        Meaning::Memory(memory) => matches!(memory, Offset | Field | GlobalAddress),
        // Even one that is sure to end stays under its branch, since it may take long.
        Meaning::Call => false,
        _ => node.head.op != &ELEMENT,
    }
}

/// Whether the result may hold `node` where the source did not run it.
pub(crate) fn may_be_made(egraph: &EGraph, node: &Node) -> bool {
    match egraph.analysis.callees.of(node) {
        Some(callee) => callee.may_be_made,
        None => is_safe(egraph, node),
    }
}

/// Whether two pointers are known to name different cells: by the alias analysis, or as one start
/// moved by amounts that cannot be equal.
pub(crate) fn are_disjoint(egraph: &EGraph, a: Id, b: Id) -> bool {
    let place = |id: Id| egraph[id].data.place.map(|index| &egraph.analysis.places[index as usize]);
    let places = place(a).zip(place(b));
    if places.is_some_and(|(a, b)| !a.may_overlap(b)) {
        return true;
    }
    let moves = |node: &&Node| {
        node.head.op == &ELEMENT
            || matches!(node.head.op.meaning, Meaning::Memory(ovir_ir::Memory::Offset))
    };
    let address = |id: Id| egraph[id].nodes.iter().take(4).find(moves);
    let differ = |(&i, &j): (&Id, &Id)| {
        egraph[i].data.facts.zip(egraph[j].data.facts).is_some_and(|(i, j)| i.meet(&j).is_none())
    };
    // A place with no base may be in a buffer whose layout sends two indices to one cell.
    places.is_none_or(|(a, _)| a.base.is_some())
        && address(a).zip(address(b)).is_some_and(|(a, b)| {
            a.head == b.head
                && egraph.find(a.children[0]) == egraph.find(b.children[0])
                && a.children.iter().zip(&b.children).skip(1).any(differ)
        })
}

/// Whether upstream's op of the same name is known to give no poison for `node`.
pub(crate) fn is_in_range(egraph: &EGraph, node: &Node) -> bool {
    let poison = node.head.op.as_pure().and_then(|pure| pure.poison.as_ref());
    poison.is_none_or(|poison| never_holds(egraph, poison, node))
}

impl egg::Analysis<Node> for Knowledge {
    type Data = ClassData;

    fn make(egraph: &mut EGraph, node: &Node, _: Id) -> ClassData {
        // Looking a class up is dear, so one loop reads all that is needed of the operands.
        let (mut since, mut numbers) = (0, SmallVec::<[_; 3]>::new());
        for data in node.children.iter().map(|&child| &egraph[child].data) {
            since = since.max(data.since);
            data.operand().into_iter().for_each(|number| numbers.push(number));
        }
        let facts = node.head.ty.element().scalar().map(|scalar| match &node.head.op.meaning {
            Meaning::Constant => Facts::constant(scalar, node.head.detail),
            Meaning::Pure(pure) if numbers.len() == node.children.len() => {
                pure.term.eval(&mut Abstract, &numbers, scalar)
            }
            Meaning::Lanes(_) | Meaning::Ambient => {
                of_lanes(egraph, node, scalar).unwrap_or(Facts::unknown(scalar))
            }
            _ => Facts::unknown(scalar),
        });
        ClassData { constant: node.constant(), since, ..ClassData::new(node.head.ty, facts) }
    }

    fn merge(&mut self, into: &mut ClassData, other: ClassData) -> DidMerge {
        into.constant = into.constant.or(other.constant);
        into.place = into.place.or(other.place);
        into.since = into.since.min(other.since);
        into.is_contradicted |= other.is_contradicted;
        let (Some(ours), Some(theirs)) = (into.facts, other.facts) else {
            return DidMerge(false, false);
        };
        if ours == theirs {
            return DidMerge(false, false);
        }
        let Some(both) = ours.meet(&theirs) else {
            (self.is_contradicted, into.is_contradicted) = (true, true);
            return DidMerge(false, false);
        };
        let is_refined =
            both != ours && (into.refinements < REFINEMENT_LIMIT || both.as_constant().is_some());
        if is_refined {
            into.facts = Some(both);
            into.refinements = into.refinements.saturating_add(1);
        }
        DidMerge(is_refined, both != theirs)
    }

    fn modify(egraph: &mut EGraph, id: Id) {
        let data = &egraph[id].data;
        if let (None, Some(bits)) =
            (data.constant, data.facts.and_then(|facts| facts.as_constant()))
        {
            let constant = egraph.add(egraph.analysis.constant_node(data.ty, bits));
            egraph.union(constant, id);
        }
    }
}
