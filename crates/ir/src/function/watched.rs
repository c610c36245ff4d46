//! Notices that a function may have been edited, without a line in each method that edits.

use super::Function;
use std::ops::{Deref, DerefMut};

/// An arena that counts how often it has been borrowed mutably.
#[derive(Clone, Default)]
pub(super) struct Watched<T> {
    arena: T,
    borrows: u64,
}

impl<T> Deref for Watched<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.arena
    }
}

impl<T> DerefMut for Watched<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.borrows += 1;
        &mut self.arena
    }
}

impl Function {
    /// A number that rises whenever an instruction or a block may have changed.
    pub fn revision(&self) -> u64 {
        self.insts.borrows + self.blocks.borrows + self.regions.borrows
    }

    /// Whether one may have since [`Self::forget_edits`].
    pub fn is_edited(&self) -> bool {
        self.revision() != self.seen_revision
    }

    pub fn forget_edits(&mut self) {
        self.seen_revision = self.revision();
    }
}
