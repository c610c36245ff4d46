//! Equality saturation for Ovir, on egg.
