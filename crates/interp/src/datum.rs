//! Typed values as they enter and leave a run, and their text.

use ovir_ir::{Scalar, Type};
use std::fmt;

/// An argument or a result. All NaNs of a type are equal, and `-0.0` differs from `0.0`.
///
/// Memory ends with its run, so a pointer or a buffer keeps only its type.
#[derive(Clone, Copy, Eq, Debug)]
pub struct Datum {
    ty: Type,
    bits: u64,
}

impl Datum {
    /// The value of type `ty` that the low bits of `bits` encode.
    pub fn new(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & ty.scalar().map_or(0, Scalar::mask) }
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Reads a value of type `ty`.
    pub(crate) fn parse(ty: Type, text: &str) -> Option<Self> {
        let bits = match ty.scalar()? {
            _ if ty == Type::CHAR => text.parse::<char>().ok()?.into(),
            Scalar::BOOL => match text {
                "false" | "0" => 0,
                "true" | "1" | "-1" => 1,
                _ => return None,
            },
            int @ Scalar::Int(_) => {
                let range = -i128::from(int.sign_bit())..=i128::from(int.mask());
                text.parse().ok().filter(|number| range.contains(number))? as u64
            }
            // Going through an f64 would round twice.
            Scalar::F32 => text.parse::<f32>().ok()?.to_bits().into(),
            float => float.round(text.parse().ok()?),
        };
        Some(Self::new(ty, bits))
    }

    /// Describes the text that [`Self::parse`] takes.
    pub(crate) fn wanted(ty: Type) -> String {
        match ty.scalar() {
            _ if ty == Type::CHAR => "one character".into(),
            Some(Scalar::BOOL) => "`true` or `false`".into(),
            Some(int @ Scalar::Int(_)) => {
                format!("an integer from -{} to {}", int.sign_bit(), int.mask())
            }
            Some(_) => "a number".into(),
            None => format!("a {ty}, which cannot be written as an argument"),
        }
    }

    /// The text that [`Print`](ovir_ir::Meaning::Print) writes, in which an `i1` is a truth value.
    pub fn printed(self) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.ty.scalar() {
            Some(Scalar::BOOL) => write!(f, "{}", self.bits != 0),
            _ => write!(f, "{self}"),
        })
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.ty.scalar().is_none_or(|kind| kind.same(self.bits, other.bits))
    }
}

/// Integers are signed decimals, and floats are as Bril prints them.
impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty.scalar() {
            _ if self.ty == Type::CHAR => {
                char::from_u32(self.bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER).fmt(f)
            }
            Some(int @ Scalar::Int(_)) => int.signed(self.bits).fmt(f),
            Some(float) => write_float(f, float.to_f64(self.bits)),
            None => self.ty.fmt(f),
        }
    }
}

/// C's `%.17f`, or its `%.17e` from ten orders of magnitude away from 1.
fn write_float(f: &mut fmt::Formatter<'_>, x: f64) -> fmt::Result {
    if x.is_infinite() {
        return f.write_str(if x < 0.0 { "-Infinity" } else { "Infinity" });
    }
    if x.is_nan() || x == 0.0 || x.abs().log10().abs() < 10.0 {
        return write!(f, "{x:.17}");
    }
    let text = format!("{x:.17e}");
    let (digits, exponent) = text.split_once('e').ok_or(fmt::Error)?;
    write!(f, "{digits}e{:+03}", exponent.parse::<i32>().or(Err(fmt::Error))?)
}
