//! Writes bytecode: registers, labels, parallel moves, and the primitives as a [`Domain`].

use crate::bytecode::{Application, Code, Label, Op, Reg};
use ovir_ir::{Concrete, Domain, Inst, Literal, Prim, Scalar, Term};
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
    /// The place of the label that was bound last.
    landing: usize,
}

impl Emitter {
    pub fn new(function: usize, origin: Inst) -> Self {
        let code = Code { function, ..Code::default() };
        Self { code, origin, constants: FxHashMap::default(), places: Vec::new(), landing: 0 }
    }

    /// The last op, unless control can come from elsewhere to the place after it.
    fn last(&mut self) -> Option<&mut Op> {
        self.code.ops[self.landing..].last_mut()
    }

    /// Adds `op`, as a part of the last op if the two can be [fused](Op::fuse).
    pub fn emit(&mut self, mut op: Op) {
        if let Some(fused) = self.last().and_then(|last| last.fuse(op)) {
            self.code.ops.pop();
            self.code.origins.pop();
            op = fused;
        }
        self.code.ops.push(op);
        self.code.origins.push(self.origin);
    }

    /// Adds `op`, which stops the run unless `condition` is `wanted`. A comparison that has just made
    /// the condition branches past it.
    pub fn guard(&mut self, op: Op, condition: Reg, wanted: bool) {
        if self.last().and_then(Op::test).is_none_or(|test| test.dst != condition) {
            return self.emit(op);
        }
        let (stop, past) = (self.label(), self.label());
        let (then, otherwise) = if wanted { (past, stop) } else { (stop, past) };
        self.emit(Op::Branch { condition, then, otherwise, steps: 0 });
        self.bind(stop);
        self.emit(op);
        self.bind(past);
    }

    /// Computes `term`. If it is the opposite of a comparison, as `ne` and `sle` are, that is one op.
    pub fn term(&mut self, term: &Term, operands: &[(Word, Scalar)], result: Scalar) -> Word {
        let Term::Apply(Prim::Xor, [inner, Term::Literal(Literal::True)]) = term else {
            return term.eval(self, operands, result);
        };
        let word = inner.eval(self, operands, result);
        // The result of a comparison that `inner` ends in is new, so nothing else has read it.
        let is_new = matches!(
            inner,
            Term::Apply(Prim::Eq | Prim::Slt | Prim::Ult | Prim::FEq | Prim::FLt, _)
        );
        match self.last().and_then(Op::test) {
            Some(test) if is_new && word == Word::In(test.dst) => test.is_negated = true,
            _ => return self.apply(Prim::Xor, Scalar::BOOL, Scalar::BOOL, &[word, Word::Known(1)]),
        }
        word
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
        self.landing = self.code.ops.len();
        self.places[label as usize] = Some(self.landing as u32);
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
        self.code.ops.iter_mut().flat_map(Op::labels).flatten().for_each(resolve);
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
        // Most casts to and from `index` change nothing.
        if matches!(prim, Prim::SResize | Prim::UResize) && from == to {
            return args[0];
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
