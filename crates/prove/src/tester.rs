//! Searches for a counterexample to a rule.
//!
//! The effort is shared among the assignments of types. Where a share covers every input, all are
//! tried. Elsewhere half of it goes to every combination of the chief boundary values, and the rest
//! to random draws. Effort counts steps and not time, so the verdict is the same on any machine.

use crate::Counterexample;
use crate::inputs::Edges;
use crate::instances::instances;
use crate::random::Random;
use crate::tape::{Tape, scalar};
use ovir_ir::Type;
use ovir_rules::Rule;
use rustc_hash::FxHashMap;

/// How hard to look: about this many evaluations of an integer primitive.
#[derive(Clone, Copy, Debug)]
pub struct Effort(pub usize);

impl Effort {
    /// For checking a rule as it loads: a few milliseconds.
    pub const ON_LOAD: Self = Self(300_000);
}

/// The work of choosing one input.
const WORK_PER_INPUT: usize = 3;

/// The least work, for each term of the rule, that is set aside for an assignment of types.
const WORK_PER_TERM: usize = 16;

/// Tests a rule with [`Effort::ON_LOAD`].
pub fn test(rule: &Rule) -> Result<(), Counterexample> {
    test_with(rule, Effort::ON_LOAD)
}

/// Looks for inputs on which the guard holds and the sides differ. An inexact rule is exempt.
pub fn test_with(rule: &Rule, Effort(mut remaining): Effort) -> Result<(), Counterexample> {
    if rule.is_inexact {
        return Ok(());
    }
    let mut random = Random::default();
    let mut terms = 0;
    rule.parts().for_each(|part| part.walk(&mut |_| terms += 1));
    let instances = instances(rule, remaining / (terms * WORK_PER_TERM), &mut random);
    for (index, types) in instances.iter().enumerate() {
        let tape = Tape::new(rule, types);
        let work = 1 + tape.work() + WORK_PER_INPUT * rule.variables.len();
        let trials = (remaining / (instances.len() - index) / work).max(1);
        let inputs = vec![0; rule.variables.len()];
        let spent = Search { rule, types, tape, inputs, random: &mut random }.run(trials)?;
        remaining = remaining.saturating_sub(spent * work);
    }
    Ok(())
}

/// The search at one assignment of types.
struct Search<'a> {
    rule: &'a Rule,
    types: &'a [Type],
    tape: Tape,
    inputs: Vec<u64>,
    random: &'a mut Random,
}

impl Search<'_> {
    /// Makes at most `trials` trials, and says how many it made.
    fn run(&mut self, trials: usize) -> Result<usize, Counterexample> {
        let scalars: Vec<_> =
            self.rule.variables.iter().map(|v| scalar(self.types[v.ty])).collect();
        if scalars.iter().map(|scalar| scalar.width()).sum::<u32>() <= trials.ilog2() {
            let all: Vec<Vec<u64>> = scalars.iter().map(|s| (0..=s.mask()).collect()).collect();
            return self.combine(&all.iter().map(Vec::as_slice).collect::<Vec<_>>());
        }

        let mut by_scalar = FxHashMap::default();
        for &scalar in &scalars {
            let edges = || Edges::new(scalar, &self.tape.constants, trials);
            by_scalar.entry(scalar).or_insert_with(edges);
        }
        let edges: Vec<&Edges> = scalars.iter().map(|scalar| &by_scalar[scalar]).collect();
        let fits = |count: &usize| count.saturating_pow(edges.len() as u32) <= trials / 2;
        let each = (1..).take_while(fits).last().unwrap_or(1);
        let chief = edges.iter().map(|edges| &edges.values[..edges.values.len().min(each)]);
        for _ in self.combine(&chief.collect::<Vec<_>>())?..trials {
            for (index, edges) in edges.iter().enumerate() {
                let other = self.random.below(index);
                self.inputs[index] = edges.draw((scalars[other], self.inputs[other]), self.random);
            }
            self.trial()?;
        }
        Ok(trials)
    }

    /// Tries every way to pick one value for each variable, and says how many there are.
    fn combine(&mut self, values: &[&[u64]]) -> Result<usize, Counterexample> {
        let count = values.iter().map(|values| values.len()).product();
        for mut number in 0..count {
            for (input, values) in self.inputs.iter_mut().zip(values) {
                *input = values[number % values.len()];
                number /= values.len();
            }
            self.trial()?;
        }
        Ok(count)
    }

    fn trial(&mut self) -> Result<(), Counterexample> {
        let Some([lhs, rhs]) = self.tape.run(&self.inputs, self.random) else { return Ok(()) };
        if scalar(self.types[self.rule.lhs.ty]).same(lhs, rhs) || !self.inputs_are_values() {
            return Ok(());
        }
        let (types, inputs) = (self.types.to_vec(), self.inputs.clone());
        Err(Counterexample { types, inputs, lhs, rhs, saw_nan_bits: self.tape.saw_nan_bits })
    }

    /// Not every 32 bits are a character.
    fn inputs_are_values(&self) -> bool {
        self.rule.variables.iter().zip(&self.inputs).all(|(variable, &bits)| {
            self.types[variable.ty] != Type::CHAR || char::from_u32(bits as u32).is_some()
        })
    }
}
