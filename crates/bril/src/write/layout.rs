//! Orders the blocks, so that as few `jmp`s and `ret`s as possible run.
//!
//! A `br` names both its targets, so only jumps can be saved. Each block is put straight after the
//! most frequent block that jumps to it; on a tie, after one that fell into it in the source. A
//! `ret` with no value counts as a jump to the end of the function. The jumps that are left go to
//! `tails`.

use super::coalesce::Classes;
use super::code::{Code, Exit, Label};
use super::graph::Graph;
use super::tails;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use petgraph::unionfind::UnionFind;

/// The blocks to write, and a block that stands for the end of the function. That one comes last
/// among them, if it is reached.
pub fn layout(code: &mut Code, classes: &Classes) -> (Vec<Label>, Label) {
    let end = code.add_block(0);
    for label in code.blocks.keys().filter(|&label| label != end) {
        let block = &mut code.blocks[label];
        if block.exit.links.is_empty() && block.exit.operand.is_none() {
            block.exit.links.push(end.into());
            let name = block.name.filter(|_| block.steps.is_empty());
            code.blocks[end].name = name.or(code.blocks[end].name);
        }
    }
    code.blocks[end].name.get_or_insert("end");
    skip_empty_blocks(code);

    if code.is_tuned {
        code.blocks.keys().for_each(|label| tails::repeat(code, classes, label, false));
    }
    let first_order = order(code, end);
    for (index, &label) in first_order.iter().enumerate() {
        if code.blocks[label].exit.as_jump() != first_order.get(index + 1).copied() {
            tails::repeat(code, classes, label, true);
        }
    }
    (order(code, end), end)
}

/// Sends each link past the blocks that do nothing but jump.
fn skip_empty_blocks(code: &mut Code) {
    // Where each block leads, and whether the source fell through all the way.
    let mut ends = SecondaryMap::<Label, Option<(Label, bool)>>::new();
    for mut label in code.blocks.keys() {
        let mut path = Vec::new();
        // A block leads to itself at first, which ends the walk around an empty loop.
        while ends[label].is_none() {
            ends[label] = Some((label, true));
            let block = &code.blocks[label];
            if let Some(to) = block.exit.as_jump().filter(|_| block.steps.is_empty()) {
                path.push(std::mem::replace(&mut label, to));
            }
        }
        let mut end = ends[label];
        for skipped in path.into_iter().rev() {
            end = end.map(|(to, fell)| (to, fell && code.blocks[skipped].exit.is_implicit));
            ends[skipped] = end;
        }
    }
    for block in code.blocks.values_mut() {
        let exit = &mut block.exit;
        for link in &mut exit.links {
            let (to, fell) = ends[link.to].unwrap_or((link.to, true));
            link.to = to;
            exit.is_implicit &= fell;
        }
        if let [then, otherwise] = &exit.links[..]
            && then.to == otherwise.to
        {
            *exit = Exit::jump(then.to.into());
        }
    }
}

/// The reachable blocks, from the entry to `end`.
fn order(code: &Code, end: Label) -> Vec<Label> {
    let mut reached = Graph::new(code).order;
    reached.sort_unstable();
    let jump = |&from: &Label| Some((from, code.blocks[from].exit.as_jump()?));
    let mut jumps: Vec<_> = reached.iter().filter_map(jump).collect();
    jumps.sort_by(|a, b| {
        let (a, b) = (&code.blocks[a.0], &code.blocks[b.0]);
        b.frequency.total_cmp(&a.frequency).then(b.exit.is_implicit.cmp(&a.exit.is_implicit))
    });
    let mut chains = UnionFind::new(code.blocks.len());
    let mut next = SecondaryMap::<Label, Option<Label>>::new();
    let mut followers = EntitySet::new();
    for (from, to) in jumps {
        if !followers.contains(to) && chains.union(from.index(), to.index()) {
            followers.insert(to);
            next[from] = Some(to);
        }
    }

    // If the entry's chain runs to the end it has no `br`, and is the only one.
    let mut heads: Vec<_> =
        reached.into_iter().filter(|&label| !followers.contains(label)).collect();
    heads.sort_by_key(|head| chains.equiv(head.index(), end.index()));
    heads.into_iter().flat_map(|head| std::iter::successors(Some(head), |&at| next[at])).collect()
}
