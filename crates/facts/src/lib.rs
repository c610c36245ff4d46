//! Known bits and ranges over Ovir's primitives.
