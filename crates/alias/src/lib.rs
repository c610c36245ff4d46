//! Alias analysis: where each access to memory may point, and what each function may touch.

mod certainty;
mod clobbers;
mod effects;
mod places;
mod recency;
mod summaries;

pub use certainty::{Certainty, Sure};
pub use clobbers::{Clobbers, Dependence, State};
pub use effects::{Effects, may_meet_hazard};
pub use places::{Base, Object, Place, Places};
pub use recency::{Recency, Stamp};
pub use summaries::Summaries;
