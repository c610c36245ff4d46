//! Shrinks a problem, and keeps at least one of its optima.
//!
//! Each step has the greedy term of every class to hand. That term is closed, so it can stand in for
//! any other choice for its class, at no more than its own cost and with no cycle.

use crate::bottom_up::{BottomUp, Settled};
use crate::{Choices, Graph};

const ROUND_LIMIT: usize = 8;
/// How many of its class's cheapest nodes a node is compared with, which keeps a round linear.
const RIVAL_LIMIT: usize = 256;

/// A graph with the same classes and fewer nodes, whose children are sorted and distinct.
pub(super) struct Reduced {
    pub graph: Graph,
    /// The original of each node.
    originals: Vec<usize>,
    /// The original nodes of the classes that cost nothing, which are no longer anyone's children.
    free: Choices,
}

impl Reduced {
    /// `ceiling` is the cost of some solution.
    pub fn new(graph: &Graph, roots: &[usize], ceiling: f64) -> Self {
        let originals: Vec<_> = (0..graph.node_count()).collect();
        let mut reduced = round(graph, &originals, vec![None; graph.class_count()], roots, ceiling);
        for _ in 1..ROUND_LIMIT {
            let Self { graph, originals, free } = reduced;
            reduced = round(&graph, &originals, free, roots, ceiling);
            if reduced.graph.node_count() == graph.node_count() {
                break;
            }
        }
        reduced
    }

    /// The choices in the original graph that `choices` stand for.
    pub fn restore(&self, choices: &Choices) -> Choices {
        let original = |choice: &Option<usize>| choice.map(|node| self.originals[node]);
        self.free.iter().zip(choices).map(|(free, choice)| free.or(original(choice))).collect()
    }
}

fn round(
    graph: &Graph,
    originals: &[usize],
    free: Choices,
    roots: &[usize],
    ceiling: f64,
) -> Reduced {
    let open = BottomUp::new(graph, graph.reach(roots, |class| graph.nodes(class)));
    let Settled { choices: greedy, costs } = open.dags(&vec![1.0; graph.class_count()], &[]);
    let mut reduced = Reduced { graph: Graph::default(), originals: Vec::new(), free };
    for class in 0..graph.class_count() {
        if let Some(node) = greedy[class].filter(|_| costs[class] == 0.0) {
            reduced.free[class].get_or_insert(originals[node]);
        }
        let is_possible =
            |child: usize| child != class && greedy[child].is_some() && roots != [child];
        let may_pay = |node| graph.cost(node) < costs[class] && graph.cost(node) <= ceiling;
        let is_kept = |&node: &usize| {
            greedy[class] == Some(node) || may_pay(node) && graph.children(node).all(is_possible)
        };
        let with_needs = |node| {
            let mut needs: Vec<_> = graph.children(node).filter(|&c| costs[c] > 0.0).collect();
            needs.sort_unstable();
            needs.dedup();
            (node, needs)
        };
        let nodes = graph.nodes(class).filter(is_kept).map(with_needs).collect();
        for (node, needs) in undominated(graph, nodes) {
            reduced.graph.add_node(graph.cost(node), needs);
            reduced.originals.push(originals[node]);
        }
        reduced.graph.close_class();
    }
    reduced
}

/// Drops each node for which another costs no more and needs no class that it does not.
fn undominated(graph: &Graph, mut nodes: Vec<(usize, Vec<usize>)>) -> Vec<(usize, Vec<usize>)> {
    nodes.sort_by_key(|(node, needs)| (graph.cost(*node).to_bits(), needs.len()));
    let mut kept = Vec::<(usize, Vec<usize>)>::new();
    for (node, needs) in nodes {
        let is_within = |other: &[usize]| other.iter().all(|it| needs.binary_search(it).is_ok());
        if !kept.iter().take(RIVAL_LIMIT).any(|(_, other)| is_within(other)) {
            kept.push((node, needs));
        }
    }
    kept
}
