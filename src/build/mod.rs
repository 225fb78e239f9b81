//! Builds the user's code once, with a switch in every function, and lists the tests of that build.
//!
//! `instrument` plans the edits, and `overlay` lays the edited files out for the compiler. `cargo` runs cargo in the
//! user's own workspace, where `shim` stands in for its tools. `suite` turns what was built into tests that can each
//! start alone. A [`Builder`] goes through all of that, and `repairing` steps down each edit that the compiler rejects.
//! Where no error says which edit is at fault, `halving` finds it.

mod builder;
pub mod cargo;
mod halving;
pub mod instrument;
mod overlay;
mod repairing;
pub mod shim;
pub mod suite;

pub use builder::{Builder, Built};
pub use repairing::SourceChanged;
