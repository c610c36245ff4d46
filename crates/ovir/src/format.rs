//! The formats that Ovir reads and writes.

use ovir_ir::{Native, Target};
use ovir_saturate::Measure;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, clap::ValueEnum)]
pub enum Format {
    /// Ovir's own dialects, in MLIR's syntax (.ovir)
    Ovir,
    /// Upstream MLIR (.mlir)
    Mlir,
    /// Bril text (.bril)
    Bril,
    /// Bril JSON (.json)
    BrilJson,
    /// LLVM IR of a whole program, for output only (.ll)
    Llvm,
    /// PTX of the tile kernels, for output only (.ptx)
    Ptx,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "ovir" => Some(Self::Ovir),
            "mlir" => Some(Self::Mlir),
            "bril" => Some(Self::Bril),
            "json" => Some(Self::BrilJson),
            "ll" => Some(Self::Llvm),
            "ptx" => Some(Self::Ptx),
            _ => None,
        }
    }

    /// What the format is called, if Ovir only writes it.
    pub fn output_only(self) -> Option<&'static str> {
        match self {
            Self::Llvm => Some("LLVM IR"),
            Self::Ptx => Some("PTX"),
            _ => None,
        }
    }

    pub fn is_bril(self) -> bool {
        matches!(self, Self::Bril | Self::BrilJson)
    }

    pub(crate) fn target(self) -> Arc<dyn Target> {
        match self {
            Self::Ovir | Self::Llvm | Self::Ptx => Arc::new(Native),
            Self::Mlir => Arc::new(ovir_mlir::Upstream),
            Self::Bril | Self::BrilJson => Arc::new(ovir_bril::Bril),
        }
    }

    /// Bril is judged by how many instructions run.
    pub(crate) fn default_measure(self) -> Measure {
        if self.is_bril() { Measure::Count } else { Measure::Latency }
    }
}
