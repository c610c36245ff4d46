//! Exact extraction, by an integer program on what `reduce` leaves of the problem.
//!
//! Forbidding every cycle beforehand would take an order on the classes, whose relaxation is
//! useless. So cycles are allowed until a solution has some. Those are then cut off, and the
//! program is solved again. A solution with no cycle that is optimal among all is the answer.

mod program;
mod reduce;

use crate::{Choices, Endless, Extraction, Graph, extract};
use program::Program;
use reduce::Reduced;

/// The work that takes the solver some seconds.
pub const DEFAULT_BUDGET: u64 = 200;
/// A unit of the budget, in pivots of the simplex method times rows of the program.
const UNIT: u64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Exact {
    pub best: Extraction,
    /// Whether nothing is cheaper, up to the solver's tolerances. If not, the budget ran out.
    pub is_optimal: bool,
}

/// The cheapest choices for `roots` that `budget` can find. They cost no more than [`extract`]'s.
pub fn extract_exactly(graph: &Graph, roots: &[usize], budget: u64) -> Result<Exact, Endless> {
    let mut best = extract(graph, roots)?;
    if best.cost == 0.0 {
        return Ok(Exact { best, is_optimal: true });
    }
    let reduced = Reduced::new(graph, roots, best.cost);
    let mut found = extract(&reduced.graph, roots).expect("reducing keeps an optimum");
    let is_optimal = solve(&reduced.graph, roots, &mut found, budget.saturating_mul(UNIT));
    best.keep_cheaper(Extraction::new(graph, roots, &reduced.restore(&found.choices)));
    Ok(Exact { best, is_optimal })
}

/// Improves `best`, and says whether it is then optimal.
fn solve(graph: &Graph, roots: &[usize], best: &mut Extraction, mut work_left: u64) -> bool {
    let classes = graph.reach(roots, |class| graph.nodes(class));
    if best.cost == 0.0 || classes.iter().all(|&class| graph.nodes(class).len() == 1) {
        return true;
    }
    let mut program = Program::new(graph, roots, &classes, best.cost);
    loop {
        let mut cycles = Vec::new();
        let hint = best.choices.clone();
        let is_finished = program.solve(&hint, &mut work_left, |choices| {
            let found = Extraction::new(graph, roots, &choices);
            cycles = find_cycles(graph, &found.choices);
            if cycles.is_empty() {
                best.keep_cheaper(found);
            }
            cycles.is_empty()
        });
        if cycles.is_empty() {
            return is_finished;
        }
        cycles.iter().for_each(|cycle| program.cut(cycle));
    }
}

/// The classes of some cycles among `choices`, if they have any. No two cycles end at one class.
fn find_cycles(graph: &Graph, choices: &Choices) -> Vec<Vec<usize>> {
    let mut is_met = vec![false; choices.len()];
    // Where each class is on the path, until a cycle ends there or it is left.
    let mut places = vec![None; choices.len()];
    let (mut path, mut cycles) = (Vec::<(usize, _)>::new(), Vec::new());
    for start in 0..choices.len() {
        let mut next = Some(start);
        loop {
            if let Some((class, node)) = next.and_then(|class| Some((class, choices[class]?))) {
                if let Some(place) = places[class].take() {
                    let cycle: &[_] = &path[place..];
                    cycles.push(cycle.iter().map(|&(class, _)| class).collect());
                } else if !std::mem::replace(&mut is_met[class], true) {
                    places[class] = Some(path.len());
                    path.push((class, graph.children(node)));
                }
            }
            let Some((class, children)) = path.last_mut() else { break };
            next = children.next();
            if next.is_none() {
                places[*class] = None;
                path.pop();
            }
        }
    }
    cycles
}
