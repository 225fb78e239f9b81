//! Lists every selected test of a build, with its type and the command that starts it alone.
//!
//! `gather` collects the tests from `libtest`, `doctest` and `commands`, and lets `nextest` narrow them and set their
//! limits. `types` gives each test its type, and `arguments` holds the filters that the user wrote after `--`.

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
    pub nextest_left_out_tests: bool,
}
