//! Says why each finding is one, looks for a patch that mends its test, and measures what it does to real work.
//!
//! `run` makes one more build, in which `sites` watch values. `watched_build` runs a finding's tests there, with and
//! without the replacement, and `cause` names the [`Cause`] from the `calls` that they logged. `test_code` tells which
//! of those a test makes itself. `battery` tries generated inputs. `mend` writes assertions, and `prove` keeps those
//! that hold. `damage_run` runs the user's own command in the same build, and `damage` compares what it prints.

mod battery;
mod calls;
mod cause;
mod damage;
mod damage_run;
mod debug_text;
mod mend;
mod prove;
mod run;
mod sites;
mod test_code;
#[cfg(test)]
mod tests;
mod watched_build;
mod watcher;

#[cfg(test)]
pub use cause::Cause;
pub use run::{Wanted, explain};
