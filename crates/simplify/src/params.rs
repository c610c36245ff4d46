//! Replaces each parameter that only ever receives one value.

use ovir_flow::{Flow, Incoming, Join, replace_uniform};
use ovir_ir::{Choice, Function, Substitution, Type};
use ovir_pass::Stats;
use smallvec::SmallVec;

/// Each parameter that arguments set, other than a token, in the order of [`Flow::preorder`].
pub fn joins(f: &Function, flow: &Flow) -> Vec<Join> {
    let mut joins = Vec::new();
    for &segment in flow.preorder() {
        let params = flow.params(f, segment);
        if params.is_empty() || flow.is_sealed(segment) {
            continue;
        }
        let start = joins.len();
        joins.extend(params.iter().map(|&param| Join { param, segment, inputs: SmallVec::new() }));
        for incoming in flow.incoming(segment).filter(|incoming| may_be_taken(f, incoming)) {
            let args = &f.operands(incoming.inst)[incoming.edge.args.clone()];
            for (join, &arg) in joins[start..].iter_mut().rev().zip(args.iter().rev()) {
                join.inputs.push(arg);
            }
        }
    }
    // A loop's counter is set by the loop, not by an argument.
    joins.retain(|join| !join.inputs.is_empty() && f.ty(join.param) != Type::TOKEN);
    joins
}

/// Only the uses change. The parameter is left dead.
pub fn forward_uniform(f: &mut Function, flow: &Flow, stats: &mut Stats) -> bool {
    let mut replaced = Substitution::default();
    if !replace_uniform(f, flow, &joins(f, flow), &mut replaced) {
        return false;
    }
    // A parameter that shares its arguments with a needed one stays, and must not count each time.
    let uses =
        f.walk().flat_map(|inst| f.operands(inst)).filter(|&&v| replaced.is_replaced(v)).count();
    stats.add("uses of parameters forwarded", uses);
    replaced.apply(f);
    uses > 0
}

/// Only the way round a loop that is sure to run can be ruled out here; `fold` removes the rest.
fn may_be_taken(f: &Function, incoming: &Incoming<'_>) -> bool {
    let starts_loop = matches!(incoming.transfer.choice, Choice::StartCount(_));
    !starts_loop
        || incoming.transfer.decide(f, |value| value).is_none_or(|edge| edge == incoming.edge)
}
