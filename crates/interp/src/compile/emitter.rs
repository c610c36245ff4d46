//! Writes bytecode: registers, labels, parallel moves, and the primitives as a [`Domain`].

use crate::bytecode::{Application, Code, Label, Op, Reg};
use ovir_ir::{Concrete, Domain, Inst, Prim, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A word that the code being written can use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Known(u64),
    In(Reg),
}

pub struct Emitter {
    pub code: Code,
    /// The instruction that the next ops come from.
    pub origin: Inst,
    constants: FxHashMap<u64, Reg>,
    /// The place of each label that is bound.
    places: Vec<Option<u32>>,
}

impl Emitter {
    pub fn new(function: usize, origin: Inst) -> Self {
        let code = Code { function, ..Code::default() };
        Self { code, origin, constants: FxHashMap::default(), places: Vec::new() }
    }

    pub fn emit(&mut self, op: Op) {
        self.code.ops.push(op);
        self.code.origins.push(self.origin);
    }

    pub fn fresh(&mut self) -> Reg {
        self.code.frame_size += 1;
        self.code.frame_size - 1
    }

    /// A register that holds `word`.
    pub fn reg(&mut self, word: Word) -> Reg {
        match word {
            Word::In(reg) => reg,
            Word::Known(bits) => self.constants.get(&bits).copied().unwrap_or_else(|| {
                let reg = self.fresh();
                self.constants.insert(bits, reg);
                self.code.constants.push((reg, bits));
                reg
            }),
        }
    }

    pub fn label(&mut self) -> Label {
        self.places.push(None);
        self.places.len() as Label - 1
    }

    /// Makes `label` stand for the next op.
    pub fn bind(&mut self, label: Label) {
        self.places[label as usize] = Some(self.code.ops.len() as u32);
    }

    pub fn is_bound(&self, label: Label) -> bool {
        self.places[label as usize].is_some()
    }

    /// Does each `(dst, src)` as if all at once, by first saving what an earlier one overwrites.
    pub fn parallel_move(&mut self, mut moves: Vec<(Reg, Reg)>) {
        let mut overwritten = FxHashSet::default();
        for (dst, src) in &mut moves {
            if overwritten.contains(src) {
                let saved = self.fresh();
                self.emit(Op::Move { dst: saved, src: std::mem::replace(src, saved) });
            }
            overwritten.insert(*dst);
        }
        moves.into_iter().for_each(|(dst, src)| self.emit(Op::Move { dst, src }));
    }

    /// Turns each label into its place.
    pub fn finish(mut self) -> Code {
        let resolve = |label: &mut Label| {
            *label = self.places[*label as usize].expect("every label in use is bound");
        };
        for op in &mut self.code.ops {
            match op {
                Op::Jump { to, .. } => resolve(to),
                Op::Branch { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(resolve)
                }
                _ => {}
            }
        }
        for switch in &mut self.code.switches {
            resolve(&mut switch.default);
            switch.cases.iter_mut().for_each(|(_, label)| resolve(label));
        }
        self.code
    }
}

impl Domain for Emitter {
    type Value = Word;

    fn constant(&mut self, _: Scalar, bits: u64) -> Word {
        Word::Known(bits)
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Word]) -> Word {
        // This is what makes dividing by a constant need no check.
        let known =
            args.iter().map(|&arg| if let Word::Known(bits) = arg { Some(bits) } else { None });
        if let Some(known) = known.collect::<Option<SmallVec<[u64; 3]>>>() {
            return Word::Known(Concrete.apply(prim, from, to, &known));
        }
        let args = std::array::from_fn(|index| self.reg(*args.get(index).unwrap_or(&args[0])));
        let (dst, application) = (self.fresh(), Application { prim, from, to, args });
        let op = Op::specialised(dst, application).unwrap_or_else(|| {
            self.code.applications.push(application);
            Op::Apply { dst, index: self.code.applications.len() as u32 - 1 }
        });
        self.emit(op);
        Word::In(dst)
    }
}
