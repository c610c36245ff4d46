//! Ovir's opt-in rule packs and standard pipelines.
