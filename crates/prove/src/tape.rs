//! A rule at one assignment of types, flattened to primitives so that a trial takes nanoseconds.
//!
//! All NaNs are one value, which has no particular bits. So whenever a primitive would look at the
//! bits of a NaN, it is shown those of one drawn at random, and a rule that depends on them fails.

use crate::random::Random;
use ovir_ir::{Domain, Prim, Scalar, Type};
use ovir_rules::{Expr, ExprKind, Rule};

/// An index into [`Tape::registers`].
type Register = usize;

struct Step {
    prim: Prim,
    from: Scalar,
    to: Scalar,
    args: [Register; 3],
    result: Register,
}

#[derive(Default)]
pub struct Tape {
    /// The rule's variables, then its constants and the results of its steps.
    registers: Vec<u64>,
    /// The guard's steps come first, so that a trial can stop after them.
    steps: Vec<Step>,
    guard_steps: usize,
    guard: Option<Register>,
    sides: [Register; 2],
    /// Every constant in the rule and in the meanings of its ops.
    pub constants: Vec<(Scalar, u64)>,
    /// Whether the last trial looked at the bits of a NaN.
    pub saw_nan_bits: bool,
}

pub fn scalar(ty: Type) -> Scalar {
    ty.scalar().expect("rules are tested at scalar types")
}

impl Tape {
    /// `rule` must admit `types`.
    pub fn new(rule: &Rule, types: &[Type]) -> Self {
        let mut tape = Self { registers: vec![0; rule.variables.len()], ..Self::default() };
        tape.guard = rule.guard.as_ref().map(|guard| tape.record(guard, types));
        tape.guard_steps = tape.steps.len();
        tape.sides = [&rule.lhs, &rule.rhs].map(|side| tape.record(side, types));
        tape
    }

    fn record(&mut self, expr: &Expr, types: &[Type]) -> Register {
        let result = scalar(types[expr.ty]);
        match &expr.kind {
            ExprKind::Variable(index) => *index,
            ExprKind::Apply(op, args) => {
                let operand = |arg: &Expr| (self.record(arg, types), scalar(types[arg.ty]));
                let operands: Vec<_> = args.iter().map(operand).collect();
                op.as_pure().expect("a rule's ops are pure").term.eval(self, &operands, result)
            }
            _ => self.constant(result, expr.constant(types).expect("admitted literals fit")),
        }
    }

    /// The time that a trial takes, roughly in integer steps.
    pub fn work(&self) -> usize {
        let work = |step: &Step| match step.prim {
            Prim::FRem | Prim::Library(_) => 20,
            _ if step.from.is_float() || step.to.is_float() => 3,
            _ => 1,
        };
        self.steps.iter().map(work).sum()
    }

    /// The values of the two sides, if the guard holds.
    pub fn run(&mut self, inputs: &[u64], random: &mut Random) -> Option<[u64; 2]> {
        self.registers[..inputs.len()].copy_from_slice(inputs);
        self.saw_nan_bits = false;
        self.execute(0..self.guard_steps, random);
        if self.guard.is_some_and(|guard| self.registers[guard] == 0) {
            return None;
        }
        self.execute(self.guard_steps..self.steps.len(), random);
        Some([self.registers[self.sides[0]], self.registers[self.sides[1]]])
    }

    fn execute(&mut self, steps: std::ops::Range<usize>, random: &mut Random) {
        let registers = &mut self.registers[..];
        for &Step { prim, from, to, args: [a, b, c], result } in &self.steps[steps] {
            let mut args = [registers[a], registers[b], registers[c]];
            if let Prim::Bitcast | Prim::FCopySign = prim {
                for arg in args.iter_mut().filter(|arg| from.is_nan(**arg)) {
                    *arg = any_nan(from, random);
                    self.saw_nan_bits = true;
                }
            }
            registers[result] = prim.apply(from, to, args);
        }
    }
}

fn any_nan(scalar: Scalar, random: &mut Random) -> u64 {
    let bits = (scalar.round(f64::INFINITY) | random.bits()) & scalar.mask();
    if scalar.is_nan(bits) { bits } else { bits | 1 }
}

/// Evaluating a term in this domain records it.
impl Domain for Tape {
    type Value = Register;

    fn constant(&mut self, scalar: Scalar, bits: u64) -> Register {
        self.constants.push((scalar, bits));
        self.registers.push(bits);
        self.registers.len() - 1
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Register]) -> Register {
        let result = self.registers.len();
        self.registers.push(0);
        let args = std::array::from_fn(|i| args[i.min(args.len() - 1)]);
        self.steps.push(Step { prim, from, to, args, result });
        result
    }
}
