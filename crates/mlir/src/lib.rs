//! Upstream MLIR in and out for Ovir.
