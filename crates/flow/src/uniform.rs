//! Finds the parameters that only ever receive one value.
//!
//! Draw an edge from each argument to its parameter, and from a root to every other value. A
//! parameter that some value dominates in that graph can hold nothing else, however many cycles of
//! parameters lie between them.

use crate::graph_dominators::immediate_dominators;
use crate::{Flow, Segment};
use indexmap::IndexSet;
use ovir_ir::{Function, Substitution, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// A parameter, and what each edge into its segment passes to it.
#[derive(Clone)]
pub struct Join {
    pub param: Value,
    pub segment: Segment,
    pub inputs: SmallVec<[Value; 4]>,
}

/// Replaces each of `joins` that receives only one value, where that value is visible. They must
/// be in the order of [`Flow::preorder`]. Returns whether there was one.
pub fn replace_uniform(
    f: &Function,
    flow: &Flow,
    joins: &[Join],
    replaced: &mut Substitution,
) -> bool {
    // Nearly every parameter plainly receives two values, and need not enter the graph.
    let mut suspects: FxHashMap<_, _> = joins.iter().map(|join| (join.param, join)).collect();
    for join in joins {
        let inputs = join.inputs.iter().map(|&input| replaced.resolve(input));
        let mut plain = inputs.filter(|input| !suspects.contains_key(input));
        if plain.next().is_some_and(|first| plain.any(|other| other != first)) {
            suspects.remove(&join.param);
        }
    }
    if suspects.is_empty() {
        return false;
    }

    // The root is node 0, and the suspects follow it.
    let suspected = || joins.iter().filter(|join| suspects.contains_key(&join.param));
    let mut nodes: IndexSet<_, FxBuildHasher> =
        std::iter::once(None).chain(suspected().map(|join| Some(join.param))).collect();
    let mut edges = Vec::new();
    for (target, join) in (1..).zip(suspected()) {
        for &input in &join.inputs {
            let (source, is_new) = nodes.insert_full(Some(replaced.resolve(input)));
            edges.push((target, source));
            edges.extend(is_new.then_some((source, 0)));
        }
    }

    let dominators = immediate_dominators(nodes.len(), edges);
    let segment_of: FxHashMap<_, _> = joins.iter().map(|join| (join.param, join.segment)).collect();
    let mut found = false;
    for (join, dominator) in suspected().zip(&dominators[1..]) {
        let source = dominator.and_then(|node| nodes[node]);
        let Some(source) = source.map(|source| replaced.resolve(source)) else { continue };
        // A value with no segment is new, and goes to the top of the scope.
        let definer = segment_of.get(&source).copied().or_else(|| flow.definer(f, source));
        let is_visible = definer.is_none_or(|definer| {
            flow.scope(definer) != flow.scope(join.segment)
                || definer != join.segment && flow.dominates(definer, join.segment)
        });
        if is_visible {
            replaced.replace(join.param, source);
            found = true;
        }
    }
    found
}
