//! The primitives on floats. Half floats are computed as `f32`, which has over twice their digits,
//! so that rounding twice does no harm. Each instruction names its rounding, since `ptxas` may
//! fuse those that do not.

use super::code::{Code, Operand, line};
use super::integers::{room, word};
use super::{WORD, library};
use ovir_ir::Prim;
use ovir_ir::Scalar::{self, BF16, F16, F32, F64};

fn name(float: Scalar) -> &'static str {
    match float {
        F16 => "f16",
        BF16 => "bf16",
        F32 => "f32",
        _ => "f64",
    }
}

impl Code {
    /// An instruction whose operands and result are floats of one type.
    pub fn on_floats(&mut self, instruction: &str, args: &[Operand]) -> Operand {
        let to = args[0].scalar;
        self.compute(to, format_args!("{instruction}.{}", name(to)), args)
    }

    pub fn compare_floats(&mut self, relation: &str, a: Operand, b: Operand) -> Operand {
        self.compute(Scalar::BOOL, format_args!("setp.{relation}.{}", name(a.scalar)), &[a, b])
    }

    /// Rounds to an integer, in the manner of `rzi` and its kin.
    pub fn round(&mut self, rounding: &str, x: Operand) -> Operand {
        self.on_floats(&format!("cvt.{rounding}.{}", name(x.scalar)), &[x])
    }

    fn widen(&mut self, x: Operand) -> Operand {
        match (x.scalar, x.bits()) {
            (F32 | F64, _) => x,
            (half, Some(bits)) => Operand::known(F32, F32.round(half.to_f64(bits))),
            (half, None) => self.compute(F32, format_args!("cvt.f32.{}", name(half)), &[x]),
        }
    }

    /// The float nearest to `x`, whose PTX type is `from`.
    fn nearest(&mut self, x: Operand, from: &str, to: Scalar) -> Operand {
        let convert = |code: &mut Self, rounding, to| {
            code.compute(to, format_args!("cvt{rounding}.{}.{from}", name(to)), &[x])
        };
        match (x.scalar, to) {
            (from, _) if from == to => x,
            (F32, F64) => convert(self, "", to),
            // Only an `f32` converts to `bf16`. One that was rounded to odd rounds right again.
            (F64 | Scalar::Int(_), BF16) => {
                let [cut, below, above] = [".rz", ".rm", ".rp"].map(|way| convert(self, way, F32));
                let is_inexact = self.compare_floats("ne", below, above);
                let odd = self.on_integers("or.b", &[cut.taken_as(WORD), word(1)]);
                let odd = self.select(is_inexact, odd.taken_as(F32), cut);
                self.nearest(odd, "f32", to)
            }
            _ => convert(self, ".rn", to),
        }
    }

    /// Long division, which is exact: the divisor is doubled up to the dividend and halved back.
    fn remainder(&mut self, a: Operand, b: Operand) -> Operand {
        let (ty, known) = (name(a.scalar), |x| Operand::known(a.scalar, a.scalar.round(x)));
        let [rest, divisor] = [a, b].map(|x| self.on_floats("abs", &[x]));
        let tests = [
            self.compare_floats("lt", rest, known(f64::INFINITY)),
            self.compare_floats("gt", divisor, known(0.0)),
        ];
        let is_defined = self.compute(Scalar::BOOL, "and.pred", &tests);
        let (rest, multiple) = (self.select(is_defined, rest, known(f64::NAN)), self.copy(divisor));
        let [up, down, done] = [(); 3].map(|()| self.new_label());
        let fits = self.compare_floats("le", multiple, rest);
        line!(self, "@!{fits} bra {done}");
        self.label(&up);
        let double = self.on_floats("add.rn", &[multiple, multiple]);
        let grows = self.compare_floats("le", double, rest);
        line!(self, "@{grows} mov.{ty} {multiple}, {double}");
        line!(self, "@{grows} bra {up}");
        self.label(&down);
        let fits = self.compare_floats("le", multiple, rest);
        line!(self, "@{fits} sub.rn.{ty} {rest}, {rest}, {multiple}");
        line!(self, "mul.rn.{ty} {multiple}, {multiple}, {}", known(0.5));
        let goes_on = self.compare_floats("ge", multiple, divisor);
        line!(self, "@{goes_on} bra {down}");
        self.label(&done);
        self.on_floats("copysign", &[a, rest])
    }

    fn saturate(&mut self, x: Operand, to: Scalar, sign: char) -> Operand {
        let whole = Scalar::Int(room(to) as u8);
        let instruction = format_args!("cvt.rzi.{sign}{}.{}", room(to), name(x.scalar));
        let mut integer = self.compute(whole, instruction, &[x]);
        let most = if sign == 's' { to.mask() >> 1 } else { to.mask() };
        integer = self.on_integers(&format!("min.{sign}"), &[integer, Operand::known(whole, most)]);
        if sign == 's' {
            integer = self.on_integers("max.s", &[integer, Operand::known(whole, !most)]);
        }
        let is_nan = self.compare_floats("nan", x, x);
        let integer = self.select(is_nan, Operand::known(whole, 0), integer);
        self.fit(integer, to)
    }
}

pub fn apply(code: &mut Code, prim: Prim, from: Scalar, to: Scalar, args: &[Operand]) -> Operand {
    use Prim::*;
    let sign = if matches!(prim, SToFloat | FloatToS) { 's' } else { 'u' };
    if let SToFloat | UToFloat = prim {
        let integer = code.extend(args[0], sign == 's');
        return code.nearest(integer, &format!("{sign}{}", room(from)), to);
    }
    if prim == Fma {
        let args: Vec<_> = args.iter().map(|&arg| code.in_register(arg)).collect();
        return code.on_floats("fma.rn", &args);
    }
    let args: Vec<_> = args.iter().map(|&arg| code.widen(arg)).collect();
    let (a, b, wide) = (args[0], args[args.len() - 1], args[0].scalar);
    let result = match prim {
        FEq => return code.compare_floats("eq", a, b),
        FLt => return code.compare_floats("lt", a, b),
        FloatToS | FloatToU => return code.saturate(a, to, sign),
        FResize => a,
        FAdd => code.on_floats("add.rn", &args),
        FSub => code.on_floats("sub.rn", &args),
        FMul => code.on_floats("mul.rn", &args),
        FDiv => code.on_floats("div.rn", &args),
        FRem => code.remainder(a, b),
        FSqrt => code.on_floats("sqrt.rn", &args),
        FNeg => code.on_floats("neg", &args),
        FAbs => code.on_floats("abs", &args),
        FCopySign => code.on_floats("copysign", &[b, a]),
        FFloor => code.round("rmi", a),
        FCeil => code.round("rpi", a),
        FTrunc => code.round("rzi", a),
        FRoundEven => code.round("rni", a),
        FRound => {
            let half = code.on_floats("copysign", &[a, Operand::known(wide, wide.round(0.5))]);
            let raised = code.on_floats("add.rz", &[a, half]);
            code.round("rzi", raised)
        }
        FMinimum | FMaximum => {
            let name = if prim == FMinimum { "min" } else { "max" };
            if wide == F32 {
                code.on_floats(&format!("{name}.NaN"), &args)
            } else {
                let (is_nan, number) =
                    (code.compare_floats("nan", a, b), code.on_floats(name, &args));
                code.select(is_nan, Operand::known(F64, f64::NAN.to_bits()), number)
            }
        }
        _ => {
            let approximation = match prim {
                Library(function) if wide == F32 => library::approximate(code, function.name, a, b),
                _ => None,
            };
            code.is_stuck |= approximation.is_none();
            approximation.unwrap_or(a)
        }
    };
    code.nearest(result, name(wide), to)
}
