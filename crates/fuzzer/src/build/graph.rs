//! Control flow between blocks, which may be irreducible.
//!
//! The edges are drawn first, so that each block can use the values of its dominators. Every block
//! takes fuel as its first parameter, and an edge that goes back spends some.

use super::Builder;
use ovir_core::control::{BRANCH, JUMP, SWITCH};
use ovir_ir::{Block, Inst, Op, Prim, Successor, Type, Value};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

impl Builder<'_> {
    /// Leaves the current block through a few new ones, and goes on in the last.
    pub(super) fn graph(&mut self) {
        let successors = self.draw_edges();
        let edges =
            (0..).zip(&successors).flat_map(|(from, to)| to.iter().map(move |&t| (from, t)));
        let dominators = simple_fast(&DiGraph::<(), ()>::from_edges(edges), NodeIndex::new(0));
        let mut nodes = vec![(self.block, Vec::new())];
        for _ in 1..successors.len() {
            let params = [vec![Type::I64], self.carried_types()].concat();
            nodes.push((self.new_block(), params));
        }
        let mut fuel = self.small(Type::I64);
        let mut scopes: Vec<Vec<Value>> = Vec::new();
        for (node, targets) in (0..).zip(&successors) {
            if let Some(dominator) = dominators.immediate_dominator(node.into()) {
                let (block, params) = &nodes[node as usize];
                self.scope.clone_from(&scopes[dominator.index()]);
                fuel = self.enter(*block, params)[0];
            }
            let (op, own) = match targets[..] {
                [] => return,
                _ if node > 0 && !self.one_in(3) => {
                    self.repeated_statements();
                    self.choice(node, targets, fuel)
                }
                _ => self.choice(node, targets, fuel),
            };
            let mut edges = Vec::new();
            for &target in targets {
                let (block, params) = &nodes[target as usize];
                let fuel =
                    if target > node { fuel } else { self.with_constant(Prim::Sub, fuel, 1) };
                edges.push((*block, [vec![fuel], self.values(&params[1..])].concat()));
            }
            let inst = self.terminate(op, own, &edges);
            if let Some(selector) = own.filter(|_| op == &SWITCH) {
                self.set_cases(inst, self.f.ty(selector), targets.len() - 1);
            }
            scopes.push(self.scope.clone());
        }
    }

    /// The successors of each node. Edges that go forwards reach every node, so a node's dominators
    /// come before it, and only the first of two successors ever goes back.
    fn draw_edges(&mut self) -> Vec<Vec<u32>> {
        let last = self.rng.u32(2..7);
        let mut successors: Vec<Vec<u32>> = Vec::new();
        for node in 0..last {
            let count = self.rng.pick(&[1, 1, 2, 2, 2, 2, 3, 4]);
            let mut targets: Vec<_> = (0..count).map(|_| self.rng.u32(node + 1..=last)).collect();
            if !successors.iter().flatten().any(|&target| target == node + 1) {
                targets[count - 1] = node + 1;
            }
            if node > 0 && count == 2 && self.rng.bool() {
                targets[0] = self.rng.u32(1..=node);
            }
            successors.push(targets);
        }
        successors.push(Vec::new());
        successors
    }

    /// The terminator that chooses among `targets`, and the operand that it chooses by.
    fn choice(&mut self, node: u32, targets: &[u32], fuel: Value) -> (Op, Option<Value>) {
        match *targets {
            [_] => (&JUMP, None),
            [first, _] if first <= node => (&BRANCH, Some(self.goes_round(fuel))),
            [_, _] => (&BRANCH, Some(self.condition())),
            _ => {
                let ty = self.counter_type();
                (&SWITCH, Some(self.small(ty)))
            }
        }
    }

    /// If `condition` holds, goes to a new block, which `fill` ends without coming back.
    pub(super) fn branch_off(&mut self, condition: Value, fill: impl FnOnce(&mut Self)) {
        let (leaves, visible) = (self.new_block(), self.scope.len());
        self.go_if(condition, true, leaves, &[]);
        let stays = std::mem::replace(&mut self.block, leaves);
        fill(self);
        self.scope.truncate(visible);
        self.block = stays;
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.f.add_block(self.f.region_of(self.block).expect("each block is made in a region"))
    }

    pub(super) fn terminate(
        &mut self,
        op: Op,
        own: Option<Value>,
        edges: &[(Block, Vec<Value>)],
    ) -> Inst {
        let args = edges.iter().flat_map(|(_, args)| args).copied();
        let inst = self.add(op, &own.into_iter().chain(args).collect::<Vec<_>>(), &[]);
        let successors = edges
            .iter()
            .map(|(block, args)| Successor { block: *block, arg_count: args.len() as u32 });
        self.f.set_successors(inst, &successors.collect::<Vec<_>>());
        inst
    }
}
