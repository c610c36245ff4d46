//! Ovir's passes, pipeline text and parallel pass manager.
