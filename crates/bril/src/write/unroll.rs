//! Writes a loop twice over where that spares it a copy on every trip.
//!
//! In `q = div x two; r = sub x q; x = id q`, the old and the new `x` are live together, so they
//! cannot share a name. With two copies of the body, two names take turns: the first copy computes
//! `q` from `x`, and the second `x` from `q`. Both keep their exits, so no trip count is needed.
//! Whether that works, and what it costs at the exits, is found by trying it on a clone.
//!
//! A value that is used after the loop now has two definitions. It is first made a parameter of
//! the blocks by which control leaves the loop's dominance, and those uses read the parameter.

use super::coalesce::{Classes, coalesce};
use super::code::{Code, Label, Var};
use super::graph::{Dominators, Graph};
use super::{frequency, schedule::schedule, tidy::tidy};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The most instructions that are repeated to save one copy a trip, and in all.
const SIZE_PER_COPY: f64 = 40.0;
const MAX_SIZE: usize = 40;

/// An innermost loop with one way in and one way back.
struct Loop {
    header: Label,
    latch: Label,
    blocks: Vec<Label>,
    size: usize,
}

pub fn unroll(code: &mut Code) {
    let graph = Graph::new(code);
    let mut loops: Vec<_> = graph.order.iter().filter_map(|&at| find(code, &graph, at)).collect();
    if loops.is_empty() {
        return;
    }
    schedule(code);
    let classes = coalesce(code);
    let pays = |it: &Loop, left: f64| {
        let saved = copies(code, &classes, &it.blocks) - left;
        SIZE_PER_COPY * saved > it.size as f64 * code.blocks[it.header].frequency
    };
    loops.retain(|it| pays(it, 0.0));
    if loops.is_empty() {
        return;
    }

    let mut trial = code.clone();
    let doubled = double_all(&mut trial, &graph, &loops);
    frequency::estimate(&mut trial);
    schedule(&mut trial);
    let trial_classes = coalesce(&trial);
    let mut left = doubled.iter().map(|blocks| copies(&trial, &trial_classes, blocks));
    loops.retain(|it| left.next().is_some_and(|left| pays(it, left)));
    double_all(code, &graph, &loops);
}

/// How many copies are expected to run in a loop's `blocks`, and on the ways out of it.
fn copies(code: &Code, classes: &Classes, blocks: &[Label]) -> f64 {
    let exits = blocks.iter().flat_map(|&at| code.targets(at)).filter(|to| !blocks.contains(to));
    let weigh = |label: Label| {
        let block = &code.blocks[label];
        let passed = block.exit.links.iter().flat_map(|link| code.bindings(link));
        let written = passed.filter(|&(param, arg)| classes.leader(param) != classes.leader(arg));
        block.frequency * written.count() as f64
    };
    blocks.iter().copied().chain(exits).map(weigh).sum()
}

/// Gives the blocks that each loop then has.
fn double_all(code: &mut Code, graph: &Graph, loops: &[Loop]) -> Vec<Vec<Label>> {
    pass_values_out(code, graph, loops);
    let doubled = loops.iter().map(|it| double(code, it)).collect();
    tidy(code);
    doubled
}

fn find(code: &Code, graph: &Graph, header: Label) -> Option<Loop> {
    let &[a, b] = &graph.sources[header][..] else { return None };
    let latch = match [a, b].map(|from| graph.goes_back(from, header)) {
        [true, false] => a,
        [false, true] => b,
        _ => return None,
    };
    let (mut blocks, mut pending) = (Vec::new(), vec![latch, header]);
    let (mut size, mut params) = (0, 0);
    while let Some(label) = pending.pop() {
        if blocks.contains(&label) {
            continue;
        }
        let (block, sources) = (&code.blocks[label], &graph.sources[label]);
        blocks.push(label);
        size += block.steps.len() + usize::from(block.exit.operand.is_some());
        params += block.params.len();
        if size.max(params).max(blocks.len()).max(sources.len()) > MAX_SIZE {
            return None;
        }
        if label != header {
            // Either would be another way in, or an inner loop.
            let is_foreign = |&from: &Label| graph.goes_back(from, label);
            if graph.rank[label] < graph.rank[header] || sources.iter().any(is_foreign) {
                return None;
            }
            pending.extend(sources);
        }
    }
    Some(Loop { header, latch, blocks, size })
}

/// Leaves no use of a loop's values outside it.
fn pass_values_out(code: &mut Code, graph: &Graph, loops: &[Loop]) {
    let dominators = Dominators::new(code, graph);
    let mut loop_at = SecondaryMap::<Label, Option<usize>>::new();
    let mut loop_of = SecondaryMap::<Var, Option<usize>>::new();
    for (index, it) in loops.iter().enumerate() {
        for &label in &it.blocks {
            loop_at[label] = Some(index);
            code.blocks[label].defined().for_each(|var| loop_of[var] = Some(index));
        }
    }
    // For each loop, the blocks outside it whose immediate dominator is inside.
    let mut gates = vec![Vec::new(); loops.len()];
    let mut preorder = graph.order.clone();
    preorder.sort_by_key(|&label| dominators.place[label]);
    for label in preorder {
        let above = dominators.parent[label].and_then(|above| loop_at[above]);
        above.filter(|_| above != loop_at[label]).into_iter().for_each(|it| gates[it].push(label));
    }

    type Params = IndexMap<(Label, Var), Var, FxBuildHasher>;
    let vars = &mut code.vars;
    let mut seen_from = |params: &mut Params, label: Label, var: Var| {
        let Some(it) = loop_of[var].filter(|&it| loop_at[label] != Some(it)) else { return var };
        let gate = dominators.among(&gates[it], label).expect("a definition dominates its uses");
        let gate = gates[it][gate];
        *params.entry((gate, var)).or_insert_with(|| vars.push(vars[var].unknown()))
    };
    let mut params = Params::default();
    for &label in &graph.order {
        code.blocks[label].reads_mut().for_each(|var| *var = seen_from(&mut params, label, *var));
    }
    // The argument of one parameter may call for another.
    let mut done = 0;
    while let Some((&(gate, var), &param)) = params.get_index(done) {
        code.blocks[gate].params.push(param);
        for &from in &graph.sources[gate] {
            let arg = seen_from(&mut params, from, var);
            let links = code.blocks[from].exit.links.iter_mut();
            links.filter(|link| link.to == gate).for_each(|link| link.args.push(arg));
        }
        done += 1;
    }
}

fn double(code: &mut Code, it: &Loop) -> Vec<Label> {
    let (mut labels, mut vars) = (FxHashMap::default(), FxHashMap::default());
    for &label in &it.blocks {
        for var in code.blocks[label].defined() {
            vars.insert(var, code.vars.push(code.vars[var]));
        }
        labels.insert(label, code.blocks.push(code.blocks[label].clone()));
    }
    for label in &it.blocks {
        let twin = &mut code.blocks[labels[label]];
        let rename = |var: &mut Var| *var = *vars.get(var).unwrap_or(var);
        twin.reads_mut().for_each(rename);
        twin.params.iter_mut().for_each(rename);
        twin.steps.iter_mut().flat_map(|step| &mut step.dest).for_each(rename);
        for link in twin.exit.links.iter_mut().filter(|link| link.to != it.header) {
            link.to = *labels.get(&link.to).unwrap_or(&link.to);
        }
    }
    code.blocks[it.latch].exit.links[0].to = labels[&it.header];
    it.blocks.iter().flat_map(|label| [*label, labels[label]]).collect()
}
