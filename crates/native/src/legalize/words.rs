//! Passes values through [`Program::WORDS`]: a run's arguments and results, the values that a
//! failure shows, and the results of a call for which there are no registers.

use super::builder::{Builder, word};
use super::{Legalizer, RESULTS_IN_REGISTERS};
use crate::failure::Failure;
use crate::machine::{Call, End, Inst, Kind, Operand, Program, Shown};
use ovir_ir::Prim::{Bitcast, SResize, UResize};
use ovir_ir::Type;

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
        let fitted = self.fitting(bits, ovir_ir::Scalar::Int(kind.width() as u8));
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

    pub(super) fn call(&mut self, b: &mut Builder, call: Call, results: &[Kind]) -> Vec<Operand> {
        let (near, far) = results.split_at(results.len().min(RESULTS_IN_REGISTERS));
        let (values, mut results) = b.given(near);
        b.push(Inst::Call(call, values));
        for (index, &kind) in far.iter().enumerate() {
            let bits = self.read_word(b, index);
            results.push(b.with_bits(bits, kind));
        }
        results
    }

    pub(super) fn ret(&mut self, b: &mut Builder, mut results: Vec<Operand>) {
        let far = results.split_off(results.len().min(RESULTS_IN_REGISTERS));
        for (index, result) in far.into_iter().enumerate() {
            let bits = b.bits_of(result);
            self.write_word(b, index, bits);
        }
        b.end(End::Return(results));
    }
}
