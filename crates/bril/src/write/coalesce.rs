//! Groups variables into classes that can share one name, so that the copies between them vanish.
//!
//! Copies are taken in order of worth, and each joins its two classes unless their live ranges
//! overlap. The smaller range is tested against the larger and then moved into it, so the whole
//! takes near-linear time.
//!
//! The copies of links come before those of `id`: code that was read from Bril then gets its own
//! variables back, and never runs a copy that its source did not. Last, values that had
//! one name are joined as if one were a copy of the other, so that they keep it.

use super::code::{Code, Label, Var};
use super::ranges::Ranges;
use cranelift_entity::{EntityRef, EntitySet};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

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

    /// Makes the class of `leader` free nowhere.
    pub fn reserve(&mut self, leader: Var) {
        self.ranges.of[leader] = None;
    }
}

pub fn coalesce(code: &Code) -> Classes {
    let mut copies = copies_by_worth(code);
    if !code.is_tuned {
        copies.extend(namesakes(code));
    }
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
    let (mut passed, mut ids) = (Vec::new(), Vec::new());
    for block in code.blocks.values() {
        let weigh = |copy| (block.frequency, copy);
        passed.extend(block.exit.links.iter().flat_map(|link| code.bindings(link)).map(weigh));
        ids.extend(block.steps.iter().filter_map(|step| step.as_copy()).map(weigh));
    }
    // A copy of a constant is written as that constant, and may well replace it.
    let varies = |(_, source): (Var, Var)| code.vars[source].constant.is_none();
    for copies in [&mut passed, &mut ids] {
        copies.sort_by(|a, b| b.0.total_cmp(&a.0).then(varies(b.1).cmp(&varies(a.1))));
    }
    passed.into_iter().chain(ids).map(|(_, copy)| copy).collect()
}

/// Each variable with the first that has its name and type.
fn namesakes(code: &Code) -> impl Iterator<Item = (Var, Var)> {
    let mut firsts = FxHashMap::default();
    code.blocks.values().flat_map(|block| block.defined()).filter_map(move |var| {
        let first = *firsts.entry((code.vars[var].name?, code.vars[var].ty)).or_insert(var);
        (first != var).then_some((var, first))
    })
}
