//! Makes one function agree with new signatures, its own and its callees'.
//!
//! Wherever values cross such a signature they are taken apart into their leaves, and put together
//! in the other shape. Then each extract of a tuple that meets it this way becomes the field itself,
//! and the tuples and extracts that this leaves unused go.

use crate::signatures::returns;
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_core::tuples::{EXTRACT, TUPLE};
use ovir_flow::Flow;
use ovir_ir::{Attr, Attrs, Block, Function, Inst, Loc, Meaning, NewInst, Port, Retyping};
use ovir_ir::{Substitution, Type, Value, attr};
use rustc_hash::FxHashMap;

/// `own` is the new type of `f`, and `calls` has that of the callee of each call that must change.
pub(super) fn regroup(
    f: &mut Function,
    own: Option<&Retyping>,
    calls: &FxHashMap<Inst, &Retyping>,
) {
    if own.is_none() && calls.is_empty() {
        return;
    }
    let mut exits = EntitySet::new();
    exits.extend(own.and_then(|_| returns(f)).into_iter().flatten());
    let (blocks, loc) = (f.walk_blocks(), f.loc(f.root()));
    let (made, replaced) = (EntitySet::new(), Substitution::default());
    let mut b = Builder { f, block: blocks[0], loc, made, replaced };
    for &block in &blocks {
        b.block = block;
        let insts = b.f.take_insts(block);
        if let Some(own) = own.filter(|_| block == blocks[0]) {
            let params = b.receive(b.f.params(block).to_vec(), &own.params);
            b.f.set_params(block, &params);
            own.apply(b.f, b.f.root());
        }
        for inst in insts {
            b.loc = b.f.loc(inst);
            let callee = calls.get(&inst);
            let exit = own.filter(|_| exits.contains(inst));
            if let Some(ports) = callee.map(|new| &new.params).or(exit.map(|new| &new.results)) {
                let types: Vec<_> = ports.iter().map(|port| port.ty).collect();
                let operands = b.convert(b.f.operands(inst).to_vec(), &types);
                b.f.set_operands(inst, &operands);
            }
            b.f.append(block, inst);
            if let Some(callee) = callee {
                let results = b.receive(b.f.results(inst).to_vec(), &callee.results);
                b.f.set_results(inst, &results);
                callee.apply(b.f, inst);
            }
        }
    }
    let spent = b.fold();
    remove_unused(f, &blocks, &spent);
}

struct Builder<'f> {
    f: &'f mut Function,
    block: Block,
    loc: Loc,
    /// The tuples and extracts that were added.
    made: EntitySet<Inst>,
    replaced: Substitution,
}

impl Builder<'_> {
    /// Gives a value for each of `ports`, and rebuilds the `old` values from those.
    fn receive(&mut self, old: Vec<Value>, ports: &[Port]) -> Vec<Value> {
        let value =
            |port: &Port| port.origin.map_or_else(|| self.f.create_pending(port.ty), |at| old[at]);
        let new: Vec<_> = ports.iter().map(value).collect();
        let types: Vec<_> = self.f.types(&old).collect();
        for (old, rebuilt) in old.into_iter().zip(self.convert(new.clone(), &types)) {
            self.f.inherit_name(rebuilt, old);
            self.replaced.replace(old, rebuilt);
        }
        new
    }

    /// The leaves of `values`, grouped as `types`.
    fn convert(&mut self, values: Vec<Value>, types: &[Type]) -> Vec<Value> {
        if self.f.types(&values).eq(types.iter().copied()) {
            return values;
        }
        let mut leaves = Vec::new();
        values.into_iter().for_each(|value| self.spread(value, &mut leaves));
        let mut leaves = leaves.into_iter();
        types.iter().map(|&ty| self.gather(ty, &mut leaves)).collect()
    }

    fn spread(&mut self, value: Value, leaves: &mut Vec<Value>) {
        let Some(fields) = self.f.ty(value).as_tuple() else { return leaves.push(value) };
        for (index, &ty) in (0..).zip(fields) {
            let attrs = Attrs::property(attr::FIELD, Attr::Number(index, Type::I64));
            let field = self
                .add(ty, NewInst { operands: &[value], attrs, ..NewInst::new(&EXTRACT, self.loc) });
            self.spread(field, leaves);
        }
    }

    fn gather(&mut self, ty: Type, leaves: &mut impl Iterator<Item = Value>) -> Value {
        let Some(fields) = ty.as_tuple() else {
            return leaves.next().expect("both shapes have the same leaves");
        };
        let operands: &Vec<_> = &fields.iter().map(|&field| self.gather(field, leaves)).collect();
        self.add(ty, NewInst { operands, ..NewInst::new(&TUPLE, self.loc) })
    }

    fn add(&mut self, ty: Type, new: NewInst<'_>) -> Value {
        let inst = self.f.add(self.block, NewInst { results: &[ty], ..new });
        self.made.insert(inst);
        self.f.result(inst)
    }

    /// Replaces each extract of a tuple, if either is new. Gives the ops that should go if unused.
    fn fold(self) -> EntitySet<Inst> {
        let Self { f, made, mut replaced, .. } = self;
        let flow = Flow::new(f);
        let unreachable = flow.segments().filter(|&segment| !flow.is_reachable(segment));
        let order = flow.reverse_postorder().iter().copied().chain(unreachable);
        let order: Vec<_> = order.flat_map(|segment| flow.insts(f, segment)).copied().collect();
        let mut spent = EntitySet::new();
        for inst in order {
            let is_extract = matches!(f.op(inst).meaning, Meaning::Extract);
            // An extract with a name is what is left of a parameter, which `flat` can bring back.
            if made.contains(inst) && !(is_extract && f.value_name(f.result(inst)).is_some()) {
                spent.insert(inst);
            }
            if !is_extract || f.attrs(inst).is_annotated() {
                continue;
            }
            let source = f.defining_inst(replaced.resolve(f.operands(inst)[0]));
            let tuple = source.filter(|&def| {
                matches!(f.op(def).meaning, Meaning::Tuple) && !f.attrs(def).is_annotated()
            });
            let meets = |&tuple: &Inst| made.contains(inst) || made.contains(tuple);
            if let Some((tuple, index)) = tuple.filter(meets).zip(f.attrs(inst).number(attr::FIELD))
            {
                let field = replaced.resolve(f.operands(tuple)[index as usize]);
                f.inherit_name(field, f.result(inst));
                replaced.replace(f.result(inst), field);
                spent.extend([inst, tuple]);
            }
        }
        replaced.apply(f);
        spent
    }
}

/// Removes those of `spent` that nothing uses, or only others that are removed.
fn remove_unused(f: &mut Function, blocks: &[Block], spent: &EntitySet<Inst>) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    f.walk().flat_map(|inst| f.operands(inst)).for_each(|&value| uses[value] += 1);
    let mut pending: Vec<_> = spent.iter().filter(|&inst| uses[f.result(inst)] == 0).collect();
    while let Some(inst) = pending.pop() {
        for &operand in f.operands(inst) {
            uses[operand] -= 1;
            pending.extend(
                f.defining_inst(operand).filter(|&def| spent.contains(def) && uses[operand] == 0),
            );
        }
    }
    let mut gone = EntitySet::new();
    gone.extend(spent.iter().filter(|&inst| uses[f.result(inst)] == 0));
    blocks.iter().for_each(|&block| f.retain_insts(block, |inst| !gone.contains(inst)));
}
