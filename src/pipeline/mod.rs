//! The order of the stages, and nothing else.
//!
//! `cli` hands in a [`Request`]. `run` reads the project, builds it and has each stage that was asked for fill in the
//! analysis. `conclude` then holds the verdicts against the gates, and saves them. Each stage gets only what it reads.

mod conclude;
mod defaults;
mod list;
mod request;
mod run;
mod run_flags;

pub use conclude::{Measured, Overall, merge};
pub use list::list;
pub use request::{Request, RunOptions};
pub use run::measure;
