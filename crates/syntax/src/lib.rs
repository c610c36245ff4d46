//! MLIR text in and out for Ovir, and the rendering of diagnostics.
