//! `ds2cps` and `cps2ds`: from direct style to continuations, in two steps.
//!
//! Between the two, control flow is all blocks but a call still gives a value, so rules can match it
//! and the e-graph can share and move it. Only the second step fixes its place.

use crate::ops::{CALL, CALL_VALUE, RETURN};
use crate::tail_recursion::loop_tail_calls;
use ovir_alias::Summaries;
use ovir_core::calls::{self, passes_continuation, split_after_calls};
use ovir_flow::{Flow, flatten, flatten_around_exits};
use ovir_ir::{Attr, Diagnostic, Function, Inst, Op, Scope, Staples, attr};
use ovir_pass::{Changed, Pass, PassDef, Stats};
use ovir_saturate::Saturator;
use ovir_simplify::{remove_unreachable, return_directly};

pub(crate) fn passes() -> [PassDef; 2] {
    let doc = "Lowers structured control flow to continuations, and marks each call `cps2ds`.";
    let there = PassDef::new("ds2cps", doc, &[], |options| {
        let staples = options.context.staples();
        Pass::function(move |f, stats| Ok(ds2cps(f, staples, stats)))
    });
    let doc =
        "Places each call marked `cps2ds`, and passes it the rest of its block to continue with.";
    let back = PassDef::new("cps2ds", doc, &[], |options| {
        let (staples, placer) =
            (options.context.staples(), Saturator::without_rules(options.context));
        Pass::refining(move |f, summaries, stats| cps2ds(f, staples, &placer, summaries, stats))
    });
    [there, back]
}

/// The op that passes a continuation in the place of a call in direct style.
fn counterpart(op: Op) -> Option<Op> {
    let pairs = [(&CALL, &calls::CALL), (&CALL_VALUE, &calls::CALL_VALUE)];
    pairs.into_iter().find_map(|(direct, passing)| (op == direct).then_some(passing))
}

fn ds2cps(f: &mut Function, staples: Staples, stats: &mut Stats) -> Changed {
    let is_structured = |f: &Function, op| {
        let is_scope = f.op(op).interface::<Scope>().is_some() && !f.attrs(op).has(attr::NO_INLINE);
        is_scope || f.op(op).dialect() == CALL.dialect()
    };
    let lowered = flatten(f, staples, is_structured)
        + flatten_around_exits(f, staples, |f, exit| f.op(exit) == &RETURN);
    let (mut returns, mut marked) = (0, 0);
    for inst in f.walk().collect::<Vec<_>>() {
        if f.op(inst) == &RETURN {
            f.set_op(inst, staples.ret);
            returns += 1;
        } else if counterpart(f.op(inst)).is_some() && !f.attrs(inst).has(attr::CPS2DS) {
            f.set_attr(inst, attr::CPS2DS, Attr::Unit);
            marked += 1;
        }
    }
    stats.add("ops lowered to blocks", lowered);
    stats.add("calls marked", marked);
    Changed::from(lowered + returns + marked > 0)
}

fn marked_calls(f: &Function) -> impl Iterator<Item = (Inst, Op)> {
    let marked = f.walk().filter(|&inst| f.attrs(inst).has(attr::CPS2DS));
    marked.filter_map(|call| Some((call, counterpart(f.op(call))?)))
}

/// All calls are placed before any block is split, so no split can make a placement stale.
fn cps2ds(
    f: &mut Function,
    staples: Staples,
    placer: &Saturator,
    summaries: &Summaries,
    stats: &mut Stats,
) -> Result<Changed, Diagnostic> {
    if marked_calls(f).next().is_none() {
        return Ok(Changed::No);
    }
    let _ = placer.run(f, summaries, &mut Stats::default())?;
    let calls: Vec<_> = marked_calls(f).collect();
    for &(call, op) in &calls {
        f.set_op(call, op);
        f.set_attrs(call, f.attrs(call).without(attr::CPS2DS));
    }
    let follows_call = |f: &Function, block| matches!(*f.insts(block), [.., call, _] if passes_continuation(f, call));
    if return_directly(f, follows_call) > 0 {
        remove_unreachable(f, &Flow::new(f), staples, &mut Stats::default());
    }
    stats.add("calls given a continuation", calls.len());
    stats.add("tail calls made jumps", loop_tail_calls(f, staples));
    split_after_calls(f);
    Ok(Changed::Yes)
}
