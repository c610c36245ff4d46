//! Groups variables into classes that can share one name, so that the copies between them vanish.
//!
//! Copies are taken in order of worth, and each joins its two classes unless their live ranges
//! overlap. The smaller range is tested against the larger and then moved into it, so the whole
//! takes near-linear time.
//!
//! The copies of links come before those of `id`: code that was read from Bril then gets its own
//! variables back, and never runs a copy that its source did not.

use super::code::{Code, Label, Var};
use super::ranges::Ranges;
use cranelift_entity::{EntityRef, EntitySet};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

pub struct Classes {
    leaders: Vec<usize>,
    /// The range of each class, under its leader.
    ranges: Ranges,
}

impl Classes {
    /// The variable that stands for the class of `var`.
    pub fn leader(&self, var: Var) -> Var {
        Var::new(self.leaders[var.index()])
    }

    /// Whether the class of `leader` is known to hold nothing that `block` needs.
    pub fn is_free_at(&self, leader: Var, block: Label) -> bool {
        let start = self.ranges.starts[block];
        self.ranges.of[leader].as_ref().is_some_and(|range| !range.meets(start, start + 1))
    }
}

pub fn coalesce(code: &Code) -> Classes {
    let copies = copies_by_worth(code);
    let mut copied = EntitySet::with_capacity(code.vars.len());
    copied.extend(copies.iter().flat_map(|&(dest, source)| [dest, source]));
    let mut ranges = Ranges::new(code, &copied);

    let mut classes = UnionFind::new(code.vars.len());
    let mut interfering = FxHashSet::default();
    for (dest, source) in copies {
        let mut pair = [dest, source].map(|var| Var::new(classes.find_mut(var.index())));
        pair.sort_by_key(|&var| ranges.of[var].as_ref().map(|range| range.len()));
        let [small, large] = pair;
        let (Some(small_range), Some(large_range)) = (&ranges.of[small], &ranges.of[large]) else {
            continue;
        };
        if small == large || interfering.contains(&pair) || large_range.overlaps(small_range) {
            interfering.insert(pair);
            continue;
        }
        let [absorbed, mut joined] = pair.map(|var| ranges.of[var].take().unwrap_or_default());
        joined.absorb(absorbed);
        classes.union(small.index(), large.index());
        ranges.of[Var::new(classes.find_mut(small.index()))] = Some(joined);
    }
    Classes { leaders: classes.into_labeling(), ranges }
}

/// The destination and source of each copy.
fn copies_by_worth(code: &Code) -> Vec<(Var, Var)> {
    let mut copies = Vec::new();
    for (from, link) in code.links() {
        let depth = from.depth.min(code.blocks[link.to].depth);
        copies.extend(code.bindings(link).map(|copy| (true, depth, copy)));
    }
    for block in code.blocks.values() {
        let ids = block.steps.iter().filter_map(|step| step.as_copy());
        copies.extend(ids.map(|copy| (false, block.depth, copy)));
    }
    // A copy of a constant is written as that constant, and may well replace it.
    copies.sort_by_key(|&(is_link, depth, (_, source))| {
        Reverse((is_link, depth, code.vars[source].constant.is_none()))
    });
    copies.into_iter().map(|(_, _, copy)| copy).collect()
}
