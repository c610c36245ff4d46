//! Immediate dominators of any graph, by petgraph.
//!
//! Its algorithm meets a node's predecessors one at a time, which is quadratic when thousands lie
//! along one path, as the checks that share an exit do. So a wide join is given to it as a tree of
//! narrow ones, which changes no dominator.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

const WIDEST_JOIN: usize = 8;

/// The immediate dominator of each of `count` nodes that node 0 reaches, other than node 0.
/// `edges` are pairs of a target and a source.
pub fn immediate_dominators(count: usize, mut edges: Vec<(usize, usize)>) -> Vec<Option<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, edges.len());
    (0..count).for_each(|_| _ = graph.add_node(()));
    let join = |graph: &mut DiGraph<(), ()>, sources: &[NodeIndex], target| {
        sources.iter().for_each(|&source| _ = graph.add_edge(source, target, ()));
        target
    };
    edges.sort_unstable();
    for into_one in edges.chunk_by(|a, b| a.0 == b.0) {
        let mut sources: Vec<_> =
            into_one.iter().map(|&(_, source)| NodeIndex::new(source)).collect();
        while sources.len() > WIDEST_JOIN {
            let narrow = sources.chunks(WIDEST_JOIN).map(|group| {
                let node = graph.add_node(());
                join(&mut graph, group, node)
            });
            sources = narrow.collect();
        }
        join(&mut graph, &sources, NodeIndex::new(into_one[0].0));
    }
    let dominators = simple_fast(&graph, NodeIndex::new(0));
    let nearest_real = |node| {
        let mut above = dominators.strict_dominators(NodeIndex::new(node))?.map(NodeIndex::index);
        above.find(|&dominator| dominator < count)
    };
    (0..count).map(nearest_real).collect()
}
