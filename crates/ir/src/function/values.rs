//! A function's values: their types, definitions and names.

use super::{Function, ValueData, ValueDef};
use crate::{Attr, Inst, Loc, Meaning, Type, Value, attr};

impl Function {
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// All that defines and uses `value` must change with it.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    pub fn types(&self, values: &[Value]) -> impl ExactSizeIterator<Item = Type> + Clone {
        values.iter().map(|&value| self.ty(value))
    }

    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    #[inline]
    pub fn defining_inst(&self, value: Value) -> Option<Inst> {
        match self.def(value) {
            ValueDef::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The bits of `value` if a constant op defines it. In a tile, each lane has those.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self.insts[self.defining_inst(value)?];
        match (&inst.op.meaning, &inst.attrs) {
            (Meaning::Constant, attrs) => match attrs.get(attr::VALUE)? {
                Attr::Number(bits, _) => Some(*bits),
                _ => None,
            },
            _ => None,
        }
    }

    /// The name that the source gave, without its sigil. Names are hints, and need not be unique.
    #[inline]
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.stored_name(&self.values[value].name)
    }

    #[inline]
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.values[value].name = self.store_name(name);
    }

    /// Gives `value` the name of `from`, unless it has one.
    pub fn inherit_name(&mut self, value: Value, from: Value) {
        if self.values[value].name.is_empty() {
            self.values[value].name = self.values[from].name.clone();
        }
    }

    pub fn value_loc(&self, value: Value) -> Loc {
        self.defining_inst(value).map_or(self.param_locs[value], |inst| self.loc(inst))
    }

    pub fn set_param_loc(&mut self, param: Value, loc: Loc) {
        self.param_locs[param] = loc;
    }

    /// A stand-in to use before a value exists, and later to replace by a
    /// [`Substitution`](crate::Substitution).
    pub fn create_pending(&mut self, ty: Type) -> Value {
        self.create_value(ty, ValueDef::Pending)
    }

    #[inline]
    pub(super) fn create_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push(ValueData { ty, def, name: 0..0 })
    }
}
