//! Extraction from nothing: a few greedy starts, each improved by local search.
//!
//! A greedy choice sees what one term shares within itself, but not what it shares with its
//! siblings. Local search sees that, but moves one class at a time, and so never takes up a class
//! that pays only once several use it. So the starts differ in the share of its cost that each class
//! is charged, as in the area flow of technology mapping:
//!
//! 1. All of it, which is the plain greedy choice.
//! 2. One part for each class that could use it, which hopes for all the sharing there may be.
//! 3. One part for each use that it has in the best result so far, unless those two agree.

use crate::bottom_up::{BottomUp, Settled};
use crate::search::Search;
use crate::{Choices, Extraction, Graph};

/// A root that has no finite term.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Endless {
    pub root: usize,
}

/// Cheap choices for `roots`, in time near linear in the part of the graph that they lead to.
pub fn extract(graph: &Graph, roots: &[usize]) -> Result<Extraction, Endless> {
    let open = BottomUp::new(graph, graph.reach(roots, |class| graph.nodes(class)));
    let start = |share: &dyn Fn(usize) -> f64| {
        open.dags(&(0..graph.class_count()).map(share).collect::<Vec<_>>(), roots).choices
    };
    let plain = start(&|_| 1.0);
    if let Some(&root) = roots.iter().find(|&&root| plain[root].is_none()) {
        return Err(Endless { root });
    }
    let improve = |choices| improve_twice(graph, roots, &open, choices);
    let mut best = improve(plain);
    let hopeful = improve(start(&|class| 1.0 / open.parent_count(class).max(1) as f64));
    if hopeful.cost == best.cost {
        return Ok(best);
    }
    best.keep_cheaper(hopeful);
    let mut uses = vec![0; graph.class_count()];
    let needs = best.choices.iter().flatten().flat_map(|&node| graph.children(node));
    needs.chain(roots.iter().copied()).for_each(|class| uses[class] += 1);
    best.keep_cheaper(improve(start(&|class| 1.0 / f64::from(uses[class] + 1))));
    Ok(best)
}

/// Searches from `choices`, then again once the unused classes have been rebuilt on the used ones.
fn improve_twice(
    graph: &Graph,
    roots: &[usize],
    open: &BottomUp<'_>,
    choices: Choices,
) -> Extraction {
    let Search { mut choices, uses, .. } = Search::run(graph, roots, choices);
    let mut costs = vec![0.0; choices.len()];
    for (class, &uses) in uses.iter().enumerate() {
        choices[class] = choices[class].filter(|_| uses > 0);
        // One with a single use may die with the node that is replaced, so it is not free.
        costs[class] = choices[class].filter(|_| uses == 1).map_or(0.0, |node| graph.cost(node));
    }
    let choices = open.trees(Settled { choices, costs });
    Extraction::new(graph, roots, &Search::run(graph, roots, choices).choices)
}
