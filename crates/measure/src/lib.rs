//! What `ovir bench` measures, and how it is saved, compared and shown.
//!
//! A [`Record`] is what one pipeline made of one program. [`Results`] holds many, gives their means,
//! and writes them as text, JSON, CSV or a page. `ovir::bench` makes the records.

mod baseline;
mod page;
mod record;
mod results;
mod stats;
pub mod suite;
mod table;
mod text;

pub use baseline::Comparison;
pub use record::{Ablation, Metric, Part, Record, Score};
pub use results::{Conflict, Loss, Mean, Results};
pub use stats::{Estimate, FEWEST_SAMPLES, Ratio};
pub use text::few_of;
