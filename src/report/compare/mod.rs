//! Holds the saved run against a coverage export, to show line coverage beside checked line coverage. It does no I/O.
//!
//! `read` parses the text into an `export`. `paths` finds the workspace's files in that, and `fit` checks that they are
//! of the same sources. `owners` gives each line its functions, and `comparison` adds them up. `terminal` shows the
//! result, and `corrected` writes the export again without the hits of unchecked functions.

mod comparison;
pub mod corrected;
mod export;
mod fit;
mod owners;
mod paths;
mod read;
pub mod terminal;
#[cfg(test)]
mod testing;

pub use comparison::Comparison;
pub use paths::{Checkout, Matched, match_files};
pub use read::read;
