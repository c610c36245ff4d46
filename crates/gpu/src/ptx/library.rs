//! The functions of the maths library on `f32`, from the hardware's own approximations.

use super::code::{Code, Operand};
use ovir_ir::Scalar::{self, F32, F64};
use std::f64::consts::{LN_2, LOG2_E, LOG10_2, PI, TAU};

fn known(x: f64) -> Operand {
    Operand::known(F32, F32.round(x))
}

fn exact(x: f64) -> Operand {
    Operand::known(F64, x.to_bits())
}

/// The function called `name` at `x`, and at `y` if it takes two operands.
pub fn approximate(code: &mut Code, name: &str, x: Operand, y: Operand) -> Option<Operand> {
    Some(match name {
        "exp2" => code.on_floats("ex2.approx", &[x]),
        "exp" => code.exp(x, 1.0),
        "expm1" => {
            let power = code.exp(x, 1.0);
            code.line_through(power, 1.0, -1.0)
        }
        "log2" => code.on_floats("lg2.approx", &[x]),
        "log" => code.log(x, LN_2),
        "log10" => code.log(x, LOG10_2),
        "log1p" => {
            let more = code.line_through(x, 1.0, 1.0);
            code.log(more, LN_2)
        }
        "sin" | "cos" => code.wave(name, x),
        "tan" => {
            let waves = ["sin", "cos"].map(|name| code.wave(name, x));
            code.on_floats("div.rn", &waves)
        }
        "sinh" | "cosh" => {
            // Each power is halved before it is taken, so that it overflows no sooner than the sum.
            let halves = [LOG2_E, -LOG2_E].map(|slope| {
                let exponent = code.line_through(x, slope, -1.0);
                code.on_floats("ex2.approx", &[exponent])
            });
            code.on_floats(if name == "sinh" { "sub" } else { "add" }, &halves)
        }
        "tanh" => {
            let power = code.exp(x, 2.0);
            let share = code.reciprocal_of_line(power, 1.0);
            code.line_through(share, -2.0, 1.0)
        }
        "erf" => code.erf(x),
        "erfc" => {
            let erf = code.erf(x);
            code.line_through(erf, -1.0, 1.0)
        }
        "asinh" | "acosh" => {
            // As `f64` the square cannot overflow, and nothing cancels next to 1.
            let size = if name == "asinh" { code.on_floats("abs", &[x]) } else { x };
            let wide = code.compute(F64, "cvt.f64.f32", &[size]);
            let sign = exact(if name == "asinh" { 1.0 } else { -1.0 });
            let square = code.on_floats("fma.rn", &[wide, wide, sign]);
            let root = code.on_floats("sqrt.rn", &[square]);
            let sum = code.on_floats("add.rn", &[wide, root]);
            let half = code.on_floats("mul.rn", &[sum, exact(0.5)]);
            let half = code.compute(F32, "cvt.rn.f32.f64", &[half]);
            let binary = code.on_floats("lg2.approx", &[half]);
            let size = code.line_through(binary, LN_2, LN_2);
            code.on_floats("copysign", &[x, size])
        }
        "atanh" => {
            let sides = [1.0, -1.0].map(|slope| code.line_through(x, slope, 1.0));
            let ratio = code.on_floats("div.rn", &sides);
            code.log(ratio, LN_2 / 2.0)
        }
        "asin" | "acos" => {
            let sides = [1.0, -1.0].map(|slope| code.line_through(x, slope, 1.0));
            let square = code.on_floats("mul.rn", &sides);
            let other = code.on_floats("sqrt.rn", &[square]);
            if name == "asin" { code.angle(x, other) } else { code.angle(other, x) }
        }
        "atan" => code.angle(x, known(1.0)),
        "atan2" => code.angle(x, y),
        "cbrt" => {
            let size = code.on_floats("abs", &[x]);
            let exponent = code.log(size, 1.0 / 3.0);
            let root = code.on_floats("ex2.approx", &[exponent]);
            code.on_floats("copysign", &[x, root])
        }
        "pow" => code.pow(x, y),
        _ => return None,
    })
}

impl Code {
    fn line_through(&mut self, x: Operand, slope: f64, offset: f64) -> Operand {
        self.on_floats("fma.rn", &[x, known(slope), known(offset)])
    }

    /// `1 / (slope x + 1)`.
    fn reciprocal_of_line(&mut self, x: Operand, slope: f64) -> Operand {
        let line = self.line_through(x, slope, 1.0);
        self.on_floats("rcp.approx", &[line])
    }

    /// e to the power `scale x`.
    fn exp(&mut self, x: Operand, scale: f64) -> Operand {
        let exponent = self.on_floats("mul.rn", &[x, known(scale * LOG2_E)]);
        self.on_floats("ex2.approx", &[exponent])
    }

    fn log(&mut self, x: Operand, of_two: f64) -> Operand {
        let binary = self.on_floats("lg2.approx", &[x]);
        self.on_floats("mul.rn", &[binary, known(of_two)])
    }

    /// The hardware is accurate only near zero, so whole turns are taken off first, as `f64`.
    fn wave(&mut self, name: &str, x: Operand) -> Operand {
        let wide = self.compute(F64, "cvt.f64.f32", &[x]);
        let turns = self.on_floats("mul.rn", &[wide, exact(1.0 / TAU)]);
        let whole = self.round("rni", turns);
        let rest = self.on_floats("fma.rn", &[whole, exact(-TAU), wide]);
        let angle = self.compute(F32, "cvt.rn.f32.f64", &[rest]);
        self.on_floats(&format!("{name}.approx"), &[angle])
    }

    /// The highest power comes first among `terms`.
    fn polynomial(&mut self, x: Operand, terms: &[f64]) -> Operand {
        let step = |sum, &term| self.on_floats("fma.rn", &[sum, x, known(term)]);
        terms[1..].iter().fold(known(terms[0]), step)
    }

    /// The angle of the point `(x, y)`. Symmetry leaves the first eighth of a turn, and halving that
    /// angle leaves a tangent for which the power series is short.
    fn angle(&mut self, y: Operand, x: Operand) -> Operand {
        let [height, width] = [y, x].map(|side| self.on_floats("abs", &[side]));
        let sides = ["min.NaN", "max.NaN"].map(|pick| self.on_floats(pick, &[height, width]));
        let mut slope = self.on_floats("div.rn", &sides);
        // Two infinities, or two zeros, have no quotient.
        for (other, known_slope) in [(sides[0], 1.0), (known(0.0), 0.0)] {
            let is_so = self.compare_floats("eq", sides[1], other);
            slope = self.select(is_so, known(known_slope), slope);
        }
        let square = self.on_floats("fma.rn", &[slope, slope, known(1.0)]);
        let secant = self.on_floats("sqrt.rn", &[square]);
        let shrink = self.reciprocal_of_line(secant, 1.0);
        let tangent = self.on_floats("mul.rn", &[slope, shrink]);
        let square = self.on_floats("mul.rn", &[tangent, tangent]);
        let terms = [-15.0, 13.0, -11.0, 9.0, -7.0, 5.0, -3.0, 1.0].map(|odd| 2.0 / odd);
        let series = self.polynomial(square, &terms);
        let mut angle = self.on_floats("mul.rn", &[series, tangent]);
        let side = self.on_floats("copysign", &[x, known(1.0)]);
        for (less, more, mirror) in [(width, height, PI / 2.0), (side, known(0.0), PI)] {
            let is_mirrored = self.compare_floats("lt", less, more);
            let mirrored = self.line_through(angle, -1.0, mirror);
            angle = self.select(is_mirrored, mirrored, angle);
        }
        self.on_floats("copysign", &[y, angle])
    }

    /// Hastings's approximation: one less a polynomial in `1 / (1 + p |x|)` times `exp(-x²)`.
    fn erf(&mut self, x: Operand) -> Operand {
        const P: f64 = 0.3275911;
        const TERMS: [f64; 6] =
            [-1.061405429, 1.453152027, -1.421413741, 0.284496736, -0.254829592, 0.0];
        let size = self.on_floats("abs", &[x]);
        let t = self.reciprocal_of_line(size, P);
        let polynomial = self.polynomial(t, &TERMS);
        let square = self.on_floats("mul.rn", &[x, x]);
        let bell = self.exp(square, -1.0);
        let size = self.on_floats("fma.rn", &[polynomial, bell, known(1.0)]);
        self.on_floats("copysign", &[x, size])
    }

    fn pow(&mut self, x: Operand, y: Operand) -> Operand {
        let size = self.on_floats("abs", &[x]);
        let binary = self.on_floats("lg2.approx", &[size]);
        let exponent = self.on_floats("mul.rn", &[binary, y]);
        let mut power = self.on_floats("ex2.approx", &[exponent]);
        for (operand, neutral) in [(size, 1.0), (y, 0.0)] {
            let gives_one = self.compare_floats("eq", operand, known(neutral));
            power = self.select(gives_one, known(1.0), power);
        }
        // An odd power keeps the sign, and a finite negative number has no fractional one.
        let half = self.on_floats("mul.rn", &[y, known(0.5)]);
        let [is_fraction, is_uneven] = [y, half].map(|x| {
            let whole = self.round("rzi", x);
            self.compare_floats("neu", x, whole)
        });
        let signed = self.on_floats("copysign", &[x, power]);
        let of_integer = self.select(is_uneven, signed, power);
        let bounds = [("lt", 0.0), ("gt", f64::NEG_INFINITY)];
        let tests = bounds.map(|(relation, bound)| self.compare_floats(relation, x, known(bound)));
        let is_negative = self.compute(Scalar::BOOL, "and.pred", &tests);
        let of_fraction = self.select(is_negative, known(f64::NAN), power);
        self.select(is_fraction, of_fraction, of_integer)
    }
}
