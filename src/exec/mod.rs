//! Runs one test at a time, safely, and says what it did.
//!
//! A [`Test`] says what to start, [`Conditions`] say how, and a [`Run`] is what came of it. `executor` gives each run
//! its folders, its sandbox and its turn, and `process` holds all platform code under that. On Linux each run leaves a
//! [`Footprint`], from which the test's [`Room`] and its turns follow. `mirror` makes the copy of
//! the workspace. `libtest` is the only reader of the harness's output, and `reading` judges a run with its help.
//! Nothing here knows what a function or a replacement is.

pub mod executor;
mod footprint;
pub mod libtest;
pub mod mirror;
pub mod process;
pub mod reading;
mod rooms;
mod run;
mod test;

pub use footprint::*;
pub use rooms::*;
pub use run::*;
pub use test::*;
