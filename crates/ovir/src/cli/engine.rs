//! The engines of `ovir run`.

use crate::{Error, JitKernels, Settings, Workbench};
use ovir_gpu::{Architecture, Cuda, Device, Kernels, Options, Simulator};
use ovir_interp::{Launcher, Limits};
use ovir_ir::Module;
use ovir_native::JitOptions;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// The reference interpreter, which checks every access to memory
    Interp,
    /// Native code from Cranelift, which checks none: a bad access may crash, or go unnoticed
    Jit,
    /// Kernels as a GPU's threads would run them, on the CPU, with a check for races
    GpuSim,
    /// Kernels on an NVIDIA GPU, through its driver
    Cuda,
}

impl Engine {
    /// What runs the kernels of `module` while its host code is interpreted, unless that is the
    /// interpreter too. The module is optimized, and still has its tiles.
    pub fn launcher(
        self,
        bench: &mut Workbench,
        module: &Module,
        limits: Limits,
        options: JitOptions,
        (settings, stages): (&Settings, Option<u32>),
    ) -> Result<Option<Box<dyn Launcher>>, Error> {
        let mut for_gpu = |architecture| -> Result<_, Error> {
            let compiler = bench.gpu(settings, Options { architecture, stages })?;
            Ok(Kernels::new(compiler, module.clone()))
        };
        Ok(match self {
            Self::Cuda => {
                let device = Device::open()?;
                let kernels = for_gpu(device.architecture)?;
                Some(Box::new(Cuda::new(device, kernels)))
            }
            Self::GpuSim => {
                Some(Box::new(Simulator { kernels: for_gpu(Architecture::Sm90)?, limits }))
            }
            Self::Interp => None,
            Self::Jit => Some(Box::new(JitKernels::new(bench, module, limits, options)?)),
        })
    }
}
