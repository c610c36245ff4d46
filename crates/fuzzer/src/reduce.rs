//! Shrinks a program for as long as it stays interesting.
//!
//! An [`Edit`] is one kind of simplification. It numbers the places where it applies, its *sites*,
//! and is told which range of them to change. The search is delta debugging: each edit is tried on
//! all of its sites at once, then on each half, each quarter, and so on. Edits take turns at each
//! grain, so a site is tried alone only when all that goes in bulk has gone.
//!
//! An edit need keep neither meaning nor validity. A candidate reaches the test only if it verifies,
//! is smaller by [`Size`], leaves no loop newly undefined by its step, and has not been tested before.
//! Edits know ops by their meanings alone and call no pass but the inliner, since the passes are what
//! is under test.

mod control;
mod details;
mod ops;
mod patch;
mod signatures;
mod size;
mod symbols;

use ovir_ir::{Copier, Function, Module, Staples};
use patch::{Number, Patch};
use rustc_hash::FxHashSet;
use size::Size;
use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

type Edit = fn(&mut Module, &mut Sites);

/// The edits that take away the most, tried until none helps.
const COARSE: &[Edit] = &[
    symbols::remove,
    |module, sites| sites.in_each(module, ops::remove_effects),
    signatures::drop_results,
    signatures::return_early,
    |module, sites| sites.in_each(module, control::decide_branches),
    |module, sites| sites.in_each(module, control::dissolve_regions),
    |module, sites| sites.in_each(module, |p, sites| ops::replace(p, sites, Number::Zero)),
    |module, sites| sites.in_each(module, |p, sites| ops::bypass(p, sites, 0)),
    |module, sites| sites.in_each(module, control::merge_blocks),
    |module, sites| sites.in_each(module, details::drop_operands),
];

/// The edits that are worth their tests once the program is small.
const FINE: &[Edit] = &[
    |module, sites| sites.in_each(module, ops::fold),
    |module, sites| sites.in_each(module, |p, sites| ops::bypass(p, sites, 1)),
    |module, sites| sites.in_each(module, |p, sites| ops::replace(p, sites, Number::One)),
    |module, sites| sites.in_each(module, control::return_at_once),
    |module, sites| sites.in_each(module, |p, sites| control::drop_params(p, sites, None)),
    |module, sites| sites.in_each(module, |p, s| control::drop_params(p, s, Some(Number::Zero))),
    signatures::look_past,
    signatures::drop_params,
    |module, sites| sites.in_each(module, ops::forward_stores),
    |module, sites| sites.in_each(module, symbols::name_callees),
    symbols::inline,
];

/// The long shots, and what only makes the result easier to read.
const LAST: &[Edit] = &[
    |module, sites| sites.in_each(module, |p, sites| ops::replace(p, sites, Number::MinusOne)),
    |module, sites| sites.in_each(module, |p, sites| ops::replace(p, sites, Number::Least)),
    |module, sites| sites.in_each(module, |p, sites| ops::replace(p, sites, Number::Greatest)),
    |module, sites| sites.in_each(module, ops::reuse_earlier),
    |module, sites| sites.in_each(module, control::print_at_once),
    signatures::add_params,
    |module, sites| sites.in_each(module, details::drop_unused_results),
    |module, sites| sites.in_each(module, details::strip_attrs),
    |module, sites| sites.in_each(module, |p, sites| details::set_constants(p, sites, |_, _| 0)),
    |module, sites| sites.in_each(module, |p, s| details::set_constants(p, s, details::one)),
    |module, sites| sites.in_each(module, |p, s| details::set_constants(p, s, details::shorter)),
];

/// The smallest program that it finds for which `interesting` holds.
///
/// `module` must be verified, and is taken to be interesting. So is the result, which is the last
/// candidate that the test accepted. The same answers give the same candidates in the same order.
pub fn reduce(
    module: Module,
    staples: Staples,
    mut interesting: impl FnMut(&Module) -> bool,
) -> Module {
    reduce_until(module, staples, |candidate| Continue(interesting(candidate)))
}

/// As [`reduce`], with a test that may end the search instead of answering.
pub fn reduce_until(
    module: Module,
    staples: Staples,
    mut interesting: impl FnMut(&Module) -> ControlFlow<(), bool>,
) -> Module {
    let (size, tested, interesting) = (Size::of(&module), FxHashSet::default(), &mut interesting);
    let mut search = Search { best: module, size, staples, interesting, tested, sweeps: false };
    let _ = search.run();
    search.best
}

/// Numbers an edit's sites as it meets them, and says which to change.
struct Sites {
    staples: Staples,
    picked: Range<usize>,
    count: usize,
}

impl Sites {
    /// Counts one more site, and says whether it is to change.
    fn pick(&mut self) -> bool {
        self.count += 1;
        self.picked.contains(&(self.count - 1))
    }

    /// Runs an edit of one body on the shell and on each function.
    fn in_each(&mut self, module: &mut Module, edit: impl Fn(&mut Patch<'_>, &mut Self)) {
        for unit in 0..=module.functions.len() {
            Patch::apply(module.unit_mut(unit), self.staples, |patch| edit(patch, self));
        }
    }
}

struct Search<'a> {
    best: Module,
    size: Size,
    staples: Staples,
    interesting: &'a mut dyn FnMut(&Module) -> ControlFlow<(), bool>,
    /// The fingerprints of all that the test has seen.
    tested: FxHashSet<u64>,
    /// Whether each candidate loses its dead code.
    sweeps: bool,
}

impl Search<'_> {
    fn run(&mut self) -> ControlFlow<()> {
        // Taking dead code along makes each test count for more, unless dead code is what matters.
        for may_sweep in [true, false] {
            let mut stage = 0;
            while let Some(edits) = [COARSE, FINE, LAST].get(stage) {
                self.sweeps = may_sweep && self.sweep()?;
                stage = if self.round(edits)? { 0 } else { stage + 1 };
            }
        }
        Continue(())
    }

    /// Tries `edits` at ever finer grain, and says whether any helped.
    fn round(&mut self, edits: &[Edit]) -> ControlFlow<(), bool> {
        let (before, mut edits, mut parts) = (self.size, edits.to_vec(), 1);
        while !edits.is_empty() {
            for edit in std::mem::take(&mut edits) {
                edits.extend((self.in_parts(edit, parts)? > 1).then_some(edit));
            }
            parts *= 2;
        }
        Continue(self.size < before)
    }

    /// Tries `edit` on each of so many parts of its sites, and returns the length of a part. It
    /// starts from the end, so that a change leaves the numbers of the sites still to come.
    fn in_parts(&mut self, edit: Edit, parts: usize) -> ControlFlow<(), usize> {
        let mut end = self.edited(edit, 0..0).1;
        let length = end.div_ceil(parts);
        while end > 0 {
            let start = end.saturating_sub(length);
            let (candidate, count) = self.edited(edit, start..end);
            if start < count {
                self.offer(candidate)?;
            }
            end = start.min(count);
        }
        Continue(length)
    }

    /// The best program with `edit` made at the `picked` sites, and how many sites there are.
    fn edited(&self, edit: Edit, picked: Range<usize>) -> (Module, usize) {
        let mut module = self.best.clone();
        let mut sites = Sites { staples: self.staples, picked, count: 0 };
        edit(&mut module, &mut sites);
        (module, sites.count)
    }

    /// Removes dead code if the test allows, and says whether none is left.
    fn sweep(&mut self) -> ControlFlow<(), bool> {
        let mut candidate = self.best.clone();
        symbols::sweep(&mut candidate);
        Continue(Size::of(&candidate) == self.size || self.offer(candidate)?)
    }

    fn offer(&mut self, mut candidate: Module) -> ControlFlow<(), bool> {
        symbols::remove_unanchored(&mut candidate);
        if !units(&candidate).all(size::defines_all_it_uses) {
            return Continue(false);
        }
        if self.sweeps {
            symbols::sweep(&mut candidate);
        }
        let size = Size::of(&candidate);
        if size >= self.size || ovir_flow::verify(&candidate).is_err() {
            return Continue(false);
        }
        let doubts = |module| units(module).map(size::doubtful_steps).sum::<usize>();
        if doubts(&candidate) > doubts(&self.best) {
            return Continue(false);
        }
        // Arenas only grow, and equal programs must be numbered alike.
        candidate.recopy(&mut Copier::default());
        let is_better = self.tested.insert(crate::fingerprint::fingerprint(&candidate))
            && (self.interesting)(&candidate)?;
        if is_better {
            (self.best, self.size) = (candidate, size);
        }
        Continue(is_better)
    }
}

fn units(module: &Module) -> impl Iterator<Item = &Function> {
    std::iter::once(&module.shell).chain(&module.functions)
}
