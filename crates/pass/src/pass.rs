//! What a pass is.

use crate::Stats;
use ovir_alias::Summaries;
use ovir_ir::{Diagnostic, Function, Module};

/// Whether a pass changed the program. `fixpoint` stops when none did, so this must be exact.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[must_use]
pub enum Changed {
    #[default]
    No,
    Yes,
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Self::Yes } else { Self::No }
    }
}

impl std::ops::BitOr for Changed {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        if self == Self::Yes { self } else { other }
    }
}

impl std::ops::BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

type Run<T> = Box<dyn Fn(&mut T, &mut Stats) -> Result<Changed, Diagnostic> + Send + Sync>;

type Refine =
    Box<dyn Fn(&mut Function, &Summaries, &mut Stats) -> Result<Changed, Diagnostic> + Send + Sync>;

pub enum Pass {
    /// Sees one function, and so runs on many at once. It also gets the module's shell.
    Function(Run<Function>),
    /// A function pass that gives its function no new effect, and so may rely on what was known
    /// of every function's effects before it started.
    Refining(Refine),
    Module(Run<Module>),
}

impl Pass {
    pub fn function(
        run: impl Fn(&mut Function, &mut Stats) -> Result<Changed, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        Self::Function(Box::new(run))
    }

    pub fn refining(
        run: impl Fn(&mut Function, &Summaries, &mut Stats) -> Result<Changed, Diagnostic>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::Refining(Box::new(run))
    }

    pub fn module(
        run: impl Fn(&mut Module, &mut Stats) -> Result<Changed, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        Self::Module(Box::new(run))
    }
}
