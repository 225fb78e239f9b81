//! Finds the functions that your tests run but do not check.
//!
//! This library is the program behind `cargo discover`. Its interface is the command line and the
//! JSON report; `docs/architecture.md` describes the stages.

// What the stages share.
mod failure;
mod files;
mod model;
mod parallel;
mod process;
mod store;

// The stages.
mod analysis;
mod baseline;
mod compare;
mod compile;
mod config;
mod deep;
mod diff;
mod executor;
mod explain;
mod gate;
mod instrument;
mod mirror;
mod rebuild;
mod report;
mod reuse;
mod scan;
mod select;
mod suite;
mod trial;
mod verdict;
mod workspace;

// What runs inside cargo's tools and the user's tests.
mod runtime;
mod shim;

// What calls the stages.
mod cli;
mod engine;

/// Runs `cargo discover` with the arguments of this process, and returns its exit code.
///
/// Call it from `main`, and do nothing else there: the program starts copies of itself as helpers.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
