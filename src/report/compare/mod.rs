//! The saved run + a coverage export -> line coverage beside checked line coverage. No I/O.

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
