//! Passes values through [`Program::WORDS`]: a run's arguments and results, the values that a
//! failure shows, and the arguments and results of a call for which there are no registers.

use super::builder::{Builder, word};
use super::{Legalizer, PARAMS_IN_REGISTERS, RESULTS_IN_REGISTERS};
use crate::failure::Failure;
use crate::machine::{Call, End, Inst, Kind, Operand, Program, Shown};
use ovir_ir::Prim::{Bitcast, SResize, UResize};
use ovir_ir::{Function, Scalar, Symbol, Type};

impl Builder {
    /// The word that is shown for a value of type `ty`, whose first part is `a`.
    pub fn shown(&mut self, ty: Type, a: Operand) -> Operand {
        let wide = match ty.scalar() {
            None => word(0),
            Some(float) if float.is_float() => self.double_of(a, float),
            Some(int) => {
                let signed = self.signed(a, int);
                self.convert(SResize, signed, Kind::I64)
            }
        };
        self.bits_of(wide)
    }

    fn bits_of(&mut self, a: Operand) -> Operand {
        let a = if a.kind() == Kind::F32 { self.convert(Bitcast, a, Kind::I32) } else { a };
        self.convert(if a.kind().width() == 64 { Bitcast } else { UResize }, a, Kind::I64)
    }

    fn with_bits(&mut self, bits: Operand, kind: Kind) -> Operand {
        let fitted = self.fitting(bits, Scalar::Int(kind.width() as u8));
        self.convert(Bitcast, fitted, kind)
    }
}

impl Legalizer<'_> {
    fn word_address(&mut self, b: &mut Builder, index: usize) -> Operand {
        let size = &mut self.program.data[Program::WORDS].size;
        *size = (*size).max(8 * (index as u64 + 1));
        b.offset(Operand::Data(Program::WORDS), word(index as u64), 8, true)
    }

    fn read_word(&mut self, b: &mut Builder, index: usize) -> Operand {
        let address = self.word_address(b, index);
        b.load(Kind::I64, address, 8)
    }

    fn write_word(&mut self, b: &mut Builder, index: usize, bits: Operand) {
        let address = self.word_address(b, index);
        b.store(address, bits, 8);
    }

    /// The parts of the argument at `index`. One that is no number is null.
    pub(super) fn take_in(&mut self, b: &mut Builder, index: usize, ty: Type) -> Vec<Operand> {
        if ovir_ir::TypeClass::POINTER.admits(ty) {
            let word = self.word_address(b, index);
            return vec![b.load(Kind::Address, word, 8)];
        }
        let bits = self.read_word(b, index);
        match ty.scalar() {
            None => self.kinds([ty]).into_iter().map(|kind| kind.constant(0)).collect(),
            Some(float) if float.is_float() => {
                let double = b.with_bits(bits, Kind::F64);
                vec![b.rounded(double, float)]
            }
            Some(int) => vec![b.wrap(bits, int)],
        }
    }

    pub(super) fn hand_out(&mut self, b: &mut Builder, index: usize, ty: Type, a: Operand) {
        let bits = b.shown(ty, a);
        self.write_word(b, index, bits);
    }

    pub(super) fn fail(&mut self, b: &mut Builder, failure: Failure, shown: &[(Type, Operand)]) {
        for (index, &(ty, a)) in shown.iter().enumerate() {
            self.hand_out(b, index, ty, a);
        }
        b.end(End::Fail(failure.into(), shown.iter().map(|&(ty, _)| Shown::of(ty)).collect()));
    }

    /// Reads the values of these kinds that [`Self::spill`] wrote.
    fn unspill(&mut self, b: &mut Builder, kinds: &[Kind]) -> Vec<Operand> {
        let read = |(index, &kind)| {
            let bits = self.read_word(b, index);
            b.with_bits(bits, kind)
        };
        kinds.iter().enumerate().map(read).collect()
    }

    /// Leaves the first `near` values, and writes the others to memory.
    fn spill(&mut self, b: &mut Builder, values: &mut Vec<Operand>, near: usize) {
        for (index, value) in values.drain(near.min(values.len())..).enumerate() {
            let bits = b.bits_of(value);
            self.write_word(b, index, bits);
        }
    }

    /// How many of these parameters are passed as such.
    fn near_params(&self, kinds: impl ExactSizeIterator<Item = Kind>) -> usize {
        let (all, mut counts) = (kinds.len(), [0; 2]);
        let fits = |kind: &Kind| {
            let count = &mut counts[usize::from(kind.scalar().is_float())];
            *count += 1;
            *count <= PARAMS_IN_REGISTERS
        };
        if self.has_tail_calls { kinds.take_while(fits).count() } else { all }
    }

    /// A builder for `f`, and the parts of its parameters.
    pub(super) fn enter(&mut self, f: &Function) -> (Builder, Vec<Operand>) {
        let (params, results) = f.signature();
        let [params, mut results] = [params, results].map(|it| self.kinds(it.iter().copied()));
        results.truncate(RESULTS_IN_REGISTERS);
        let (near, far) = params.split_at(self.near_params(params.iter().copied()));
        let (mut b, mut params) = Builder::new(f.name().map_or("", Symbol::as_str), near, results);
        params.extend(self.unspill(&mut b, far));
        (b, params)
    }

    fn pass(&mut self, b: &mut Builder, mut call: Call) -> Call {
        let near = self.near_params(call.args.iter().map(|arg| arg.kind()));
        self.spill(b, &mut call.args, near);
        call
    }

    pub(super) fn call(&mut self, b: &mut Builder, call: Call, results: &[Kind]) -> Vec<Operand> {
        let call = self.pass(b, call);
        let (near, far) = results.split_at(results.len().min(RESULTS_IN_REGISTERS));
        let (values, mut results) = b.given(near);
        b.push(Inst::Call(call, values));
        results.extend(self.unspill(b, far));
        results
    }

    pub(super) fn tail_call(&mut self, b: &mut Builder, call: Call) {
        let call = self.pass(b, call);
        b.end(End::TailCall(call));
    }

    pub(super) fn ret(&mut self, b: &mut Builder, mut results: Vec<Operand>) {
        self.spill(b, &mut results, RESULTS_IN_REGISTERS);
        b.end(End::Return(results));
    }
}
