//! Has callers lend constants to the functions that they call often.
//!
//! A `const` runs in every call, and an argument costs nothing. So a function takes as parameters
//! the constants that it is expected to define more than once in a run of the program. Its callers
//! then use those constants, and may borrow them in turn. The functions of one cycle of calls all
//! borrow the same ones.

use super::code::{Code, TRIPS, Var};
use super::constants::Constant;
use crate::program::Literal;
use indexmap::IndexMap;
use ovir_ir::{Function, Module, Symbol};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How often a constant must be expected to run, for a loan to be worth its one sure `const`.
const MIN_RUNS: f64 = 1.5;
/// The most parameters that a function gains.
const MAX_BORROWED: usize = 16;

type Loans = FxHashMap<Option<Symbol>, Vec<Literal>>;

/// `codes` are the functions of `module`.
pub fn lend(module: &Module, codes: &mut [Code]) {
    let calls = call_graph(module, codes);
    // Callees come first. Unlike petgraph's `tarjan_scc`, this does not recurse.
    let cycles = kosaraju_scc(&calls);
    let runs = runs(&calls, &cycles);
    let mut loans = Loans::default();
    for (cycle, runs) in cycles.iter().zip(runs) {
        let members = || cycle.iter().map(|node| node.index());
        let functions = || members().map(|index| &module.functions[index]);
        let is_fixed =
            |f: &Function| !f.is_private() || module.is_pinned(f) || f.name() == Some(module.entry);
        let borrowed = match functions().any(is_fixed) {
            true => Vec::new(),
            false => worth_borrowing(members().map(|index| &codes[index]), &loans, runs),
        };
        loans.extend(functions().map(|f| (f.name(), borrowed.clone())));
        members().for_each(|index| rewrite(&mut codes[index], &borrowed, &loans));
    }
}

/// An edge for each call, with how often it runs in one call of its function.
fn call_graph(module: &Module, codes: &[Code]) -> DiGraph<(), f64> {
    let mut calls = DiGraph::new();
    let nodes: FxHashMap<_, _> =
        module.functions.iter().map(|f| (f.name(), calls.add_node(()))).collect();
    for (caller, code) in codes.iter().enumerate() {
        for block in code.blocks.values() {
            for step in block.steps.iter().filter(|step| step.callee.is_some()) {
                calls.add_edge(NodeIndex::new(caller), nodes[&step.callee], block.frequency);
            }
        }
    }
    calls
}

/// How often a function of each cycle is called, in one run of the program.
fn runs(calls: &DiGraph<(), f64>, cycles: &[Vec<NodeIndex>]) -> Vec<f64> {
    let mut entered = vec![0.0; calls.node_count()];
    let mut runs = vec![0.0; cycles.len()];
    for (cycle, runs) in cycles.iter().zip(&mut runs).rev() {
        let recurs = cycle.len() > 1 || calls.contains_edge(cycle[0], cycle[0]);
        let entries: f64 = cycle.iter().map(|node| entered[node.index()]).sum();
        // What nothing calls is called from outside.
        *runs = if entries > 0.0 { entries } else { 1.0 } * if recurs { 2.0 * TRIPS } else { 1.0 };
        for call in cycle.iter().flat_map(|&node| calls.edges(node)) {
            entered[call.target().index()] += *runs * call.weight();
        }
    }
    runs
}

fn worth_borrowing<'a>(
    codes: impl Iterator<Item = &'a Code<'a>>,
    loans: &Loans,
    runs: f64,
) -> Vec<Literal> {
    // A constant that is only copied to a variable is not counted: that takes a step either way.
    let mut needs = IndexMap::<Constant, (Literal, f64), FxBuildHasher>::default();
    for code in codes {
        for block in code.blocks.values() {
            let read = block.operands().filter_map(|var| code.vars[var].constant);
            let lent = block.steps.iter().filter_map(|step| loans.get(&Some(step.callee?)));
            for value in read.chain(lent.flatten().copied()) {
                needs.entry(value.into()).or_insert((value, 0.0)).1 += block.frequency;
            }
        }
    }
    // No constant is defined twice in one call.
    needs.retain(|_, (_, need)| need.min(1.0) * runs >= MIN_RUNS);
    needs.sort_by(|_, a, _, b| b.1.min(1.0).total_cmp(&a.1.min(1.0)));
    needs.values().take(MAX_BORROWED).map(|&(value, _)| value).collect()
}

/// Gives `code` its new parameters, and its calls their new arguments.
fn rewrite(code: &mut Code, borrowed: &[Literal], loans: &Loans) {
    let params: IndexMap<Constant, Var, FxBuildHasher> =
        borrowed.iter().map(|&value| (value.into(), code.add_constant(value))).collect();
    code.blocks[Code::entry()].params.extend(params.values());
    for label in code.blocks.keys() {
        for mut step in std::mem::take(&mut code.blocks[label].steps) {
            for &value in step.callee.iter().flat_map(|&callee| &loans[&Some(callee)]) {
                step.args.push(code.push_constant(label, value));
            }
            code.blocks[label].steps.push(step);
        }
        for var in code.blocks[label].reads_mut() {
            let data = code.vars[*var];
            if let Some(&param) = data.constant.and_then(|it| params.get(&Constant::from(it))) {
                code.vars[param].name = code.vars[param].name.or(data.name);
                *var = param;
            }
        }
    }
}
