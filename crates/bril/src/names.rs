//! Names that are distinct, and that Bril's grammar admits.

use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The names in use, each with the last suffix that was tried on it.
#[derive(Default)]
pub struct Names<'a>(FxHashMap<Cow<'a, str>, u32>);

impl<'a> Names<'a> {
    /// `wanted` if it is free, else that with a suffix such as `.1`.
    pub fn unique(&mut self, wanted: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        let wanted = wanted.into();
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let suffix = self.0.entry(wanted.clone()).or_default();
            *suffix += 1;
            name = format!("{wanted}.{suffix}").into();
        }
        self.0.insert(name.clone(), 0);
        name
    }

    /// A free name as close to `hint` as the grammar allows.
    pub fn identifier(&mut self, hint: &'a str) -> Cow<'a, str> {
        let starts = |c: char| c.is_ascii_alphabetic() || c == '_' || c == '%';
        let is_foreign = |c: char| !starts(c) && !c.is_ascii_digit() && c != '.';
        match (hint.starts_with(starts), hint.contains(is_foreign)) {
            (true, false) => self.unique(hint),
            (true, true) => self.unique(hint.replace(is_foreign, "_")),
            (false, _) => self.unique(format!("_{}", hint.replace(is_foreign, "_"))),
        }
    }
}
