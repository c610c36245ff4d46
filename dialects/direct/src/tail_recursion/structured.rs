//! Tail recursion with no jump. The body becomes the test of a `while`, and a tail call leaves its
//! arguments in variables, with a flag that asks for another trip.

use super::{Accumulator, TailCall, first_args};
use crate::ops::{CONDITION, WHILE, YIELD};
use ovir_calls::Slots;
use ovir_flow::{Edit, Point, Variable};
use ovir_ir::{Builder, Function, Meaning, Staples, Type, Value};

/// The body must be one block, and its only exit the last instruction. Says whether that returns.
pub(super) fn wrap(
    f: &mut Function,
    staples: Staples,
    calls: &[TailCall],
    accumulator: Option<Accumulator>,
    slots: Slots,
) -> bool {
    let (body, block) = (f.body(), f.blocks(f.body())[0]);
    let (first, end) = (f.insts(block)[0], f.insts(block)[f.insts(block).len() - 1]);
    if !matches!(f.op(end).meaning, Meaning::Return) {
        return false;
    }
    let (params, (_, result_types)) = (f.params(block).to_vec(), f.signature());
    let gathered =
        accumulator.map(|accumulator| (accumulator, f.add_param(block, result_types[0])));
    let carried = f.params(block).to_vec();
    let nexts: Vec<_> = carried.iter().map(|&param| Variable::like(f, param)).collect();
    let again = Variable::new(f, Type::I1);

    // The old body, as the loop's first region, ends by passing on what it would have returned.
    let test = f.create_region();
    f.retain_blocks(body, |_| false);
    f.append_block(test, block);
    let passed: Vec<_> = f.types(&carried).chain(result_types.iter().copied()).collect();
    let entry = f.add_block(body);
    let mut b = Builder { loc: f.loc(end), f, block: entry };
    let args = first_args(&mut b, staples, &params, accumulator);
    let round = b.region(&passed, |b, params| _ = b.inst(&YIELD, &params[..carried.len()], &[]));
    let op = b.with_regions(&WHILE, &args, &passed, &[test, round]);
    let (last_carried, results) = b.f.results(op).split_at(carried.len());
    let (so_far, mut results) = (last_carried.last().copied(), results.to_vec());
    if let Some((accumulator, so_far)) = accumulator.zip(so_far) {
        results[0] = accumulator.gather(&mut b, so_far, results[0]);
    }
    b.inst(staples.ret, &results, &[]);

    let mut edit = Edit::new(f, staples);
    let set = |b: &mut Builder<'_>, goes_on: bool, values: &[Value]| {
        let flag = b.constant(staples.constant, Type::I1, goes_on.into());
        again.write(b, flag);
        nexts.iter().zip(values).for_each(|(next, &value)| next.write(b, value));
    };
    edit.build(Point::before(first), |b| set(b, false, &carried));
    for tail @ &TailCall { call, gathering } in calls {
        let last = gathering.map_or(call, |(last, _)| last);
        let unused: Vec<_> = edit.build(Point::before(last), |b| {
            let args = tail.next_args(b, gathered);
            set(b, true, &args);
            result_types.iter().map(|&ty| b.value(staples.undefined, &[], ty)).collect()
        });
        for inst in [call, last] {
            edit.removed.insert(inst);
            let results = edit.f.results(inst).iter().zip(&unused);
            results.for_each(|(&result, &unused)| edit.replaced.replace(result, unused));
        }
    }
    edit.removed.insert(end);
    edit.build(Point::before(end), |b| {
        let mut operands: Vec<_> =
            [again].iter().chain(&nexts).map(|variable| variable.read(b)).collect();
        operands.extend(b.f.operands(end));
        b.inst(&CONDITION, &operands, &[]);
    });
    edit.finish();
    Slots::hoist(f, slots.movable.into_iter().map(|inst| (entry, inst)).collect());
    true
}
