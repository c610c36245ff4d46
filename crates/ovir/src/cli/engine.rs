//! The engines of `ovir run`.

use crate::{Error, JitKernels, Workbench};
use ovir_interp::{Launcher, Limits};
use ovir_ir::Module;
use ovir_native::JitOptions;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// The reference interpreter, which checks every access to memory
    Interp,
    /// Native code from Cranelift, which checks none: a bad access may crash, or go unnoticed
    Jit,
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
    ) -> Result<Option<Box<dyn Launcher>>, Error> {
        Ok(match self {
            Self::Interp => None,
            Self::Jit => Some(Box::new(JitKernels::new(bench, module, limits, options)?)),
        })
    }
}
