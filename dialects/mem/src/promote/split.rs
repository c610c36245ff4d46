//! Splits a tuple into its leaves, and a pointer to or a buffer of tuples into one for each leaf.
//!
//! An op that treats all fields alike, such as a load, an allocation or a select, then becomes one
//! copy for each leaf, and an op that picks a field becomes a choice among the parts. The parts of a
//! value are made when first asked for and defined later, so instructions may come in any order.

use crate::ops::{ALLOC, SLOT};
use cranelift_entity::EntitySet;
use ovir_core::tuples::{EXTRACT, TUPLE};
use ovir_ir::{
    Attr, Attrs, Block, Function, Inst, Loc, Meaning, Memory, NewInst, Shaped, Substitution, Type,
    TypeData, Value, attr,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

type Parts = SmallVec<[Value; 4]>;

pub struct Splitter {
    /// The types of the leaves of a value that is held in a cell or in a tuple.
    leaves: fn(Type) -> Vec<Type>,
    parts: FxHashMap<Value, Parts>,
    /// For each tuple type, the index of each field's first leaf.
    starts: FxHashMap<Type, Vec<usize>>,
    replaced: Substitution,
}

impl Splitter {
    pub fn new(leaves: fn(Type) -> Vec<Type>) -> Self {
        let (parts, starts, replaced) = Default::default();
        Self { leaves, parts, starts, replaced }
    }

    /// The values that stand for `value`: just itself, if it holds no tuple.
    pub fn parts(&mut self, f: &mut Function, value: Value) -> &[Value] {
        self.parts.entry(value).or_insert_with(|| {
            let ty = f.ty(value);
            let types = holders(ty, self.leaves).unwrap_or_else(|| (self.leaves)(ty));
            if types == [ty] {
                return smallvec![value];
            }
            let parts: Parts = types.into_iter().map(|ty| f.create_pending(ty)).collect();
            parts.iter().for_each(|&part| f.inherit_name(part, value));
            parts
        })
    }

    /// Appends to `block` a copy of `inst` for each part of `whole`, its result or an operand.
    pub fn repeat(&mut self, f: &mut Function, block: Block, inst: Inst, whole: Value) {
        // A size in bytes is that of the whole tuple, so each part works out its own.
        let (op, operands): (_, Parts) = match f.op(inst).meaning {
            Meaning::Memory(Memory::SizedSlot) => (&SLOT, counts(f, inst).into()),
            Meaning::Memory(Memory::SizedAlloc) => (&ALLOC, counts(f, inst).into()),
            _ => (f.op(inst), f.operands(inst).into()),
        };
        let results = Parts::from(f.results(inst));
        for index in 0..self.parts(f, whole).len() {
            let [operands, results] = [&operands, &results].map(|values| {
                let part = |&value: &Value| match self.parts(f, value) {
                    &[shared] => shared,
                    parts => parts[index],
                };
                values.iter().map(part).collect::<Parts>()
            });
            let (operands, attrs) = (&operands[..], f.attrs(inst).clone());
            let copy = f.add(block, NewInst { operands, attrs, ..NewInst::new(op, f.loc(inst)) });
            f.set_results(copy, &results);
        }
    }

    /// Stands in for `inst`, which picks a field of a tuple or of a pointer to one.
    pub fn pick(&mut self, f: &mut Function, inst: Inst) {
        let (whole, field) = (f.operands(inst)[0], f.attrs(inst).number(attr::FIELD));
        let tuple = f.ty(whole).cell().unwrap_or(f.ty(whole));
        let starts = self.starts.entry(tuple).or_insert_with(|| {
            let widths = tuple.as_tuple().into_iter().flatten().map(|&ty| (self.leaves)(ty).len());
            widths.scan(0, |next, width| Some(std::mem::replace(next, *next + width))).collect()
        });
        let start = starts[field.unwrap_or_default() as usize];
        let width = self.parts(f, f.result(inst)).len();
        let picked = Parts::from(&self.parts(f, whole)[start..start + width]);
        self.equate(f, f.result(inst), &picked);
    }

    /// Makes `values` the parts of `whole`.
    pub fn equate(&mut self, f: &mut Function, whole: Value, values: &[Value]) {
        let parts = Parts::from(self.parts(f, whole));
        parts.into_iter().zip(values).for_each(|(part, &value)| self.replaced.replace(part, value));
    }

    pub fn finish(mut self, f: &mut Function) {
        self.replaced.apply(f);
    }
}

/// If `ty` is a pointer or a buffer, a like one for each of the `leaves` of its cell.
pub fn holders(ty: Type, leaves: fn(Type) -> Vec<Type>) -> Option<Vec<Type>> {
    let holder = |element| match ty.as_buffer() {
        Some(buffer) => Type::new(&TypeData::Shaped(Shaped { element, ..buffer.clone() })),
        None => Type::pointer(element),
    };
    Some(leaves(ty.cell()?).into_iter().map(holder).collect())
}

/// The operands of an allocation that count its cells.
pub fn counts(f: &Function, inst: Inst) -> &[Value] {
    let is_sized =
        matches!(f.op(inst).meaning, Meaning::Memory(Memory::SizedSlot | Memory::SizedAlloc));
    &f.operands(inst)[usize::from(is_sized)..]
}

/// Splits some allocations of tuples, given all the `insts` that work on them. Tuples that are
/// loaded or stored stay whole for the rest of the function.
pub fn split_allocations(f: &mut Function, insts: &EntitySet<Inst>) {
    let mut splitter = Splitter::new(nested_fields);
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            let (meaning, loc) = (&f.op(inst).meaning, f.loc(inst));
            let address = insts.contains(inst).then(|| match meaning {
                _ if f.op(inst).allocates() => f.result(inst),
                Meaning::Memory(Memory::Store) => f.operands(inst)[1],
                _ => f.operands(inst)[0],
            });
            let is_of_tuple =
                |&address: &Value| f.ty(address).cell().and_then(Type::as_tuple).is_some();
            let Some(address) = address.filter(is_of_tuple) else {
                f.append(block, inst);
                continue;
            };
            match meaning {
                Meaning::Memory(Memory::Field) => splitter.pick(f, inst),
                Meaning::Memory(Memory::Load) => {
                    splitter.repeat(f, block, inst, address);
                    let tuple = f.result(inst);
                    let leaves = splitter.parts.remove(&tuple).unwrap_or_default();
                    pack(f, block, loc, tuple, &mut leaves.into_iter());
                }
                Meaning::Memory(Memory::Store) => {
                    let tuple = f.operands(inst)[0];
                    splitter.parts.insert(tuple, unpack(f, block, loc, tuple));
                    splitter.repeat(f, block, inst, address);
                    splitter.parts.remove(&tuple);
                }
                _ => splitter.repeat(f, block, inst, address),
            }
        }
    }
    splitter.finish(f);
}

fn nested_fields(ty: Type) -> Vec<Type> {
    ty.as_tuple()
        .map_or(vec![ty], |fields| fields.iter().copied().flat_map(nested_fields).collect())
}

/// Defines `tuple` from its `leaves`.
fn pack(
    f: &mut Function,
    block: Block,
    loc: Loc,
    tuple: Value,
    leaves: &mut impl Iterator<Item = Value>,
) {
    let mut operands = Parts::new();
    for &ty in f.ty(tuple).as_tuple().unwrap_or_default() {
        let inner = ty.as_tuple().map(|_| f.create_pending(ty));
        inner.iter().for_each(|&inner| pack(f, block, loc, inner, leaves));
        operands.extend(inner.or_else(|| leaves.next()));
    }
    let inst = f.add(block, NewInst { operands: &operands, ..NewInst::new(&TUPLE, loc) });
    f.set_results(inst, &[tuple]);
}

fn unpack(f: &mut Function, block: Block, loc: Loc, value: Value) -> Parts {
    let Some(fields) = f.ty(value).as_tuple() else { return smallvec![value] };
    let made_by = f.defining_inst(value).filter(|&inst| f.op(inst) == &TUPLE);
    let mut leaves = Parts::new();
    for (index, &ty) in fields.iter().enumerate() {
        let field = made_by.map(|tuple| f.operands(tuple)[index]).unwrap_or_else(|| {
            let attrs = Attrs::property(attr::FIELD, Attr::Number(index as u64, Type::I64));
            let extract = NewInst {
                operands: &[value],
                results: &[ty],
                attrs,
                ..NewInst::new(&EXTRACT, loc)
            };
            let extract = f.add(block, extract);
            f.result(extract)
        });
        leaves.extend(unpack(f, block, loc, field));
    }
    leaves
}
