//! Fuzzing of pipelines and of other people's optimizers. `docs/fuzzing.md` is the manual.
//!
//! A [`Campaign`] makes programs, and an [`Oracle`] holds each one's [`Behaviour`] against that of
//! its optimized form. A [`Fault`] is then shrunk and laid to a pass or a rule, which makes it a
//! [`Finding`] of the [`Summary`].

mod behaviour;
mod campaign;
mod fault;
mod optimizer;
mod oracle;
mod summary;
mod triage;

pub use behaviour::Behaviour;
pub use campaign::{Campaign, Event, profile};
pub use fault::{Fault, Kind};
pub use optimizer::Optimizer;
pub(crate) use optimizer::{filter, try_out};
pub use oracle::{Effort, Gap, Oracle};
pub use summary::{Finding, Shard, Summary};
pub(crate) use triage::{format_name, size};
