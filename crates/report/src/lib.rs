//! What reports are made of: tables for a terminal or a page, charts, and the frame of a page.
//!
//! A page has no script, and its policy forbids any, along with every request. All text from the
//! input goes through [`Escaped`].

mod chart;
mod page;
mod table;
mod text;

pub use chart::{Bar, Chart, Panel, Scale};
pub use page::{Card, FIGURES, cards, document, section};
pub use table::Table;
pub use text::{Escaped, grouped, plural, printable};
