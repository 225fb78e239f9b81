//! Turns verdicts into a pass or a failure.
//!
//! `rules` are pure, and say in words what fails. [`Gates`] joins them with the typed `options` and the `thresholds`. `accepted` is
//! the content of discover-accepted.toml, `file` reads that, `following` keeps its entries with their functions,
//! and `accept` rewrites it.

mod accept;
pub mod accepted;
mod file;
mod following;
mod gates;
mod options;
mod rules;
mod thresholds;

pub use accept::accept;
pub use file::{accepted_or_none, measured};
pub use gates::{Gates, restore_gates};
pub use options::GateOptions;
