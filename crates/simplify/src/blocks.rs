//! Removes unreachable blocks, skips blocks that only jump, and joins straight lines of blocks.

use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_flow::Flow;
use ovir_ir::{
    Block, Destination, Function, Inst, Meaning, Region, Substitution, Successor, Value,
};
use ovir_pass::Stats;

pub fn remove_unreachable(f: &mut Function, flow: &Flow, stats: &mut Stats) -> bool {
    if flow.preorder().len() == flow.len() {
        return false;
    }
    let is_reachable =
        |block| flow.segment_at(Destination::Block(block)).is_some_and(|s| flow.is_reachable(s));
    let mut removed = 0;
    for region in branching_regions(f) {
        if is_reachable(f.blocks(region)[0]) {
            removed += f.blocks(region).iter().filter(|&&block| !is_reachable(block)).count();
            f.retain_blocks(region, is_reachable);
        }
    }
    stats.add("unreachable blocks removed", removed);
    removed > 0
}

pub fn merge(f: &mut Function, stats: &mut Stats) -> bool {
    let regions = branching_regions(f);
    if regions.is_empty() {
        return false;
    }
    let blocks: Vec<_> = regions.iter().flat_map(|&region| f.blocks(region)).copied().collect();
    let skipped = skip_forwarders(f, &blocks);
    let absorbed = join_straight_lines(f, &regions, &blocks);
    stats.add("jumps threaded", skipped);
    stats.add("blocks merged", absorbed);
    skipped + absorbed > 0
}

/// The regions of more than one block.
fn branching_regions(f: &Function) -> Vec<Region> {
    let is_second = |block| f.region_of(block).filter(|&r| f.blocks(r).get(1) == Some(&block));
    f.walk_blocks().into_iter().filter_map(is_second).collect()
}

fn terminator(f: &Function, block: Block) -> Option<Inst> {
    f.insts(block).last().copied()
}

/// The jump that ends `block`, unless it carries a stranger's attributes.
fn plain_jump(f: &Function, block: Block) -> Option<(Inst, Block)> {
    let is_plain =
        |&last: &Inst| matches!(f.op(last).meaning, Meaning::Jump) && !f.attrs(last).is_annotated();
    terminator(f, block).filter(is_plain).map(|jump| (jump, f.successors(jump)[0].block))
}

/// Sends each edge into a block that only jumps straight on to where that goes.
fn skip_forwarders(f: &mut Function, blocks: &[Block]) -> usize {
    let mut forwarders = EntitySet::new();
    forwarders.extend(
        blocks.iter().copied().filter(|&b| f.insts(b).len() == 1 && plain_jump(f, b).is_some()),
    );
    if forwarders.is_empty() {
        return 0;
    }
    // A parameter that is used further on needs its block.
    for inst in f.walk() {
        for &operand in f.operands(inst) {
            if let ovir_ir::ValueDef::Param(block) = f.def(operand)
                && f.block_of(inst) != Some(block)
            {
                forwarders.remove(block);
            }
        }
    }
    // Each chain of forwarders is shortened from its far end, so one step is always enough.
    let mut skipped = 0;
    let mut visited = EntitySet::new();
    for &start in blocks {
        let next = |&block: &Block| plain_jump(f, block).map(|(_, to)| to);
        let chain = std::iter::successors(Some(start), next);
        let chain: Vec<_> =
            chain.take_while(|&b| forwarders.contains(b) && visited.insert(b)).collect();
        for &block in chain.iter().rev() {
            match plain_jump(f, block) {
                // A ring of forwarders is an endless loop, which must keep one block.
                Some((_, to)) if Some(&block) == chain.last() && chain.contains(&to) => {
                    forwarders.remove(block);
                }
                _ => skipped += redirect(f, block, &forwarders),
            }
        }
    }
    skipped + blocks.iter().map(|&block| redirect(f, block, &forwarders)).sum::<usize>()
}

/// Moves each edge out of `block` past one forwarder, and says how many moved.
fn redirect(f: &mut Function, block: Block, forwarders: &EntitySet<Block>) -> usize {
    let is_known = |&last: &Inst| {
        matches!(f.op(last).meaning, Meaning::Jump | Meaning::Branch | Meaning::Switch)
    };
    let Some(inst) = terminator(f, block).filter(is_known) else { return 0 };
    let onward = |to| {
        plain_jump(f, to).filter(|&(_, next)| forwarders.contains(to) && !forwarders.contains(next))
    };
    let moved =
        f.successors(inst).iter().filter(|successor| onward(successor.block).is_some()).count();
    if moved == 0 {
        return 0;
    }
    let (mut operands, mut successors) = (f.own_operands(inst).to_vec(), Vec::new());
    for (mut to, args) in f.successor_args(inst) {
        let (args, start) = (&f.operands(inst)[args], operands.len());
        if let Some((jump, next)) = onward(to) {
            let bound = |value: &Value| f.params(to).iter().position(|param| param == value);
            operands.extend(f.operands(jump).iter().map(|v| bound(v).map_or(*v, |at| args[at])));
            to = next;
        } else {
            operands.extend(args);
        }
        successors.push(Successor { block: to, arg_count: (operands.len() - start) as u32 });
    }
    f.set_operands(inst, &operands);
    f.set_successors(inst, &successors);
    moved
}

/// Moves each block whose only way in is a jump to the place of that jump.
fn join_straight_lines(f: &mut Function, regions: &[Region], blocks: &[Block]) -> usize {
    // Only edges from reachable blocks count, and the search also meets each line at its start.
    let mut edges_into = SecondaryMap::<Block, u32>::new();
    let mut reached: Vec<_> = regions.iter().filter_map(|&region| f.entry(region)).collect();
    let mut next = 0;
    while let Some(&block) = reached.get(next) {
        for successor in terminator(f, block).iter().flat_map(|&last| f.successors(last)) {
            edges_into[successor.block] += 1;
            reached.extend((edges_into[successor.block] == 1).then_some(successor.block));
        }
        next += 1;
    }
    let mut removed = EntitySet::new();
    let mut replaced = Substitution::default();
    let mut absorbed = 0;
    for &block in &reached {
        while let Some((jump, to)) = plain_jump(f, block).filter(|&(_, to)| edges_into[to] == 1) {
            f.params(to)
                .iter()
                .zip(f.operands(jump))
                .for_each(|(&p, &arg)| replaced.replace(p, arg));
            f.pop_inst(block);
            f.take_insts(to).into_iter().for_each(|inst| f.append(block, inst));
            removed.insert(to);
            absorbed += 1;
        }
    }
    if absorbed > 0 {
        // An unreachable block may still name an absorbed one, so it goes now too.
        let is_entry = |block| f.region_of(block).and_then(|region| f.entry(region)) == Some(block);
        removed.extend(blocks.iter().copied().filter(|&b| edges_into[b] == 0 && !is_entry(b)));
        regions
            .iter()
            .for_each(|&region| f.retain_blocks(region, |block| !removed.contains(block)));
        replaced.apply(f);
    }
    absorbed
}
