//! How early an instruction is sure to run.
//!
//! An op that may trap can move up to any point from which control must reach it with nothing
//! printed, checked or endless on the way: it then traps only in runs that would have trapped anyway.

use crate::Summaries;
use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Segment};
use ovir_ir::{Destination, Function, Inst};

/// The earliest point from which control is sure to reach an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Sure {
    pub segment: Segment,
    /// Whether the point is the segment's top. If not, something observable comes first.
    pub is_top: bool,
}

pub struct Certainty {
    at_top: SecondaryMap<Segment, Option<Sure>>,
    /// The instructions that follow something observable in their own segment.
    shielded: cranelift_entity::EntitySet<Inst>,
}

impl Certainty {
    pub fn new(f: &Function, flow: &Flow, summaries: &Summaries) -> Self {
        let mut certainty =
            Self { at_top: SecondaryMap::with_capacity(flow.len()), shielded: Default::default() };
        // How sure each segment's end is, and how many observable ops the walk had met by then.
        let mut at_end = SecondaryMap::<Segment, Option<(Sure, usize)>>::with_capacity(flow.len());
        let mut observable = 0;
        for &segment in flow.preorder() {
            let inherited = flow.dominator(segment).and_then(|above| {
                let ((sure, seen), (op, transfer)) = (at_end[above]?, flow.exit(above)?);
                // An op's regions come just before the point after it in the walk.
                let is_passed = flow.head(segment) == Destination::After(op) && seen == observable;
                let is_entered = transfer
                    .decide(f, |value| value)
                    .is_some_and(|edge| edge.to == flow.head(segment));
                (is_passed || is_entered).then_some(sure)
            });
            let mut sure = inherited.unwrap_or(Sure { segment, is_top: true });
            certainty.at_top[segment] = Some(sure);
            let before = observable;
            for &inst in flow.insts(f, segment) {
                if observable > before {
                    certainty.shielded.insert(inst);
                }
                if summaries.hidden_effects(f, inst).is_observable {
                    (sure, observable) = (Sure { segment, is_top: false }, observable + 1);
                }
            }
            at_end[segment] = Some((sure, observable));
        }
        certainty
    }

    /// `inst` stands in the reachable `segment`.
    pub fn of(&self, inst: Inst, segment: Segment) -> Sure {
        let at_top = self.at_top[segment].filter(|_| !self.shielded.contains(inst));
        at_top.unwrap_or(Sure { segment, is_top: false })
    }
}
