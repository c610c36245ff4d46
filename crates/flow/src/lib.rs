//! Ovir's control-flow view: dominance, loops, SSA construction and placement.
