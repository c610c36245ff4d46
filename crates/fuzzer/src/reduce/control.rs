//! The edits of control flow: branches, regions, blocks and their parameters.

use super::Sites;
use super::ops::{computed, is_removable};
use super::patch::{Number, Patch, incoming_token};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_flow::Flow;
use ovir_ir::{Attrs, Block, Choice, Function, Inst, Meaning, NewInst, Op, Successor};
use ovir_ir::{Type, Value, ValueDef};

fn rewrite(f: &mut Function, end: Inst, op: Op, operands: &[Value], to: &[Successor]) {
    f.set_op(end, op);
    f.set_operands(end, operands);
    f.set_successors(end, to);
    f.set_attrs(end, Attrs::EMPTY);
}

fn successors(f: &Function, block: Block) -> impl Iterator<Item = Block> {
    f.insts(block).last().into_iter().flat_map(|&end| f.successors(end)).map(|to| to.block)
}

/// Removes the blocks that no path from their region's entry reaches.
pub fn remove_unreachable(f: &mut Function) {
    let blocks = f.walk_blocks();
    let entered = |&block: &Block| f.region_of(block).filter(|&r| f.entry(r) == Some(block));
    let regions: Vec<_> = blocks.iter().filter_map(entered).collect();
    let mut pending: Vec<_> = regions.iter().filter_map(|&region| f.entry(region)).collect();
    let mut reached = EntitySet::new();
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(successors(f, block));
        }
    }
    regions.into_iter().for_each(|r| f.retain_blocks(r, |block| reached.contains(block)));
}

/// Replaces a branch by a jump along one of its edges. Each edge is a site.
pub fn decide_branches(patch: &mut Patch<'_>, sites: &mut Sites) {
    let mut is_changed = false;
    for inst in patch.insts() {
        let f = &mut *patch.f;
        if matches!(f.op(inst).meaning, Meaning::Jump) {
            continue;
        }
        let picked: Vec<_> = f.successor_args(inst).filter(|_| sites.pick()).collect();
        if let Some((block, args)) = picked.last().cloned() {
            let to = Successor { block, arg_count: args.len() as u32 };
            let args = f.operands(inst)[args].to_vec();
            rewrite(f, inst, patch.staples.jump, &args, &[to]);
            is_changed = true;
        }
    }
    if is_changed {
        remove_unreachable(patch.f);
    }
}

/// Replaces a branch or a jump of the function's own blocks by a return.
pub fn return_at_once(patch: &mut Patch<'_>, sites: &mut Sites) {
    let (mut is_changed, results) = (false, patch.f.signature().1);
    for block in patch.f.blocks(patch.f.body()).to_vec() {
        let end = patch.f.insts(block).last().copied();
        if let Some(end) = end.filter(|&end| !patch.f.successors(end).is_empty() && sites.pick()) {
            let returned = |&ty: &Type| {
                let passed = patch.f.operands(end).iter().copied().find(|&v| patch.f.ty(v) == ty);
                passed.unwrap_or_else(|| patch.stand_in(end, ty, Number::Zero))
            };
            let operands: Vec<_> = results.iter().map(returned).collect();
            rewrite(patch.f, end, patch.staples.ret, &operands, &[]);
            is_changed = true;
        }
    }
    if is_changed {
        remove_unreachable(patch.f);
    }
}

/// Makes a function that prints show one value where it is computed, and return there. A wrong value
/// then need not go round a loop to be seen.
pub fn print_at_once(patch: &mut Patch<'_>, sites: &mut Sites) {
    let f = &mut *patch.f;
    let prints: Vec<_> =
        f.walk().filter(|&it| matches!(f.op(it).meaning, Meaning::Print)).collect();
    let Some(print) = prints.first().map(|&inst| f.op(inst)) else { return };
    let own = f.blocks(f.body()).iter().flat_map(|&b| f.insts(b).iter().map(move |&it| (b, it)));
    let values = own.filter_map(|(block, inst)| Some((block, inst, computed(f, inst)?)));
    let Some((block, last, value)) = values.filter(|_| sites.pick()).last() else { return };
    while f.insts(block).last() != Some(&last) {
        f.pop_inst(block);
    }
    f.add(block, NewInst { operands: &[value], ..NewInst::new(print, f.loc(last)) });
    let end = f.add(block, NewInst::new(patch.staples.ret, f.loc(last)));
    let results = f.signature().1.iter().map(|&ty| patch.stand_in(end, ty, Number::Zero));
    let results: Vec<_> = results.collect();
    patch.f.set_operands(end, &results);
    patch.removed.extend(prints);
    remove_unreachable(patch.f);
}

/// Moves a block whose only way in is a jump to the place of that jump.
pub fn merge_blocks(patch: &mut Patch<'_>, sites: &mut Sites) {
    let f = &mut *patch.f;
    let (blocks, mut edges_into) = (f.walk_blocks(), SecondaryMap::<Block, u32>::new());
    blocks.iter().flat_map(|&block| successors(f, block)).for_each(|to| edges_into[to] += 1);
    let mut is_changed = false;
    for block in blocks {
        while let Some(&jump) = f.insts(block).last()
            && matches!(f.op(jump).meaning, Meaning::Jump)
            && let to = f.successors(jump)[0].block
            && to != block
            && std::mem::take(&mut edges_into[to]) == 1
            && sites.pick()
        {
            let bindings = f.params(to).iter().zip(f.operands(jump));
            bindings.for_each(|(&param, &arg)| patch.replaced.replace(param, arg));
            f.pop_inst(block);
            f.take_insts(to).into_iter().for_each(|inst| f.append(block, inst));
            is_changed = true;
        }
    }
    if is_changed {
        remove_unreachable(f);
    }
}

/// Replaces an op by one run of one of its regions. Each region of one block is a site.
pub fn dissolve_regions(patch: &mut Patch<'_>, sites: &mut Sites) {
    for op in patch.insts() {
        let f = &*patch.f;
        let sole_block = |&region| <[Block; 1]>::try_from(f.blocks(region)).ok();
        let blocks = f.regions(op).iter().filter(|_| is_removable(f, op)).filter_map(sole_block);
        let picked: Vec<_> = blocks.filter(|_| sites.pick()).collect();
        if let Some(&[block]) = picked.first() {
            dissolve(patch, op, block);
        }
    }
}

/// Puts `block` in the place of `op`, which holds it.
pub fn dissolve(patch: &mut Patch<'_>, op: Inst, block: Block) {
    let f = &*patch.f;
    let (params, results) = (f.params(block).to_vec(), f.results(op).to_vec());
    let is_end = |&last: &Inst| {
        f.op(last).is_terminator
            || matches!(f.op(last).meaning, Meaning::Unknown) && f.results(last).is_empty()
    };
    let end = f.insts(block).last().copied().filter(is_end).filter(|&end| !f.op(end).is_exit);
    let yielded = end.map_or(&[][..], |end| f.operands(end)).to_vec();
    let mut args = f.operands(op).to_vec();
    if let Some(Choice::StartCount(counter)) = f.transfer(op).map(|transfer| transfer.choice) {
        args.drain(..args.len() + 1 - params.len());
        args.insert(0, counter.lower);
    }
    // Whatever else an op or a yield takes comes before the values that it passes on.
    for (values, given) in [(params, args), (results, yielded)] {
        let mut given = given.into_iter().rev();
        for &value in values.iter().rev() {
            let (f, ty) = (&*patch.f, patch.f.ty(value));
            let token = || (ty == Type::TOKEN).then(|| incoming_token(f, op)).flatten();
            match given.next().filter(|&given| f.ty(given) == ty).or_else(token) {
                Some(given) => patch.replaced.replace(value, given),
                None => patch.cut_out(value, op, Number::Zero),
            }
        }
    }
    patch.removed.extend(end.into_iter().chain([op]));
    patch.spliced[op] = Some(block);
}

/// Removes a parameter of a block or a result of an op with regions, together with its arguments. It
/// becomes `number`, or else the first value that is passed to it.
pub fn drop_params(patch: &mut Patch<'_>, sites: &mut Sites, number: Option<Number>) {
    let flow = Flow::new(patch.f);
    // The parameters that each operand of a branch feeds, all of which go or none.
    let mut feeds = Vec::new();
    for (inst, transfer) in flow.preorder().iter().filter_map(|&segment| flow.exit(segment)) {
        let mut fed = vec![Vec::new(); patch.f.operands(inst).len()];
        for edge in transfer.edges.iter().filter(|_| transfer.choice != Choice::Unknown) {
            let bindings = edge.args.clone().zip(patch.f.bindings(inst, edge));
            bindings.for_each(|(operand, binding)| fed[operand].push(binding));
        }
        feeds.extend(fed.into_iter().filter(|fed| !fed.is_empty()));
    }
    let (mut seen, mut dropped) = (EntitySet::new(), EntitySet::new());
    for fed in feeds {
        let is_new = fed.iter().all(|&(param, _)| !seen.contains(param));
        seen.extend(fed.iter().map(|&(param, _)| param));
        let goes = match is_new {
            true => sites.pick(),
            false => fed.iter().any(|&(param, _)| dropped.contains(param)),
        };
        for (param, arg) in fed.into_iter().filter(|&(param, _)| goes && dropped.insert(param)) {
            let before = match patch.f.def(param) {
                ValueDef::Param(block) => patch.f.insts(block).first().copied(),
                _ => patch.f.defining_inst(param),
            };
            match before.zip(number).filter(|_| patch.f.ty(param) != Type::TOKEN) {
                Some((before, number)) => patch.cut_out(param, before, number),
                None => patch.replaced.replace(param, arg),
            }
        }
    }
    ovir_flow::remove_params(patch.f, &flow, |param| dropped.contains(param));
}
