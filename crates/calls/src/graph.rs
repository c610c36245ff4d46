//! Which functions call which, and which are in use at all.

use ovir_ir::{Diagnostic, Function, Inst, Linkage, Meaning, Module, attr};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// A snapshot, in which each function is known by its index in [`Module::functions`].
pub struct CallGraph {
    pub linkage: Linkage,
    /// Each function comes after all that it calls, recursion aside.
    callees_first: Vec<usize>,
    /// For a recursive function, how many share its cycles.
    cycle_sizes: Vec<usize>,
    recurs_by_value: Vec<bool>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Result<Self, Diagnostic> {
        let (linkage, count) = (Linkage::new(module)?, module.functions.len());
        let mut graph = DiGraph::<(), ()>::with_capacity(count, count);
        (0..count).for_each(|_| _ = graph.add_node(()));
        let (mut cycle_sizes, mut last_caller) = (vec![0; count], vec![None; count]);
        for (caller, cycle_size) in cycle_sizes.iter_mut().enumerate() {
            for &(_, callee) in linkage.calls_in(caller + 1) {
                *cycle_size |= usize::from(callee == caller);
                if last_caller[callee].replace(caller) != Some(caller) {
                    graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
                }
            }
        }
        let mut callees_first = Vec::with_capacity(count);
        // Unlike petgraph's `tarjan_scc`, this does not recurse.
        for component in kosaraju_scc(&graph) {
            for function in component.iter().map(|node| node.index()) {
                callees_first.push(function);
                if component.len() > 1 {
                    cycle_sizes[function] = component.len();
                }
            }
        }
        let recurs_by_value = cycles_through_values(graph, &linkage);
        Ok(Self { linkage, callees_first, cycle_sizes, recurs_by_value })
    }

    pub fn callees_first(&self) -> &[usize] {
        &self.callees_first
    }

    /// Whether `function` calls itself by name, directly or through others.
    pub fn is_recursive(&self, function: usize) -> bool {
        self.cycle_sizes[function] > 0
    }

    pub fn is_mutually_recursive(&self, function: usize) -> bool {
        self.cycle_sizes[function] > 1
    }

    /// Whether `function` may come to run inside itself by way of a call of some function value.
    pub fn recurs_by_value(&self, function: usize) -> bool {
        self.recurs_by_value[function]
    }

    /// Whether each function can be reached from outside, or from one that `is_kept`.
    pub fn in_use(&self, is_kept: impl Fn(usize) -> bool) -> Vec<bool> {
        let (linkage, functions) = (&self.linkage, 0..self.callees_first.len());
        let mut in_use: Vec<_> = functions.map(|f| linkage.is_exposed(f) || is_kept(f)).collect();
        let roots = (1..).zip(&in_use).filter_map(|(unit, is_root)| is_root.then_some(unit));
        let mut units: Vec<usize> = roots.chain([0]).collect();
        while let Some(unit) = units.pop() {
            for &(_, named) in linkage.calls_in(unit).iter().chain(linkage.values_in(unit)) {
                if !std::mem::replace(&mut in_use[named], true) {
                    units.push(named + 1);
                }
            }
        }
        in_use
    }

    /// Removes the functions that were in use in this snapshot or are new, and that `module` no
    /// longer uses. Returns how many there were. No function may have been removed since.
    pub fn remove_abandoned(&self, module: &mut Module) -> Result<usize, Diagnostic> {
        let was_in_use = self.in_use(|_| false);
        let in_use = Self::new(module)?.in_use(|f| was_in_use.get(f) == Some(&false));
        module.remove_functions(|function| !in_use[function]);
        Ok(in_use.len() - module.functions.len())
    }
}

/// The calls in `f` that name it, less those that are annotated. Inside an op that holds symbols,
/// the name may mean something else.
pub fn calls_of_itself(f: &Function) -> impl Iterator<Item = Inst> {
    let name = f.name().filter(|_| f.is_final());
    let names_it = move |&call: &Inst| {
        matches!(f.op(call).meaning, Meaning::Call)
            && f.attrs(call).text(attr::CALLEE) == name
            && !f.attrs(call).is_annotated()
    };
    // Few functions have any, and this scan is the cheaper.
    let may_have_any = name.is_some() && f.all_insts().any(|inst| names_it(&inst));
    may_have_any.then(|| f.walk().filter(names_it)).into_iter().flatten()
}

/// Adds a node that stands for every call of a value, and finds the functions on a cycle with it.
fn cycles_through_values(mut graph: DiGraph<(), ()>, linkage: &Linkage) -> Vec<bool> {
    let (count, edges, hub) = (graph.node_count(), graph.edge_count(), graph.add_node(()));
    for (function, node) in (0..count).map(|function| (function, NodeIndex::new(function))) {
        graph.extend_with_edges(linkage.calls_a_value(function + 1).then_some((node, hub)));
        graph.extend_with_edges(linkage.is_value(function).then_some((hub, node)));
    }
    let mut recurs = vec![false; count + 1];
    if graph.edge_count() > edges {
        let cycle = kosaraju_scc(&graph).into_iter().find(|component| component.contains(&hub));
        cycle.into_iter().flatten().for_each(|node| recurs[node.index()] = true);
    }
    recurs
}
