//! The memory operations that the sprint leaves, and the causes of bad accesses.

use super::Machine;
use crate::bytecode::{List, Reg, is_pointer};
use crate::heap::{Allocation, Handle, NULL, Request, Shape, Storage};
use crate::outcome::counted;
use crate::tail_calls::holds_numbers;
use crate::{Limit, Stop};
use ovir_ir::{
    Attr, DYNAMIC, Diagnostic, Inst, Loc, Meaning, Memory, SymbolDef, Type, Value, attr,
};

impl Machine<'_> {
    pub(super) fn perform_memory(&mut self, memory: Memory) -> Result<(), Stop> {
        let (f, inst) = self.current();
        let operands = f.operands(inst);
        let ty = || f.ty(f.result(inst));
        let result = match memory {
            Memory::Alloc => self.allocate(ty(), operands, Storage::Heap, self.loc())?,
            Memory::Slot => {
                let handle = self.allocate(ty(), operands, Storage::Slot, self.loc())?;
                self.slots.push((self.callers.len(), handle));
                handle
            }
            Memory::GlobalAddress => self.global(inst, ty())?,
            Memory::Cast => self.cast(operands[0], ty())?,
            Memory::Free => return self.free(operands[0]),
            Memory::Copy => return self.copy(operands[0], operands[1]),
            Memory::Load | Memory::Store | Memory::Offset | Memory::Dim => {
                unreachable!("these have bytecode")
            }
            _ => {
                return Err(Stop::CannotRun(ovir_ir::Diagnostic::new(
                    self.loc(),
                    format!("`{}` must be lowered to run", f.op(inst).name),
                )));
            }
        };
        // A new pointer's offset is 0. Any other value has one place, which is written last.
        let [first, second] = self.places(f.result(inst));
        self.registers[second] = 0;
        self.registers[first] = result;
        Ok(())
    }

    /// Allocates for a pointer or a buffer of type `ty`, whose dynamic sizes are `sizes`.
    fn allocate(
        &mut self,
        ty: Type,
        sizes: &[Value],
        storage: Storage,
        loc: Loc,
    ) -> Result<Handle, Stop> {
        let mut sizes = sizes.iter().map(|&size| self.read(size));
        let shape: Shape = match ty.as_buffer() {
            None => std::iter::once(sizes.next().unwrap_or(1)).collect(),
            Some(buffer) if buffer.layout.is_some() => {
                return Err(
                    self.cannot_run(format!("cannot allocate {ty}, which is not row-major"))
                );
            }
            Some(buffer) => {
                let size = |&size| if size == DYNAMIC { sizes.next() } else { Some(size as u64) };
                let shape =
                    buffer.shape.as_ref().and_then(|shape| shape.iter().map(size).collect());
                shape.ok_or_else(|| self.cannot_run(format!("the size of {ty} is not known")))?
            }
        };
        let least = i64::from(is_pointer(ty));
        if let Some(size) = shape.iter().map(|&size| size as i64).find(|&size| size < least) {
            return Err(Stop::bad_size(self.loc(), size, least));
        }
        let request = Request {
            shape,
            storage,
            is_strict: is_pointer(ty),
            holds_pointers: ty.cell().is_some_and(is_pointer),
            holds_handles: !holds_numbers(ty),
            loc,
        };
        self.heap.allocate(request).map_err(|_| self.limit(Limit::Memory))
    }

    /// The buffer of the global that `inst` names, which is made when it is first asked for.
    fn global(&mut self, inst: Inst, ty: Type) -> Result<Handle, Stop> {
        let shell = &self.program.module.shell;
        let global = match self.program.resolve(self.frame.code.function, inst, attr::GLOBAL_NAME) {
            Some(SymbolDef::Op(op)) if matches!(shell.op(op).meaning, Meaning::Global) => op,
            _ => return Err(self.cannot_run("cannot run the op that defines this global".into())),
        };
        if let Some(&handle) = self.globals.get(&global) {
            return Ok(handle);
        }
        let (attrs, loc) = (shell.attrs(global), shell.loc(global));
        let refuse = |why: &str| {
            self.cannot_run(why.into()).with_notes([(loc, "the global is here".into())])
        };
        let initial = match attrs.get(attr::INITIAL_VALUE) {
            Some(Attr::Elements(_, elements)) => &elements[..],
            Some(Attr::Unit) => &[],
            Some(_) => return Err(refuse("cannot read the initial value of this global")),
            None => return Err(refuse("this global is only declared, so it cannot be used")),
        };
        let storage = if attrs.has(attr::CONSTANT) { Storage::Constant } else { Storage::Global };
        let handle = self.allocate(ty, &[], storage, loc)?;
        let cells = self.heap.get_mut(handle).into_iter().flat_map(|buffer| &mut buffer.cells);
        cells.zip(initial.iter().cycle()).for_each(|(cell, &bits)| *cell = bits);
        self.globals.insert(global, handle);
        Ok(handle)
    }

    /// Why the current `dim` failed.
    pub(super) fn bad_dim(&self) -> Stop {
        let (f, inst) = self.current();
        let (buffer, dimension) = (f.operands(inst)[0], self.read(f.operands(inst)[1]) as i64);
        match self.known(buffer, "size of") {
            Ok(it) => self.misuse(it, format!("{} has no dimension {dimension}", describe(it))),
            Err(stop) => stop,
        }
    }

    fn cast(&self, value: Value, ty: Type) -> Result<Handle, Stop> {
        let wanted = ty.as_buffer().and_then(|buffer| buffer.shape.as_ref());
        let fits = |(&wanted, &size): (&i64, &u64)| wanted == DYNAMIC || wanted as u64 == size;
        // A cast reads no memory, so a dead or null buffer traps only once it is accessed.
        if let Some((wanted, buffer)) = wanted.zip(self.heap.get(self.read(value))) {
            let shape = &buffer.request.shape;
            if wanted.len() != shape.len() || !wanted.iter().zip(shape).all(fits) {
                return Err(
                    self.misuse(buffer, format!("cannot cast {} to {ty}", describe(buffer)))
                );
            }
        }
        Ok(self.read(value))
    }

    fn copy(&mut self, from: Value, to: Value) -> Result<(), Stop> {
        let (source, target) = (self.live(from, "copy from")?, self.writable(to, "copy to")?);
        if source.request.shape != target.request.shape {
            return Err(self.trap(format!(
                "cannot copy {} to {}",
                describe(source),
                describe(target)
            )));
        }
        self.heap.copy(self.read(from), self.read(to));
        Ok(())
    }

    fn free(&mut self, value: Value) -> Result<(), Stop> {
        let allocation = self.live(value, "free of")?;
        let why = match (allocation.request.storage, self.offset(value)) {
            (Storage::Heap, 0) => {
                self.heap.free(self.read(value), self.loc());
                return Ok(());
            }
            (Storage::Heap, at) => format!("free of a pointer to cell {at}, not to the first cell"),
            (Storage::Slot, _) => "free of a slot, which lasts until its function returns".into(),
            _ => "free of a global".into(),
        };
        Err(self.misuse(allocation, why))
    }

    pub(super) fn close(&mut self, dst: Reg, function: u32, captures: List) -> Result<(), Stop> {
        if self.heap.is_due_for_collection() {
            self.collect();
        }
        let (loc, regs) = (self.loc(), &self.registers[self.frame.base..]);
        let captures = self.frame.code.list(captures).iter().map(|&reg| regs[reg as usize]);
        let closure = self.heap.close(function, captures, loc);
        self.registers[self.frame.base + dst as usize] =
            closure.map_err(|_| self.limit(Limit::Memory))?;
        Ok(())
    }

    /// Frees the closures that are out of reach, and says if there were any.
    pub(super) fn collect(&mut self) -> bool {
        self.heap.collect(&self.registers[..self.frame.base + self.frame.code.frame_size as usize])
    }

    pub(super) fn release_slots(&mut self) {
        let (depth, loc) = (self.callers.len(), self.loc());
        while let Some((_, slot)) = self.slots.pop_if(|(owner, _)| *owner == depth) {
            self.heap.free(slot, loc);
        }
    }

    pub(super) fn check_leaks(&self, returned: Vec<Handle>) -> Result<(), Stop> {
        let mut leaks = self.heap.leaks(returned);
        let Some(leak) = leaks.next() else { return Ok(()) };
        let mut why = format!("memory leak: {} is never freed", describe(leak));
        if let others @ 1.. = leaks.count() {
            why += &format!(" ({} leaks in all)", others + 1);
        }
        Err(Stop::Trap(
            Diagnostic::new(leak.request.loc, why).note(self.loc(), "the run ends here"),
        ))
    }

    /// Why the current load or store failed.
    pub(super) fn bad_access(&self) -> Stop {
        let (f, inst) = self.current();
        let (place, verb, allocation) = match (&f.op(inst).meaning, f.operands(inst)) {
            (Meaning::Memory(Memory::Store), [_, place @ ..]) => {
                (place, "store to", self.writable(place[0], "store to"))
            }
            (_, place) => (place, "load from", self.live(place[0], "load from")),
        };
        let allocation = match allocation {
            Ok(allocation) => allocation,
            Err(stop) => return stop,
        };
        let (whole, offset) = (describe(allocation), self.offset(place[0]));
        let why = if !allocation.request.is_strict {
            let indices: Vec<_> = place[1..].iter().map(|&index| self.read(index) as i64).collect();
            format!("out of bounds: {verb} element {indices:?} of {whole}")
        } else if (0..allocation.cells.len() as i64).contains(&offset) {
            format!("load from cell {offset} of {whole}, which was never written")
        } else {
            format!("out of bounds: {verb} cell {offset} of {whole}")
        };
        self.misuse(allocation, why)
    }

    /// The allocation behind `value`, live or lately freed. `verb` starts the message if none is.
    fn known(&self, value: Value, verb: &str) -> Result<&Allocation, Stop> {
        let handle = self.read(value);
        self.heap.get(handle).ok_or_else(|| match handle {
            NULL if is_pointer(self.current().0.ty(value)) => {
                self.trap(format!("{verb} a null pointer"))
            }
            NULL => self.trap(format!("{verb} a null buffer")),
            _ => self.trap(format!("{verb} memory that is already freed")),
        })
    }

    fn live(&self, value: Value, verb: &str) -> Result<&Allocation, Stop> {
        let allocation = self.known(value, verb)?;
        let Some(freed_at) = allocation.freed_at else { return Ok(allocation) };
        let (what, end) = match allocation.request.storage {
            Storage::Slot => ("a slot whose function has returned", "it returned here"),
            _ => ("memory that is already freed", "freed here"),
        };
        Err(self.misuse(allocation, format!("{verb} {what}")).with_notes([(freed_at, end.into())]))
    }

    fn writable(&self, value: Value, verb: &str) -> Result<&Allocation, Stop> {
        let allocation = self.live(value, verb)?;
        match allocation.request.storage {
            Storage::Constant => Err(self.misuse(allocation, format!("{verb} a constant global"))),
            _ => Ok(allocation),
        }
    }

    /// A trap that points at where `allocation` was made.
    fn misuse(&self, allocation: &Allocation, why: String) -> Stop {
        let loc = Some(allocation.request.loc).filter(|&loc| loc != Loc::UNKNOWN);
        self.trap(why).with_notes(loc.map(|loc| (loc, "allocated here".into())))
    }
}

fn describe(allocation: &Allocation) -> String {
    match &allocation.request {
        Request { is_strict: true, shape, .. } => {
            format!("an allocation of {}", counted(shape[0] as usize, "cell"))
        }
        Request { shape, .. } => format!("a buffer of shape {shape:?}"),
    }
}
