//! The built-in programs, which `ovir bench` runs when it is given no others.
//!
//! They read as a plain front end's output would, neither optimized nor padded. Each opens with a
//! line that says what it is and an `ARGS:` line of sizes, at which it executes 2 to 10 million ops.
//! The sizes are arguments of `main` so that no pipeline can fold the work away.

/// A program that is built into the binary.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub name: &'static str,
    /// The name, with the extension that tells its format.
    pub file_name: &'static str,
    pub text: &'static str,
}

macro_rules! programs {
    ($($name:literal.$extension:literal,)*) => {
        &[$(Program {
            name: $name,
            file_name: concat!($name, ".", $extension),
            text: include_str!(concat!("../suite/", $name, ".", $extension)),
        },)*]
    };
}

/// Every built-in program, in order of name.
pub static SUITE: &[Program] = programs! {
    "bellman-ford"."mlir",
    "blur"."mlir",
    "bytecode"."mlir",
    "chacha"."mlir",
    "closure-tree"."ovir",
    "crc32"."mlir",
    "edit-distance"."mlir",
    "fenwick"."ovir",
    "fir"."mlir",
    "fixed-point"."ovir",
    "hash-table"."mlir",
    "heapsort"."mlir",
    "inverses"."ovir",
    "k-means"."mlir",
    "knapsack"."bril",
    "knights"."mlir",
    "lorenz"."ovir",
    "maze"."bril",
    "merge-sort"."ovir",
    "morton"."mlir",
    "page-rank"."ovir",
    "pseudoprimes"."bril",
    "radix-sort"."mlir",
    "rising-run"."ovir",
    "sandpile"."ovir",
    "shell-sort"."bril",
    "simpson"."bril",
    "string-search"."bril",
    "takeuchi"."bril",
    "transducers"."ovir",
    "union-find"."bril",
    "walks"."mlir",
};
