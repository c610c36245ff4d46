//! Live ranges: where a variable holds a value that is still to be read.
//!
//! The blocks are numbered end to end, with two points for each step: where it reads, then where it
//! writes. A range is found by walking back from each read to the definition, so it costs the blocks
//! that it covers. A budget keeps the total linear; a variable that it leaves out has no range.

use super::code::{Code, Label, Var};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// How many blocks the walks may visit for each point of the function.
const VISITS_PER_POINT: usize = 128;

/// Disjoint half-open intervals of points, as the end of each by its start.
#[derive(Clone, Default)]
pub struct Range(BTreeMap<u32, u32>);

impl Range {
    fn from_intervals(intervals: &mut [(u32, u32)]) -> Self {
        intervals.sort_unstable();
        let mut joined = SmallVec::<[(u32, u32); 8]>::new();
        for &(start, end) in &*intervals {
            match joined.last_mut() {
                Some(last) if start <= last.1 => last.1 = last.1.max(end),
                _ => joined.push((start, end)),
            }
        }
        Self(joined.into_iter().collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn meets(&self, start: u32, end: u32) -> bool {
        self.0.range(..end).next_back().is_some_and(|(_, &last)| start < last)
    }

    /// Takes time in proportion to `other`, as does [`absorb`](Self::absorb).
    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|(&start, &end)| self.meets(start, end))
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

pub struct Ranges {
    pub of: SecondaryMap<Var, Option<Range>>,
    /// The first point of each block, where its parameters are written.
    pub starts: SecondaryMap<Label, u32>,
}

/// A point, and the block that it is in.
type Place = (Label, u32);

impl Ranges {
    /// Finds the ranges of the `wanted` variables. A link's arguments are read as its block ends.
    pub fn new(code: &Code, wanted: &EntitySet<Var>) -> Self {
        let mut definitions = SecondaryMap::<Var, Option<Place>>::with_capacity(code.vars.len());
        let mut reads = SecondaryMap::<Var, SmallVec<[Place; 2]>>::with_capacity(code.vars.len());
        let mut predecessors = SecondaryMap::<Label, SmallVec<[Place; 2]>>::new();
        let mut starts = SecondaryMap::new();
        let mut point = 0;
        for (label, block) in code.blocks.iter() {
            starts[label] = point;
            block.params.iter().for_each(|&param| definitions[param] = Some((label, point)));
            let mut read = |vars: &[Var], point| {
                let vars = vars.iter().filter(|&&var| wanted.contains(var));
                vars.for_each(|&var| reads[var].push((label, point)));
            };
            for step in &block.steps {
                point += 2;
                read(&step.args, point - 1);
                step.dest.into_iter().for_each(|dest| definitions[dest] = Some((label, point)));
            }
            read(block.exit.operand.as_slice(), point + 1);
            for link in &block.exit.links {
                read(&link.args, point + 1);
                predecessors[link.to].push((label, point + 1));
            }
            point += 2;
        }

        let mut budget = VISITS_PER_POINT * point as usize;
        let mut entered_by = SecondaryMap::<Label, Option<Var>>::new();
        let mut range_of = |var: Var| {
            let (home, written) = definitions[var]?;
            let mut intervals = vec![(written, written + 1)];
            let mut pending = std::mem::take(&mut reads[var]);
            while let Some((label, read)) = pending.pop() {
                intervals.push((if label == home { written } else { starts[label] }, read + 1));
                if label != home && entered_by[label].replace(var) != Some(var) {
                    budget = budget.checked_sub(predecessors[label].len())?;
                    pending.extend_from_slice(&predecessors[label]);
                }
            }
            Some(Range::from_intervals(&mut intervals))
        };
        let mut of = SecondaryMap::new();
        wanted.iter().for_each(|var| of[var] = range_of(var));
        Self { of, starts }
    }
}
