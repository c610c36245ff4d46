//! The one way to change a function's type, which keeps the attributes of its parameters and
//! results with what they describe.

use crate::{Attr, Attrs, Function, Inst, Meaning, Type, attr};

/// A parameter or a result of a new type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Port {
    pub ty: Type,
    /// Its place in the old type, unless it is new.
    pub origin: Option<usize>,
}

impl Port {
    pub fn new(ty: Type) -> Self {
        Self { ty, origin: None }
    }

    /// A port for each of the old `types`.
    pub fn kept(types: &[Type]) -> impl Iterator<Item = Self> {
        types.iter().enumerate().map(|(index, &ty)| Self { ty, origin: Some(index) })
    }
}

/// A function's new type, and how it comes from the old one.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Retyping {
    pub params: Vec<Port>,
    pub results: Vec<Port>,
}

impl Retyping {
    pub fn ty(&self) -> Type {
        let types = |ports: &[Port]| ports.iter().map(|port| port.ty).collect();
        Type::function(types(&self.params), types(&self.results))
    }

    /// Updates the attributes of `inst`, which is the function's [root](Function::root) or a call
    /// of it. The values that are passed and received are left to the pass.
    pub fn apply(&self, f: &mut Function, inst: Inst) {
        let attrs = align(f.attrs(inst).clone(), attr::ARG_ATTRS, &self.params);
        let mut attrs = align(attrs, attr::RES_ATTRS, &self.results);
        if matches!(f.op(inst).meaning, Meaning::Function) {
            attrs = attrs.with(attr::FUNCTION_TYPE, Attr::Type(self.ty()));
        }
        f.set_attrs(inst, attrs);
    }
}

fn align(attrs: Attrs, name: &'static str, ports: &[Port]) -> Attrs {
    const EMPTY: Attr = Attr::Dictionary(Attrs::EMPTY);
    let Some(Attr::Array(old)) = attrs.get(name) else { return attrs };
    let of = |port: &Port| port.origin.and_then(|index| old.get(index)).cloned().unwrap_or(EMPTY);
    match ports.iter().all(|port| of(port) == EMPTY) {
        true => attrs.without(name),
        false => attrs.with(name, Attr::Array(ports.iter().map(of).collect())),
    }
}
