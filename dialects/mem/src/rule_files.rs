//! The dialect's rule files, built into the binary.

/// The name and text of each file.
pub static RULE_FILES: &[(&str, &str)] = &[
    ("mem/forwarding.rules", include_str!("../rules/forwarding.rules")),
    ("mem/addresses.rules", include_str!("../rules/addresses.rules")),
];
