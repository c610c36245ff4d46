//! The order in which a rule is attacked: cheapest step first.
//!
//! 1. The tester, and the embedded solver on a small budget. That is the test on load.
//! 2. The tester again, for longer at every width.
//! 3. For each assignment of types: every input if they are few, else the embedded solver, else an
//!    outside one.
//!
//! Assignments are tried in parallel, and the first in order that is refuted gives the
//! counterexample. So the verdict is the same at any thread count.

use crate::candidates::{Widths, compared_widths, measures};
use crate::instances::{every_instance, instances_to_test, why_no_instance};
use crate::tape::scalar;
use crate::tester::{Effort, exhaust, input_bits, search};
use crate::{Claim, Counterexample, Doubt, Failure, Instance, Means, Solver, Verdict};
use indexmap::{IndexMap, IndexSet};
use ovir_ir::Type;
use ovir_rules::Rule;
use ovir_solve::{Answer, Budget, decide};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::sync::OnceLock;

const ON_LOAD: Effort = Effort(200_000);
const ON_LOAD_AT_EVERY_WIDTH: Effort = Effort(15_000);
const AT_EVERY_WIDTH: Effort = Effort(1_000_000);

/// The solver's budget on load at each of the widest assignments, and how many it picks those from.
const SOLVED_ON_LOAD: [Budget; 3] = [Budget(80_000), Budget(20_000), Budget(10_000)];
const SIFTED_ON_LOAD: usize = 256;

/// The most assignments to prove: enough for four independent types, or three at all widths.
const USUAL_LIMIT: usize = 1 << 15;
const ALL_WIDTHS_LIMIT: usize = 1 << 19;

#[derive(Clone, Default, Debug)]
pub struct Settings {
    /// For what the embedded solver leaves open.
    pub solver: Option<Solver>,
    /// Whether to prove at every width from 1 to 64, and not only at those that programs use.
    pub all_widths: bool,
}

/// Looks for a few milliseconds for inputs on which the guard holds and the sides differ.
///
/// An inexact rule is exempt, and one about calls is left to [`test_calls`](crate::test_calls).
pub fn test(rule: &Rule) -> Result<(), Failure> {
    if rule.is_inexact || rule.calls().next().is_some() {
        return Ok(());
    }
    if rule.is_about_lanes() {
        return crate::lanes::test(rule);
    }
    search(rule, Widths::Telling, ON_LOAD)?;
    search(rule, Widths::All, ON_LOAD_AT_EVERY_WIDTH)?;
    for (types, budget) in hardest_to_test(rule)? {
        let claim = Claim::new(rule, &types);
        if let Answer::Refuted(model) = decide(claim.graph(), claim.node, budget) {
            return Err(claim.counterexample(model).into());
        }
    }
    Ok(())
}

/// The assignments that the solver gets on load: the widest, where the tester is weakest, and
/// those with an odd width that the rule singles out.
fn hardest_to_test(rule: &Rule) -> Result<Vec<(Vec<Type>, Budget)>, Failure> {
    let mut all = instances_to_test(rule, Widths::Usual, SIFTED_ON_LOAD)?;
    all.sort_by_cached_key(|types| Reverse(input_bits(rule, types)));
    let mut seen = IndexSet::new();
    all.retain(|types| seen.insert(essence(types)));
    let measures = measures(rule);
    let at_width = |width| {
        all.iter().find(|types| measures.iter().any(|&(of, _)| scalar(types[of]).width() == width))
    };
    let widths: IndexSet<_> = compared_widths(rule).into_iter().collect();
    let odd = widths.into_iter().filter(|width| *width > 8 && !width.is_power_of_two());
    let singled_out = odd.filter_map(at_width).zip(SOLVED_ON_LOAD);
    let chosen = all.iter().zip(SOLVED_ON_LOAD).chain(singled_out);
    Ok(chosen.map(|(types, budget)| (types.clone(), budget)).collect())
}

/// Proves or refutes `rule`. The two directions of a `<=>` make one claim.
pub fn prove(rule: &Rule, settings: &Settings) -> Verdict {
    if rule.is_inexact {
        return Verdict::Inexact;
    }
    if rule.calls().next().is_some() {
        return Verdict::Untested("a rule about calls needs a program to be tested against".into());
    }
    if rule.is_about_lanes() {
        return crate::lanes::prove(rule, |claim| prove(claim, settings));
    }
    cover(rule, settings).unwrap_or_else(|failure| Verdict::failed(rule, failure))
}

fn cover(rule: &Rule, settings: &Settings) -> Result<Verdict, Failure> {
    test(rule)?;
    search(rule, Widths::All, AT_EVERY_WIDTH)?;
    let all = match settings.all_widths {
        true => every_instance(rule, Widths::All, ALL_WIDTHS_LIMIT),
        false => every_instance(rule, Widths::Usual, USUAL_LIMIT),
    };
    let Some(all) = all else {
        return Ok(Verdict::only_tested(
            rule,
            "it has too many assignments of types to try them all",
        ));
    };
    if all.is_empty() {
        return Ok(Verdict::Untested(why_no_instance(rule).into()));
    }
    let mut claims = IndexMap::new();
    for types in &all {
        claims.entry(essence(types)).or_insert((types, OnceLock::new()));
    }
    let refutation = (0..claims.len()).into_par_iter().find_map_first(|index| {
        let (types, proof) = &claims[index];
        attempt(rule, types, settings).map(|result| proof.get_or_init(|| result)).err()
    });
    refutation.map_or(Ok(()), Err)?;
    let instance = |types: &Vec<Type>| {
        let proof = claims[&essence(types)].1.get().expect("none was refuted");
        Instance { types: types.clone(), proof: proof.clone() }
    };
    let instances: Vec<_> = all.iter().map(instance).collect();
    Ok(match instances.iter().all(|instance| instance.proof.is_ok()) {
        true => Verdict::Proved(instances),
        false => Verdict::Tested(instances),
    })
}

/// An assignment with `i64` for `index`, which makes the same claim. Pointers are left, as cells of
/// those two types are different cells.
fn essence(types: &[Type]) -> Vec<Type> {
    types.iter().map(|&ty| if ty == Type::INDEX { Type::I64 } else { ty }).collect()
}

fn attempt(
    rule: &Rule,
    types: &[Type],
    settings: &Settings,
) -> Result<Result<Means, Doubt>, Counterexample> {
    if exhaust(rule, types)? {
        return Ok(Ok(Means::Exhaustion));
    }
    let claim = Claim::new(rule, types);
    let model = match (decide(claim.graph(), claim.node, Budget::FULL), &settings.solver) {
        (Answer::Proved(method), _) => return Ok(Ok(Means::Embedded(method))),
        (Answer::Refuted(model), _) => model,
        (Answer::Unknown(obstacle), None) => return Ok(Err(Doubt::Embedded(obstacle))),
        (Answer::Unknown(_), Some(solver)) => match solver.refute(claim.graph(), claim.node) {
            Ok(None) => return Ok(Ok(Means::Outside(solver.name()))),
            Ok(Some(model)) => model,
            Err(failure) => return Ok(Err(Doubt::Outside(failure))),
        },
    };
    Err(claim.counterexample(model))
}
