//! Runs one warp from a barrier to the next.
//!
//! The lanes that are at one step form a *strand* and take it together. A branch splits a strand, and
//! strands join again where they must: at a collective op, a barrier or the end.

use super::actions::{Action, perform};
use super::block::Block;
use super::code::{Call, Code, Reg, Step, Way};
use crate::ops::WARP;
use ovir_interp::Stop;
use ovir_ir::{Diagnostic, Function, Inst, Meaning, attr};
use std::collections::BTreeMap;

pub const LANES: usize = WARP as usize;

/// One register, in each lane.
pub type Lanes = [u64; LANES];

#[derive(Clone, Copy)]
pub struct Strand {
    pub step: usize,
    /// A bit for each lane.
    pub mask: u32,
}

impl Strand {
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        let mut rest = self.mask;
        std::iter::from_fn(move || {
            let lane = (rest != 0).then_some(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(lane)
        })
    }
}

pub struct Warp {
    pub first_thread: u32,
    pub registers: Vec<Lanes>,
    /// Between runs, each is at a barrier or at a return.
    pub strands: Vec<Strand>,
}

impl Warp {
    pub fn new(code: &Code, first_thread: u32, args: &[u64]) -> Self {
        let mut registers: Vec<Lanes> = code.registers.iter().map(|&bits| [bits; _]).collect();
        code.params.iter().zip(args).for_each(|(&param, &arg)| registers[param].fill(arg));
        Self { first_thread, registers, strands: vec![Strand { step: 0, mask: u32::MAX }] }
    }

    pub fn run(&mut self, block: &mut Block<'_>) -> Result<(), Stop> {
        let mut parked = BTreeMap::<usize, u32>::new();
        while let Some(strand) = self.strands.pop() {
            let Some(Strand { step, mask }) = self.advance(block, strand)? else { continue };
            let all = parked.entry(step).or_default();
            *all |= mask;
            if *all == u32::MAX && is_collective(&block.code.steps[step]) {
                parked.clear();
                self.strands.push(Strand { step, mask: u32::MAX });
            }
        }
        self.strands.extend(parked.into_iter().map(|(step, mask)| Strand { step, mask }));
        let is_stuck = |strand: &&Strand| is_collective(&block.code.steps[strand.step]);
        let Some(stuck) = self.strands.iter().find(is_stuck) else { return Ok(()) };
        let other = self.strands.iter().find(|other| other.step != stuck.step);
        let [stuck, other] =
            [stuck, other.expect("some lanes are missing")].map(|&s| self.place(s));
        Err(block.divergence("warp", stuck, other))
    }

    /// A thread of `strand`, and its step.
    pub fn place(&self, strand: Strand) -> (u32, usize) {
        (self.first_thread + strand.mask.trailing_zeros(), strand.step)
    }

    /// Runs `strand` until it has to wait for others, or until it branches.
    fn advance(
        &mut self,
        block: &mut Block<'_>,
        mut strand: Strand,
    ) -> Result<Option<Strand>, Stop> {
        let (code, start) = (block.code, strand.step);
        loop {
            match &code.steps[strand.step] {
                &Step::Apply { dst, prim, from, to, args: [a, b, c] } => {
                    let registers = &mut self.registers[..];
                    for lane in strand.lanes() {
                        let args = [registers[a][lane], registers[b][lane], registers[c][lane]];
                        registers[dst][lane] = prim.apply(from, to, args);
                    }
                }
                Step::Go { inst, selector, ways } => {
                    block.spend(1 + strand.step - start, *inst)?;
                    self.branch(code, strand, *selector, ways);
                    return Ok(None);
                }
                &Step::Require { inst, condition } => {
                    let fails = |lane| condition.is_none_or(|it| self.registers[it][lane] == 0);
                    if strand.lanes().any(fails) {
                        return Err(failure(block.f, inst));
                    }
                }
                Step::Return(_) | Step::Thread(Call { action: Action::Barrier, .. }) => {
                    return Ok(Some(strand));
                }
                step if strand.mask != u32::MAX && is_collective(step) => {
                    return Ok(Some(strand));
                }
                Step::Thread(call) => perform(block, self, strand, call).map_err(Stop::Trap)?,
            }
            strand.step += 1;
        }
    }

    fn branch(&mut self, code: &Code, strand: Strand, selector: Option<Reg>, ways: &[Way]) {
        let mut masks = BTreeMap::<usize, u32>::new();
        for lane in strand.lanes() {
            let with = |case| ways.iter().position(|way| way.case == case);
            let way = with(selector.map(|selector| self.registers[selector][lane]));
            *masks
                .entry(way.or_else(|| with(None)).expect("one way is the default"))
                .or_default() |= 1 << lane;
        }
        for (Way { to, moves, .. }, mask) in masks.into_iter().map(|(way, mask)| (&ways[way], mask))
        {
            let strand = Strand { step: code.starts[*to], mask };
            let args: Vec<_> = moves.iter().map(|&(_, arg)| self.registers[arg]).collect();
            for (&(param, _), arg) in moves.iter().zip(args) {
                strand.lanes().for_each(|lane| self.registers[param][lane] = arg[lane]);
            }
            self.strands.push(strand);
        }
    }
}

fn is_collective(step: &Step) -> bool {
    use Action::{LoadMatrices, Multiply, Shuffle};
    matches!(step, Step::Thread(Call { action: Shuffle | LoadMatrices { .. } | Multiply(_), .. }))
}

fn failure(f: &Function, inst: Inst) -> Stop {
    let message = f.attrs(inst).text(attr::MESSAGE).map(|message| message.as_str());
    let why = Diagnostic::new(f.loc(inst), message.unwrap_or("a thread cannot go on from here"));
    if matches!(f.op(inst).meaning, Meaning::Assert) {
        Stop::FailedCheck(why)
    } else {
        Stop::Trap(why)
    }
}
