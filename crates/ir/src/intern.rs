//! Process-wide interning of names and types.
//!
//! An interned item is a `&'static` that compares by address, so reading one needs no context.
//! Addresses differ from run to run: never sort by one, nor iterate over a map hashed by one.

use rustc_hash::{FxBuildHasher, FxHashSet};
use std::borrow::Borrow;
use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};
use std::thread::LocalKey;

const CACHE_SLOTS: usize = 1024;

/// A thread's recently seen items, which keep the shared table's lock off the hot path.
pub(crate) struct Cache<T: 'static>([Cell<Option<&'static T>>; CACHE_SLOTS]);

impl<T> Cache<T> {
    pub(crate) const fn new() -> Self {
        Self([const { Cell::new(None) }; CACHE_SLOTS])
    }
}

pub(crate) struct Interner<T: 'static> {
    table: Mutex<FxHashSet<&'static T>>,
    cache: &'static LocalKey<Cache<T>>,
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) const fn new(cache: &'static LocalKey<Cache<T>>) -> Self {
        Self { table: Mutex::new(FxHashSet::with_hasher(FxBuildHasher)), cache }
    }

    pub(crate) fn intern<K>(&self, key: &K) -> &'static T
    where
        K: ?Sized + Hash + Eq + ToOwned<Owned = T>,
        T: Borrow<K>,
    {
        let slot = FxBuildHasher.hash_one(key) as usize % CACHE_SLOTS;
        self.cache.with(|cache| {
            let cached = cache.0[slot].get().filter(|&item| T::borrow(item) == key);
            cached.unwrap_or_else(|| {
                let item = self.share(key.to_owned());
                cache.0[slot].set(Some(item));
                item
            })
        })
    }

    fn share(&self, item: T) -> &'static T {
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        table.get(&item).copied().unwrap_or_else(|| {
            let item = &*Box::leak(Box::new(item));
            table.insert(item);
            item
        })
    }
}

/// An interned string.
#[derive(Clone, Copy, Eq)]
pub struct Symbol(&'static String);

impl Symbol {
    pub fn new(text: &str) -> Self {
        thread_local!(static CACHE: Cache<String> = const { Cache::new() });
        static STRINGS: Interner<String> = Interner::new(&CACHE);
        Self(STRINGS.intern(text))
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.0, f)
    }
}
