//! Artifacts -> Suite: every selected test, its type, and how to start it alone.

mod arguments;
mod commands;
mod doctest;
mod libtest;
pub mod nextest;
mod types;

pub use arguments::TestArguments;
pub use commands::commands;
pub use doctest::doctests;
pub use libtest::list;
pub use types::{FiltersetMembers, assign_types};

use crate::model::Test;

#[derive(Debug, Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// Tests that fail before they start, such as doctests that do not compile, with the reason.
    pub broken: Vec<(String, String)>,
}
