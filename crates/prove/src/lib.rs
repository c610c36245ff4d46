//! Tests Ovir's rewrite rules against the meanings of their ops.
