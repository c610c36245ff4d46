//! Chooses a form for each class, starting from the forms that the source has.

use crate::analysis::{is_safe, may_be_made, since};
use crate::cost::weighed;
use crate::rewrite::Rewriter;
use crate::script::{Script, Step};
use crate::{CostModel, EGraph, Node};
use egg::{Id, Language};
use ovir_extract::{Graph, improve};

pub(crate) struct Choices<'a> {
    egraph: &'a EGraph,
    /// The number of each class, by its canonical id.
    numbers: Vec<usize>,
    chosen: Vec<Option<&'a Node>>,
}

impl<'a> Choices<'a> {
    /// No choices yet, and the classes in the order of their numbers.
    fn numbered(egraph: &'a EGraph) -> (Self, Vec<Id>) {
        let ids = (0..egraph.nodes().len()).map(Id::from);
        let classes: Vec<_> = ids.filter(|&id| egraph.find(id) == id).collect();
        let mut choices =
            Self { egraph, numbers: vec![0; egraph.nodes().len()], chosen: Vec::new() };
        for (number, &class) in classes.iter().enumerate() {
            choices.numbers[usize::from(class)] = number;
        }
        (choices, classes)
    }

    /// The first form of each class, unless it is a constant. After greedy rewriting no other counts.
    pub fn oldest(egraph: &'a EGraph) -> Self {
        let (mut choices, classes) = Self::numbered(egraph);
        choices.chosen.resize(classes.len(), None);
        for (id, node) in egraph.nodes().iter().enumerate() {
            let class = choices.number(Id::from(id));
            if choices.chosen[class].is_none() || node.constant().is_some() {
                choices.chosen[class] = Some(node);
            }
        }
        choices
    }

    pub fn cheapest(rewriter: &'a Rewriter<'_>, script: &'a Script, costs: &CostModel) -> Self {
        let Rewriter { egraph, weights, .. } = rewriter;
        let (mut choices, classes) = Self::numbered(egraph);

        // A class's first node in the source leads only to classes that came before it.
        let mut first_nodes = vec![None; classes.len()];
        let roots: Vec<_> = script.roots().map(|class| choices.number(class)).collect();
        for step in &script.steps {
            let (class, node) = match step {
                Step::Float { class, form, .. } => (*class, Some(form)),
                Step::Define(_, class) | Step::Capture(_, class) => (*class, None),
                _ => continue,
            };
            first_nodes[choices.number(class)].get_or_insert(node);
        }

        let mut graph = Graph::default();
        let mut nodes = Vec::with_capacity(egraph.nodes().len());
        let mut seeds = Vec::with_capacity(classes.len());
        for (&class, first) in classes.iter().zip(first_nodes) {
            let class = &egraph[class];
            // A constant or a leaf needs nothing else, so nothing else need be tried.
            let is_atom = |node: &&Node| match class.data.constant {
                Some(bits) => node.constant() == Some(bits),
                None => first == Some(None) && node.is_leaf(),
            };
            let atom = class.nodes.iter().find(is_atom);
            let seed = atom.or(first.flatten());
            seeds.push(seed.map(|_| nodes.len()));
            // Where the source did not run it, a node that may trap is no choice.
            let is_rival = |node: &&Node| {
                seed.is_none_or(|seed| !same_form(egraph, seed, node)) && may_be_made(egraph, node)
            };
            let rivals = class.nodes.iter().filter(|_| atom.is_none()).filter(is_rival);
            let home = rewriter.home(class.id);
            let weight = |node| match weights.at(home) {
                1 => 1,
                _ if is_safe(egraph, node) => weights.hoisted(since(egraph, node), home),
                _ => weights.hoisted(since(egraph, node).max(class.data.since), home),
            };
            for node in seed.into_iter().chain(rivals) {
                graph.add_node(
                    weighed(costs.of(egraph, node), weight(node)),
                    node.children.iter().map(|&c| choices.number(c)),
                );
                nodes.push(node);
            }
            graph.close_class();
        }
        choices.chosen =
            improve(&graph, &roots, seeds).into_iter().map(|node| Some(nodes[node?])).collect();
        choices
    }

    pub fn class_count(&self) -> usize {
        self.chosen.len()
    }

    /// A dense number for the class of `id`.
    #[inline]
    pub fn number(&self, id: Id) -> usize {
        self.numbers[usize::from(self.egraph.find(id))]
    }

    pub fn node(&self, class: usize) -> Option<&'a Node> {
        self.chosen[class]
    }
}

/// Whether two nodes are one, once merges and commutativity are counted.
pub(crate) fn same_form(egraph: &EGraph, a: &Node, b: &Node) -> bool {
    let canonical = |node: &Node| node.clone().map_children(|child| egraph.find(child));
    std::ptr::eq(a, b)
        || a.head == b.head && (a.children == b.children || canonical(a) == canonical(b))
}
