//! Number literals, and their bits under a type.

use super::types::{OTHER_FLOATS, integer_name};
use super::{Parsed, Parser};
use crate::lexical::run_end;
use ovir_ir::{Attr, Scalar, Type, TypeData};
use std::cmp::Ordering;

/// A number as it is written. Its type comes later.
#[derive(Clone, Copy)]
pub struct Literal<'a> {
    at: usize,
    is_negative: bool,
    digits: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Decimal,
    Hexadecimal,
    Float,
}

impl Literal<'_> {
    #[inline]
    fn magnitude(self) -> Option<u64> {
        match self.kind {
            Kind::Decimal => self.digits.parse().ok(),
            Kind::Hexadecimal => u64::from_str_radix(&self.digits[2..], 16).ok(),
            Kind::Float => None,
        }
    }

    /// Its bits, if it fits an integer of this width as a signed number, or else as an unsigned one
    /// unless `is_signed`.
    #[inline]
    fn integer(self, scalar: Scalar, is_signed: bool) -> Option<u64> {
        let magnitude = self.magnitude()?;
        let (bits, limit) = match self.is_negative {
            true => (magnitude.wrapping_neg(), scalar.sign_bit()),
            false => (magnitude, scalar.mask() >> u32::from(is_signed)),
        };
        (magnitude <= limit).then_some(bits & scalar.mask())
    }

    fn text(self) -> String {
        [if self.is_negative { "-" } else { "" }, self.digits].concat()
    }
}

impl<'a> Parser<'a> {
    #[inline]
    fn literal(&mut self) -> Parsed<Literal<'a>> {
        let (at, is_negative) = (self.pos, self.eat("-"));
        let digits_end = |p: &Self, start| run_end(p.bytes(), start, |byte| byte.is_ascii_digit());
        let (mut end, mut kind) = (digits_end(self, self.pos), Kind::Decimal);
        if end == self.pos {
            return Err(self.expected("a number"));
        }
        if self.byte(end) == b'.' {
            (end, kind) = (digits_end(self, end + 1), Kind::Float);
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
                end = digits_end(self, exponent);
            }
        } else if self.byte(end) == b'x'
            && &self.text[self.pos..end] == "0"
            && self.byte(end + 1).is_ascii_hexdigit()
        {
            end = run_end(self.bytes(), end + 1, |byte| byte.is_ascii_hexdigit());
            kind = Kind::Hexadecimal;
        }
        Ok(Literal { at, is_negative, digits: self.take_to(end), kind })
    }

    pub fn integer(&mut self) -> Parsed<i64> {
        let literal = self.literal()?;
        let bits = literal.integer(Scalar::Int(64), true).map(u64::cast_signed);
        bits.ok_or_else(|| self.error_at(literal.at, "expected an integer that fits 64 bits"))
    }

    /// Reads a number whose type is known and has a [`Scalar`], and gives its bits.
    #[inline]
    pub fn number(&mut self, ty: Type) -> Parsed<u64> {
        if ty == Type::I1 && !matches!(self.peek(), b'0'..=b'9' | b'-') {
            return self.one_of(&["false", "true"]).map(|bit| bit as u64);
        }
        let literal = self.literal()?;
        self.bits(literal, ty)
    }

    /// Reads a number, and its type unless that is `i64` or `f64`.
    #[inline]
    pub(super) fn number_attr(&mut self) -> Parsed<Attr> {
        let literal = self.literal()?;
        let ty = match self.eat(":") {
            true => self.ty()?,
            false if literal.kind == Kind::Float => Type::F64,
            false => Type::I64,
        };
        match ty.data() {
            TypeData::Opaque(name) if admits(name.as_str(), literal) => {
                Ok(Attr::Opaque(literal.text().into(), Some(ty)))
            }
            _ => self.bits(literal, ty).map(|bits| Attr::Number(bits, ty)),
        }
    }

    #[inline]
    fn bits(&self, literal: Literal<'_>, ty: Type) -> Parsed<u64> {
        let ty = ty.element();
        let bits = ty.scalar().and_then(|scalar| match (scalar.is_float(), literal.kind) {
            (false, _) => literal.integer(scalar, ty == Type::INDEX),
            (true, Kind::Float) => {
                let sign = if literal.is_negative { scalar.sign_bit() } else { 0 };
                Some(nearest_float(literal.digits, scalar)? | sign)
            }
            (true, Kind::Hexadecimal) if !literal.is_negative => literal.integer(scalar, false),
            (true, _) => None,
        });
        bits.ok_or_else(|| {
            let lacks_point =
                literal.kind == Kind::Decimal && ty.scalar().is_some_and(Scalar::is_float);
            let hint = if lacks_point { "; a float needs a decimal point" } else { "" };
            self.error_at(
                literal.at,
                format!("{} is not a value of type {ty}{hint}", literal.text()),
            )
        })
    }
}

/// Whether `literal` may be a value of the type called `name`, which has no [`Scalar`].
fn admits(name: &str, literal: Literal<'_>) -> bool {
    match integer_name(name) {
        None => literal.kind != Kind::Decimal && OTHER_FLOATS.contains(&name),
        Some(("ui", _)) if literal.is_negative => false,
        Some((prefix, width @ 1..=64)) => {
            literal.integer(Scalar::Int(width as u8), prefix == "si").is_some()
        }
        Some(_) => literal.kind != Kind::Float,
    }
}

/// Rounds unsigned decimal `digits` once.
///
/// Going through an `f64` is right unless that lands exactly between two narrower floats. Then the
/// digits say which side the number is on.
fn nearest_float(digits: &str, scalar: Scalar) -> Option<u64> {
    /// More than an `f64` near the range of a narrower float has.
    const EXACT_DIGITS: usize = 200;
    let wide: f64 = digits.parse().ok()?;
    let [below, above] = [wide.next_down(), wide.next_up()].map(|x| scalar.round(x));
    if scalar == Scalar::F64 || wide == 0.0 || below == above {
        return Some(scalar.round(wide));
    }
    let significant = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
        mantissa.replace('.', "").trim_matches('0').to_owned()
    };
    // No tie is so near a power of ten that the two could differ in their exponents.
    let order = significant(digits).cmp(&significant(&format!("{wide:.EXACT_DIGITS$e}")));
    let is_tie = wide.to_bits() & 1 == 0;
    Some(match order {
        Ordering::Less if is_tie => below,
        Ordering::Greater if is_tie => above,
        _ => scalar.round(wide),
    })
}
