//! Estimates how often each block runs in one call of its function.
//!
//! Each `br` gets odds from the shape of the code, and frequency flows along them in reverse
//! postorder. A loop's header multiplies what enters it by the trips that the last sweep found, so
//! each sweep settles one more level of nesting, from the inside. This is Wu and Larus's estimate,
//! without their tree of loops.

use super::code::{Basic, Code, Label, TRIPS};
use super::graph::Graph;
use cranelift_entity::SecondaryMap;

/// Loops that hold a deeper nest than this have their trips guessed low.
const MAX_SWEEPS: u32 = 6;
/// The odds that the guard of a loop lets it run.
const ENTERS_LOOP: f64 = 4.0;
/// The odds of an early return, such as the base case of a recursion.
const RETURNS: f64 = 0.4;
/// The odds that two numbers are equal.
const EQUAL: f64 = 0.6;
/// Keeps the frequencies of huge functions apart from zero and infinity.
const EXTREME: f64 = 1e100;

pub fn estimate(code: &mut Code) {
    let graph = Graph::new(code);
    let chances = chances(code, &graph);
    let deepest = code.blocks.values().map(|block| block.depth).max().unwrap_or(0);
    let mut trips = SecondaryMap::<Label, f64>::with_default(1.0);
    for _ in 0..MAX_SWEEPS.min(deepest + 1) {
        let (mut entering, mut returning) = (SecondaryMap::new(), SecondaryMap::<_, f64>::new());
        entering[Code::entry()] = 1.0;
        for &from in &graph.order {
            let frequency = f64::clamp(entering[from] * trips[from], 1.0 / EXTREME, EXTREME);
            code.blocks[from].frequency = frequency;
            for (to, chance) in code.targets(from).zip([chances[from], 1.0 - chances[from]]) {
                let flows = if graph.goes_back(from, to) { &mut returning } else { &mut entering };
                flows[to] += frequency * chance;
            }
        }
        for (header, returning) in returning.iter() {
            let leaving = 1.0 - returning / code.blocks[header].frequency;
            trips[header] = 1.0 / leaving.max(1.0 / (2.0 * TRIPS));
        }
    }
}

/// For each block, the chance that it takes its first link.
fn chances(code: &Code, graph: &Graph) -> SecondaryMap<Label, f64> {
    let headers = graph.headers();
    let leads_to_loop = |label: Label| {
        let to = code.blocks[label].exit.as_jump();
        to.is_some_and(|to| headers.contains(to) && !graph.goes_back(label, to))
    };
    let mut chances = SecondaryMap::with_default(1.0);
    for (label, block) in code.blocks.iter() {
        let [then, otherwise] = &block.exit.links[..] else { continue };
        let weight = |to: Label| match code.blocks[to].depth < block.depth {
            true => 1.0 / (TRIPS - 1.0),
            false if leads_to_loop(to) => ENTERS_LOOP,
            false if only_returns(&code.blocks[to]) => RETURNS,
            false => 1.0,
        };
        let odds = weight(then.to) / weight(otherwise.to);
        let odds = if odds == 1.0 && tests_equality(block) { EQUAL } else { odds };
        chances[label] = odds / (1.0 + odds);
    }
    chances
}

fn only_returns(block: &Basic) -> bool {
    block.exit.links.is_empty() && block.steps.iter().all(|step| step.callee.is_none())
}

fn tests_equality(block: &Basic) -> bool {
    let test = block.steps.iter().rfind(|step| step.dest == block.exit.operand);
    test.is_some_and(|test| matches!(test.opcode.name, "eq" | "feq" | "ceq"))
}
