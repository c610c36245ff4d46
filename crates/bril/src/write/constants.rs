//! Defines each constant anew, in the blocks where that runs the fewest `const`s.
//!
//! All the instructions that read one value share its copies. A parameter that links set to a
//! constant has copies of its own, so that coalescing can turn each into an assignment to that
//! variable: on a link, or once ahead of several. Where a shared copy is at hand it is the source,
//! and may become the variable itself.

use super::code::{Code, Label, Step, Var};
use super::placement::Placement;
use crate::program::Literal;
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// A value, and the parameter that it is passed to, if it is not read by instructions.
type Key = (Constant, Option<Var>);

/// A literal that is equal only to one with the same bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant(ovir_ir::Type, u64);

impl From<Literal> for Constant {
    fn from(value: Literal) -> Self {
        Self(value.ty(), value.bits())
    }
}

struct Group {
    /// One of the variables that it replaces.
    model: Var,
    uses: Vec<Label>,
    blocks: SmallVec<[Label; 2]>,
    copies: SmallVec<[Var; 2]>,
}

type Groups = IndexMap<Key, Group, FxBuildHasher>;

pub fn place(code: &mut Code) {
    let placement = Placement::new(code);
    let stays = |step: &Step| step.dest.is_none_or(|dest| code.vars[dest].constant.is_none());
    code.blocks.values_mut().for_each(|block| block.steps.retain(stays));
    let mut groups = Groups::default();
    visit(code, |key, label, var| {
        let (uses, blocks, copies) = Default::default();
        groups.entry(key).or_insert(Group { model: *var, uses, blocks, copies }).uses.push(label);
    });
    for group in groups.values_mut() {
        group.blocks = placement.spread(&group.uses);
        let model = code.vars[group.model];
        group.copies = group.blocks.iter().map(|_| code.vars.push(model)).collect();
    }
    let copy_for = |key: Key, label| {
        let group = groups.get(&key)?;
        Some(group.copies[placement.dominators.among(&group.blocks, label)?])
    };
    visit(code, |key, label, var| *var = copy_for(key, label).expect("every use is served"));

    let mut shared = SecondaryMap::<Label, Vec<Step>>::new();
    for (&(constant, param), group) in &groups {
        let value = code.vars[group.model].constant.expect("a group is of constants");
        for (&label, &copy) in group.blocks.iter().zip(&group.copies) {
            let step = Step::constant(copy, value);
            match param.map(|_| copy_for((constant, None), label)) {
                None => shared[label].push(step),
                Some(source) => {
                    code.blocks[label].steps.push(source.map_or(step, |it| Step::copy(copy, it)));
                }
            }
        }
    }
    for (label, steps) in shared.iter_mut() {
        code.blocks[label].steps.splice(..0, steps.drain(..));
    }
}

/// Visits each use of a constant that the function defines itself.
fn visit(code: &mut Code, mut visitor: impl FnMut(Key, Label, &mut Var)) {
    let mut given = EntitySet::new();
    given.extend(code.params().iter().copied());
    for label in code.blocks.keys() {
        let to = code.blocks[label].exit.as_jump();
        let params = to.map(|to| code.blocks[to].params.clone()).unwrap_or_default();
        let block = &mut code.blocks[label];
        let operands = block.steps.iter_mut().flat_map(|step| &mut step.args);
        let operands = operands.chain(&mut block.exit.operand).map(|var| (var, None));
        let args = block.exit.links.iter_mut().flat_map(|link| &mut link.args);
        for (var, param) in operands.chain(args.zip(params.into_iter().map(Some))) {
            if let Some(value) = code.vars[*var].constant.filter(|_| !given.contains(*var)) {
                visitor((value.into(), param), label, var);
            }
        }
    }
}
