//! Decides which tail calls may take over their frame. Every engine asks, so all run the same
//! programs in constant stack.

use ovir_alias::{Object, Places};
use ovir_flow::Flow;
use ovir_ir::{Function, Inst, Meaning, Memory, Module, Type, Value, attr};
use std::cell::OnceCell;

pub struct TailCalls<'a> {
    f: &'a Function,
    globals_hold_numbers: bool,
    /// Where the function's pointers point, if the address of one of its slots escapes.
    escapes: OnceCell<Option<Places>>,
}

impl<'a> TailCalls<'a> {
    /// Whether no global of `module` can lead to other memory.
    pub fn globals_hold_numbers(module: &Module) -> bool {
        let global_type = |inst| module.shell.attrs(inst).ty(attr::GLOBAL_TYPE);
        module.shell.walk().filter_map(global_type).all(holds_numbers)
    }

    pub fn new(f: &'a Function, globals_hold_numbers: bool) -> Self {
        Self { f, globals_hold_numbers, escapes: OnceCell::new() }
    }

    /// Whether `inst` is a tail call that cannot reach the slots of its function, which may
    /// therefore die before it.
    pub fn ends_frame(&self, inst: Inst) -> bool {
        let f = self.f;
        let is_apart = |places: &Places, value: Value| match places.object(value) {
            _ if f.ty(value).scalar().is_some() => true,
            _ if !holds_numbers(f.ty(value)) => false,
            Object::Private(maker) | Object::Escaped(maker) => !is_slot(f, maker),
            Object::Global(_) | Object::Argument => true,
            Object::Unknown => false,
        };
        // A callee reaches only what its operands and the globals lead to.
        let are_apart = |places| {
            self.globals_hold_numbers
                && f.operands(inst).iter().all(|&operand| is_apart(places, operand))
        };
        f.is_tail_call(inst)
            && self.escapes.get_or_init(|| escapes(f)).as_ref().is_none_or(are_apart)
    }
}

pub fn is_slot(f: &Function, inst: Inst) -> bool {
    matches!(f.op(inst).meaning, Meaning::Memory(Memory::Slot))
}

/// Whether `ty` is a pointer or a buffer whose cells lead nowhere further.
pub fn holds_numbers(ty: Type) -> bool {
    ty.cell().is_some_and(|cell| cell.scalar().is_some())
}

fn escapes(f: &Function) -> Option<Places> {
    let slots = || f.walk().filter(|&inst| is_slot(f, inst));
    slots().next()?;
    let places = Places::new(f, &Flow::new(f));
    let is_private = |slot| matches!(places.object(f.result(slot)), Object::Private(_));
    (!slots().all(is_private)).then_some(places)
}
