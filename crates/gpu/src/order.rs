//! Keeps one program's accesses to global memory in order.
//!
//! To a tile kernel a store is over before the next op starts. But two accesses may deal their
//! lanes to different threads, so if one is a write and both may touch one allocation, the threads
//! must meet between them. Atomic additions commute, and need no order among themselves.

use crate::Assumption;
use crate::layout::solve;
use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Function, Inst, Meaning, Memory, NewInst, Value};
use ovir_tile::ops::{ATOMIC_ADD, BARRIER, LOAD, STORE};
use ovir_tile::shared::SCRATCH;

/// A set of allocations, in which several may share a bit.
type Allocations = u64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Touched {
    read: Allocations,
    written: Allocations,
    added: Allocations,
}

impl Touched {
    fn with(self, other: Self) -> Self {
        let (read, written) = (self.read | other.read, self.written | other.written);
        Self { read, written, added: self.added | other.added }
    }

    fn clashes(self, other: Self) -> bool {
        let one_way =
            |a: Self, b: Self| a.written & (b.read | b.written | b.added) | a.added & b.read;
        one_way(self, other) | one_way(other, self) != 0
    }
}

/// Adds a barrier before each access that may clash with one since the threads last met.
pub(crate) fn order_accesses(f: &mut Function, assumptions: &[Assumption]) {
    let flow = Flow::new(f);
    let given = assumptions.iter().map(|a| a.allocation.map_or(u64::MAX, |a| 1 << (a % 64)));
    let targets = solve(
        f,
        &flow,
        given,
        |inst, _, targets| {
            let pointers = f.operands(inst).iter().filter(|&&v| f.ty(v).element().cell().is_some());
            pointers.filter_map(|&pointer| targets[pointer]).reduce(|a, b| a | b)
        },
        |a, b| a | b,
    );
    let touches = |inst| touches(f, inst, |pointer| targets[pointer].unwrap_or(u64::MAX));

    let mut fenced = cranelift_entity::EntitySet::new();
    let mut before = SecondaryMap::<Segment, Touched>::new();
    let mut is_unsettled = true;
    while std::mem::take(&mut is_unsettled) {
        for &segment in flow.reverse_postorder() {
            let mut so_far = before[segment];
            for &inst in flow.insts(f, segment) {
                let own = touches(inst);
                if own.clashes(so_far) {
                    fenced.insert(inst);
                }
                let meets =
                    fenced.contains(inst) || f.op(inst) == &BARRIER || f.attrs(inst).has(SCRATCH);
                so_far = if meets { own } else { so_far.with(own) };
            }
            for next in flow.successors(segment) {
                is_unsettled |= before[next] != before[next].with(so_far);
                before[next] = before[next].with(so_far);
            }
        }
    }
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            if fenced.contains(inst) {
                f.add(block, NewInst::new(&BARRIER, f.loc(inst)));
            }
            f.append(block, inst);
        }
    }
}

fn touches(f: &Function, inst: Inst, targets: impl Fn(Value) -> Allocations) -> Touched {
    let (op, none) = (f.op(inst), Touched::default());
    let operand = |index: usize| targets(f.operands(inst)[index]);
    match op.meaning {
        Meaning::Memory(Memory::Load) => Touched { read: operand(0), ..none },
        Meaning::Memory(Memory::Store) => Touched { written: operand(1), ..none },
        _ if op == &LOAD => Touched { read: operand(0), ..none },
        _ if op == &STORE => Touched { written: operand(0), ..none },
        _ if op == &ATOMIC_ADD => Touched { added: operand(0), ..none },
        _ => none,
    }
}
