//! `allocate-shared`: gives each ring the lowest aligned offset that no rival has taken.
//!
//! Rings with larger buffers go first. Sizes are powers of two, so that order needs no padding.

use super::rings::{Owner, Ring, Rings};
use super::{BUFFERS, BYTES, OFFSET, annotate, number};
use ovir_ir::{Diagnostic, Function, Staples};
use ovir_pass::Changed;
use std::cmp::Reverse;
use std::ops::Range;

/// From the widest access to the span over which a swizzle repeats.
const ALIGNMENTS: Range<u64> = 16..1024;

pub fn allocate_shared(
    f: &mut Function,
    staples: Staples,
    capacity: u32,
) -> Result<Changed, Diagnostic> {
    let (rings, mut changed) = Rings::separate(f, staples);
    let spans = place(&rings);
    let total = spans.iter().map(|span| span.end).max().unwrap_or(0);
    if total > capacity.into() {
        let message =
            format!("this needs {total} bytes of shared memory, but there are {capacity}");
        let list = |error: Diagnostic, (ring, span): (&Ring, &Range<u64>)| {
            error.note(f.loc(ring.writers[0]), format!("{ring} at offset {}", span.start))
        };
        let error = Diagnostic::refusal(f.loc(f.root()), message);
        return Err(rings.all.values().zip(&spans).fold(error, list));
    }
    for ((owner, ring), span) in rings.all.iter().zip(spans) {
        for &writer in &ring.writers {
            changed |= annotate(f, writer, OFFSET, number(span.start));
            if matches!(owner, Owner::Reference(_)) {
                changed |= annotate(f, writer, BUFFERS, number(ring.buffers.into()));
            }
        }
    }
    Ok(changed | annotate(f, f.root(), BYTES, number(total)))
}

fn place(rings: &Rings) -> Vec<Range<u64>> {
    let mut order: Vec<_> = rings.all.values().enumerate().collect();
    order.sort_by_key(|(_, ring)| Reverse(ring.bytes));
    let mut spans = vec![0..0; order.len()];
    for (index, ring) in order {
        let alignment = ring.bytes.clamp(ALIGNMENTS.start, ALIGNMENTS.end).next_power_of_two();
        let mut taken: Vec<_> = ring.rivals.iter().map(|&rival| spans[rival].clone()).collect();
        taken.sort_by_key(|span| span.start);
        let mut start = 0_u64;
        for span in taken {
            if span.start < start.saturating_add(ring.size()) {
                start = start.max(span.end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX));
            }
        }
        spans[index] = start..start.saturating_add(ring.size());
    }
    spans
}
