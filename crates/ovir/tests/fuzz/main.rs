//! The fuzzer finds what is planted for it, and nothing where nothing is.

mod command;
mod kernels;
mod planted;
