//! What a call to each function may do, through all that it calls in turn.

use cranelift_entity::EntitySet;
use ovir_ir::{Function, Inst, Meaning, Memory, Module, Symbol, attr};
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// What running some code may do that its caller could notice.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Effects {
    pub reads: bool,
    /// Stores or frees.
    pub writes: bool,
    /// Prints, or may fail a check: no trap may be moved above it.
    pub is_observable: bool,
}

impl Effects {
    pub const ALL: Self = Self { reads: true, writes: true, is_observable: true };

    fn or(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            is_observable: self.is_observable | other.is_observable,
        }
    }
}

/// The effects of a module's functions. The default knows no function, so assumes the worst.
#[derive(Default)]
pub struct Summaries {
    /// Functions of one name in different nested modules share an entry.
    by_name: FxHashMap<Symbol, Effects>,
}

impl Summaries {
    pub fn new(module: &Module) -> Self {
        let own: Vec<_> = module.functions.par_iter().map(own_effects).collect();
        // An edge leads from a callee to its caller, the way that effects spread.
        let mut graph = DiGraph::<Effects, ()>::new();
        let mut nodes = FxHashMap::<Symbol, NodeIndex>::default();
        let named =
            || module.functions.iter().zip(&own).filter_map(|(f, own)| Some((f.name()?, own)));
        for (name, &(effects, _)) in named() {
            let node = *nodes.entry(name).or_insert_with(|| graph.add_node(effects));
            graph[node] = graph[node].or(effects);
        }
        // Another kind of symbol may hide a function of the same name.
        for name in
            module.shell.walk().filter_map(|inst| module.shell.attrs(inst).text(attr::SYM_NAME))
        {
            nodes.get(&name).into_iter().for_each(|&node| graph[node] = Effects::ALL);
        }
        for (name, (_, callees)) in named() {
            for callee in callees {
                match nodes.get(callee) {
                    Some(&callee) => _ = graph.add_edge(callee, nodes[&name], ()),
                    None => graph[nodes[&name]] = Effects::ALL,
                }
            }
        }
        let mut pending: Vec<_> = graph.node_indices().collect();
        while let Some(callee) = pending.pop() {
            let mut callers = graph.neighbors(callee).detach();
            while let Some(caller) = callers.next_node(&graph) {
                let effects = graph[caller].or(graph[callee]);
                if std::mem::replace(&mut graph[caller], effects) != effects {
                    pending.push(caller);
                }
            }
        }
        Self { by_name: nodes.into_iter().map(|(name, node)| (name, graph[node])).collect() }
    }

    /// What `inst` may do, other than to the places that it names itself.
    #[inline]
    pub fn hidden_effects(&self, f: &Function, inst: Inst) -> Effects {
        match f.op(inst).meaning {
            Meaning::Call => {
                let callee = f.attrs(inst).text(attr::CALLEE);
                callee.and_then(|callee| self.by_name.get(&callee).copied()).unwrap_or(Effects::ALL)
            }
            Meaning::Unknown | Meaning::CallValue | Meaning::Module | Meaning::Function => {
                Effects::ALL
            }
            Meaning::Print | Meaning::Assert => {
                Effects { is_observable: true, ..Effects::default() }
            }
            _ => Effects::default(),
        }
    }
}

/// A function's effects apart from its calls, and its callees.
fn own_effects(f: &Function) -> (Effects, Vec<Symbol>) {
    let mut effects = if f.entry(f.body()).is_some() { Effects::default() } else { Effects::ALL };
    let mut callees = Vec::new();
    // No caller has seen memory that the function allocates, so cannot see it change.
    let mut fresh = EntitySet::new();
    let knows_nothing = Summaries::default();
    for inst in f.walk() {
        let (op, (operands, results)) = (f.op(inst), f.data(inst));
        let is_old = |index: usize| !fresh.contains(operands[index]);
        match op.meaning {
            Meaning::Call => callees.extend(f.attrs(inst).text(attr::CALLEE)),
            Meaning::Memory(Memory::Load) => effects.reads |= is_old(0),
            Meaning::Memory(Memory::Store) => effects.writes |= is_old(1),
            Meaning::Memory(Memory::Free) => effects.writes |= is_old(0),
            Meaning::Memory(Memory::Copy) => {
                effects = effects.or(Effects {
                    reads: is_old(0),
                    writes: is_old(1),
                    is_observable: false,
                })
            }
            Meaning::Memory(Memory::Offset | Memory::Cast | Memory::Field) if !is_old(0) => {
                _ = fresh.insert(results[0])
            }
            _ if op.allocates() => _ = fresh.insert(results[0]),
            _ => effects = effects.or(knows_nothing.hidden_effects(f, inst)),
        }
    }
    (effects, callees)
}
