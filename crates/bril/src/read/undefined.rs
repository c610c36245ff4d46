//! Makes it a trap to use a variable that holds no value.
//!
//! In the IR, `core.undef` is merely some value. So wherever one can flow, a flag flows beside it
//! that says whether the real thing came instead, and each use expects that flag. A function whose
//! variables are all assigned before they are read gets nothing.

use super::{implicit_truth, trap};
use crate::opcode::Kind;
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_core::{basic, control};
use ovir_ir::{Block, Function, Inst, NewInst, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

/// The instructions of the SSA extension that deal in missing values.
#[derive(Default)]
pub struct Holes {
    undefs: EntitySet<Inst>,
    gets: EntitySet<Inst>,
}

impl Holes {
    pub fn note(&mut self, kind: Kind, inst: Inst) {
        match kind {
            Kind::Undef => self.undefs.insert(inst),
            Kind::Get => self.gets.insert(inst),
            _ => false,
        };
    }

    /// An unassigned variable may not be read at all, while the value of `undef` may be copied.
    pub fn guard(&self, f: &mut Function) {
        let holes = f.walk().filter(|&inst| f.op(inst) == &basic::UNDEF);
        let (undefs, unassigned): (Vec<_>, _) = holes.partition(|&inst| self.undefs.contains(inst));
        guard(f, &unassigned, false, |user, name| match self.gets.contains(user) {
            true => format!("`get` of `{name}` comes before any `set`"),
            false => format!("`{name}` is read before it is assigned"),
        });
        guard(f, &undefs, true, |_, name| format!("`{name}` is `undef`, which may only be copied"));
    }
}

/// Guards each use of a value that may be the result of one of `holes`.
fn guard(f: &mut Function, holes: &[Inst], may_copy: bool, why: impl Fn(Inst, &str) -> String) {
    if holes.is_empty() {
        return;
    }
    let is_copy = |f: &Function, inst| may_copy && f.op(inst) == &basic::ID;
    let loc = f.loc(f.root());
    let truths = [false, true].map(|truth| implicit_truth(f, truth, loc));
    let [no, yes] = truths.map(|inst| f.result(inst));

    let mut receivers = SecondaryMap::<Value, Vec<Value>>::new();
    for inst in f.walk() {
        if is_copy(f, inst) {
            receivers[f.operands(inst)[0]].push(f.result(inst));
        }
        for edge in f.transfer(inst).iter().flat_map(|transfer| &transfer.edges) {
            f.bindings(inst, edge).for_each(|(param, arg)| receivers[arg].push(param));
        }
    }

    let mut pending: Vec<_> = holes.iter().map(|&hole| f.result(hole)).collect();
    let mut flags: FxHashMap<_, _> = pending.iter().map(|&hole| (hole, no)).collect();
    // The parameters that got a flag, in the order of their flags.
    let mut flagged = SecondaryMap::<Block, Vec<Value>>::new();
    while let Some(value) = pending.pop() {
        let flag = flags[&value];
        for &receiver in &receivers[value] {
            flags.entry(receiver).or_insert_with(|| {
                pending.push(receiver);
                let ValueDef::Param(block) = f.def(receiver) else { return flag };
                flagged[block].push(receiver);
                let param = f.add_param(block, Type::I1);
                let name = format!("{}.defined", f.value_name(receiver).unwrap_or_default());
                f.set_value_name(param, &name);
                param
            });
        }
    }

    for (index, block) in f.walk_blocks().into_iter().enumerate() {
        let insts = f.take_insts(block);
        truths.iter().filter(|_| index == 0).for_each(|&truth| f.append(block, truth));
        for inst in insts {
            let used = if is_copy(f, inst) { Vec::new() } else { f.own_operands(inst).to_vec() };
            for (value, &flag) in used.into_iter().filter_map(|v| Some((v, flags.get(&v)?))) {
                let attrs = trap(&why(inst, f.value_name(value).unwrap_or_default()));
                let expect = NewInst::new(&control::EXPECT, f.loc(inst));
                f.add(block, NewInst { operands: &[flag], attrs, ..expect });
            }
            pass_flags(f, inst, &flagged, |arg| flags.get(&arg).copied().unwrap_or(yes));
            f.append(block, inst);
        }
    }
}

/// Gives the successors of `inst` the flags of what it passes to their `flagged` parameters.
fn pass_flags(
    f: &mut Function,
    inst: Inst,
    flagged: &SecondaryMap<Block, Vec<Value>>,
    flag_of: impl Fn(Value) -> Value,
) {
    if f.successors(inst).iter().all(|successor| flagged[successor.block].is_empty()) {
        return;
    }
    let mut operands = f.own_operands(inst).to_vec();
    for (block, args) in f.successor_args(inst) {
        let args = &f.operands(inst)[args];
        let passed: FxHashMap<_, _> = f.params(block).iter().zip(args).collect();
        operands.extend(args);
        operands.extend(flagged[block].iter().map(|param| flag_of(*passed[param])));
    }
    f.set_operands(inst, &operands);
    for successor in f.successors_mut(inst) {
        successor.arg_count += flagged[successor.block].len() as u32;
    }
}
