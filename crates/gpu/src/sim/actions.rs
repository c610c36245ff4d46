//! What each [thread op](crate::ops) does, as the PTX manual has it.

use super::block::Block;
use super::code::{Call, Reg};
use super::memory::{Access, Kind, Space};
use super::warp::{LANES, Strand, Warp};
use crate::ops;
use ovir_ir::{Diagnostic, Function, Inst, Prim, Scalar};

#[derive(Clone, Copy)]
pub enum Action {
    ThreadId,
    BlockId {
        axis: usize,
    },
    Blocks {
        axis: usize,
    },
    Barrier,
    Shuffle,
    Load,
    LoadShared,
    Store(Space),
    AtomicAdd,
    CopyAsync {
        bytes: usize,
    },
    Commit,
    Wait {
        pending: u64,
    },
    LoadMatrices {
        is_transposed: bool,
    },
    /// With the kind of the factors.
    Multiply(Scalar),
}

impl Action {
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let attrs = f.attrs(inst);
        let number = |name| attrs.number(name).unwrap_or(0);
        let first = f.operands(inst).first().and_then(|&operand| f.ty(operand).scalar());
        let axis = number(ops::AXIS) as usize;
        let actions = [
            (&ops::THREAD_ID, Self::ThreadId),
            (&ops::BLOCK_ID, Self::BlockId { axis }),
            (&ops::BLOCKS, Self::Blocks { axis }),
            (&ops::BARRIER, Self::Barrier),
            (&ops::SHUFFLE, Self::Shuffle),
            (&ops::LOAD, Self::Load),
            (&ops::LOAD_SHARED, Self::LoadShared),
            (&ops::STORE, Self::Store(Space::Global)),
            (&ops::STORE_SHARED, Self::Store(Space::Shared)),
            (&ops::ATOMIC_ADD, Self::AtomicAdd),
            (&ops::COPY_ASYNC, Self::CopyAsync { bytes: number(ops::BYTES) as usize }),
            (&ops::COMMIT, Self::Commit),
            (&ops::WAIT, Self::Wait { pending: number(ops::PENDING) }),
            (&ops::LOAD_MATRICES, Self::LoadMatrices { is_transposed: attrs.has(ops::TRANSPOSED) }),
            (&ops::MMA, Self::Multiply(first.unwrap_or(Scalar::F16))),
        ];
        actions.into_iter().find_map(|(op, action)| (op == f.op(inst)).then_some(action))
    }
}

pub fn perform(
    block: &mut Block<'_>,
    warp: &mut Warp,
    strand: Strand,
    call: &Call,
) -> Result<(), Diagnostic> {
    match call.action {
        Action::Multiply(factor) => multiply(warp, call, factor),
        Action::LoadMatrices { is_transposed } => {
            load_matrices(block, warp, strand.step, call, is_transposed)?;
        }
        _ => {
            for lane in strand.lanes() {
                let vector = perform_in_lane(block, warp, lane, strand.step, call)?;
                for (index, &result) in call.results.iter().enumerate() {
                    let bits = (vector >> (8 * call.bytes * index)) as u64;
                    warp.registers[result][lane] = bits & call.scalar.mask();
                }
            }
        }
    }
    Ok(())
}

/// Gives the results end to end, the first in the lowest bits.
fn perform_in_lane(
    Block { f, memory, id, grid, .. }: &mut Block<'_>,
    warp: &Warp,
    lane: usize,
    step: usize,
    call: &Call,
) -> Result<u128, Diagnostic> {
    let (thread, loc) = (warp.first_thread + lane as u32, f.loc(call.inst));
    let operand = |index: usize| warp.registers[call.operands[index]][lane];
    let append =
        |bits: u128, &next: &Reg| bits << (8 * call.bytes) | u128::from(warp.registers[next][lane]);
    let vector = || call.operands[2..].iter().rev().fold(0, append);
    let access = |kind, space, index, bytes| Access {
        thread,
        loc,
        step,
        kind,
        space,
        address: operand(index),
        bytes,
    };
    let load = |space| access(Kind::Read, space, 0, call.results.len() * call.bytes);
    match call.action {
        Action::ThreadId => return Ok(thread.into()),
        Action::BlockId { axis } => return Ok(id[axis].into()),
        Action::Blocks { axis } => return Ok(grid[axis].into()),
        Action::Shuffle => {
            let from = (lane ^ operand(1) as usize) % LANES;
            return Ok(warp.registers[call.operands[0]][from].into());
        }
        Action::Load if operand(1) == 0 => return Ok(vector()),
        Action::Load => return memory.read(load(Space::Global)),
        Action::LoadShared => return memory.read(load(Space::Shared)),
        Action::Store(_) | Action::AtomicAdd if operand(1) == 0 => {}
        Action::Store(space) => {
            let bytes = call.operands[2..].len() * call.bytes;
            memory.write(access(Kind::Write, space, 0, bytes), vector())?;
        }
        Action::AtomicAdd => {
            let cell = access(Kind::Add, Space::Global, 0, call.bytes);
            let add = if call.scalar.is_float() { Prim::FAdd } else { Prim::Add };
            let terms = [memory.peek(cell)? as u64 & call.scalar.mask(), operand(2), 0];
            memory.write(cell, add.apply(call.scalar, call.scalar, terms).into())?;
        }
        Action::CopyAsync { bytes } => {
            let source = access(Kind::Read, Space::Global, 1, bytes);
            let bits = if operand(2) == 0 { 0 } else { memory.read(source)? };
            memory.write(access(Kind::Copy, Space::Shared, 0, bytes), bits)?;
        }
        Action::Commit => memory.commit(thread),
        Action::Wait { pending } => memory.wait(thread, pending),
        Action::Barrier | Action::LoadMatrices { .. } | Action::Multiply(_) => {
            unreachable!("no lane does that by itself")
        }
    }
    Ok(0)
}

/// `ldmatrix.m8n8`: lanes `4r` to `4r + 3` get two cells each of row `r`, or of column `r`.
fn load_matrices(
    block: &mut Block<'_>,
    warp: &mut Warp,
    step: usize,
    call: &Call,
    is_transposed: bool,
) -> Result<(), Diagnostic> {
    let (loc, offsets) = (block.f.loc(call.inst), warp.registers[call.operands[0]]);
    let (kind, space) = (Kind::Read, Space::Shared);
    for (results, rows) in call.results.chunks(2).zip(offsets.chunks(8)) {
        for (row, &address) in rows.iter().enumerate() {
            let place = |column: usize| {
                let (line, cell) = if is_transposed { (column, row) } else { (row, column) };
                (results[cell % 2], 4 * line + cell / 2)
            };
            // Several threads get a part of the row. Any other differs from one of these two.
            let [first, last] = [0, 7].map(|column| {
                let thread = warp.first_thread + place(column).1 as u32;
                block.memory.read(Access { thread, loc, step, kind, space, address, bytes: 16 })
            });
            let bits = first.and(last)?;
            for column in 0..8 {
                let (result, lane) = place(column);
                warp.registers[result][lane] = ((bits >> (16 * column)) as u16).into();
            }
        }
    }
    Ok(())
}

/// `mma.m16n8k16`, with the fragments of the PTX manual. Tensor cores round their sums in an
/// unspecified way; here each is rounded once.
fn multiply(warp: &mut Warp, call: &Call, factor: Scalar) {
    let (mut a, mut b) = ([[0.0; 16]; 16], [[0.0; 16]; 8]);
    let operand = |index: usize, lane: usize| warp.registers[call.operands[index]][lane];
    for lane in 0..LANES {
        let (group, pair) = (lane / 4, 2 * (lane % 4));
        for i in 0..8 {
            let row = if matches!(i, 0 | 1 | 4 | 5) { group } else { group + 8 };
            a[row][pair + i % 2 + if i < 4 { 0 } else { 8 }] = factor.to_f64(operand(i, lane));
        }
        for i in 0..4 {
            b[group][pair + i % 2 + if i < 2 { 0 } else { 8 }] =
                factor.to_f64(operand(8 + i, lane));
        }
    }
    for (i, (&c, &d)) in call.operands[12..].iter().zip(&call.results).enumerate() {
        for lane in 0..LANES {
            let (row, column) = (lane / 4 + if i < 2 { 0 } else { 8 }, 2 * (lane % 4) + i % 2);
            let products = a[row].iter().zip(&b[column]).map(|(a, b)| a * b);
            let sum = call.scalar.to_f64(warp.registers[c][lane]) + products.sum::<f64>();
            warp.registers[d][lane] = call.scalar.round(sum);
        }
    }
}
