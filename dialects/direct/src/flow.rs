//! How control and values pass through each op's regions.

use ovir_ir::Destination::{self, After};
use ovir_ir::{Choice, Counter, Edge, Function, Inst, RegionFlow, Transfer, attr};
use smallvec::smallvec;

/// How many of a `for`'s operands are its bounds and step. The rest start the carried values.
pub const FOR_BOUNDS: usize = 3;

pub const IF: RegionFlow = RegionFlow {
    enter: |f, op| {
        let [then, otherwise] = [0, 1].map(|index| Edge::new(region(f, op, index), 0..0));
        Transfer::branch(f.operands(op)[0], then, otherwise)
    },
    leave: to_results,
};

pub const SWITCH: RegionFlow = RegionFlow {
    enter: |f, op| {
        let cases = f.attrs(op).numbers(attr::CASES).unwrap_or_default();
        let edges = (0..=cases.len()).map(|index| Edge::new(region(f, op, index), 0..0));
        Transfer::switch(f.operands(op)[0], cases, edges)
    },
    leave: to_results,
};

pub const FOR: RegionFlow = RegionFlow {
    enter: |f, op| trip(f, op, Choice::StartCount, FOR_BOUNDS..f.operands(op).len()),
    leave: |f, op, end| trip(f, op, Choice::StepCount, 0..f.operands(end).len()),
};

pub const WHILE: RegionFlow = RegionFlow {
    enter: |f, op| Transfer::always(Edge::new(region(f, op, 0), 0..f.operands(op).len())),
    leave: |f, op, end| {
        let operands = f.operands(end);
        if f.op(end) != &crate::ops::CONDITION {
            return Transfer::always(Edge::new(region(f, op, 0), 0..operands.len()));
        }
        let [again, done] =
            [region(f, op, 1), After(op)].map(|to| Edge::new(to, 1..operands.len()));
        Transfer::branch(operands[0], again, done)
    },
};

/// The entry of a region; control passes an empty one by.
fn region(f: &Function, op: Inst, index: usize) -> Destination {
    f.entry(f.regions(op)[index]).map_or(After(op), Destination::Block)
}

fn to_results(f: &Function, op: Inst, end: Inst) -> Transfer {
    Transfer::always(Edge::new(After(op), 0..f.operands(end).len()))
}

fn trip(
    f: &Function,
    op: Inst,
    choice: fn(Counter) -> Choice,
    args: std::ops::Range<usize>,
) -> Transfer {
    let (body, bounds) = (region(f, op, 0), f.operands(op));
    let counter = Counter {
        value: f.destination_params(body)[0],
        lower: bounds[0],
        upper: bounds[1],
        step: bounds[2],
        is_unsigned: f.attrs(op).has(attr::UNSIGNED),
    };
    let edges = smallvec![Edge::new(body, args.clone()), Edge::new(After(op), args)];
    Transfer { choice: choice(counter), edges }
}
