//! Copies blocks within their function: the one mechanism under rotating, threading and unrolling.
//!
//! First each value that leaves one of the blocks is put in a [`Variable`]. Those blocks are then
//! self-contained, so a pass may copy them and wire up the copies as it likes, provided that every
//! new path mirrors an old one. In the end the variables become parameters where paths meet.

use crate::{Variable, resolve_variables};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use ovir_ir::{Block, Builder, Copier, Function, Inst, Region, Staples, Value, ValueDef};
use rustc_hash::FxBuildHasher;

pub struct Duplicator {
    /// The function as it was when the blocks had been opened.
    source: Function,
    copier: Copier,
    staples: Staples,
    regions: IndexSet<Region, FxBuildHasher>,
}

impl Duplicator {
    /// Opens `blocks` for copying. `f` must be [transparent](crate::is_transparent).
    pub fn new(f: &mut Function, staples: Staples, blocks: impl Iterator<Item = Block>) -> Self {
        let mut opened = EntitySet::new();
        opened.extend(blocks);
        close_over_variables(f, staples, &opened);
        let regions = opened.iter().filter_map(|block| f.region_of(block)).collect();
        Self { source: f.clone(), copier: Copier::default(), staples, regions }
    }

    /// A copy of an opened block, and its terminator, whose successors are those that the block
    /// had then.
    pub fn copy(&mut self, f: &mut Function, block: Block) -> (Block, Inst) {
        let copy = self.copier.block(&self.source, block, f);
        (copy, *f.insts(copy).last().expect("a block has a terminator"))
    }

    /// Drops the blocks that are no longer reached, and restores SSA form.
    pub fn finish(self, f: &mut Function) {
        for region in self.regions {
            let order = reverse_postorder(f, f.blocks(region)[0]);
            f.retain_blocks(region, |_| false);
            order.into_iter().for_each(|block| f.append_block(region, block));
        }
        resolve_variables(f, self.staples.undefined);
    }
}

fn close_over_variables(f: &mut Function, staples: Staples, opened: &EntitySet<Block>) {
    let home = |f: &Function, value| match f.def(value) {
        ValueDef::Param(block) => Some(block),
        ValueDef::Result(inst) => f.block_of(inst),
        ValueDef::Pending => None,
    };
    let mut variables = SecondaryMap::<Value, Option<Variable>>::new();
    for block in f.walk_blocks() {
        let leaves =
            |f: &Function, v| home(f, v).is_some_and(|at| at != block && opened.contains(at));
        if !f.insts(block).iter().flat_map(|&inst| f.operands(inst)).any(|&v| leaves(f, v)) {
            continue;
        }
        for inst in f.take_insts(block) {
            let mut b = Builder { loc: f.loc(inst), f, block };
            for index in 0..b.f.operands(inst).len() {
                let value = b.f.operands(inst)[index];
                if !leaves(b.f, value) {
                    continue;
                }
                // As a parameter, a constant would be hidden from the rules.
                let read = match b.f.constant(value) {
                    Some(bits) => b.constant(staples.constant, b.f.ty(value), bits),
                    None => variables[value]
                        .get_or_insert_with(|| Variable::like(b.f, value))
                        .read(&mut b),
                };
                b.f.inherit_name(read, value);
                b.f.operands_mut(inst)[index] = read;
            }
            f.append(block, inst);
        }
    }
    for block in opened.iter() {
        let write = |f: &mut Function, values: Vec<Value>| {
            for (value, variable) in values.into_iter().filter_map(|v| Some((v, variables[v]?))) {
                variable.write(&mut Builder { loc: f.value_loc(value), f, block }, value);
            }
        };
        let insts = f.take_insts(block);
        write(f, f.params(block).to_vec());
        for inst in insts {
            f.append(block, inst);
            write(f, f.results(inst).to_vec());
        }
    }
}

/// The blocks that `entry` reaches. A branch's first successor comes first.
fn reverse_postorder(f: &Function, entry: Block) -> Vec<Block> {
    let successors = |block| f.insts(block).last().map_or(&[][..], |&last| f.successors(last));
    let (mut seen, mut order) = (EntitySet::new(), Vec::new());
    let mut path = vec![(entry, successors(entry).iter())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(next) if seen.insert(next.block) => {
                path.push((next.block, successors(next.block).iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
