//! Control-flow clean-up and dead-code removal for Ovir.
