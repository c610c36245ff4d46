//! The latest of a run of accesses that may overlap a place, in constant time.
//!
//! An access overlaps a place if it has the same base and offset, or the same object and another
//! base, or another object that may be the same one. Each of those has its own entry. For "another
//! base" it is enough to keep an object's last access and its last one with a different base.

use crate::{Base, Object, Place};
use rustc_hash::FxHashMap;

/// When an access happened. Later ones have higher stamps.
pub type Stamp = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Cell(Base, &'a [u64]),
    Object(Object),
    Escaped,
    Globals,
    /// Whatever overlaps every place.
    Barrier,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    last: Stamp,
    last_base: Option<Base>,
    last_with_other_base: Stamp,
}

#[derive(Default)]
pub struct Recency<'a> {
    entries: FxHashMap<Key<'a>, Entry>,
    undo: Vec<(Key<'a>, Entry)>,
}

impl<'a> Recency<'a> {
    pub fn record(&mut self, place: &'a Place, stamp: Stamp) {
        self.record_in(place.object, place.base, stamp);
        if let Some(base) = place.base {
            self.set(Key::Cell(base, &place.offset), None, stamp);
        }
    }

    /// Records an access to any part of `object`.
    pub fn record_anywhere(&mut self, object: Object, stamp: Stamp) {
        self.record_in(object, None, stamp);
    }

    /// Records an access that overlaps every place, private ones too.
    pub fn record_barrier(&mut self, stamp: Stamp) {
        self.set(Key::Barrier, None, stamp);
    }

    fn record_in(&mut self, object: Object, base: Option<Base>, stamp: Stamp) {
        self.set(Key::Object(object), base, stamp);
        match object {
            Object::Escaped(_) => self.set(Key::Escaped, None, stamp),
            Object::Global(_) => self.set(Key::Globals, None, stamp),
            _ => {}
        }
    }

    fn set(&mut self, key: Key<'a>, base: Option<Base>, stamp: Stamp) {
        let entry = self.entries.entry(key).or_default();
        self.undo.push((key, *entry));
        if base != entry.last_base {
            entry.last_with_other_base = entry.last;
        }
        (entry.last, entry.last_base) = (stamp, base);
    }

    /// The stamp of the latest access that may overlap `place`, or 0.
    pub fn latest(&self, place: &'a Place) -> Stamp {
        let entry = |key| self.entries.get(&key).copied().unwrap_or_default();
        let own = entry(Key::Object(place.object));
        let within = match place.base {
            Some(base) if own.last_base == place.base => {
                own.last_with_other_base.max(entry(Key::Cell(base, &place.offset)).last)
            }
            _ => own.last,
        };
        let (unknown, argument) = (Key::Object(Object::Unknown), Key::Object(Object::Argument));
        let others: &[Key<'_>] = match place.object {
            Object::Private(_) => &[Key::Barrier],
            Object::Escaped(_) => &[Key::Barrier, unknown],
            Object::Global(_) => &[Key::Barrier, unknown, argument],
            Object::Argument => &[Key::Barrier, unknown, Key::Globals],
            Object::Unknown => &[Key::Barrier, argument, Key::Globals, Key::Escaped],
        };
        others.iter().map(|&key| entry(key).last).fold(within, Stamp::max)
    }

    /// A point to come back to.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    /// Forgets all that was recorded since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        self.entries.extend(self.undo.drain(mark..).rev());
    }
}
