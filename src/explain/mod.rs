//! Says why each finding is one, looks for a patch that mends its test, and measures what it does to real work.
//!
//! `run` makes one more build, in which `sites` watch values. `watched_build` runs a finding's tests there, with and
//! without the replacement, and `cause` names the [`Cause`] from the `calls` that they logged. `test_code` tells which
//! of those a test makes itself. `battery` tries generated inputs. `traces` compares what is printed and written, and
//! `privacy` hides secrets. `mend` writes assertions, `prove` keeps those that notice the replacement, and `plain_proof`
//! those that plain `cargo test` passes with.
//! `damage_run` runs the user's own command in the same build, and `damage` compares what it prints.

mod battery;
mod calls;
mod cause;
mod damage;
mod damage_run;
mod debug_text;
mod mend;
mod plain_proof;
mod privacy;
mod prove;
mod run;
mod sites;
mod test_code;
#[cfg(test)]
mod tests;
mod traces;
mod watched_build;
mod watcher;

#[cfg(test)]
pub use cause::Cause;
pub use run::{Wanted, explain};
