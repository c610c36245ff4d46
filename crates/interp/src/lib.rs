//! Ovir's reference interpreter.
