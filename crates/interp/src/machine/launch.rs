//! Moves allocations between the heap and the flat bytes that a [`Launcher`](crate::Launcher) sees.

use super::Machine;
use crate::bytecode::is_pointer;
use crate::heap::{Handle, Request, Storage};
use crate::launch::{cell_bytes, cells};
use crate::{Argument, Limit, Stop};
use ovir_ir::{Launches, Type, Value, attr};

/// The allocations of a launch, each with the type of the pointers into it.
type Allocations = Vec<(Handle, Type)>;

impl Machine<'_> {
    /// Has the launcher do the work of the current instruction, a call of a kernel's loop.
    pub(super) fn launch(&mut self) -> Result<(), Stop> {
        let (f, inst) = self.current();
        let callee = self.program.function(self.frame.code.function, inst, attr::CALLEE);
        let kernel = callee.and_then(|callee| self.program.kernel_of(callee as usize));
        let (sizes, args) = f.operands(inst).split_at(Launches::AXES);
        let grid = std::array::from_fn(|axis| self.read(sizes[axis]) as u32);
        if grid.iter().any(|size: &u32| size.cast_signed() <= 0) {
            return Ok(());
        }
        let mut allocations = Allocations::new();
        let args: Vec<_> = args.iter().map(|&arg| self.argument(arg, &mut allocations)).collect();
        let mut memory: Vec<_> = allocations.iter().map(|&it| self.bytes_of(it)).collect();
        let (launcher, kernel) = self.launcher.as_mut().zip(kernel).expect("it was compiled so");
        let launched = launcher.launch(kernel, grid, &args, &mut memory);
        launched.map_err(|stop| stop.with_notes([(f.loc(inst), "in this launch".into())]))?;
        allocations.into_iter().zip(&memory).for_each(|(it, bytes)| self.overwrite(it, bytes));
        Ok(())
    }

    /// Runs the function, which this machine was given no arguments for, on flat memory.
    pub fn run_trusted_on(
        &mut self,
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<(), Stop> {
        let (f, _) = self.current();
        let mut allocations = vec![None; memory.len()];
        let mut words = Vec::new();
        for (&arg, &ty) in args.iter().zip(f.signature().0) {
            match arg {
                Argument::Number(bits) => words.push(bits),
                Argument::Pointer { allocation, offset } => {
                    let (handle, _) = match allocations[allocation] {
                        Some(known) => known,
                        None => {
                            *allocations[allocation].insert(self.import(ty, &memory[allocation])?)
                        }
                    };
                    words.extend([handle, (offset / cell_bytes(ty) as i64) as u64]);
                }
            }
        }
        self.registers[..words.len()].copy_from_slice(&words);
        self.run()?;
        for (bytes, allocation) in memory.iter_mut().zip(allocations) {
            allocation.into_iter().for_each(|it| *bytes = self.bytes_of(it));
        }
        Ok(())
    }

    fn argument(&self, value: Value, allocations: &mut Allocations) -> Argument {
        let key @ (bits, ty) = (self.read(value), self.current().0.ty(value));
        if !is_pointer(ty) {
            return Argument::Number(bits);
        }
        let allocation = allocations.iter().position(|&known| known == key).unwrap_or_else(|| {
            allocations.push(key);
            allocations.len() - 1
        });
        let offset = self.offset(value).wrapping_mul(cell_bytes(ty) as i64);
        Argument::Pointer { allocation, offset }
    }

    fn import(&mut self, ty: Type, bytes: &[u8]) -> Result<(Handle, Type), Stop> {
        let request = Request {
            shape: std::iter::once((bytes.len() / cell_bytes(ty)) as u64).collect(),
            storage: Storage::Global,
            is_strict: true,
            holds_pointers: false,
            holds_handles: false,
            loc: ovir_ir::Loc::UNKNOWN,
        };
        let handle = self.heap.allocate(request).map_err(|_| self.limit(Limit::Memory))?;
        self.overwrite((handle, ty), bytes);
        Ok((handle, ty))
    }

    /// A null pointer, or one into freed memory, leads to no bytes.
    fn bytes_of(&self, (handle, ty): (Handle, Type)) -> Vec<u8> {
        let (cells, size) = (self.heap.get(handle).map_or(&[][..], |it| &it.cells), cell_bytes(ty));
        cells.iter().flat_map(|cell| cell.to_le_bytes().into_iter().take(size)).collect()
    }

    /// An engine does not say which cells it wrote, so all count as written.
    fn overwrite(&mut self, (handle, ty): (Handle, Type), bytes: &[u8]) {
        for (offset, bits) in (0..).zip(cells(bytes, ty)) {
            self.heap.store(handle, offset, bits);
        }
    }
}
