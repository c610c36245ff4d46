//! Which way a transfer goes, where constants say.

use ovir_ir::{Choice, Edge, Function, Transfer, Value};

/// The edge that `transfer` takes, if that is known. A counted loop is asked about its first trip.
/// `resolve` gives what a value has been replaced by.
pub fn decide<'t>(
    f: &Function,
    transfer: &'t Transfer,
    mut resolve: impl FnMut(Value) -> Value,
) -> Option<&'t Edge> {
    let mut constant = |value| f.constant(resolve(value));
    let (counter, offset) = match transfer.choice {
        Choice::Always => return transfer.edges.first(),
        Choice::Case(selector) => return transfer.edge_for(constant(selector)?),
        Choice::Unknown => return None,
        Choice::StartCount(counter) if counter.lower == counter.upper => {
            return transfer.edges.get(1);
        }
        Choice::StartCount(counter) => (counter, 0),
        Choice::StepCount(counter) => (counter, constant(counter.step)?),
    };
    let scalar = f.ty(counter.value).scalar()?;
    let count = constant(counter.lower)?.wrapping_add(offset) & scalar.mask();
    let upper = constant(counter.upper)?;
    let is_below = if counter.is_unsigned {
        count < upper
    } else {
        scalar.signed(count) < scalar.signed(upper)
    };
    transfer.edges.get(usize::from(!is_below))
}
