//! A case in which a rule is false, and how it is reported.

use crate::tape::scalar;
use ovir_ir::{Diagnostic, Scalar, Type};
use ovir_rules::{Literal, Rule};

/// Inputs on which a rule's guard holds and its sides differ.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Counterexample {
    /// One for each of [`Rule::types`].
    pub types: Vec<Type>,
    /// The bits of each of [`Rule::variables`].
    pub inputs: Vec<u64>,
    pub lhs: u64,
    pub rhs: u64,
    /// Whether an op looked at the sign or the payload of a NaN, which may be any.
    pub saw_nan_bits: bool,
}

impl Counterexample {
    /// The error for the rule that this refutes.
    pub fn diagnostic(&self, rule: &Rule) -> Diagnostic {
        let mut message = format!("rule `{}` is false at ", rule.name);
        for (index, ty) in self.types.iter().enumerate() {
            if !self.types[..index].contains(ty) {
                message += &format!("{}{ty}", if index == 0 { "" } else { " and " });
            }
        }
        message += ": ";
        for (index, (variable, &bits)) in rule.variables.iter().zip(&self.inputs).enumerate() {
            let (lead, value) =
                (if index == 0 { "for " } else { "" }, self.show(variable.ty, bits));
            message += &format!("{lead}{} = {value}, ", variable.name);
        }
        // The sides are named as the file has them.
        let sides = if rule.is_reversed { [self.rhs, self.lhs] } else { [self.lhs, self.rhs] };
        let [left, right] = sides.map(|bits| self.show(rule.lhs.ty, bits));
        message += &format!("the left side is {left} but the right side is {right}");
        if self.saw_nan_bits {
            message += "; a NaN may have any sign and payload each time that it is used";
        }
        Diagnostic::new(rule.loc, message)
    }

    /// A value as a rule would spell it.
    fn show(&self, ty: usize, bits: u64) -> String {
        let ty = self.types[ty];
        let literal = match scalar(ty) {
            Scalar::BOOL => Literal::Int(bits.into()),
            integer @ Scalar::Int(_) => Literal::Int(integer.signed(bits).into()),
            float => Literal::Float(float.to_f64(bits).to_bits()),
        };
        format!("{literal}:{ty}")
    }
}
