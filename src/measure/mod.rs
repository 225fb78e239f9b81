//! Runs tests, to fill an analysis with evidence.
//!
//! `baseline` runs each test unchanged, to learn what it reaches, and `screening` stops a run whose suite is not fit to
//! measure with. `trial` then runs tests with a switch on, and confirms each failure. `bodies` does both for whole
//! bodies, with what `earlier` runs have left, and `deep` does the same for small changes. `rebuild` uses no switch: it
//! really edits a copy, and runs plain `cargo test` there.

mod baseline;
pub mod bodies;
pub mod deep;
mod earlier;
mod functions;
mod inputs;
mod optimised;
pub mod rebuild;
mod records;
mod screening;
mod trial;

pub use baseline::{Baseline, BaselineStatus, Baselines, Grouping, run_unchanged};
pub use earlier::Earlier;
pub use inputs::check_inputs;
pub use trial::Search;
