//! The dialect's rule files, built into the binary.

/// The name and text of each file.
pub static RULE_FILES: &[(&str, &str)] = &[];
