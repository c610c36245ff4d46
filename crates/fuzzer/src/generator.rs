//! What is worked out once for all programs: each pure op's uses, and the ops of each meaning.

use crate::Profile;
use crate::build::Program;
use crate::choices::Choices;
use indexmap::IndexMap;
use ovir_ir::{Bounds, Meaning, Module, Op, Prim, Registry, Term, Type};
use ovir_rules::Rule;
use std::mem::discriminant;

pub struct Generator {
    pub(crate) profile: Profile,
    /// All but those about lanes.
    pub(crate) rules: Vec<Rule>,
    /// Those that a kernel may be written for: all, or just the favoured ones.
    pub(crate) kernel_rules: Vec<Rule>,
    /// How many of the last rules get most of the planting.
    pub(crate) favoured: usize,
    pub(crate) takes_arguments: bool,
    /// Each pure op's uses at the profile's types.
    pub(crate) uses: Vec<Vec<Use>>,
    /// The ops that compare two values of each type.
    pub(crate) comparisons: IndexMap<Type, Vec<Op>>,
    pub(crate) checks: Vec<(Op, Bounds)>,
    /// The ops that call by name, and those that call a value.
    pub(crate) calls: Vec<Op>,
    pub(crate) value_calls: Vec<Op>,
    /// The ops that are just one primitive of their operands.
    primitives: Vec<(Prim, Op)>,
}

/// A pure op at particular types.
pub(crate) struct Use {
    pub op: Op,
    pub operands: Vec<Type>,
    pub result: Type,
}

impl Generator {
    /// `registry` must hold the built-in dialects. Programs hold terms that `rules` match.
    pub fn new(registry: &Registry, rules: Vec<Rule>, profile: Profile) -> Self {
        let uses = registry.ops().map(|op| uses(op, profile)).filter(|uses| !uses.is_empty());
        let primitives = registry.ops().filter_map(|op| Some((sole_primitive(op)?, op))).collect();
        let checks = registry.ops().filter_map(|op| match op.meaning {
            Meaning::Check(bounds) => Some((op, bounds)),
            _ => None,
        });
        let [calls, value_calls] = [Meaning::Call, Meaning::CallValue].map(|meaning| {
            registry
                .ops()
                .filter(|op| discriminant(&op.meaning) == discriminant(&meaning))
                .collect()
        });
        let (uses, checks): (Vec<_>, _) = (uses.collect(), checks.collect());
        let mut comparisons = IndexMap::<_, Vec<_>>::new();
        for it in uses.iter().flatten().filter(|it| it.result == Type::I1) {
            let is_harmless = it.op.as_pure().is_some_and(|pure| pure.hazards.is_empty());
            if is_harmless && it.operands == [it.operands[0]; 2] {
                comparisons.entry(it.operands[0]).or_default().push(it.op);
            }
        }
        let (favoured, takes_arguments) = (0, false);
        Self {
            profile,
            rules: rules.iter().filter(|rule| !rule.is_about_lanes()).cloned().collect(),
            kernel_rules: rules,
            favoured,
            takes_arguments,
            uses,
            comparisons,
            checks,
            calls,
            value_calls,
            primitives,
        }
    }

    /// Makes each program dwell on one of the last `count` rules.
    #[must_use]
    pub fn favouring(mut self, count: usize) -> Self {
        self.kernel_rules.drain(..self.kernel_rules.len().saturating_sub(count));
        let favoured = self.kernel_rules.iter().filter(|rule| !rule.is_about_lanes()).count();
        Self { favoured, ..self }
    }

    /// Makes `main` take numbers, which nothing can fold. Any values will do.
    #[must_use]
    pub fn with_arguments(self) -> Self {
        Self { takes_arguments: true, ..self }
    }

    /// A module with a `main`. One or two of its functions have about `size` statements, and the
    /// number of small ones grows with that.
    pub fn generate(&self, seed: u64, size: u32) -> Module {
        Program::generate(self, Choices::new(&[], seed), size)
    }

    /// A module whose `main` takes numbers and launches a tile kernel of `size` statements.
    pub fn generate_kernel(&self, seed: u64, size: u32) -> Module {
        crate::kernels::generate(self, Choices::new(&[], seed), size)
    }

    /// As [`generate`](Self::generate), with each choice made by the next two bytes of `tape` for as long as it lasts.
    pub fn follow(&self, tape: &[u8], size: u32) -> Module {
        Program::generate(self, Choices::new(tape, 0), size)
    }

    /// The op that computes `prim` at these types.
    pub(crate) fn primitive(&self, prim: Prim, operands: &[Type], result: Type) -> Op {
        let ops = self.primitives.iter().filter(|(of, _)| discriminant(of) == discriminant(&prim));
        let op = ops.map(|&(_, op)| op).find(|&op| has_types(op, operands, result));
        op.unwrap_or_else(|| panic!("no op is {prim:?} from {operands:?} to {result}"))
    }
}

fn has_types(op: Op, operands: &[Type], result: Type) -> bool {
    op.as_pure().is_some_and(|pure| pure.signature.check(operands.iter().copied(), result).is_ok())
}

fn sole_primitive(op: Op) -> Option<Prim> {
    let Term::Apply(prim, args) = op.as_pure()?.term else { return None };
    let is_in_order = (0..).zip(args).all(|(at, arg)| matches!(*arg, Term::Operand(i) if i == at));
    is_in_order.then_some(prim)
}

fn uses(op: Op, profile: Profile) -> Vec<Use> {
    let Some(pure) = op.as_pure() else { return Vec::new() };
    let scalars = profile.scalars();
    let uses = pure.signature.uses(&scalars).into_iter();
    uses.map(|(operands, result)| Use { op, operands, result })
        .filter(|it| it.is_within(&scalars) && profile.admits(op, &it.operands, it.result))
        .collect()
}

impl Use {
    pub fn is_within(&self, types: &[Type]) -> bool {
        self.operands.iter().chain([&self.result]).all(|ty| types.contains(ty))
    }
}
