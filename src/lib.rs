//! Finds the functions that your tests run but do not check.
//!
//! This library is the program behind `cargo discover`. Its interface is the command line and the
//! JSON report; `docs/architecture.md` describes the stages.

// Plumbing that knows nothing of the product.
mod events;
mod failure;
mod files;
mod hash;
mod parallel;
mod words;

// Each folder may use only those above it.
mod runtime;

mod source;

mod exec;

mod build;

mod results;

mod measure;

mod explain;

mod ratio;
mod report;

mod pipeline;

mod cli;

/// Runs `cargo discover` with the arguments of this process, and returns its exit code.
///
/// Call it from `main`, and do nothing else there: the program starts copies of itself as helpers.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
