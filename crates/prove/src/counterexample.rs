//! A case in which a rule is false, and how it is reported.

use crate::inputs::Inputs;
use crate::instances::telling_types;
use crate::lanes::{LaneClaim, claims};
use crate::memory::{ALLOCATIONS, Cell, Model, Place};
use ovir_ir::{Diagnostic, Scalar, Type};
use ovir_rules::{Literal, Rule};
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

/// Of more types than this, a description lists only those that its values do not show.
const HEADLINE_TYPES: usize = 2;

/// Inputs on which a rule's guard holds and its sides differ.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Counterexample {
    /// One for each of [`Rule::types`].
    pub types: Vec<Type>,
    /// One for each variable of its [subject](Self::subject).
    pub inputs: Vec<Value>,
    pub lhs: Value,
    pub rhs: Value,
    /// Whether an op looked at the sign or the payload of a NaN, which may be any.
    pub saw_nan_bits: bool,
    /// Which of the claims of a rule about lanes it refutes.
    pub(crate) lane_claim: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Value {
    /// The bits of a number or a character.
    Scalar(Type, u64),
    Pointer(Place),
    /// What the cells that matter hold.
    State(Vec<(Place, Value)>),
}

impl Value {
    /// Whether its text tells what there is to know of `ty`.
    fn shows(&self, ty: Type) -> bool {
        match self {
            Self::Scalar(own, _) => *own == ty,
            Self::Pointer(_) => ty.cell().is_some(),
            Self::State(cells) => cells.iter().any(|(_, held)| held.shows(ty)),
        }
    }
}

/// Says what registers stand for, in the trial that `model` has just seen.
pub(crate) struct Decoder<'a> {
    pub types: &'a [Type],
    pub model: &'a Model,
    pub inputs: &'a Inputs,
}

impl Decoder<'_> {
    pub fn value(&self, ty: Type, bits: u64) -> Value {
        let content = |&cell: &Cell| {
            (self.place(cell), self.value(cell.ty, self.model.read(bits, cell, self.inputs)))
        };
        match ty.cell() {
            Some(ty) => Value::Pointer(self.place(Cell { ty, place: self.model.place(bits) })),
            None if ty != Type::TOKEN => Value::Scalar(ty, bits),
            None => Value::State(self.model.mentioned.iter().map(content).collect()),
        }
    }

    /// Numbers the allocations of different types apart.
    fn place(&self, Cell { ty, place }: Cell) -> Place {
        let cells = self.types.iter().filter_map(|ty| ty.cell());
        let earlier: FxHashSet<Type> = cells.take_while(|&cell| cell != ty).collect();
        Place { allocation: ALLOCATIONS * earlier.len() + place.allocation, ..place }
    }
}

impl Counterexample {
    /// What it refutes: `rule`, or what that says of one lane of a tile.
    pub fn subject<'a>(&self, rule: &'a Rule) -> Cow<'a, Rule> {
        self.claim(rule).map_or(Cow::Borrowed(rule), |claim| Cow::Owned(claim.rule))
    }

    fn claim(&self, rule: &Rule) -> Option<LaneClaim> {
        self.lane_claim.and_then(|index| claims(rule).0.into_iter().nth(index))
    }

    /// The error for the rule that this refutes.
    pub fn diagnostic(&self, rule: &Rule) -> Diagnostic {
        Diagnostic::new(rule.loc, format!("rule `{}` is {}", rule.name, self.describe(rule)))
    }

    /// "false at TYPES: for INPUTS, the left side is ...".
    pub fn describe(&self, rule: &Rule) -> String {
        let claim = self.claim(rule);
        let rule = claim.as_ref().map_or(rule, |claim| &claim.rule);
        let mut types = telling_types(rule, &self.types);
        if types.len() > HEADLINE_TYPES {
            let values = self.inputs.iter().chain([&self.lhs]);
            types.retain(|&ty| !values.clone().any(|value| value.shows(ty)));
        }
        let types: Vec<_> = types.iter().map(Type::to_string).collect();
        let at = if types.is_empty() { "" } else { " at " };
        let mut message = format!("false{at}{}", types.join(" and "));
        message += &claim.as_ref().map_or(": ".into(), |claim| format!(" {}: ", claim.setting));
        for (index, (variable, value)) in rule.variables.iter().zip(&self.inputs).enumerate() {
            let lead = if index == 0 { "for " } else { "" };
            message += &format!("{lead}{} = {value}, ", variable.name);
        }
        // The sides are named as the file has them.
        let [left, right] =
            if rule.is_reversed { [&self.rhs, &self.lhs] } else { [&self.lhs, &self.rhs] };
        message += &format!("the left side is {left} but the right side is {right}");
        if self.saw_nan_bits {
            message += "; a NaN may have any sign and payload each time that it is used";
        }
        message
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match ('a'..='z').nth(self.allocation) {
            Some(letter) => write!(f, "{letter}[{}]", self.offset),
            None => write!(f, "a{}[{}]", self.allocation, self.offset),
        }
    }
}

/// A number as a rule would spell it, a pointer as `&a[1]`, and a state as `{a[1]: 7:i8}`.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Scalar(ty, bits) => {
                let literal = match ty.scalar().ok_or(fmt::Error)? {
                    Scalar::BOOL => Literal::Int(bits.into()),
                    integer @ Scalar::Int(_) => Literal::Int(integer.signed(bits).into()),
                    float => Literal::Float(float.to_f64(bits).to_bits()),
                };
                write!(f, "{literal}:{ty}")
            }
            Self::Pointer(place) => write!(f, "&{place}"),
            Self::State(ref cells) => {
                let cells: Vec<_> =
                    cells.iter().map(|(at, held)| format!("{at}: {held}")).collect();
                write!(f, "{{{}}}", cells.join(", "))
            }
        }
    }
}
