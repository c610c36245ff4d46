//! Searches for a counterexample to a rule.
//!
//! The effort is shared among the assignments of types. Where a share covers every input, all are
//! tried. Elsewhere half of it goes to every combination of the chief boundary values, and the rest
//! to random draws. Effort counts steps and not time, so the verdict is the same on any machine.

use crate::candidates::Widths;
use crate::counterexample::{Counterexample, Decoder};
use crate::inputs::{Edges, Inputs};
use crate::instances::{instances, lets_places_meet};
use crate::random::Random;
use crate::tape::{Tape, scalar};
use ovir_ir::Type;
use ovir_rules::Rule;

/// How hard to look: about this many evaluations of an integer primitive.
#[derive(Clone, Copy)]
pub struct Effort(pub usize);

/// The most bits of input that [`exhaust`] goes through.
const EXHAUSTIBLE_BITS: u32 = 12;

/// The work of choosing one input.
const WORK_PER_INPUT: usize = 3;

/// How many times longer a trial takes if its sides are states, which are compared cell by cell.
const WORK_OF_STATES: usize = 4;

/// The least work, for each term of the rule, that is set aside for an assignment of types.
const WORK_PER_TERM: usize = 16;

/// Enough for one free type to take every width, however large the rule.
const LEAST_INSTANCES: usize = 80;

/// Looks for inputs on which the guard holds and the sides differ. `rule` has no calls.
pub fn search(rule: &Rule, widths: Widths, Effort(effort): Effort) -> Result<(), Counterexample> {
    let mut random = Random::default();
    let mut terms = 0;
    rule.parts().for_each(|part| part.walk(&mut |_| terms += 1));
    let limit = (effort / (terms * WORK_PER_TERM)).max(LEAST_INSTANCES);
    // Few assignments let two places meet, but those are where most false rules on memory fail.
    let (meeting, mut others): (Vec<_>, Vec<_>) = instances(rule, widths, limit, &mut random)
        .into_iter()
        .partition(|types| lets_places_meet(rule, types));
    let mut share = effort;
    if !meeting.is_empty() && !others.is_empty() {
        share /= 2;
        others = others.iter().step_by(others.len().div_ceil(1 + limit / 8)).cloned().collect();
    }
    [meeting, others].iter().try_for_each(|group| test_at(rule, group, share, &mut random))
}

/// Tries every input at `types` and says so, if they are few and that makes a proof.
pub fn exhaust(rule: &Rule, types: &[Type]) -> Result<bool, Counterexample> {
    if input_bits(rule, types) > EXHAUSTIBLE_BITS {
        return Ok(false);
    }
    let tape = Tape::without_calls(rule, types);
    let is_proof = tape.is_determinate();
    Search::new(rule, types, tape, &mut Random::default()).run(1 << EXHAUSTIBLE_BITS)?;
    Ok(is_proof)
}

pub fn input_bits(rule: &Rule, types: &[Type]) -> u32 {
    rule.variables.iter().map(|variable| scalar(types[variable.ty]).width()).sum()
}

fn test_at(
    rule: &Rule,
    instances: &[Vec<Type>],
    mut remaining: usize,
    random: &mut Random,
) -> Result<(), Counterexample> {
    for (index, types) in instances.iter().enumerate() {
        let tape = Tape::without_calls(rule, types);
        let steps = if types[rule.lhs.ty] == Type::TOKEN { WORK_OF_STATES } else { 1 };
        let work = 1 + steps * tape.work() + WORK_PER_INPUT * rule.variables.len();
        let trials = (remaining / (instances.len() - index) / work).max(1);
        let spent = Search::new(rule, types, tape, random).run(trials)?;
        remaining = remaining.saturating_sub(spent * work);
    }
    Ok(())
}

/// The search at one assignment of types.
pub(crate) struct Search<'a, 'p> {
    rule: &'a Rule,
    types: &'a [Type],
    pub tape: Tape<'p>,
    /// One for each variable.
    pub values: Vec<u64>,
    pub random: &'a mut Random,
    /// How many trials came to compare the sides.
    pub tested: usize,
}

impl<'a, 'p> Search<'a, 'p> {
    pub fn new(rule: &'a Rule, types: &'a [Type], tape: Tape<'p>, random: &'a mut Random) -> Self {
        Self { rule, types, tape, values: vec![0; rule.variables.len()], random, tested: 0 }
    }

    pub fn variable_types(&self) -> Vec<Type> {
        self.variables().map(|(ty, _)| ty).collect()
    }

    /// Makes at most `trials` trials, and says how many it made.
    fn run(&mut self, trials: usize) -> Result<usize, Counterexample> {
        let types = self.variable_types();
        let scalars: Vec<_> = types.iter().copied().map(scalar).collect();
        if input_bits(self.rule, self.types) <= trials.ilog2() {
            let all: Vec<Vec<u64>> = scalars.iter().map(|s| (0..=s.mask()).collect()).collect();
            let all: Vec<_> = all.iter().map(Vec::as_slice).collect();
            return self.combine(&all, &Inputs::default());
        }

        let inputs = self.inputs(trials);
        let edges: Vec<&Edges> = types.iter().map(|ty| &inputs[ty]).collect();
        let boundaries: Vec<_> = edges.iter().map(|edges| &edges.values[..]).collect();
        for _ in self.combine_first(&boundaries, trials / 2, &inputs)?..trials {
            self.draw(&types, &edges);
            self.trial(&inputs)?;
        }
        Ok(trials)
    }

    /// Gives each variable, of one of `types`, a random value.
    #[inline]
    pub fn draw(&mut self, types: &[Type], edges: &[&Edges]) {
        for (index, edges) in edges.iter().enumerate() {
            let other = self.random.below(index);
            self.values[index] =
                edges.draw((scalar(types[other]), self.values[other]), self.random);
        }
    }

    /// Combines as many of each variable's first `choices` as make at most `limit` trials.
    pub fn combine_first(
        &mut self,
        choices: &[&[u64]],
        limit: usize,
        inputs: &Inputs,
    ) -> Result<usize, Counterexample> {
        let fits = |count: &usize| count.saturating_pow(choices.len() as u32) <= limit;
        let each = (1..=limit).take_while(fits).last().unwrap_or(1);
        let first: Vec<_> = choices.iter().map(|all| &all[..all.len().min(each)]).collect();
        self.combine(&first, inputs)
    }

    /// At most `limit` edges for each type of variable, and for each type of cell.
    pub fn inputs(&self, limit: usize) -> Inputs {
        let Tape { constants, model, .. } = &self.tape;
        let mut inputs = Inputs::default();
        for ty in
            self.variable_types().into_iter().chain(self.types.iter().filter_map(|ty| ty.cell()))
        {
            inputs.entry(ty).or_insert_with(|| match ty.scalar() {
                Some(scalar) => Edges::new(scalar, constants, limit),
                None if ty == Type::TOKEN => Edges::indices(model.first_states),
                None => Edges::indices(model.first_places),
            });
        }
        inputs
    }

    /// Tries every way to pick one value for each variable, and says how many there are.
    fn combine(&mut self, choices: &[&[u64]], inputs: &Inputs) -> Result<usize, Counterexample> {
        let count = choices.iter().map(|choices| choices.len()).product();
        for mut number in 0..count {
            for (value, choices) in self.values.iter_mut().zip(choices) {
                *value = choices[number % choices.len()];
                number /= choices.len();
            }
            self.trial(inputs)?;
        }
        Ok(count)
    }

    pub fn trial(&mut self, inputs: &Inputs) -> Result<(), Counterexample> {
        let Some(sides) = self.tape.run(&self.values, inputs, self.random) else { return Ok(()) };
        self.tested += 1;
        let ty = self.types[self.rule.lhs.ty];
        let agree = match ty == Type::TOKEN {
            true => self.tape.model.agree(sides, inputs),
            false => scalar(ty).same(sides[0], sides[1]),
        };
        if agree || !self.characters_are_valid() {
            return Ok(());
        }
        let decoder = Decoder { types: self.types, model: &self.tape.model, inputs };
        let [lhs, rhs] = sides.map(|bits| decoder.value(ty, bits));
        let inputs = self.variables().map(|(ty, bits)| decoder.value(ty, bits)).collect();
        let (types, saw_nan_bits) = (self.types.to_vec(), self.tape.saw_nan_bits);
        Err(Counterexample { types, inputs, lhs, rhs, saw_nan_bits, lane_claim: None })
    }

    fn variables(&self) -> impl Iterator<Item = (Type, u64)> {
        self.rule.variables.iter().map(|v| self.types[v.ty]).zip(self.values.iter().copied())
    }

    /// Not every 32 bits are a character.
    fn characters_are_valid(&self) -> bool {
        self.variables().all(|(ty, bits)| ty != Type::CHAR || char::from_u32(bits as u32).is_some())
    }
}
