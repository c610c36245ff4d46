//! `inline` and `inline-recursion`: the cost models that pick the calls for [`ovir_calls`].

use ovir_calls::Candidate;
use ovir_ir::{Function, Meaning, Value};
use ovir_pass::{Changed, OptionDef, Pass, PassDef};

/// A larger function stays even with one caller, so that passes can still run on both at once.
const ONLY_USE_LIMIT: u64 = 2000;
/// The cost model lets a module grow by this many times its size, and by this many ops more.
const GROWTH_LIMIT: (u64, u64) = (8, 10_000);

const ALL: OptionDef =
    OptionDef::flag("all", false, "Inlines every call that can be, whatever that costs.");
const THRESHOLD: OptionDef = OptionDef::count(
    "threshold",
    20,
    "The most ops in a callee that is copied; twice that for a constant argument, four times for a \
     known function. If ops are what is counted, the default is 0.",
);

pub(crate) fn pass() -> PassDef {
    let doc = "Replaces calls with copies of their callees, and removes unused private functions.";
    PassDef::new("inline", doc, &[ALL, THRESHOLD], |options| {
        let (staples, all) = (options.context.staples(), options.flag(&ALL));
        let may_grow = options.context.time_counts || options.given(&THRESHOLD).is_some();
        let threshold = may_grow.then(|| options.count(&THRESHOLD).into());
        Pass::module(move |module, stats| {
            ovir_calls::inline(module, staples, false, |call| all || pays(call, threshold), stats)
        })
    })
}

pub(crate) fn recursion_pass() -> PassDef {
    const GROWTH: OptionDef =
        OptionDef::count("threshold", 64, "The most ops that a function may gain.");
    let doc = "Inlines a small function into itself once, which halves its calls.";
    PassDef::new("inline-recursion", doc, &[GROWTH], |options| {
        let may_grow = options.context.time_counts || options.given(&GROWTH).is_some();
        let (staples, limit) =
            (options.context.staples(), if may_grow { options.count(&GROWTH) } else { 0 });
        Pass::function(move |f, stats| {
            let count = ovir_calls::inline_into_itself(f, staples, limit.into());
            stats.add("calls inlined", count);
            Ok(Changed::from(count > 0))
        })
    })
}

/// Without a `threshold`, whether inlining adds no op.
fn pays(call: &Candidate<'_>, threshold: Option<u64>) -> bool {
    let is_free = call.size <= 1 || call.is_only_use && call.size <= ONLY_USE_LIMIT;
    let is_small = |threshold: u64| {
        let gains = call.caller.operands(call.call).iter().map(|&arg| gain(call.caller, arg));
        call.size <= threshold * gains.max().unwrap_or(1)
            && call.growth <= GROWTH_LIMIT.0 * call.module_size + GROWTH_LIMIT.1
    };
    !call.is_delicate
        && match threshold {
            Some(threshold) => is_free || is_small(threshold),
            None => is_free && !call.returns_early,
        }
}

/// How much more a copy is worth for getting `arg`, on which some of it may fold.
fn gain(f: &Function, arg: Value) -> u64 {
    match f.defining_inst(arg).map(|maker| &f.op(maker).meaning) {
        Some(Meaning::FunctionValue) => 4,
        Some(Meaning::Constant) => 2,
        _ => 1,
    }
}
