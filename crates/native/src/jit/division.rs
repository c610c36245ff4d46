//! Multiplies and divides by constants without the slow instructions, which Cranelift does only in
//! its optimizer.
//!
//! A quotient is the high half of a product with the divisor's reciprocal, rounded up to just enough
//! bits (Granlund and Montgomery, *Division by invariant integers using multiplication*).

use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use ovir_ir::{Prim, Scalar};

/// `a` times, or divided by, `bits`. A divisor is not 0 or 1, nor -1 if it is signed.
pub fn by_constant(b: &mut FunctionBuilder, prim: Prim, int: Scalar, a: Value, bits: u64) -> Value {
    match prim {
        Prim::Mul if bits.is_power_of_two() => b.ins().ishl_imm_u(a, i64::from(bits.ilog2())),
        Prim::Mul => b.ins().imul_imm_u(a, bits as i64),
        Prim::UDiv => unsigned_quotient(b, int, a, bits),
        Prim::SDiv => signed_quotient(b, int, a, int.signed(bits)),
        Prim::URem if bits.is_power_of_two() => b.ins().band_imm_u(a, (bits - 1) as i64),
        _ => {
            let division = if prim == Prim::URem { Prim::UDiv } else { Prim::SDiv };
            let quotient = by_constant(b, division, int, a, bits);
            let multiple = by_constant(b, Prim::Mul, int, quotient, bits);
            b.ins().isub(a, multiple)
        }
    }
}

/// The least `shift`, and its multiplier, for which `n * multiplier >> (width + shift)` is
/// `n / divisor` whenever `n` has at most `precision` bits. The divisor is no power of two.
fn reciprocal(divisor: u64, width: u32, precision: u32) -> (u128, i64) {
    let divisor = u128::from(divisor);
    let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
    let mut shift = 0;
    while divisor - remainder > 1 << (width + shift - precision) {
        (quotient, remainder) = (2 * quotient + 2 * remainder / divisor, 2 * remainder % divisor);
        shift += 1;
    }
    (quotient + 1, shift.into())
}

fn multiplier(b: &mut FunctionBuilder, int: Scalar, like: Value, bits: u128) -> Value {
    let ty = b.func.dfg.value_type(like);
    b.ins().iconst(ty, (bits as u64 & int.mask()) as i64)
}

fn unsigned_quotient(b: &mut FunctionBuilder, int: Scalar, a: Value, divisor: u64) -> Value {
    if divisor.is_power_of_two() {
        return b.ins().ushr_imm_u(a, i64::from(divisor.ilog2()));
    }
    let (bits, shift) = reciprocal(divisor, int.width(), int.width());
    let factor = multiplier(b, int, a, bits);
    let high = b.ins().umulhi(a, factor);
    if bits >> int.width() == 0 {
        return b.ins().ushr_imm_u(high, shift);
    }
    // The multiplier's lost top bit adds `a`. Halving the difference keeps the sum in range.
    let difference = b.ins().isub(a, high);
    let half = b.ins().ushr_imm_u(difference, 1);
    let mean = b.ins().iadd(half, high);
    b.ins().ushr_imm_u(mean, shift - 1)
}

fn signed_quotient(b: &mut FunctionBuilder, int: Scalar, a: Value, divisor: i64) -> Value {
    let (size, width) = (divisor.unsigned_abs(), i64::from(int.width()));
    let sign = b.ins().sshr_imm_u(a, width - 1);
    let quotient = if size.is_power_of_two() {
        // A shift rounds down, so a negative number is first raised by the divisor less one.
        let bias = b.ins().band_imm_u(sign, (size - 1) as i64);
        let raised = b.ins().iadd(a, bias);
        b.ins().sshr_imm_u(raised, i64::from(size.ilog2()))
    } else {
        let (bits, shift) = reciprocal(size, int.width(), int.width() - 1);
        let factor = multiplier(b, int, a, bits);
        let mut high = b.ins().smulhi(a, factor);
        if bits as u64 & int.sign_bit() != 0 {
            high = b.ins().iadd(high, a);
        }
        let floor = b.ins().sshr_imm_u(high, shift);
        b.ins().isub(floor, sign)
    };
    if divisor < 0 { b.ins().ineg(quotient) } else { quotient }
}
