//! The primitives on integers of any width, computed in registers of 32 or 64 bits.

use super::WORD;
use super::code::{Code, Operand};
use ovir_ir::{Prim, Scalar};

/// The bits of the register in which a number is computed.
pub fn room(scalar: Scalar) -> u32 {
    if scalar.width() <= 32 { 32 } else { 64 }
}

pub fn word(number: u32) -> Operand {
    Operand::known(WORD, number.into())
}

fn whole(scalar: Scalar) -> Scalar {
    Scalar::Int(room(scalar) as u8)
}

impl Code {
    /// An instruction on whole registers. `name` ends in the letter of its type.
    pub fn on_integers(&mut self, name: &str, args: &[Operand]) -> Operand {
        let to = whole(args[0].scalar);
        self.compute(to, format_args!("{name}{}", to.width()), args)
    }

    fn compare(&mut self, name: &str, a: Operand, b: Operand) -> Operand {
        self.compute(Scalar::BOOL, format_args!("setp.{name}{}", room(a.scalar)), &[a, b])
    }

    /// An integer that fills its register.
    pub fn extend(&mut self, integer: Operand, is_signed: bool) -> Operand {
        let (from, to) = (integer.scalar, whole(integer.scalar));
        match integer.bits() {
            Some(bits) if is_signed => Operand::known(to, from.signed(bits) as u64),
            None if from == Scalar::BOOL => {
                self.select(integer, word(if is_signed { u32::MAX } else { 1 }), word(0))
            }
            None if is_signed && from != to => {
                self.on_integers("bfe.s", &[integer, word(0), word(from.width())])
            }
            _ => integer.taken_as(to),
        }
    }

    /// The low bits of a whole register, or all of it with zeros above.
    pub fn fit(&mut self, integer: Operand, to: Scalar) -> Operand {
        let mut integer = self.move_to(integer, room(to), 'u');
        if to.width() < room(to) {
            integer = self.on_integers("and.b", &[integer, Operand::known(whole(to), to.mask())]);
        }
        if to == Scalar::BOOL {
            self.compare("ne.u", integer, word(0))
        } else {
            integer.taken_as(to)
        }
    }

    fn move_to(&mut self, integer: Operand, bits: u32, sign: char) -> Operand {
        match room(integer.scalar) {
            from if from == bits => integer,
            from => {
                let instruction = format_args!("cvt.{sign}{bits}.{sign}{from}");
                self.compute(Scalar::Int(bits as u8), instruction, &[integer])
            }
        }
    }
}

pub fn apply(code: &mut Code, prim: Prim, from: Scalar, to: Scalar, args: &[Operand]) -> Operand {
    use Prim::*;
    let logic = match prim {
        And => Some("and"),
        Or => Some("or"),
        Xor => Some("xor"),
        _ => None,
    };
    if let Some(name) = logic {
        let args: Vec<_> = args
            .iter()
            .map(|&a| if to == Scalar::BOOL { code.in_register(a) } else { a })
            .collect();
        return code.compute(to, format_args!("{name}.{}", super::code::storage(to)), &args);
    }
    let is_signed = matches!(prim, SMulHigh | SDiv | SRem | AShr | SMin | SMax | Slt | SResize);
    let sign = if is_signed { 's' } else { 'u' };
    let a = code.extend(args[0], is_signed);
    let b = args.get(1).map_or(a, |&b| code.extend(b, is_signed && prim != AShr));
    let (width, spare) = (from.width(), room(from) - from.width());
    let known = |bits: u64| Operand::known(a.scalar, bits);
    let binary = |code: &mut Code, name, a, b| code.on_integers(&format!("{name}.{sign}"), &[a, b]);
    let count =
        |code: &mut Code, name, a| code.compute(WORD, format_args!("{name}.b{}", room(from)), &[a]);
    let result = match prim {
        Eq => return code.compare("eq.u", a, b),
        Slt | Ult => return code.compare(&format!("lt.{sign}"), a, b),
        Add => binary(code, "add", a, b),
        Sub => binary(code, "sub", a, b),
        Mul => binary(code, "mul.lo", a, b),
        SMin | UMin => binary(code, "min", a, b),
        SMax | UMax => binary(code, "max", a, b),
        SMulHigh | UMulHigh => {
            let raised = code.on_integers("shl.b", &[a, word(spare)]);
            binary(code, "mul.hi", raised, b)
        }
        // PTX leaves open what comes of dividing by 0, and of `MIN / -1`.
        SDiv | UDiv | SRem | URem => {
            let is_quotient = matches!(prim, SDiv | UDiv);
            let mut result = binary(code, if is_quotient { "div" } else { "rem" }, a, b);
            if is_signed {
                let special = if is_quotient { code.on_integers("neg.s", &[a]) } else { known(0) };
                let is_special = code.equals(b, u64::MAX);
                result = code.select(is_special, special, result);
            }
            let is_zero = code.equals(b, 0);
            code.select(is_zero, if is_quotient { known(0) } else { a }, result)
        }
        Shl | LShr | AShr => {
            let amount = match b.bits() {
                Some(amount) => word((amount % u64::from(width)) as u32),
                None => shift_amount(code, b, width),
            };
            let name = if prim == Shl { "shl.b".into() } else { format!("shr.{sign}") };
            code.on_integers(&name, &[a, amount])
        }
        Popcount => count(code, "popc", a),
        Clz => {
            let zeros = count(code, "clz", a);
            binary(code, "sub", zeros, word(spare))
        }
        Ctz => {
            let reversed = code.on_integers("brev.b", &[a]);
            let zeros = count(code, "clz", reversed);
            binary(code, "min", zeros, word(width))
        }
        SResize | UResize => code.move_to(a, room(to), sign),
        _ => unreachable!("{prim:?} is not on integers"),
    };
    code.fit(result, to)
}

fn shift_amount(code: &mut Code, amount: Operand, width: u32) -> Operand {
    let rest = code.on_integers("rem.u", &[amount, Operand::known(amount.scalar, width.into())]);
    code.fit(rest, WORD)
}
