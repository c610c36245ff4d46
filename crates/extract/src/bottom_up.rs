//! Greedy choices from the leaves up, by Knuth's form of Dijkstra's algorithm.
//!
//! The class with the cheapest ready node is settled next, and a node is ready once its children are
//! all settled. So the choices form no cycle, and every class that has a finite term gets one.
//!
//! A node may be priced as a tree, or as a DAG that pays once for what its children share. That
//! takes a walk, which is put off: the node first waits in the queue at the price of its dearest
//! child, and most classes are settled before such a node's turn comes.

use crate::graph::span;
use crate::{Choices, Graph};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many steps the walks may take for each use of a class, before nodes are priced as trees.
const WALK_ALLOWANCE: usize = 512;

/// The part of a graph that is open to choice.
pub(crate) struct BottomUp<'a> {
    graph: &'a Graph,
    classes: Vec<usize>,
    /// The end of each class's users.
    user_ends: Vec<u32>,
    /// Each open node that has a class for a child, with its own class.
    users: Vec<(u32, u32)>,
}

/// Choices that lead only to each other, and what each is taken to cost with all that it needs.
pub(crate) struct Settled {
    pub choices: Choices,
    pub costs: Vec<f64>,
}

impl<'a> BottomUp<'a> {
    pub fn new(graph: &'a Graph, classes: Vec<usize>) -> Self {
        let nodes = || classes.iter().flat_map(|&c| graph.nodes(c).map(move |node| (node, c)));
        let mut user_ends = vec![0; graph.class_count()];
        nodes().for_each(|(node, _)| graph.children(node).for_each(|child| user_ends[child] += 1));
        let mut total = 0;
        for end in &mut user_ends {
            (*end, total) = (total, total + *end);
        }
        let mut users = vec![(0, 0); total as usize];
        nodes().for_each(|(node, class)| {
            for child in graph.children(node) {
                users[user_ends[child] as usize] = (node as u32, class as u32);
                user_ends[child] += 1;
            }
        });
        Self { graph, classes, user_ends, users }
    }

    /// How many classes have a node that needs `class`.
    pub fn parent_count(&self, class: usize) -> usize {
        self.users[span(&self.user_ends, class)].chunk_by(|a, b| a.1 == b.1).count()
    }

    /// Gives each open class that is not yet settled its cheapest tree.
    pub fn trees(&self, settled: Settled) -> Choices {
        Queue::new(self, settled, None).run(&[]).choices
    }

    /// Gives each open class its cheapest DAG, given those of its children. A class is charged its
    /// entry in `shares` times the cost of its node. What costs more than all the `goals`, if there
    /// are any, is left unsettled.
    pub fn dags(&self, shares: &[f64], goals: &[usize]) -> Settled {
        let count = self.graph.class_count();
        let walker = Walker {
            shares,
            walked_for: vec![usize::MAX; count],
            stack: Vec::new(),
            steps_left: WALK_ALLOWANCE * self.users.len(),
        };
        let nothing = Settled { choices: vec![None; count], costs: vec![0.0; count] };
        Queue::new(self, nothing, Some(walker)).run(goals)
    }
}

struct Walker<'a> {
    shares: &'a [f64],
    /// The last node whose walk met each class.
    walked_for: Vec<usize>,
    stack: Vec<usize>,
    steps_left: usize,
}

impl Walker<'_> {
    /// The cost of the classes under `node`, unless the allowance has run out.
    fn cost_under(&mut self, graph: &Graph, settled: &Settled, node: usize) -> Option<f64> {
        let mut cost = 0.0;
        self.stack.push(node);
        while let Some(user) = self.stack.pop() {
            self.steps_left = self.steps_left.saturating_sub(graph.children(user).len());
            if self.steps_left == 0 {
                self.stack.clear();
                return None;
            }
            for child in graph.children(user) {
                if std::mem::replace(&mut self.walked_for[child], node) != node
                    && settled.costs[child] > 0.0
                {
                    let chosen = settled.choices[child].expect("a ready node's term is settled");
                    cost += self.shares[child] * graph.cost(chosen);
                    self.stack.push(chosen);
                }
            }
        }
        Some(cost)
    }
}

/// A ready node, packed into one number since the queue spends its time comparing. From the top:
/// its price, whose bits sort as it does; whether a walk may yet raise that; the node; its class.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer(u128);

impl Offer {
    fn new(price: f64, is_hopeful: bool, node: usize, class: usize) -> Self {
        // No price is negative, which leaves a bit to spare.
        let priority = price.to_bits() << 1 | u64::from(is_hopeful);
        Self(u128::from(priority) << 64 | (node as u128) << 32 | class as u128)
    }

    fn parts(self) -> (f64, bool, usize, usize) {
        let (priority, node, class) = ((self.0 >> 64) as u64, (self.0 >> 32) as u32, self.0 as u32);
        (f64::from_bits(priority >> 1), priority & 1 == 1, node as usize, class as usize)
    }
}

struct Queue<'a> {
    open: &'a BottomUp<'a>,
    settled: Settled,
    walker: Option<Walker<'a>>,
    offers: BinaryHeap<Reverse<Offer>>,
    /// The least that each class is sure to be had for.
    ceilings: Vec<f64>,
}

impl<'a> Queue<'a> {
    fn new(open: &'a BottomUp<'a>, settled: Settled, walker: Option<Walker<'a>>) -> Self {
        let ceilings = vec![f64::INFINITY; settled.choices.len()];
        Self { open, settled, walker, offers: BinaryHeap::new(), ceilings }
    }

    /// Settles classes until the `goals` are, or all that can be if there are no goals.
    fn run(mut self, mut goals: &[usize]) -> Settled {
        let BottomUp { graph, classes, user_ends, users } = self.open;
        let mut waiting = vec![0_u32; graph.node_count()];
        for &class in classes {
            if self.settled.choices[class].is_some() {
                continue;
            }
            for node in graph.nodes(class) {
                let unsettled = graph.children(node).filter(|&c| self.settled.choices[c].is_none());
                waiting[node] = unsettled.count() as u32;
                if waiting[node] == 0 {
                    self.offer(node, class);
                }
            }
        }
        while let Some(Reverse(offer)) = self.offers.pop() {
            let (price, is_hopeful, node, class) = offer.parts();
            if self.settled.choices[class].is_some() {
                continue;
            }
            if is_hopeful {
                self.offer_after_walk(node, class);
                continue;
            }
            self.settled.choices[class] = Some(node);
            self.settled.costs[class] = price;
            while goals.last().is_some_and(|&goal| self.settled.choices[goal].is_some()) {
                goals = &goals[..goals.len() - 1];
                if goals.is_empty() {
                    return self.settled;
                }
            }
            for &(user, its_class) in &users[span(user_ends, class)] {
                if self.settled.choices[its_class as usize].is_none() {
                    waiting[user as usize] -= 1;
                    if waiting[user as usize] == 0 {
                        self.offer(user as usize, its_class as usize);
                    }
                }
            }
        }
        self.settled
    }

    fn own_cost(&self, node: usize, class: usize) -> f64 {
        self.open.graph.cost(node) * self.walker.as_ref().map_or(1.0, |it| it.shares[class])
    }

    /// The greatest of the costs of the children of `node`, and their sum.
    fn bounds_under(&self, node: usize) -> (f64, f64) {
        let costs = self.open.graph.children(node).map(|child| self.settled.costs[child]);
        costs.fold((0.0, 0.0), |(most, sum), cost| (cost.max(most), sum + cost))
    }

    fn offer(&mut self, node: usize, class: usize) {
        let (own, (most, sum)) = (self.own_cost(node, class), self.bounds_under(node));
        let least = if self.walker.is_some() { most } else { sum };
        self.push(node, class, own + least, own + sum);
    }

    fn offer_after_walk(&mut self, node: usize, class: usize) {
        let walker = self.walker.as_mut();
        let walked = walker.and_then(|it| it.cost_under(self.open.graph, &self.settled, node));
        // Rounding must not lift it over the ceiling that it may have set.
        let (own, (_, sum)) = (self.own_cost(node, class), self.bounds_under(node));
        let price = own + walked.map_or(sum, |walked| walked.min(sum));
        self.push(node, class, price, price);
    }

    fn push(&mut self, node: usize, class: usize, least: f64, most: f64) {
        if least <= self.ceilings[class] {
            self.ceilings[class] = self.ceilings[class].min(most);
            self.offers.push(Reverse(Offer::new(least, least < most, node, class)));
        }
    }
}
