//! Adding and removing parameters together with the arguments that feed them.

use crate::{Flow, Segment};
use ovir_ir::{Destination, Edge, Function, Inst, NewInst, Type, Value};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 8]>;

/// Whether `edge` out of `inst` can be given one more argument.
pub(crate) fn is_carrying(f: &Function, inst: Inst, edge: &Edge) -> bool {
    !f.successors(inst).is_empty() || edge.args.end == f.operands(inst).len()
}

/// Removes the parameters that `is_removed` picks, and their arguments.
///
/// No segment may be unreachable, and of the parameters that one operand feeds, all go or none.
pub fn remove_params(f: &mut Function, flow: &Flow, is_removed: impl Fn(Value) -> bool) {
    for (inst, transfer) in flow.segments().filter_map(|segment| flow.exit(segment)) {
        let mut is_kept = SmallVec::<[bool; 16]>::from_elem(true, f.operands(inst).len());
        for edge in &transfer.edges {
            for (index, (param, _)) in edge.args.clone().zip(f.bindings(inst, edge)) {
                is_kept[index] &= !is_removed(param);
            }
        }
        if is_kept.contains(&false) {
            for (successor, edge) in f.successors_mut(inst).iter_mut().zip(&transfer.edges) {
                successor.arg_count =
                    is_kept[edge.args.clone()].iter().map(|&k| u32::from(k)).sum();
            }
            let operands = f.operands(inst).iter().zip(&is_kept);
            let kept: Vec<_> =
                operands.filter_map(|(&value, kept)| kept.then_some(value)).collect();
            f.set_operands(inst, &kept);
        }
    }
    for segment in flow.segments() {
        let params = flow.params(f, segment);
        if params.iter().any(|&param| is_removed(param)) {
            let kept: Vec<_> = params.iter().copied().filter(|&param| !is_removed(param)).collect();
            match flow.head(segment) {
                Destination::After(op) => f.set_results(op, &kept),
                _ => f.set_params(flow.block(segment), &kept),
            }
        }
    }
}

pub(crate) fn add_param(f: &mut Function, flow: &Flow, segment: Segment, ty: Type) -> Value {
    match flow.head(segment) {
        Destination::After(op) => f.add_result(op, ty),
        _ => f.add_param(flow.block(segment), ty),
    }
}

/// Appends arguments to the edges out of `segment`; `args_for` gives those of each edge in turn.
pub(crate) fn add_args(
    f: &mut Function,
    flow: &Flow,
    segment: Segment,
    mut args_for: impl FnMut(&Edge) -> Values,
) {
    let Some((inst, transfer)) = flow.exit(segment) else { return };
    let mut operands = Values::from_slice(f.own_operands(inst));
    if f.successors(inst).is_empty() {
        let mut shared = Values::new();
        for edge in &transfer.edges {
            match args_for(edge) {
                args if args.is_empty() => {}
                args if is_carrying(f, inst, edge) => shared = args,
                args => fill_empty_region(f, inst, &args),
            }
        }
        operands.extend(shared);
    } else {
        for (index, edge) in transfer.edges.iter().enumerate() {
            let args = args_for(edge);
            f.successors_mut(inst)[index].arg_count += args.len() as u32;
            operands.extend(f.operands(inst)[edge.args.clone()].iter().copied().chain(args));
        }
    }
    f.set_operands(inst, &operands);
}

/// Gives the edge that passes an empty region by somewhere to carry values: a block in that region
/// which yields them as the op's first region yields its own.
fn fill_empty_region(f: &mut Function, op: Inst, args: &[Value]) {
    let regions = f.regions(op);
    let empty = regions.iter().copied().find(|&region| f.entry(region).is_none());
    let model = f.entry(regions[0]).and_then(|block| f.insts(block).last().copied());
    let (empty, model) = empty.zip(model).expect("only an edge past an empty region cannot carry");
    let block = f.add_block(empty);
    f.add(block, NewInst { operands: args, ..NewInst::new(f.op(model), f.loc(op)) });
}
