//! `tail-recursion`: a function's calls of itself, after which it only returns, as a loop.
//!
//! A call whose result is first added to something, or multiplied, or the like, counts too: those
//! ops may be regrouped, so the loop gathers the other operands in an *accumulator*. A function of
//! nested regions becomes a `while`; any other jumps back to its top.

mod structured;

use ovir_alias::{Object, Places};
use ovir_calls::{Slots, calls_of_itself};
use ovir_core::integer::{ADD, AND, MUL, OR, XOR};
use ovir_flow::tokens::{self, by_position};
use ovir_flow::{Flow, add_ops_around, flatten, is_transparent};
use ovir_ir::{
    Attr, Builder, Choice, Destination, Function, Inst, Meaning, Op, Staples, Value, attr,
};
use ovir_pass::{Changed, Pass, PassDef};

/// How many instructions are followed from a call in search of its return.
const PATH_LIMIT: usize = 64;

/// The ops that may be regrouped at will, each with its neutral operand.
static GATHERING: [(Op, u64); 5] = [(&ADD, 0), (&MUL, 1), (&AND, u64::MAX), (&OR, 0), (&XOR, 0)];

pub(crate) fn pass() -> PassDef {
    let doc =
        "Turns a function's tail calls of itself into a loop, with an accumulator if need be.";
    PassDef::new("tail-recursion", doc, &[], |options| {
        let (staples, time_counts) = (options.context.staples(), options.context.time_counts);
        Pass::function(move |f, stats| {
            let may_have_work = calls_of_itself(f).next().is_some() && is_transparent(f);
            let work = |f: &mut Function| make_loop(f, staples, time_counts);
            let count = if may_have_work { by_position(f, staples.begin, work) } else { 0 };
            stats.add("calls made trips", count);
            Ok(Changed::from(count > 0))
        })
    })
}

/// A call after which nothing is done but to return its results.
#[derive(Clone, Copy)]
struct TailCall {
    call: Inst,
    /// The op that first combines the one result with something else, and that other operand.
    gathering: Option<(Inst, Value)>,
}

impl TailCall {
    fn of(f: &Function, call: Inst) -> Option<Self> {
        let mut tail = Self { call, gathering: None };
        let mut held = f.results(call).to_vec();
        let after = |inst| {
            let insts = f.insts(f.block_of(inst)?);
            let distance = insts.iter().rev().take(PATH_LIMIT).position(|&other| other == inst)?;
            Some(&insts[insts.len() - distance..])
        };
        let (mut rest, mut is_own_block) = (after(call)?, true);
        for _ in 0..PATH_LIMIT {
            let (&end, before) =
                rest.split_last().filter(|(_, before)| before.len() < PATH_LIMIT)?;
            for &inst in before {
                let (op, operands) = (f.op(inst), f.operands(inst));
                let is_result =
                    |value: &Value| held.contains(value) || f.results(call).contains(value);
                match (operands, &held[..]) {
                    _ if !f.is_harmless(inst) => return None,
                    _ if !operands.iter().any(is_result) => {}
                    (&[a, b], &[result]) if is_own_block && tail.gathering.is_none() && a != b => {
                        f.ty(result).scalar()?;
                        GATHERING.iter().find(|&&(gathering, _)| gathering == op)?;
                        tail.gathering = Some((inst, if a == result { b } else { a }));
                        held = vec![f.result(inst)];
                    }
                    _ => return None,
                }
            }
            let transfer = f.transfer(end).filter(|transfer| transfer.choice == Choice::Always)?;
            let edge = transfer.edges.first().filter(|_| !f.attrs(end).is_annotated())?;
            for value in &mut held {
                *value = f
                    .bindings(end, edge)
                    .find(|(_, arg)| arg == value)
                    .map_or(*value, |(param, _)| param);
            }
            rest = match edge.to {
                Destination::Caller => return (f.operands(end) == held).then_some(tail),
                Destination::After(op) => after(op)?,
                Destination::Block(block) => f.insts(block),
            };
            is_own_block = false;
        }
        None
    }

    /// What the next trip starts with. `gathered` is the accumulator and its value so far.
    fn next_args(self, b: &mut Builder<'_>, gathered: Option<(Accumulator, Value)>) -> Vec<Value> {
        let mut args = b.f.operands(self.call).to_vec();
        args.extend(gathered.map(|(accumulator, so_far)| {
            self.gathering.map_or(so_far, |(_, more)| accumulator.gather(b, so_far, more))
        }));
        args
    }
}

/// Gives the new entry that `b` builds parameters like `params`, and returns what the first trip
/// starts with.
fn first_args(
    b: &mut Builder<'_>,
    staples: Staples,
    params: &[Value],
    accumulator: Option<Accumulator>,
) -> Vec<Value> {
    let mut args = Vec::new();
    for &param in params {
        let arg = b.f.add_param(b.block, b.f.ty(param));
        b.f.inherit_name(arg, param);
        b.f.set_param_loc(arg, b.f.value_loc(param));
        args.push(arg);
    }
    args.extend(accumulator.map(|accumulator| accumulator.start(b, staples)));
    args
}

/// The op by which a loop gathers its result, and the value with which it starts.
#[derive(Clone, Copy)]
struct Accumulator {
    op: Op,
    neutral: u64,
}

impl Accumulator {
    fn start(self, b: &mut Builder<'_>, staples: Staples) -> Value {
        b.constant(staples.constant, b.f.signature().1[0], self.neutral)
    }

    fn gather(self, b: &mut Builder<'_>, so_far: Value, more: Value) -> Value {
        b.value(self.op, &[so_far, more], b.f.ty(so_far))
    }
}

/// The tail calls that one loop can serve, and its accumulator.
fn tail_calls(f: &Function, may_gather: bool) -> (Vec<TailCall>, Option<Accumulator>) {
    let may_go = |&call: &Inst| !f.attrs(call).has(attr::NO_INLINE);
    let mut calls: Vec<_> =
        calls_of_itself(f).filter(may_go).filter_map(|call| TailCall::of(f, call)).collect();
    let op_of = |tail: &TailCall| tail.gathering.map(|(inst, _)| f.op(inst));
    let op = calls.iter().find_map(op_of).filter(|_| may_gather);
    calls.retain(|tail| tail.gathering.is_none() || op_of(tail) == op);
    let found = GATHERING.iter().find(|&&(gathering, _)| Some(gathering) == op);
    (calls, found.map(|&(op, neutral)| Accumulator { op, neutral }))
}

fn make_loop(f: &mut Function, staples: Staples, may_grow: bool) -> usize {
    let (calls, accumulator) = tail_calls(f, may_grow);
    let is_known = |&exit: &Inst| !matches!(f.op(exit).meaning, Meaning::Unknown);
    if calls.is_empty() || !f.exits().iter().all(is_known) {
        return 0;
    }
    let Some(slots) = reusable_slots(f) else { return 0 };
    if f.blocks(f.body()).len() == 1 && f.exits().len() == 1 {
        // An affine op may not use what a `while` carries.
        let is_understood = f.walk().all(|inst| !matches!(f.op(inst).meaning, Meaning::Unknown));
        let is_wrapped =
            may_grow && is_understood && structured::wrap(f, staples, &calls, accumulator, slots);
        return if is_wrapped { calls.len() } else { 0 };
    }
    let mut around = cranelift_entity::EntitySet::new();
    calls.iter().for_each(|tail| add_ops_around(f, tail.call, &mut around));
    flatten(f, staples, |_, op| around.contains(op));
    jump_back(f, staples, &calls, accumulator, slots);
    let flow = Flow::new(f);
    ovir_simplify::remove_unreachable(f, &flow, staples, &mut ovir_pass::Stats::default());
    calls.len()
}

/// Turns each call of `f` itself that passes on its continuation into a jump, which takes no stack
/// in any output format.
pub(crate) fn loop_tail_calls(f: &mut Function, staples: Staples) -> usize {
    let is_last = |&call: &Inst| f.is_tail_call(call) && f.parent(call) == Some(f.root());
    let calls = calls_of_itself(f).filter(is_last).map(|call| TailCall { call, gathering: None });
    let calls: Vec<_> = calls.collect();
    let Some(slots) = (!calls.is_empty()).then(|| reusable_slots(f)).flatten() else { return 0 };
    jump_back(f, staples, &calls, None, slots);
    tokens::rethread(f, staples.begin);
    calls.len()
}

/// `calls` must stand directly in the function.
fn jump_back(
    f: &mut Function,
    staples: Staples,
    calls: &[TailCall],
    accumulator: Option<Accumulator>,
    slots: Slots,
) {
    let (body, entry) = (f.body(), f.create_block());
    let (blocks, params) = (f.blocks(body).to_vec(), f.params(f.blocks(body)[0]).to_vec());
    let mut b = Builder { loc: f.loc(f.root()), f, block: entry };
    let args = first_args(&mut b, staples, &params, accumulator);
    b.jump(staples.jump, blocks[0], &args);
    f.set_attr(f.insts(entry)[f.insts(entry).len() - 1], attr::IMPLICIT, Attr::Unit);
    let gathered =
        accumulator.map(|accumulator| (accumulator, f.add_param(blocks[0], f.signature().1[0])));

    for tail @ &TailCall { call, gathering } in calls {
        let block = f.block_of(call).expect("it was found there");
        f.pop_inst(block);
        f.retain_insts(block, |inst| {
            inst != call && gathering.is_none_or(|(last, _)| inst != last)
        });
        let mut b = Builder { loc: f.loc(call), f, block };
        let args = tail.next_args(&mut b, gathered);
        b.jump(staples.jump, blocks[0], &args);
    }
    if let Some((accumulator, so_far)) = gathered {
        for end in f.returns() {
            let block = f.block_of(end).expect("it was found there");
            f.pop_inst(block);
            let last = f.operands(end)[0];
            let result =
                accumulator.gather(&mut Builder { loc: f.loc(end), f, block }, so_far, last);
            f.set_operands(end, &[result]);
            f.append(block, end);
        }
    }
    f.retain_blocks(body, |_| false);
    [entry].iter().chain(&blocks).for_each(|&block| f.append_block(body, block));
    Slots::hoist(f, slots.movable.into_iter().map(|inst| (entry, inst)).collect());
}

/// The slots of `f`, if one set can serve every trip, as no trip can reach those of another.
fn reusable_slots(f: &Function) -> Option<Slots> {
    let slots = Slots::new(f);
    let can_be_reused = slots.is_empty() || {
        let places = Places::new(f, &Flow::new(f));
        let mut allocations = slots.movable.iter().filter(|&&inst| f.op(inst).allocates());
        let is_private = |&slot| places.object(f.data(slot).1[0]) == Object::Private(slot);
        !slots.is_any_stuck && allocations.all(is_private)
    };
    (can_be_reused && !f.copies_an_argument()).then_some(slots)
}
