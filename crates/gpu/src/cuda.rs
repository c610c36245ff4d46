//! The engine that runs kernels on an NVIDIA GPU, through the driver that is installed.

mod driver;

use crate::{Architecture, Kernels, ptx};
use driver::{Driver, Loaded};
use indexmap::IndexMap;
use ovir_interp::{Argument, Launcher, Stop};
use ovir_ir::{Diagnostic, Loc};
use std::time::Duration;

/// The most blocks along the second and third axes of a grid.
const GRID_LIMIT: u32 = 65_535;

/// The first GPU of this machine.
pub struct Device {
    driver: Driver,
    pub architecture: Architecture,
}

impl Device {
    pub fn open() -> Result<Self, Diagnostic> {
        let unusable = |why| Diagnostic::new(Loc::UNKNOWN, format!("cannot use CUDA: {why}"));
        let driver = Driver::load().map_err(unusable)?;
        let architecture = match driver.generation().map_err(unusable)? {
            old @ ..8 => {
                return Err(unusable(format!("the GPU is of generation {old}, before sm_80")));
            }
            8 => Architecture::Sm80,
            _ => Architecture::Sm90,
        };
        Ok(Self { driver, architecture })
    }
}

pub struct Cuda {
    driver: Driver,
    kernels: Kernels,
    /// By the text of their PTX.
    loaded: IndexMap<String, Loaded>,
}

impl Cuda {
    /// `kernels` must be compiled for the [architecture](Device::architecture) of `device`.
    pub fn new(device: Device, kernels: Kernels) -> Self {
        Self { driver: device.driver, kernels, loaded: IndexMap::new() }
    }
}

impl Launcher for Cuda {
    fn launch(
        &mut self,
        name: &str,
        grid: [u32; 3],
        args: &[Argument],
        memory: &mut [Vec<u8>],
    ) -> Result<Duration, Stop> {
        let text = self.kernels.ptx(name, args).map_err(Stop::CannotRun)?;
        let kernel = self.kernels.get(name, args).map_err(Stop::CannotRun)?;
        let loc = kernel.function.loc(kernel.function.root());
        let cannot =
            |why| Stop::CannotRun(Diagnostic::new(loc, format!("cannot launch `@{name}`: {why}")));
        if grid[1..].iter().any(|&size| size > GRID_LIMIT) {
            return Err(cannot(format!(
                "a grid's axes 1 and 2 have at most {GRID_LIMIT} programs"
            )));
        }
        let driver = &self.driver;
        let function = match self.loaded.get(&text) {
            Some(&function) => function,
            None => driver.function(&text, &ptx::symbol(kernel), kernel).map_err(cannot)?,
        };
        self.loaded.insert(text, function);
        let buffers: Result<Vec<_>, _> = memory.iter().map(|bytes| driver.upload(bytes)).collect();
        let buffers = buffers.map_err(cannot)?;
        let word = |arg: &Argument| match *arg {
            Argument::Number(bits) => bits,
            Argument::Pointer { allocation, offset } => {
                buffers[allocation].address().wrapping_add_signed(offset)
            }
        };
        let failed = |why| {
            let hint = "`--engine gpu-sim` says where";
            Stop::Trap(Diagnostic::new(loc, format!("`@{name}` failed on the GPU: {why}; {hint}")))
        };
        let time = driver.run(function, grid, args.iter().map(word).collect()).map_err(failed)?;
        buffers
            .iter()
            .zip(memory)
            .try_for_each(|(buffer, bytes)| buffer.download(bytes))
            .map_err(cannot)?;
        Ok(time)
    }
}
