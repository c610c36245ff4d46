//! Bril in and out for Ovir.
