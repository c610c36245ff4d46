//! What the passes over control flow and loops share: how they are run, and how they weigh code.

use ovir_alias::Summaries;
use ovir_flow::tokens::by_position;
use ovir_flow::{Flow, is_transparent};
use ovir_ir::{Block, Form, Function, Inst, Meaning, Staples, Target, attr};
use ovir_ir::{Type, TypeClass};
use ovir_pass::{Changed, Context, Pass, Stats};
use ovir_simplify::simplify;

/// One run of a pass on a [transparent](is_transparent) function in position form.
pub(crate) struct Job<'a> {
    pub f: &'a mut Function,
    /// The flow from before any edit.
    pub flow: &'a Flow,
    pub summaries: &'a Summaries,
    pub staples: Staples,
    pub target: &'a dyn Target,
    pub time_counts: bool,
}

/// A pass that does `work` on each function that `may_have_work`, and simplifies what it changed.
/// `work` gives how many changes it made, which `--stats` shows as `counted`.
pub(crate) fn pass(
    context: &Context,
    counted: &'static str,
    may_have_work: impl Fn(&Function) -> bool + Send + Sync + 'static,
    work: impl Fn(Job<'_>) -> usize + Send + Sync + 'static,
) -> Pass {
    let (staples, target, time_counts) =
        (context.staples(), context.target.clone(), context.time_counts);
    Pass::refining(move |f, summaries, stats| {
        if !may_have_work(f) || !is_transparent(f) {
            return Ok(Changed::No);
        }
        let count = by_position(f, staples.begin, |f| {
            let (flow, target) = (&Flow::new(f), &*target);
            let count = work(Job { f, flow, summaries, staples, target, time_counts });
            if count > 0 {
                simplify(f, staples, summaries, &mut Stats::default());
            }
            count
        });
        stats.add(counted, count);
        Ok(Changed::from(count > 0))
    })
}

/// What one instruction adds to a copy, less its regions, unless it must not be copied.
pub(crate) fn weight(f: &Function, inst: Inst) -> Option<usize> {
    match f.op(inst).meaning {
        _ if f.attrs(inst).is_annotated() => None,
        Meaning::Regions(_) if f.attrs(inst).has(attr::NO_INLINE) => None,
        // It may be a barrier, at which threads must meet.
        Meaning::Unknown => None,
        Meaning::Constant | Meaning::Undefined | Meaning::Jump | Meaning::Yield => Some(0),
        _ => Some(f.successors(inst).len().saturating_sub(1).max(1)),
    }
}

/// Whether `block` is straight code that may be copied, and weighs at most `limit`.
pub(crate) fn is_light(f: &Function, block: Block, limit: usize) -> bool {
    let add = |sum: usize, &inst: &Inst| {
        Some(sum + weight(f, inst)?).filter(|&sum| sum <= limit && f.regions(inst).is_empty())
    };
    f.insts(block).iter().try_fold(0, add).is_some()
}

/// Whether every format has a plain value to stand for an undefined one of this type.
pub(crate) fn has_default(ty: Type) -> bool {
    ty.scalar().is_some() || TypeClass::POINTER.admits(ty)
}

/// How many ops the target writes for an instruction with one result, if it can.
pub(crate) fn size_in(target: &dyn Target, f: &Function, inst: Inst) -> Option<u32> {
    let (result, operands) = (f.result(inst), f.operands(inst));
    target.size(&Form {
        op: f.op(inst),
        operand: f.ty(*operands.first().unwrap_or(&result)),
        result: f.ty(result),
        constant: [result].iter().chain(operands).find_map(|&value| f.constant(value)),
        in_range: false,
    })
}
