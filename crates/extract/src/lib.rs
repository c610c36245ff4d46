//! Extraction that counts shared work once. It knows nothing of Ovir's ops.
//!
//! Finding the cheapest acyclic choice of nodes is NP-hard, so there are three ways in:
//!
//! - [`improve`] searches locally from choices that the caller has. `saturate` gives it the source's.
//! - [`extract`] makes a few greedy starts of its own, and improves each in the same way.
//! - [`extract_exactly`] goes on from there with an integer program, under a budget.
//!
//! ```
//! let mut graph = ovir_extract::Graph::default();
//! graph.add_node(5.0, []);
//! graph.close_class();
//! // As a tree the first node of class 1 costs 11, but it pays for class 0 only once.
//! let shared = graph.add_node(1.0, [0, 0]);
//! graph.add_node(8.0, []);
//! graph.close_class();
//!
//! let best = ovir_extract::extract(&graph, &[1]).unwrap();
//! assert_eq!((best.choices[1], best.cost), (Some(shared), 6.0));
//! ```

mod bottom_up;
mod exact;
mod graph;
mod search;
mod serialized;
mod starts;

pub use exact::{DEFAULT_BUDGET, Exact, extract_exactly};
pub use graph::{Choices, Extraction, Graph};
pub use search::improve;
pub use serialized::Serialized;
pub use starts::{Endless, extract};
