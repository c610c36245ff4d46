//! The integer program, and the metering of its solver.
//!
//! Each node has a variable that says whether it is chosen, and each class one that is the sum of
//! its nodes'. A child is needed by all the nodes of a class together, in one row: that is a tighter
//! relaxation than a row for each node, and a smaller one.

use crate::{Choices, Graph};
use microlp::ComparisonOp::{Eq, Ge, Le};
use microlp::{OptimizationDirection, Problem, SolveOptions, SolveOutcome, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a known solution is made to cost, since the solver's tolerances are absolute.
const SCALED_COST: f64 = 1e4;
/// How many nodes of the search tree are solved between looks at the budget.
const SLICE: u64 = 8;

pub(super) struct Program<'a> {
    graph: &'a Graph,
    classes: &'a [usize],
    problem: Problem,
    is_chosen: FxHashMap<usize, Variable>,
    is_used: FxHashMap<usize, Variable>,
    rows: u64,
}

impl<'a> Program<'a> {
    /// `classes` are those that `roots` lead to, and `ceiling` is the cost of some solution.
    pub fn new(graph: &'a Graph, roots: &[usize], classes: &'a [usize], ceiling: f64) -> Self {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let roots: FxHashSet<_> = roots.iter().collect();
        let (mut is_chosen, mut is_used) = (FxHashMap::default(), FxHashMap::default());
        for &class in classes {
            let least = f64::from(roots.contains(&class));
            is_used.insert(class, problem.add_var(0.0, (least, 1.0)));
            for node in graph.nodes(class) {
                // All that matters of a node that is too dear is that it stays so.
                let cost = (graph.cost(node) / ceiling).min(2.0) * SCALED_COST;
                is_chosen.insert(node, problem.add_binary_var(cost));
            }
        }
        let mut program = Self { graph, classes, problem, is_chosen, is_used, rows: 0 };
        for &class in classes {
            program.relate(graph.nodes(class), Eq, program.is_used[&class]);
            let needs = graph.nodes(class).flat_map(|n| graph.children(n).map(move |c| (c, n)));
            let mut needs: Vec<_> = needs.collect();
            needs.sort_unstable();
            for of_child in needs.chunk_by(|a, b| a.0 == b.0) {
                let nodes = of_child.iter().map(|&(_, node)| node);
                program.relate(nodes, Le, program.is_used[&of_child[0].0]);
            }
        }
        program
    }

    /// Adds a row that compares how many of `nodes` are chosen with `other`.
    fn relate(
        &mut self,
        nodes: impl Iterator<Item = usize>,
        comparison: microlp::ComparisonOp,
        other: Variable,
    ) {
        let terms = nodes.map(|node| (self.is_chosen[&node], 1.0)).chain([(other, -1.0)]);
        self.problem.add_constraint(terms.collect::<Vec<_>>(), comparison, 0.0);
        self.rows += 1;
    }

    /// Cuts off every cycle through all of `classes`: if any is used, then the lowest of those that
    /// are has a node with no child among them.
    pub fn cut(&mut self, classes: &[usize]) {
        let (graph, inside) = (self.graph, classes.iter().copied().collect::<FxHashSet<_>>());
        let nodes = classes.iter().flat_map(|&class| graph.nodes(class));
        let exits = nodes.filter(|&node| graph.children(node).all(|c| !inside.contains(&c)));
        let has_exit = self.problem.add_var(0.0, (0.0, 1.0));
        self.relate(exits, Ge, has_exit);
        for class in classes {
            self.problem.add_constraint([(has_exit, 1.0), (self.is_used[class], -1.0)], Ge, 0.0);
            self.rows += 1;
        }
    }

    /// Shows `accept` the best solution after each slice of work, and stops if it is refused. Says
    /// whether the last one shown is optimal.
    pub fn solve(
        &self,
        hint: &Choices,
        work_left: &mut u64,
        mut accept: impl FnMut(Choices) -> bool,
    ) -> bool {
        // The first relaxation cannot be stopped, and takes about a pivot for each row.
        if self.rows * self.rows > *work_left {
            return false;
        }
        let mut options = SolveOptions::default();
        options.node_limit = Some(SLICE);
        let hinted = |(class, node)| (self.is_chosen[&node], f64::from(hint[class] == Some(node)));
        options.warm_start = Some(self.nodes().map(hinted).collect());
        let (mut result, allowed) = (self.problem.solve_with(options), *work_left);
        // A numerical failure only leaves the question open.
        while let Ok(outcome) = result {
            let stats = outcome.stats();
            // Setting up costs as much as some pivots do, and so does each node.
            let pivots = stats.lp_iterations + 4 * stats.nodes_solved + 256;
            *work_left = allowed.saturating_sub(pivots.saturating_mul(self.rows + 256));
            if self.choices(&outcome).is_some_and(|choices| !accept(choices)) {
                return false;
            }
            if outcome.is_optimal() || *work_left == 0 {
                return outcome.is_optimal();
            }
            result = outcome.resume();
        }
        false
    }

    /// Each node, after its class.
    fn nodes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.classes.iter().flat_map(|&class| self.graph.nodes(class).map(move |n| (class, n)))
    }

    fn choices(&self, outcome: &SolveOutcome) -> Option<Choices> {
        let (solution, mut choices) = (outcome.solution()?, vec![None; self.graph.class_count()]);
        for (class, node) in self.nodes() {
            if solution.var_value(self.is_chosen[&node]) > 0.5 {
                choices[class] = Some(node);
            }
        }
        Some(choices)
    }
}
