//! Forward propagation of a fact about each value, for a kernel that is one region of blocks.

use cranelift_entity::SecondaryMap;
use ovir_flow::Flow;
use ovir_ir::{Function, Inst, Value};

pub type Facts<T> = SecondaryMap<Value, Option<T>>;

/// Sweeps the blocks until no parameter's fact changes. `transfer` gives the fact of a result, and
/// a parameter keeps the `join` of all that ever came to it, so it starts out optimistic.
pub fn solve<T: Clone + PartialEq>(
    f: &Function,
    flow: &Flow,
    given: impl Iterator<Item = T>,
    transfer: impl Fn(Inst, Value, &Facts<T>) -> Option<T>,
    join: impl Fn(&T, &T) -> T,
) -> Facts<T> {
    let (order, mut facts) = (flow.reverse_postorder(), Facts::new());
    for (&param, fact) in flow.params(f, order[0]).iter().zip(given) {
        facts[param] = Some(fact);
    }
    let mut is_unsettled = true;
    while std::mem::take(&mut is_unsettled) {
        for &segment in order {
            for &inst in flow.insts(f, segment) {
                for &result in f.results(inst) {
                    facts[result] = transfer(inst, result, &facts);
                }
            }
            for (param, arg) in flow.outgoing(segment).flat_map(|to| f.bindings(to.inst, to.edge)) {
                let Some(new) = &facts[arg] else { continue };
                let joined = Some(facts[param].as_ref().map_or(new.clone(), |old| join(old, new)));
                is_unsettled |= facts[param] != joined;
                facts[param] = joined;
            }
        }
    }
    facts
}
