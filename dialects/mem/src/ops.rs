//! The dialect's ops. [`Memory`] gives each one's operands.

use crate::syntax;
use ovir_ir::{Meaning, Memory, OpDef, ops};
use ovir_syntax::OPERAND_LIST;

const fn memory(name: &'static str, doc: &'static str, memory: Memory) -> OpDef {
    OpDef::new(name, doc, Meaning::Memory(memory))
}

ops! {
    SLOT = memory("mem.slot", "Allocates until the function returns.", Memory::Slot)
        .upstream("memref.alloca").interfaces(&[&syntax::ALLOC]);
    ALLOC = memory("mem.alloc", "Allocates on the heap.", Memory::Alloc)
        .cost(40).upstream("memref.alloc").interfaces(&[&syntax::ALLOC]);
    MSLOT = memory("mem.mslot", "A slot whose size in bytes is worked out.", Memory::SizedSlot)
        .interfaces(&[&syntax::SIZED_ALLOC]);
    MALLOC = memory("mem.malloc", "A heap allocation whose size in bytes is worked out.", Memory::SizedAlloc)
        .cost(40).interfaces(&[&syntax::SIZED_ALLOC]);
    FREE = memory("mem.free", "Frees a heap allocation.", Memory::Free)
        .cost(30).upstream("memref.dealloc").interfaces(&[&syntax::FREE]);
    GLOBAL = OpDef::new("mem.global", "Defines a buffer that lasts for the whole run.", Meaning::Global)
        .verify(ovir_syntax::check_form).upstream("memref.global").interfaces(&[&syntax::GLOBAL]);
    GET_GLOBAL = memory("mem.get_global", "The buffer of a global.", Memory::GlobalAddress)
        .upstream("memref.get_global").interfaces(&[&syntax::GET_GLOBAL]);
    LEA = memory("mem.lea", "Moves a pointer by a count of cells, possibly out of its allocation.", Memory::Offset)
        .interfaces(&[&syntax::LEA]);
    FIELD = memory("mem.field", "From a pointer to a tuple, a pointer to one of its fields.", Memory::Field)
        .interfaces(&[&syntax::FIELD]);
    LOAD = memory("mem.load", "Reads a cell.", Memory::Load)
        .cost(4).upstream("memref.load").interfaces(&[&syntax::LOAD]);
    STORE = memory("mem.store", "Writes a cell.", Memory::Store)
        .cost(4).upstream("memref.store").interfaces(&[&syntax::STORE]);
    COPY = memory("mem.copy", "Copies one buffer to another of the same shape.", Memory::Copy)
        .cost(40).upstream("memref.copy").interfaces(&[&syntax::COPY]);
    DIM = memory("mem.dim", "The size of a buffer in one dimension.", Memory::Dim)
        .upstream("memref.dim").interfaces(&[&syntax::DIM]);
    CAST = memory("mem.cast", "The same buffer, under a type that knows more or less of its shape.", Memory::Cast)
        .upstream("memref.cast").interfaces(&[&syntax::CAST]);
    BEGIN = memory("mem.begin", "A first token, for code that is handed none.", Memory::Begin)
        .cost(0).interfaces(&[&syntax::BEGIN]);
    REMEM = memory("mem.remem", "Does nothing, in the place of an effect that was removed.", Memory::Remem)
        .cost(0).interfaces(&[&ovir_core::syntax::NOP]);
    DISJOINT = memory("mem.disjoint", "In a rule's guard: two pointers name different cells.", Memory::Disjoint);
    PRINT = OpDef::new("mem.print", "Writes its operands on one line, separated by spaces.", Meaning::Print)
        .cost(100).interfaces(&[&OPERAND_LIST]);
}
