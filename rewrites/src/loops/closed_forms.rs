//! `closed-forms`: replaces a loop that only counts and sums by formulas for what it leaves behind.

use super::count::Countdown;
use super::evolution::Evolution;
use super::{Loop, may_have_loop};
use crate::job::{self, Job, size_in};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use ovir_alias::Summaries;
use ovir_flow::{Edit, Flow, Point, Segment, split_edge};
use ovir_ir::{Builder, Destination, Function, Inst, Meaning, Staples, Type, Value};
use ovir_pass::PassDef;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// The most ops that the formulas of one loop may have.
const FORMULA_LIMIT: u32 = 48;

pub(super) fn pass() -> PassDef {
    let doc =
        "Replaces a loop that only counts, and sums polynomials in its counters, by formulas.";
    PassDef::new("closed-forms", doc, &[], |options| {
        job::pass(options.context, "loops replaced", may_have_loop, replace_loops)
    })
}

/// A loop with no effect, whose trips can be counted.
struct Counted<'a> {
    found: &'a Loop<'a>,
    evolution: Evolution<'a>,
    countdown: Countdown,
    /// Each value that outlives the loop, with the one that it equals at the last test.
    outputs: IndexMap<Value, Value, FxBuildHasher>,
}

impl<'a> Counted<'a> {
    fn of(
        f: &Function,
        flow: &'a Flow,
        summaries: &Summaries,
        found: &'a Loop<'a>,
    ) -> Option<Self> {
        let is_idle = |&inst: &Inst| {
            let op = f.op(inst);
            let only_steers = op.is_terminator && !matches!(op.meaning, Meaning::Unknown);
            let is_removable =
                only_steers || !op.has_effect() || summaries.is_removable_call(f, inst);
            is_removable && !f.attrs(inst).is_annotated()
        };
        let (op, &[exit]) = (found.op(f), &found.exits[..]) else { return None };
        let can_be_bypassed = op.map_or_else(
            || {
                matches!(f.op(exit.inst).meaning, Meaning::Branch)
                    && f.parent(exit.inst) == found.owner(f, flow)
            },
            |op| exit.edge.to == Destination::After(op),
        );
        if !can_be_bypassed
            || !found.is_innermost()
            || !found.insts(f, flow).chain(&op).all(is_idle)
        {
            return None;
        }
        let evolution = Evolution::new(f, flow, found)?;
        let countdown = Countdown::of(f, flow, found, &evolution)?;
        Some(Self { found, evolution, countdown, outputs: IndexMap::default() })
    }

    /// Notes what leaves by the exit, if `is_used`.
    fn add_passed(&mut self, f: &Function, flow: &Flow, is_used: impl Fn(Value) -> bool) {
        let Self { found, .. } = *self;
        let (entry, exit) = (found.entries[0], found.exits[0]);
        let passed = f.bindings(exit.inst, exit.edge);
        if found.counter().is_some() {
            // Such a loop tests before each trip, on what it carries.
            let carried = f.bindings(entry.inst, entry.edge).map(|(param, _)| param);
            self.outputs
                .extend(passed.map(|(result, _)| result).zip(carried).filter(|&(r, _)| is_used(r)));
        } else if found.op(f).is_some() {
            self.outputs.extend(passed.filter(|&(result, _)| is_used(result)));
        } else {
            let own = passed.map(|(_, arg)| arg).filter(|&arg| found.defines(f, flow, arg));
            self.outputs.extend(own.map(|arg| (arg, arg)));
        }
    }

    /// Builds a formula for each output.
    fn formulas(&self, b: &mut Builder<'_>, flow: &Flow) -> Option<Vec<Value>> {
        let sums = self.countdown.build(b).power_sums(b)?;
        let formula = |&value: &Value| {
            let ty = b.f.ty(value);
            // A count of one type is no term in a sum of another.
            let is_alike = ty.scalar().map_or(Type::I64, |_| ty) == self.countdown.ty;
            let sum = |power: usize| is_alike.then(|| sums[power].clone());
            match self.found.defines(b.f, flow, value) {
                true => Some(self.evolution.after(b.f, value, sum)?.build(b, ty)),
                false => Some(value),
            }
        };
        self.outputs.values().map(formula).collect()
    }

    /// Puts `insts` in the place of the loop.
    fn bypass(&self, edit: &mut Edit<'_>, staples: Staples, insts: Vec<Inst>) {
        let (entry, exit) = (self.found.entries[0], self.found.exits[0]);
        if let Some(op) = self.found.op(edit.f) {
            edit.insert(Point::before(op), insts);
            edit.removed.insert(op);
            return;
        }
        // Read afresh, since the next loop's bypass may have moved this edge.
        let f = &mut *edit.f;
        let (to, args) = f.successor_args(exit.inst).nth(exit.index()).expect("it is a branch's");
        let args = f.operands(exit.inst)[args].to_vec();
        let block = split_edge(f, staples, entry.inst, entry.index());
        f.clear_insts(block);
        insts.into_iter().for_each(|inst| f.append(block, inst));
        Builder { loc: f.loc(exit.inst), f, block }.jump(staples.jump, to, &args);
    }
}

fn find_outputs(f: &Function, flow: &Flow, loops: &mut [Counted<'_>]) {
    let mut owners = SecondaryMap::<Segment, Option<usize>>::new();
    for (index, counted) in loops.iter().enumerate() {
        counted.found.segments.iter().for_each(|&segment| owners[segment] = Some(index));
    }
    let mut used = EntitySet::new();
    for segment in flow.segments() {
        for &value in flow.insts(f, segment).iter().flat_map(|&inst| f.operands(inst)) {
            used.insert(value);
            let owner = flow.definer(f, value).and_then(|definer| owners[definer]);
            if let Some(owner) = owner.filter(|_| owner != owners[segment]) {
                loops[owner].outputs.insert(value, value);
            }
        }
    }
    loops.iter_mut().for_each(|counted| counted.add_passed(f, flow, |value| used.contains(value)));
}

fn replace_loops(Job { f, flow, summaries, staples, target, time_counts }: Job<'_>) -> usize {
    let loops = Loop::all(flow);
    let mut counted: Vec<_> =
        loops.iter().filter_map(|l| Counted::of(f, flow, summaries, l)).collect();
    if counted.is_empty() {
        return 0;
    }
    find_outputs(f, flow, &mut counted);
    let (mut edit, mut replaced) = (Edit::new(f, staples), 0);
    // Later loops come first.
    for counted in &counted {
        let loc = edit.f.loc(counted.found.entries[0].inst);
        let (draft, Some(formulas)) = edit.draft(loc, |b| counted.formulas(b, flow)) else {
            continue;
        };
        let (f, draft) = (&*edit.f, needed(edit.f, draft, &formulas));
        let is_counted = |&&inst: &&Inst| !matches!(f.op(inst).meaning, Meaning::Constant);
        let size: Option<u32> =
            draft.iter().filter(is_counted).map(|&i| size_in(target, f, i)).sum();
        let own_size = counted.found.insts(f, flow).filter(is_counted).count() as u32;
        if size.is_some_and(|size| size <= if time_counts { FORMULA_LIMIT } else { own_size }) {
            for (&output, formula) in counted.outputs.keys().zip(formulas) {
                edit.f.inherit_name(formula, output);
                edit.replaced.replace(output, formula);
            }
            counted.bypass(&mut edit, staples, draft);
            replaced += 1;
        }
    }
    edit.finish();
    // A formula uses the loop's invariants even if it makes no trip, so none may be poison.
    for inst in f.all_insts().filter(|_| replaced > 0) {
        if f.op(inst).as_pure().is_some() && !f.attrs(inst).is_empty() {
            f.set_attrs(inst, f.attrs(inst).annotations());
        }
    }
    replaced
}

/// Those of `insts` on which `values` depend.
fn needed(f: &Function, insts: Vec<Inst>, values: &[Value]) -> Vec<Inst> {
    let mut wanted: FxHashSet<_> = values.iter().copied().collect();
    let is_wanted = |&inst: &Inst| {
        let is_wanted = wanted.contains(&f.result(inst));
        wanted.extend(f.operands(inst).iter().filter(|_| is_wanted));
        is_wanted
    };
    let mut kept: Vec<_> = insts.into_iter().rev().filter(is_wanted).collect();
    kept.reverse();
    kept
}
