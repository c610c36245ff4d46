//! Variables for a pass to use while it edits: it reads and writes them anywhere, and
//! [`resolve_variables`] then finds the parameters that this takes, on blocks and regions alike.

use crate::Flow;
use crate::ssa::{self, Access};
use indexmap::IndexSet;
use ovir_ir::{Builder, Function, Inst, Meaning, Op, OpDef, Type, Value};
use rustc_hash::FxBuildHasher;

static READ: OpDef = OpDef::new("variable.read", "", Meaning::Unknown);
static WRITE: OpDef = OpDef::new("variable.write", "", Meaning::Unknown);

/// A pending value, which is the first operand of each access and so survives copying.
#[derive(Clone, Copy)]
pub struct Variable(Value);

impl Variable {
    pub fn new(f: &mut Function, ty: Type) -> Self {
        Self(f.create_pending(ty))
    }

    /// One whose parameters get `name`.
    pub fn named(f: &mut Function, ty: Type, name: &str) -> Self {
        let variable = Self::new(f, ty);
        f.set_value_name(variable.0, name);
        variable
    }

    /// One with the type and the name of `value`.
    pub fn like(f: &mut Function, value: Value) -> Self {
        let variable = Self::new(f, f.ty(value));
        f.inherit_name(variable.0, value);
        variable
    }

    pub fn read(self, b: &mut Builder<'_>) -> Value {
        b.value(&READ, &[self.0], b.f.ty(self.0))
    }

    pub fn write(self, b: &mut Builder<'_>, value: Value) {
        b.inst(&WRITE, &[self.0, value], &[]);
    }
}

/// Whether `f` is a function in which variables can be used: no op that Ovir does not understand
/// has regions or successors.
pub fn is_transparent(f: &Function) -> bool {
    let is_understood = |inst| match f.op(inst).meaning {
        Meaning::Regions(_) | Meaning::Jump | Meaning::Branch | Meaning::Switch => true,
        Meaning::Function if inst == f.root() => true,
        _ => f.regions(inst).is_empty() && f.successors(inst).is_empty(),
    };
    f.entry(f.body()).is_some() && f.all_insts().all(is_understood)
}

/// Replaces every read by the value last written, or by an `undefined` one.
pub fn resolve_variables(f: &mut Function, undefined: Op) {
    let is_access = |f: &Function, inst: Inst| f.op(inst) == &READ || f.op(inst) == &WRITE;
    let accesses = f.walk().filter(|&inst| is_access(f, inst));
    let used: IndexSet<_, FxBuildHasher> = accesses.map(|inst| f.operands(inst)[0]).collect();
    if used.is_empty() {
        return;
    }
    let names: Vec<_> = used.iter().map(|&v| f.value_name(v).unwrap_or("").to_owned()).collect();
    let variable =
        |(&value, name)| ssa::Variable { ty: f.ty(value), name, home: ssa::Home::Nearest };
    let variables: Vec<_> =
        used.iter().zip(names.iter().map(String::as_str)).map(variable).collect();
    let access = |f: &Function, inst| {
        let index = used.get_index_of(f.operands(inst).first().filter(|_| is_access(f, inst))?)?;
        Some(f.operands(inst).get(1).map_or(Access::Read(index), |&v| Access::Write(index, v)))
    };
    let is_promoted = ssa::promote(f, &Flow::new(f), &variables, undefined, access);
    assert!(!is_promoted.contains(&false), "variables are used only in transparent functions");
}
