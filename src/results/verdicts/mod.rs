//! The verdicts that follow from an analysis, as typed values. They decide what is tried, gated and explained.
//!
//! [`judge`] makes them, without any I/O, and [`read_back`] goes the other way. [`Verdicts`] holds a whole run: each
//! `function`, its small changes (`change`), the `trial` that each verdict rests on, and the totals in `summary`.

mod change;
mod function;
mod gate;
mod judge;
mod read_back;
mod summary;
#[cfg(test)]
mod tests;
mod trial;
mod whole;

pub use change::{ChangeStatus, JudgedChange};
pub use function::{JudgedFunction, TriedValue, Verdict};
pub use gate::{GateResult, GateRule};
pub use judge::{function as judge_function, judge, unchecked_functions};
pub use read_back::read_back;
pub use summary::{Depth, LineCoverage, Summary};
pub use trial::{Trial, TrialResult};
pub use whole::Verdicts;
