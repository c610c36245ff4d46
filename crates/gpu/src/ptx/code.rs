//! The text of one kernel's body, its registers, and the primitives written into it.

use super::{floats, integers};
use ovir_ir::{Concrete, Domain, Prim, Scalar, Type};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Write};

pub const ADDRESS: Scalar = Scalar::Int(64);

/// The kinds of register: their types and their names. An integer is held zero-extended.
const CLASSES: [(&str, &str); 4] = [("pred", "p"), ("b16", "h"), ("b32", "r"), ("b64", "d")];

fn class(scalar: Scalar) -> usize {
    match scalar {
        Scalar::BOOL => 0,
        Scalar::F16 | Scalar::BF16 => 1,
        _ if scalar.width() <= 32 => 2,
        _ => 3,
    }
}

pub fn scalar_of(ty: Type) -> Scalar {
    ty.scalar().unwrap_or(ADDRESS)
}

/// The type by which an instruction moves a value without looking at it.
pub fn storage(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        _ => CLASSES[class(scalar)].0,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand {
    pub scalar: Scalar,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Register(u32),
    Known(u64),
}

impl Operand {
    pub fn known(scalar: Scalar, bits: u64) -> Self {
        Self { scalar, place: Place::Known(bits & scalar.mask()) }
    }

    pub fn bits(self) -> Option<u64> {
        if let Place::Known(bits) = self.place { Some(bits) } else { None }
    }

    /// The same bits as another kind of number, which the same class of register holds.
    pub fn taken_as(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.place, self.scalar) {
            (Place::Register(number), scalar) => write!(f, "%{}{number}", CLASSES[class(scalar)].1),
            (Place::Known(bits), Scalar::F32) => write!(f, "0f{bits:08X}"),
            (Place::Known(bits), Scalar::F64) => write!(f, "0d{bits:016X}"),
            (Place::Known(bits @ ..0x10000), _) => write!(f, "{bits}"),
            (Place::Known(bits), _) => write!(f, "{bits:#X}"),
        }
    }
}

/// Operands with commas between them.
pub fn list(operands: &[Operand]) -> String {
    operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(", ")
}

/// Writes one instruction.
macro_rules! instruction {
    ($code:expr, $($text:tt)*) => { $code.write(format_args!($($text)*)) };
}
pub(super) use instruction as line;

#[derive(Default)]
pub struct Code {
    text: String,
    counts: [u32; CLASSES.len()],
    labels: u32,
    /// The word that each pair of half floats came out of.
    pub words: FxHashMap<[Operand; 2], Operand>,
    /// Whether a primitive was asked for that PTX cannot do.
    pub is_stuck: bool,
}

impl Code {
    pub fn finish(self) -> String {
        let used = CLASSES.iter().zip(self.counts).filter(|&(_, count)| count > 0);
        let declare =
            |((ty, name), count): (&(&str, &str), _)| format!("  .reg .{ty} %{name}<{count}>;\n");
        used.map(declare).chain([self.text]).collect()
    }

    pub fn write(&mut self, instruction: fmt::Arguments<'_>) {
        _ = writeln!(self.text, "  {instruction};");
    }

    pub fn label(&mut self, label: impl Display) {
        _ = writeln!(self.text, "{label}:");
    }

    pub fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("$local{}", self.labels)
    }

    pub fn register(&mut self, scalar: Scalar) -> Operand {
        let count = &mut self.counts[class(scalar)];
        *count += 1;
        Operand { scalar, place: Place::Register(*count - 1) }
    }

    /// The result, in a new register, of an instruction that has one.
    pub fn compute(&mut self, to: Scalar, instruction: impl Display, args: &[Operand]) -> Operand {
        let result = self.register(to);
        line!(self, "{instruction} {result}, {}", list(args));
        result
    }

    pub fn assign(&mut self, to: Operand, from: Operand) {
        line!(self, "mov.{} {to}, {from}", storage(to.scalar));
    }

    pub fn copy(&mut self, from: Operand) -> Operand {
        let to = self.register(from.scalar);
        self.assign(to, from);
        to
    }

    pub fn in_register(&mut self, operand: Operand) -> Operand {
        if operand.bits().is_some() { self.copy(operand) } else { operand }
    }

    /// What goes before an instruction that runs only where `mask` holds.
    pub fn guard(&mut self, mask: Operand) -> String {
        if mask.bits() == Some(1) { String::new() } else { format!("@{} ", self.in_register(mask)) }
    }

    /// A predicate register that says whether an integer has the value `bits`.
    pub fn equals(&mut self, integer: Operand, bits: u64) -> Operand {
        let holds = match (integer.scalar, bits) {
            (Scalar::BOOL, 1) => integer,
            (from, _) => {
                self.apply(Prim::Eq, from, Scalar::BOOL, &[integer, Operand::known(from, bits)])
            }
        };
        self.in_register(holds)
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        let condition = self.in_register(condition);
        if then.scalar == Scalar::BOOL {
            let result = self.copy(otherwise);
            line!(self, "@{condition} mov.pred {result}, {then}");
            return result;
        }
        let instruction = format_args!("selp.{}", storage(then.scalar));
        self.compute(then.scalar, instruction, &[then, otherwise, condition])
    }
}

impl Domain for Code {
    type Value = Operand;

    fn constant(&mut self, scalar: Scalar, bits: u64) -> Operand {
        Operand::known(scalar, bits)
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Operand]) -> Operand {
        if let Some(bits) = args.iter().map(|arg| arg.bits()).collect::<Option<Vec<_>>>() {
            return Operand::known(to, Concrete.apply(prim, from, to, &bits));
        }
        match (prim, args) {
            (Prim::Select, &[condition, then, otherwise]) => {
                self.select(condition, then, otherwise)
            }
            (Prim::Bitcast, &[arg]) => match [from, to].map(class) {
                [1, 2] => self.compute(to, "cvt.u32.u16", args),
                [2, 1] => self.compute(to, "cvt.u16.u32", args),
                _ => arg.taken_as(to),
            },
            _ if from.is_float() || to.is_float() => floats::apply(self, prim, from, to, args),
            _ => integers::apply(self, prim, from, to, args),
        }
    }
}
