//! Collects an edit's changes to one body, and makes them all in one sweep.

use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_ir::{Block, Function, Inst, Meaning, NewInst, Region, Scalar, Staples, Substitution};
use ovir_ir::{Type, Value};

/// A constant that every scalar type has.
#[derive(Clone, Copy)]
pub enum Number {
    Zero,
    One,
    MinusOne,
    Least,
    Greatest,
}

impl Number {
    pub fn bits(self, scalar: Scalar) -> u64 {
        let (integer, float) = match self {
            Self::Zero => (0, 0.0),
            Self::One => (1, 1.0),
            Self::MinusOne => (scalar.mask(), -1.0),
            Self::Least => (scalar.sign_bit(), -0.0),
            Self::Greatest => (scalar.sign_bit() - 1, f64::INFINITY),
        };
        if scalar.is_float() { scalar.round(float) } else { integer }
    }
}

pub struct Patch<'a> {
    pub f: &'a mut Function,
    pub staples: Staples,
    pub replaced: Substitution,
    pub removed: EntitySet<Inst>,
    /// What goes before an instruction: new ones, then all that is left of a block inside it.
    inserted: SecondaryMap<Inst, Vec<Inst>>,
    pub spliced: SecondaryMap<Inst, Option<Block>>,
}

impl Patch<'_> {
    pub fn apply(f: &mut Function, staples: Staples, edit: impl FnOnce(&mut Patch<'_>)) {
        let (replaced, removed, inserted, spliced) = Default::default();
        let mut patch = Patch { f, staples, replaced, removed, inserted, spliced };
        edit(&mut patch);
        let Patch { f, mut replaced, removed, inserted, spliced, .. } = patch;
        for block in f.walk_blocks().into_iter().rev() {
            for inst in f.take_insts(block) {
                let inner = spliced[inst].map(|inner| f.take_insts(inner)).unwrap_or_default();
                inserted[inst].iter().chain(&inner).for_each(|&new| f.append(block, new));
                if let Some(&exit) = inner.last().filter(|&&last| f.op(last).is_exit) {
                    let is_return = matches!(f.op(exit).meaning, Meaning::Return);
                    if is_return && f.parent(exit) == Some(f.root()) {
                        f.set_op(exit, staples.ret);
                    }
                    break;
                }
                if !removed.contains(inst) {
                    f.append(block, inst);
                }
            }
        }
        replaced.apply(f);
    }

    /// Every instruction, in the order of the text.
    pub fn insts(&self) -> Vec<Inst> {
        inside(self.f, self.f.root())
    }

    pub fn insert(&mut self, before: Inst, new: Inst) {
        self.inserted[before].push(new);
    }

    pub fn constant(&mut self, before: Inst, ty: Type, bits: u64) -> Value {
        let new = self.f.create_constant(self.staples.constant, ty, bits, self.f.loc(before));
        self.insert(before, new);
        self.f.result(new)
    }

    /// A value of type `ty` that needs nothing else: `number`, if the type has numbers.
    pub fn stand_in(&mut self, before: Inst, ty: Type, number: Number) -> Value {
        if let Some(scalar) = ty.element().scalar() {
            return self.constant(before, ty, number.bits(scalar));
        }
        let new = NewInst::new(self.staples.undefined, self.f.loc(before));
        let new = self.f.create(NewInst { results: &[ty], ..new });
        self.insert(before, new);
        self.f.result(new)
    }

    /// Gives the uses of `value` a [stand-in](Self::stand_in).
    pub fn cut_out(&mut self, value: Value, before: Inst, number: Number) {
        let stand_in = self.stand_in(before, self.f.ty(value), number);
        self.replaced.replace(value, stand_in);
    }
}

/// The instructions in the regions of `op`, at any depth, in the order of the text.
pub fn inside(f: &Function, op: Inst) -> Vec<Inst> {
    let children = |op| f.regions(op).iter().flat_map(|&region| contents(f, region)).rev();
    let (mut found, mut pending) = (Vec::new(), children(op).collect::<Vec<_>>());
    while let Some(inst) = pending.pop() {
        found.push(inst);
        pending.extend(children(inst));
    }
    found
}

fn contents(f: &Function, region: Region) -> impl DoubleEndedIterator<Item = Inst> {
    f.blocks(region).iter().flat_map(|&block| f.insts(block)).copied()
}

/// How many operands each value is.
pub fn use_counts(f: &Function) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::new();
    f.walk().flat_map(|inst| f.operands(inst)).for_each(|&operand| uses[operand] += 1);
    uses
}

/// The token that `inst` or the code in it starts from.
pub fn incoming_token(f: &Function, inst: Inst) -> Option<Value> {
    let token = |inst| f.operands(inst).iter().copied().find(|&value| f.ty(value) == Type::TOKEN);
    token(inst).or_else(|| inside(f, inst).into_iter().find_map(token))
}
