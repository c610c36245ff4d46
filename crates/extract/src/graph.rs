//! An e-graph as flat arrays, and a choice of nodes in it.

use std::ops::Range;

/// A node, or none, for each class.
pub type Choices = Vec<Option<usize>>;

/// Classes and nodes are numbered in the order they are added.
#[derive(Default, Debug)]
pub struct Graph {
    /// The end of each class's nodes.
    class_ends: Vec<u32>,
    costs: Vec<f64>,
    /// The end of each node's children.
    node_ends: Vec<u32>,
    children: Vec<u32>,
}

/// The part at `index` of an array that is cut at `ends`.
#[inline]
pub(crate) fn span(ends: &[u32], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[index] as usize
}

impl Graph {
    /// Adds a node to the class that is open, and gives its number. No cost may be negative.
    pub fn add_node(&mut self, cost: f64, children: impl IntoIterator<Item = usize>) -> usize {
        debug_assert!(cost >= 0.0);
        self.children.extend(children.into_iter().map(|class| class as u32));
        self.node_ends.push(self.children.len() as u32);
        // Costs are ordered by their bits, which would put -0.0 last.
        self.costs.push(cost.abs());
        self.costs.len() - 1
    }

    pub fn close_class(&mut self) {
        self.class_ends.push(self.costs.len() as u32);
    }

    pub fn class_count(&self) -> usize {
        self.class_ends.len()
    }

    pub fn node_count(&self) -> usize {
        self.costs.len()
    }

    #[inline]
    pub fn nodes(&self, class: usize) -> Range<usize> {
        span(&self.class_ends, class)
    }

    #[inline]
    pub fn children(&self, node: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.children[span(&self.node_ends, node)].iter().map(|&class| class as usize)
    }

    #[inline]
    pub fn cost(&self, node: usize) -> f64 {
        self.costs[node]
    }

    /// The classes that `roots` lead to, through the nodes that `through` gives for each class.
    pub(crate) fn reach<Nodes: IntoIterator<Item = usize>>(
        &self,
        roots: &[usize],
        through: impl Fn(usize) -> Nodes,
    ) -> Vec<usize> {
        let mut is_met = vec![false; self.class_count()];
        let mut is_new = |class: &usize| !std::mem::replace(&mut is_met[*class], true);
        let mut classes: Vec<_> = roots.iter().copied().filter(&mut is_new).collect();
        let mut next = 0;
        while let Some(&class) = classes.get(next) {
            for node in through(class) {
                classes.extend(self.children(node).filter(&mut is_new));
            }
            next += 1;
        }
        classes
    }
}

/// Acyclic choices for just the classes that some roots need.
#[derive(Clone, Debug)]
pub struct Extraction {
    pub choices: Choices,
    /// The sum of the chosen nodes' costs.
    pub cost: f64,
}

impl Extraction {
    /// The part of `choices` that `roots` need.
    pub(crate) fn new(graph: &Graph, roots: &[usize], choices: &[Option<usize>]) -> Self {
        let mut needed = vec![None; choices.len()];
        for class in graph.reach(roots, |class| choices[class]) {
            needed[class] = choices[class];
        }
        let cost = needed.iter().flatten().fold(0.0, |sum, &node| sum + graph.cost(node));
        Self { choices: needed, cost }
    }

    pub(crate) fn keep_cheaper(&mut self, other: Self) {
        if other.cost < self.cost {
            *self = other;
        }
    }
}
