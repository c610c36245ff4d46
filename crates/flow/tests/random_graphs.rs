//! Dominance, loops and SSA construction against their definitions, on random graphs.

use fastrand::Rng;
use ovir_flow::ssa::{self, Access, Home, Variable};
use ovir_flow::{Flow, Loops, Segment};
use ovir_ir::{
    Attr, Attrs, Block, Destination, Function, Inst, Loc, MODULE, Meaning, NewInst, OpDef,
    Successor, Type, attr,
};
use std::collections::HashMap;

static CONST: OpDef = OpDef::new("test.const", "", Meaning::Constant);
static UNDEF: OpDef = OpDef::new("test.undef", "", Meaning::Undefined);
static SWITCH: OpDef = OpDef::new("test.switch", "", Meaning::Switch);
static PRINT: OpDef = OpDef::new("test.print", "", Meaning::Print);
/// The first operand of each of these is the number of a variable, as a constant.
static READ: OpDef = OpDef::new("test.read", "", Meaning::Unknown);
static WRITE: OpDef = OpDef::new("test.write", "", Meaning::Unknown);

const VARIABLES: usize = 3;

/// The successors of each node. No edge leads to node 0, the entry.
struct Graph(Vec<Vec<usize>>);

impl Graph {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(2..14);
        let mut successors = |_| (0..rng.u8(1..4)).map(|_| rng.usize(1..count)).collect();
        Self((0..count).map(&mut successors).collect())
    }

    /// Whether some path from `from` to `to` has no node that is `avoided`.
    fn reaches(&self, from: usize, to: usize, avoided: Option<usize>) -> bool {
        let (mut seen, mut pending) = (vec![false; self.0.len()], vec![from]);
        while let Some(node) = pending.pop() {
            if Some(node) != avoided && !std::mem::replace(&mut seen[node], true) {
                pending.extend(&self.0[node]);
            }
        }
        seen[to]
    }

    fn dominates(&self, a: usize, b: usize) -> bool {
        !self.reaches(0, b, Some(a))
    }

    fn reachable(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&node| self.reaches(0, node, None)).collect()
    }

    fn is_on_cycle(&self, node: usize) -> bool {
        self.0[node].iter().any(|&next| self.reaches(next, node, None))
    }

    /// How many natural loops hold each node, if every cycle is in one.
    fn loop_depths(&self) -> Option<Vec<usize>> {
        let (nodes, mut forward) = (self.reachable(), Self(self.0.clone()));
        for &node in &nodes {
            forward.0[node].retain(|&next| !self.dominates(next, node));
        }
        let holds = |header: usize, node: usize| {
            let is_latch =
                |&&at: &&usize| self.0[at].contains(&header) && self.dominates(header, at);
            let mut latches = nodes.iter().filter(is_latch);
            latches.any(|&latch| node == header || self.reaches(node, latch, Some(header)))
        };
        let depth = |node| nodes.iter().filter(|&&header| holds(header, node)).count();
        let is_reducible = !nodes.iter().any(|&node| forward.is_on_cycle(node));
        is_reducible.then(|| (0..self.0.len()).map(depth).collect())
    }

    /// A block for each node, with random reads and writes of variables. Each read is printed.
    fn function(&self, rng: &mut Rng) -> (Function, Vec<Block>) {
        let mut f = Function::new(&MODULE, Attrs::EMPTY, Loc::UNKNOWN);
        let blocks: Vec<_> = self.0.iter().map(|_| f.add_block(f.body())).collect();
        let selector = f.add_param(blocks[0], Type::I64);
        let new = |op| NewInst::new(op, Loc::UNKNOWN);
        for (&block, successors) in blocks.iter().zip(&self.0) {
            for _ in 0..rng.u8(..4) {
                let [variable, number] = [rng.u64(..VARIABLES as u64), rng.u64(..)].map(|bits| {
                    let inst = f.create_constant(&CONST, Type::I64, bits, Loc::UNKNOWN);
                    f.append(block, inst);
                    f.result(inst)
                });
                if rng.bool() {
                    f.add(block, NewInst { operands: &[variable, number], ..new(&WRITE) });
                } else {
                    let read =
                        NewInst { operands: &[variable], results: &[Type::I64], ..new(&READ) };
                    let read = f.add(block, read);
                    f.add(block, NewInst { operands: &[f.result(read)], ..new(&PRINT) });
                }
            }
            let cases = Attr::Numbers(Type::I64, (1..successors.len() as u64).collect());
            let to = |&node: &usize| Successor { block: blocks[node], arg_count: 0 };
            let successors = &successors.iter().map(to).collect::<Vec<_>>();
            let attrs = Attrs::property(attr::CASES, cases);
            f.add(block, NewInst { operands: &[selector], successors, attrs, ..new(&SWITCH) });
        }
        (f, blocks)
    }
}

fn for_each_graph(mut check: impl FnMut(&Graph, Function, &Flow, &[Segment])) {
    let rng = &mut Rng::with_seed(0);
    for _ in 0..1000 {
        let graph = Graph::random(rng);
        let (f, blocks) = graph.function(rng);
        let flow = Flow::new(&f);
        let segment = |&block| flow.segment_at(Destination::Block(block)).unwrap();
        check(&graph, f, &flow, &blocks.iter().map(segment).collect::<Vec<_>>());
    }
}

#[test]
fn a_dominator_lies_on_every_path() {
    for_each_graph(|graph, _, flow, segments| {
        let nodes = graph.reachable();
        let reached: Vec<_> =
            (0..segments.len()).filter(|&n| flow.is_reachable(segments[n])).collect();
        assert_eq!(reached, nodes);
        let depth = |b| nodes.iter().filter(|&&a| a != b && graph.dominates(a, b)).count();
        for (&a, &b) in nodes.iter().flat_map(|a| nodes.iter().map(move |b| (a, b))) {
            let (first, second) = (segments[a], segments[b]);
            assert_eq!(flow.dominates(first, second), graph.dominates(a, b), "{:?}", graph.0);
            let common = nodes.iter().filter(|&&c| graph.dominates(c, a) && graph.dominates(c, b));
            let deepest = common.max_by_key(|&&c| depth(c)).unwrap();
            assert_eq!(flow.common_dominator(first, second), segments[*deepest], "{:?}", graph.0);
        }
    });
}

#[test]
fn loop_depth_counts_natural_loops() {
    let mut counts = [0; 2];
    for_each_graph(|graph, _, flow, segments| {
        let (loops, depths) = (Loops::new(flow), graph.loop_depths());
        counts[usize::from(depths.is_some())] += 1;
        for node in graph.reachable() {
            let depth = loops.depth(segments[node]) as usize;
            assert_eq!(depth > 0, graph.is_on_cycle(node), "{:?}", graph.0);
            assert!(depths.as_ref().is_none_or(|depths| depths[node] == depth), "{:?}", graph.0);
        }
    });
    assert!(counts.iter().all(|&count| count > 100), "irreducible and reducible: {counts:?}");
}

fn access(f: &Function, inst: Inst) -> Option<Access> {
    let variable = f.constant(*f.operands(inst).first()?)? as usize;
    match f.op(inst) {
        op if op == &READ => Some(Access::Read(variable)),
        op if op == &WRITE => Some(Access::Write(variable, f.operands(inst)[1])),
        _ => None,
    }
}

/// What is printed along the path that `seed` picks. An undefined value is `None`.
fn walk(f: &Function, seed: u64) -> Vec<Option<u64>> {
    let (mut rng, mut block) = (Rng::with_seed(seed), f.blocks(f.body())[0]);
    let (mut values, mut variables, mut printed) = (HashMap::new(), [None; VARIABLES], Vec::new());
    for _ in 0..30 {
        for &inst in f.insts(block) {
            match access(f, inst) {
                Some(Access::Read(at)) => _ = values.insert(f.result(inst), variables[at]),
                Some(Access::Write(at, value)) => variables[at] = values[&value],
                None if f.op(inst) == &PRINT => printed.push(values[&f.operands(inst)[0]]),
                None => values.extend(f.results(inst).iter().map(|&v| (v, f.constant(v)))),
            }
        }
        let last = *f.insts(block).last().unwrap();
        let (to, args) = rng.choice(f.successor_args(last).collect::<Vec<_>>()).unwrap();
        let args: Vec<_> = f.operands(last)[args].iter().map(|arg| values[arg]).collect();
        assert_eq!(args.len(), f.params(to).len());
        values.extend(f.params(to).iter().copied().zip(args));
        block = to;
    }
    printed
}

#[test]
fn each_promoted_read_gives_the_last_write() {
    for_each_graph(|graph, mut f, flow, _| {
        let walks = |f: &Function| [0, 1, 2, 3].map(|seed| walk(f, seed));
        let expected = walks(&f);
        let variables =
            [(); VARIABLES].map(|()| Variable { ty: Type::I64, name: "v", home: Home::Scope });
        assert_eq!(ssa::promote(&mut f, flow, &variables, &UNDEF, access), [true; VARIABLES]);
        assert!(f.walk().all(|inst| access(&f, inst).is_none()));
        assert_eq!(walks(&f), expected, "{:?}", graph.0);
    });
}
