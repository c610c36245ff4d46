//! The dialect's ops. [`Memory`] gives each one's operands.

use ovir_ir::{Meaning, Memory, OpDef, ops};

const fn memory(name: &'static str, doc: &'static str, memory: Memory) -> OpDef {
    OpDef::new(name, doc, Meaning::Memory(memory))
}

ops! {
    SLOT = memory("mem.slot", "Allocates until the function returns.", Memory::Slot)
        .upstream("memref.alloca");
    ALLOC = memory("mem.alloc", "Allocates on the heap.", Memory::Alloc)
        .cost(40).upstream("memref.alloc");
    FREE = memory("mem.free", "Frees a heap allocation.", Memory::Free)
        .cost(30).upstream("memref.dealloc");
    GLOBAL = OpDef::new("mem.global", "Defines a buffer that lasts for the whole run.", Meaning::Global)
        .upstream("memref.global");
    GET_GLOBAL = memory("mem.get_global", "The buffer of a global.", Memory::GlobalAddress)
        .upstream("memref.get_global");
    LEA = memory("mem.lea", "Moves a pointer by a count of cells, possibly out of its allocation.", Memory::Offset);
    LOAD = memory("mem.load", "Reads a cell.", Memory::Load)
        .cost(4).upstream("memref.load");
    STORE = memory("mem.store", "Writes a cell.", Memory::Store)
        .cost(4).upstream("memref.store");
    COPY = memory("mem.copy", "Copies one buffer to another of the same shape.", Memory::Copy)
        .cost(40).upstream("memref.copy");
    DIM = memory("mem.dim", "The size of a buffer in one dimension.", Memory::Dim)
        .upstream("memref.dim");
    CAST = memory("mem.cast", "The same buffer, under a type that knows more or less of its shape.", Memory::Cast)
        .upstream("memref.cast");
    PRINT = OpDef::new("mem.print", "Writes its operands on one line, separated by spaces.", Meaning::Print)
        .cost(100);
}
