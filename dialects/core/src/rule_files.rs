//! The dialect's rule files, built into the binary.

/// The name and text of each file.
pub static RULE_FILES: &[(&str, &str)] = &[
    ("core/algebra.rules", include_str!("../rules/algebra.rules")),
    ("core/bits.rules", include_str!("../rules/bits.rules")),
    ("core/shifts.rules", include_str!("../rules/shifts.rules")),
    ("core/comparisons.rules", include_str!("../rules/comparisons.rules")),
    ("core/selects.rules", include_str!("../rules/selects.rules")),
    ("core/casts.rules", include_str!("../rules/casts.rules")),
    ("core/minmax.rules", include_str!("../rules/minmax.rules")),
    ("core/division.rules", include_str!("../rules/division.rules")),
    ("core/float.rules", include_str!("../rules/float.rules")),
    ("core/chars.rules", include_str!("../rules/chars.rules")),
];
