//! Decides whether a test's failures were caused by the replacement.
//!
//! A test that fails by chance, at whatever rate, gives its failures only with the replacement with at most a certain
//! probability. We run it again, with the replacement or without, until that is below a bar.

use std::sync::Arc;
use std::time::Duration;

use super::roster::{Reaching, Roster};
use super::tuning::*;
use crate::exec::FailureKind;
use crate::source::{Place, SkipReason};

/// A test that has not simply passed with a replacement.
#[derive(Debug, Default)]
pub struct Suspect {
    pub test: Reaching,
    /// How it last failed, alone and on the user's own profile.
    pub failure: Option<(FailureKind, Option<Place>)>,
    /// Its runs with the replacement that failed, that passed, and that did not come to the replacement.
    pub failures: u32,
    pub passes: u32,
    pub misses: u32,
    /// Whether one failure is enough, since the test would never end, or is known to notice this function.
    pub needs_one_failure: bool,
    /// Whether an earlier run has confirmed this very failure.
    pub is_proven: bool,
    /// How often the test had passed when it first failed. A later pass shows that it still works.
    pub passes_before: u32,
    /// The tests of the shortcut that it first failed in, until that is known not to be the cause.
    pub shortcut: Option<Arc<[Reaching]>>,
    /// Of its last run.
    pub duration: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Need {
    /// Another run with the replacement.
    Repeat,
    /// The shortcut once more, without the replacement.
    Replay,
    /// A pass of the test, with any replacement or none.
    Pass,
    Nothing(Conclusion),
}

#[derive(Debug, PartialEq)]
pub enum Conclusion {
    Noticed,
    Passed,
    NoEvidence(SkipReason),
}

/// The highest probability, over all rates of failing by chance, that every failure falls among the runs with the
/// replacement. `wavers` are the passes among those, and `passes` are all that the test has had.
pub fn chance(failures: u32, wavers: u32, passes: u32) -> f64 {
    let rate = f64::from(failures) / f64::from(failures + passes);
    let orders: f64 = (1..=wavers)
        .map(|count| f64::from(failures + count) / f64::from(count))
        .product();
    orders * rate.powf(failures.into()) * (1.0 - rate).powf(passes.into())
}

impl Suspect {
    pub fn need(&self, roster: &Roster) -> Need {
        let test = self.test.0;
        if let Some(reason) = roster.status(test).silence() {
            return Need::Nothing(Conclusion::NoEvidence(reason));
        }
        if self.misses >= MOST_MISSES {
            return Need::Nothing(Conclusion::NoEvidence(SkipReason::UnheardTests));
        }
        if self.failures == 0 {
            return if self.passes > 0 {
                Need::Nothing(Conclusion::Passed)
            } else {
                Need::Repeat
            };
        }
        if self.passes >= MOST_WAVERS {
            // Without footprints, a neighbour may have had its port. Every later run was alone.
            let has_met_a_neighbour = self.failures == 1 && !roster.support.is_watched;
            return Need::Nothing(if has_met_a_neighbour {
                Conclusion::Passed
            } else {
                Conclusion::NoEvidence(SkipReason::FlakyTests)
            });
        }
        let Some((cause, _)) = &self.failure else {
            return if self.passes > 0 && self.shortcut.is_some() {
                Need::Replay
            } else {
                Need::Repeat
            };
        };
        let passes = roster[test].passes;
        let is_steady = self.passes == 0 && !roster[test].is_doubted;
        if is_steady && self.is_proven {
            return Need::Nothing(Conclusion::Noticed);
        }
        if passes == self.passes_before || roster[test].owed_runs > 0 {
            return Need::Pass;
        }
        if is_steady && self.needs_one_failure {
            return Need::Nothing(Conclusion::Noticed);
        }
        if self.failures == 1 {
            return Need::Repeat;
        }
        let now = chance(self.failures, self.passes, passes);
        if now <= roster.bar(test) {
            return Need::Nothing(Conclusion::Noticed);
        }
        // A pass serves the test's other trials too, so it wins a tie.
        let gain = |then: f64, cost: Duration| (now / then).ln() / (cost + START_UP).as_secs_f64();
        let by_repeat = gain(
            chance(self.failures + 1, self.passes, passes),
            self.duration,
        );
        let by_pass = 2.0
            * gain(
                chance(self.failures, self.passes, passes + 1),
                roster.baseline(test).duration,
            );
        if self.passes > 0 || by_repeat > by_pass && !cause.is_limit() {
            Need::Repeat
        } else {
            Need::Pass
        }
    }
}
