//! Extraction that counts shared work once. It knows nothing of Ovir's IR.
//!
//! Finding the cheapest DAG is NP-hard, so this is a local search. It starts from the caller's
//! choices, completed by the cheapest trees, and keeps a count of the uses of each class. A class
//! switches node when the classes which that brings to life cost less than those that it frees. No
//! step raises the total, so the result never costs more than the start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// How many classes one trial may visit. This keeps the search linear.
const TRIAL_LIMIT: usize = 256;
const PASS_LIMIT: usize = 4;

/// An e-graph as flat arrays. Classes and nodes are numbered in the order they are added.
#[derive(Default)]
pub struct Graph {
    /// The end of each class's nodes.
    class_ends: Vec<u32>,
    costs: Vec<u64>,
    /// The end of each node's children.
    node_ends: Vec<u32>,
    children: Vec<u32>,
}

fn span(ends: &[u32], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[index] as usize
}

impl Graph {
    /// Adds a node to the class that is open, and gives its number.
    pub fn add_node(&mut self, cost: u64, children: impl IntoIterator<Item = usize>) -> usize {
        self.children.extend(children.into_iter().map(|class| class as u32));
        self.node_ends.push(self.children.len() as u32);
        self.costs.push(cost);
        self.costs.len() - 1
    }

    pub fn close_class(&mut self) {
        self.class_ends.push(self.costs.len() as u32);
    }

    fn nodes(&self, class: usize) -> Range<usize> {
        span(&self.class_ends, class)
    }

    pub fn children(&self, node: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.children[span(&self.node_ends, node)].iter().map(|&class| class as usize)
    }

    pub fn cost(&self, node: usize) -> u64 {
        self.costs[node]
    }
}

/// Chooses a node for each class that has a finite term, so as to serve `roots` cheaply.
///
/// `seeds` has an entry for each class. Those that are given must form no cycle, must lead only to
/// each other, and must include the roots unless there are none at all.
pub fn extract(graph: &Graph, roots: &[usize], seeds: Vec<Option<usize>>) -> Vec<Option<usize>> {
    let choices = complete(graph, seeds);
    let count = choices.len();
    let mut search = Search {
        graph,
        choices,
        uses: vec![0; count],
        ranks: vec![0; count],
        heights: vec![0; count],
        stack: Vec::new(),
        journal: Vec::new(),
        visited_by: vec![0; count],
        trials: 0,
    };
    search.stack.extend(roots.iter().filter(|&&root| search.choices[root].is_some()));
    search.count_uses(1, usize::MAX);
    for _ in 0..PASS_LIMIT {
        if !search.improve_all() {
            break;
        }
    }
    search.choices
}

/// Gives each class without a seed its cheapest tree, by Knuth's form of Dijkstra's algorithm.
/// A seeded class counts as its one node, since what lies under that is probably paid for.
fn complete(graph: &Graph, mut choices: Vec<Option<usize>>) -> Vec<Option<usize>> {
    let mut costs: Vec<_> =
        choices.iter().map(|seed| seed.map_or(0, |node| graph.cost(node))).collect();
    let tree_cost = |node, costs: &[u64]| {
        graph.children(node).fold(graph.cost(node), |sum, c| sum.saturating_add(costs[c]))
    };
    let mut waiting = vec![0; graph.costs.len()];
    let mut users = Vec::new();
    let mut ready = BinaryHeap::new();
    for class in (0..choices.len()).filter(|&class| choices[class].is_none()) {
        for node in graph.nodes(class) {
            let before = users.len();
            users.extend(
                graph.children(node).filter(|&c| choices[c].is_none()).map(|c| (c, node, class)),
            );
            waiting[node] = users.len() - before;
            if waiting[node] == 0 {
                ready.push(Reverse((tree_cost(node, &costs), node, class)));
            }
        }
    }
    users.sort_unstable();
    while let Some(Reverse((cost, node, class))) = ready.pop() {
        if choices[class].is_some() {
            continue;
        }
        (choices[class], costs[class]) = (Some(node), cost);
        let first = users.partition_point(|&(child, ..)| child < class);
        for &(_, user, user_class) in
            users[first..].iter().take_while(|&&(child, ..)| child == class)
        {
            waiting[user] -= 1;
            if waiting[user] == 0 && choices[user_class].is_none() {
                ready.push(Reverse((tree_cost(user, &costs), user, user_class)));
            }
        }
    }
    choices
}

struct Search<'a> {
    graph: &'a Graph,
    choices: Vec<Option<usize>>,
    uses: Vec<u32>,
    /// Never higher for a chosen node's child than for its class, which bounds the hunt for cycles.
    ranks: Vec<usize>,
    heights: Vec<u32>,
    stack: Vec<usize>,
    /// Each change that the current trial has made to `uses`.
    journal: Vec<(usize, i32)>,
    visited_by: Vec<usize>,
    trials: usize,
}

impl Search<'_> {
    fn improve_all(&mut self) -> bool {
        let mut is_improved = false;
        for class in self.rank() {
            let Some(mut chosen) = self.choices[class] else { continue };
            for node in self.graph.nodes(class).filter(|_| self.graph.nodes(class).len() > 1) {
                if node != chosen && self.uses[class] > 0 && self.try_switch(class, chosen, node) {
                    (chosen, is_improved) = (node, true);
                }
            }
            self.heights[class] = self.height(chosen);
        }
        is_improved
    }

    fn height(&self, node: usize) -> u32 {
        self.graph.children(node).map(|child| self.heights[child] + 1).max().unwrap_or(0)
    }

    /// Orders the classes with each chosen node's children first.
    fn rank(&mut self) -> Vec<usize> {
        const UNRANKED: usize = usize::MAX;
        self.ranks.fill(UNRANKED);
        let mut order = Vec::with_capacity(self.ranks.len());
        for start in 0..self.ranks.len() {
            self.stack.push(start);
            while let Some(&class) = self.stack.last() {
                let depth = self.stack.len();
                let chosen = self.choices[class].filter(|_| self.ranks[class] == UNRANKED);
                if let Some(node) = chosen {
                    self.stack
                        .extend(self.graph.children(node).filter(|&c| self.ranks[c] == UNRANKED));
                    if self.stack.len() > depth {
                        continue;
                    }
                    (self.ranks[class], self.heights[class]) = (order.len(), self.height(node));
                    order.push(class);
                }
                self.stack.pop();
            }
        }
        order
    }

    fn try_switch(&mut self, class: usize, old: usize, new: usize) -> bool {
        let graph = self.graph;
        let Some(late) = self.later_classes_under(class, new) else { return false };
        self.journal.clear();
        // Taking the new uses first keeps alive, and so unvisited, whatever both nodes need.
        self.stack.extend(graph.children(new));
        let added = self.count_uses(1, TRIAL_LIMIT);
        self.stack.extend(graph.children(old));
        let freed = self.count_uses(-1, if added.is_some() { usize::MAX } else { 0 });
        let is_better = added.zip(freed).is_some_and(|(added, freed)| {
            (graph.cost(new) + added, self.height(new))
                < (graph.cost(old) + freed, self.height(old))
        });
        if is_better {
            self.choices[class] = Some(new);
            late.into_iter().for_each(|under| self.ranks[under] = self.ranks[class]);
        } else {
            for &(changed, by) in &self.journal {
                self.uses[changed] = self.uses[changed].wrapping_add_signed(-by);
            }
        }
        is_better
    }

    /// The classes under `node` that rank no lower than `class`, unless `class` is among them, one
    /// has no term, or they are too many.
    fn later_classes_under(&mut self, class: usize, node: usize) -> Option<Vec<usize>> {
        self.trials += 1;
        let mut late = Vec::new();
        let (mut node, mut next) = (node, 0);
        loop {
            for child in
                self.graph.children(node).filter(|&child| self.ranks[child] >= self.ranks[class])
            {
                if child == class || late.len() == TRIAL_LIMIT {
                    return None;
                }
                if std::mem::replace(&mut self.visited_by[child], self.trials) != self.trials {
                    late.push(child);
                }
            }
            let Some(&under) = late.get(next) else { return Some(late) };
            (node, next) = (self.choices[under]?, next + 1);
        }
    }

    /// Adds `by`, which is 1 or -1, to the uses of each class on the stack, and goes on below each
    /// one that thereby comes to life or dies. Gives their cost, unless it meets over `limit`.
    fn count_uses(&mut self, by: i32, limit: usize) -> Option<u64> {
        let (mut cost, mut visited) = (0_u64, 0);
        while let Some(class) = self.stack.pop() {
            if visited == limit {
                self.stack.clear();
                return None;
            }
            let before = self.uses[class];
            self.uses[class] = before.wrapping_add_signed(by);
            self.journal.push((class, by));
            if let Some(node) = self.choices[class].filter(|_| before == 0 || self.uses[class] == 0)
            {
                cost = cost.saturating_add(self.graph.cost(node));
                self.stack.extend(self.graph.children(node));
                visited += 1;
            }
        }
        Some(cost)
    }
}
