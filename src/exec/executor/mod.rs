//! Runs one test at a time, in a clean place, a sandbox, and the turn that it needs.
//!
//! `proof` chooses the sandbox once for a run. `places` are the folders that tests may write to, and `areas` says which of
//! them a launcher opens. An [`Executor`] holds what the tests of one build share, and each [`Worker`] runs them one by one.

mod areas;
mod environment;
mod job_slots;
mod permits;
mod places;
mod proof;
mod services;
mod settings;
mod shared;
mod worker;

pub use places::Places;
pub use proof::{ROLE as PROOF_ROLE, choose_sandbox, try_to_harm};
pub use settings::{RunChoice, Settings};
pub use shared::Executor;
pub use worker::Worker;
