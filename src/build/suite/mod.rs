//! Artifacts -> Suite: every selected test, its type, and how to start it alone.

mod arguments;
mod commands;
mod doctest;
mod gather;
mod libtest;
mod nextest;
mod types;

pub use arguments::TestArguments;
pub use gather::{Gathering, TestChoice};

use crate::exec::Test;

#[derive(Debug, Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// Tests that fail before they start, such as doctests that do not compile, with the reason.
    pub broken: Vec<(String, String)>,
}
