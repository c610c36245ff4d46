//! The dialect's ops.

use crate::{AmongThreads, shapes, syntax, verify};
use ovir_core::convert::{FPEXT, SEXT};
use ovir_core::float::{FADD, FMAXIMUM, FMINIMUM, FMUL};
use ovir_core::integer::{ADD, MUL, SMAX, SMIN};
use ovir_ir::{Arithmetic, Lanes, Launches, Masked, Meaning, OnlyReads, Op, OpDef, ops};

const fn lanes(name: &'static str, doc: &'static str, lanes: Lanes) -> OpDef {
    OpDef::new(name, doc, Meaning::Lanes(lanes))
}

const fn reduction(name: &'static str, doc: &'static str, combine: Arithmetic) -> OpDef {
    static FORM: &[&(dyn std::any::Any + Sync)] = &[&syntax::REDUCE];
    lanes(name, doc, shapes::reduced(combine)).cost(10).verify(verify::reduction).interfaces(FORM)
}

const fn either(integer: Op, float: Op) -> Arithmetic {
    Arithmetic { integer, float }
}

ops! {
    PROGRAM_ID = OpDef::new("tile.program_id", "The place of this program along an axis of the grid.", Meaning::Ambient)
        .verify(verify::of_grid).interfaces(&[&syntax::OF_GRID]);
    PROGRAMS = OpDef::new("tile.programs", "The size of the grid along an axis.", Meaning::Ambient)
        .verify(verify::of_grid).interfaces(&[&syntax::OF_GRID]);

    RANGE = lanes("tile.range", "The integers from 0, one in each lane.", shapes::RANGE)
        .interfaces(&[&syntax::RANGE]);
    SPLAT = lanes("tile.splat", "A tile with a scalar in every lane.", shapes::SPLAT)
        .interfaces(&[&syntax::SPLAT]);
    BROADCAST = lanes("tile.broadcast", "Repeats a tile along its dimensions of size 1.", shapes::BROADCAST)
        .interfaces(&[&syntax::CONVERT]);
    RESHAPE = lanes("tile.reshape", "The same lanes in row-major order, in another shape.", shapes::RESHAPE)
        .interfaces(&[&syntax::CONVERT]);
    TRANSPOSE = lanes("tile.transpose", "Swaps rows and columns.", shapes::TRANSPOSE)
        .cost(2).interfaces(&[&syntax::CONVERT]);

    DOT = lanes("tile.dot", "The matrix product of the first two operands, added to the third.",
        shapes::dot(either(&SEXT, &FPEXT), either(&MUL, &FMUL), either(&ADD, &FADD)))
        .cost(100).interfaces(&[&syntax::DOT]);
    SUM = reduction("tile.sum", "The sums along an axis.", either(&ADD, &FADD));
    MAX = reduction("tile.max", "The signed maxima along an axis; NaN if any lane is.", either(&SMAX, &FMAXIMUM));
    MIN = reduction("tile.min", "The signed minima along an axis; NaN if any lane is.", either(&SMIN, &FMINIMUM));

    LOAD = OpDef::new("tile.load", "Reads through a tile of pointers. Where a mask fails, gives the third operand.", Meaning::Unknown)
        .cost(20).verify(verify::load).interfaces(&[&syntax::LOAD, &OnlyReads, &Masked(1)]);
    STORE = OpDef::new("tile.store", "Writes through a tile of pointers, but not where a mask fails.", Meaning::Unknown)
        .cost(20).verify(verify::store).interfaces(&[&syntax::STORE, &Masked(2)]);
    ATOMIC_ADD = OpDef::new("tile.atomic_add", "Adds to cells that other programs may add to, but not where a mask fails.", Meaning::Unknown)
        .cost(40).verify(verify::store).interfaces(&[&syntax::STORE, &Masked(2)]);
    TO_SHARED = OpDef::new("tile.to_shared", "Its operand, copied to shared memory.", Meaning::Unknown)
        .cost(10).verify(verify::to_shared).interfaces(&[&syntax::TO_SHARED, &OnlyReads]);
    BARRIER = OpDef::new("tile.barrier", "Waits for all the threads of this program.", Meaning::Unknown)
        .verify(ovir_syntax::check_form).interfaces(&[&ovir_core::syntax::NOP, &AmongThreads]);
    WAIT = OpDef::new("tile.wait", "Waits until all but the newest `tile.pending` asynchronous copies have landed.", Meaning::Unknown)
        .verify(ovir_syntax::check_form).interfaces(&[&ovir_core::syntax::NOP, &AmongThreads]);
    LAUNCH = OpDef::new("tile.launch", "Runs a kernel once for each point of a grid, in any order.", Meaning::Unknown)
        .cost(1000).verify(verify::launch).interfaces(&[&syntax::LAUNCH, &Launches]);
}
