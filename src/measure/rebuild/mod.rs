//! The slow truth: really replaces a body in a copy of the workspace, and runs plain `cargo test` there.
//!
//! `unswitched` does that for the functions that no switch can reach, and `verify` to audit the verdicts of a run. Both
//! take their evidence from `judge`.

mod edits;
mod judge;
mod plain_cargo;
mod transcript;
mod unswitched;
mod verify;

pub use plain_cargo::PlainCargo;
pub use unswitched::measure;
pub use verify::{Agreement, Audit, sample, verify};
