//! Says why each finding is one, looks for a patch that mends its test, and measures what it does to real work.
//!
//! `run` makes one more build, the `watched_build`, in which `sites` watch values and `branches` are counted. `observing`
//! runs a finding's tests there, with and without the replacement, and `cause` names the [`Cause`] from the `calls` that
//! they logged. `test_code` tells which of those a test makes itself, and `trail` where a difference ends. `battery` tries
//! generated inputs. `traces` compares what is printed and written, and `privacy` hides secrets. `found` puts all that
//! together, in the words of `sentences`. `mend` writes assertions, `prove` keeps those that notice the replacement, and
//! `plain_proof` those that plain `cargo test` passes with.
//! `damage_run` runs the user's own command in the same build, and `damage` compares what it prints.

mod battery;
mod branches;
mod calls;
mod cause;
mod damage;
mod damage_run;
mod debug_text;
mod found;
mod mend;
mod observing;
mod plain_proof;
mod privacy;
mod prove;
mod run;
mod sentences;
mod sites;
mod test_code;
#[cfg(test)]
mod tests;
mod traces;
mod trail;
mod watched_build;
mod watcher;

#[cfg(test)]
pub use cause::Cause;
pub use run::{Wanted, explain};
