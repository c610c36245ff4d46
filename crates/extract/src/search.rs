//! Local search, which keeps a count of the uses of each class.
//!
//! A class switches node when the classes which that brings to life cost less than those that it
//! frees, or as much and the term gets shallower. No step raises the total or closes a cycle, so
//! the result never costs more than the start.

use crate::bottom_up::{BottomUp, Settled};
use crate::{Choices, Graph};

/// How many classes one trial may visit. This keeps the search linear.
const TRIAL_LIMIT: usize = 256;
const PASS_LIMIT: usize = 4;

/// Chooses a node for each class that has a finite term, so as to serve `roots` at no more cost than
/// `seeds` do. The seeds must form no cycle, and must lead only to each other.
pub fn improve(graph: &Graph, roots: &[usize], seeds: Choices) -> Choices {
    let open = (0..seeds.len()).filter(|&class| seeds[class].is_none()).collect();
    // A seeded class counts as its one node, since what lies under that is probably paid for.
    let costs = seeds.iter().map(|seed| seed.map_or(0.0, |node| graph.cost(node))).collect();
    let choices = BottomUp::new(graph, open).trees(Settled { choices: seeds, costs });
    Search::run(graph, roots, choices).choices
}

pub(crate) struct Search<'a> {
    graph: &'a Graph,
    pub choices: Choices,
    /// How many of the roots and of the live chosen nodes need each class.
    pub uses: Vec<u32>,
    /// Never higher for a chosen node's child than for its class, which bounds the hunt for cycles.
    ranks: Vec<usize>,
    heights: Vec<u32>,
    stack: Vec<usize>,
    /// Each change that the current trial has made to `uses`.
    journal: Vec<(usize, i32)>,
    visited_by: Vec<usize>,
    trials: usize,
}

impl<'a> Search<'a> {
    /// Switches nodes for as long as that pays.
    pub fn run(graph: &'a Graph, roots: &[usize], choices: Choices) -> Self {
        let count = choices.len();
        let mut search = Self {
            graph,
            stack: roots.iter().copied().filter(|&root| choices[root].is_some()).collect(),
            choices,
            uses: vec![0; count],
            ranks: vec![0; count],
            heights: vec![0; count],
            journal: Vec::new(),
            visited_by: vec![0; count],
            trials: 0,
        };
        search.count_uses(1, usize::MAX);
        for _ in 0..PASS_LIMIT {
            if !search.improve_all() {
                break;
            }
        }
        search
    }

    fn improve_all(&mut self) -> bool {
        let mut is_improved = false;
        for class in self.rank() {
            let Some(mut chosen) = self.choices[class] else { continue };
            for node in self.graph.nodes(class) {
                if self.uses[class] == 0 {
                    break;
                }
                if node != chosen && self.try_switch(class, chosen, node) {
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
        let price = graph.cost(new) + self.count_uses(1, TRIAL_LIMIT);
        let is_better = self.stack.is_empty() && {
            self.stack.extend(graph.children(old));
            let saving = graph.cost(old) + self.count_uses(-1, 4 * TRIAL_LIMIT);
            (price, self.height(new)) < (saving, self.height(old))
        };
        if is_better {
            self.count_uses(-1, usize::MAX);
            self.choices[class] = Some(new);
            late.into_iter().for_each(|under| self.ranks[under] = self.ranks[class]);
        } else {
            self.stack.clear();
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
    /// one that thereby comes to life or dies. Gives their cost. After `limit` of those it leaves
    /// the rest on the stack.
    fn count_uses(&mut self, by: i32, limit: usize) -> f64 {
        let (mut cost, mut visited) = (0.0, 0);
        while visited < limit
            && let Some(class) = self.stack.pop()
        {
            let before = self.uses[class];
            self.uses[class] = before.wrapping_add_signed(by);
            self.journal.push((class, by));
            if let Some(node) = self.choices[class].filter(|_| before == 0 || self.uses[class] == 0)
            {
                cost += self.graph.cost(node);
                self.stack.extend(self.graph.children(node));
                visited += 1;
            }
        }
        cost
    }
}
