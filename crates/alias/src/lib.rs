//! Alias analysis: where each access to memory may point, and what each function may touch.

mod places;
mod summaries;

pub use places::{Base, Object, Place, Places};
pub use summaries::{Effects, Summaries};
