//! Decides whether a failure was caused by the replacement, by running the test more.
//!
//! A test that fails by chance, at whatever rate, could give `f` failures with the replacement and
//! `p` passes otherwise with at most a certain probability. We go on until that is below a bar.

use anyhow::Result;

use crate::exec::{FailureKind, Isolation, Refusal};
use crate::source::{Place, SkipReason};

/// The bar for a test that has given no reason for doubt.
pub const USUAL_BAR: f64 = 0.01;
/// The bar for one that has, and for all once any test has been flaky.
pub const STRICT_BAR: f64 = 0.0005;
/// How many unchanged runs alone clear a test of being flaky, after it failed for no reason.
const RUNS_TO_CLEAR: u32 = 12;

/// What one run showed.
#[derive(Debug, Clone, PartialEq)]
pub enum Seen {
    Passed,
    Failed(FailureKind, Option<Place>),
    /// It called the replacement without end, beyond doubt.
    Endless,
    /// It failed before it came to the replacement.
    FailedEarly,
    /// It passed without coming to the replacement.
    Missed,
    /// The sandbox refused it something that the unchanged test does not ask for.
    Refused(Refusal),
    NoValue,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Conclusion {
    Noticed {
        cause: FailureKind,
        place: Option<Place>,
        failures: u32,
    },
    Passed,
    /// The test gives no evidence, at least for this replacement.
    Unheard(SkipReason),
    Refused(Refusal),
}

/// One test and one replacement.
pub trait Repeatable {
    /// Whether the test passes unchanged.
    fn control(&mut self, least: Isolation) -> Result<bool>;
    /// Runs it with the replacement again, under wider limits.
    fn repeat(&mut self, least: Isolation) -> Result<Seen>;
    /// How often it has passed in this whole run, with any replacement or none.
    fn passes(&self) -> u32;
    /// The time of a run with the replacement, over that of an unchanged one.
    fn repeat_cost(&self) -> f64;
    fn bar(&self) -> f64;
    /// Whether it may use a port or file that a test beside it uses too.
    fn may_collide(&mut self) -> Result<bool>;
    /// Notes that it gave two results for the same code. Says whether it has before.
    fn mark_collided(&mut self) -> bool;
    fn mark_flaky(&mut self);
}

/// The highest probability of this record, over all rates of failing by chance.
pub fn chance(failures: u32, passes: u32) -> f64 {
    let rate = f64::from(failures) / f64::from(failures + passes);
    rate.powf(failures.into()) * (1.0 - rate).powf(passes.into())
}

/// `passes_before` is how often the test had passed when it gave the `first` result. Any pass since then, whatever was
/// switched on, shows that it still works, and so serves as the unchanged run between two failures.
pub fn confirm(first: Seen, passes_before: u32, test: &mut impl Repeatable) -> Result<Conclusion> {
    if first == Seen::Endless && (test.passes() > passes_before || test.control(Isolation::Any)?) {
        return Ok(Conclusion::Noticed {
            cause: FailureKind::HitLimit,
            place: None,
            failures: 1,
        });
    }
    let Seen::Failed(mut cause, mut place) = first else {
        return conclude(first, test);
    };
    let needs_quiet = !cause.is_limit() && test.may_collide()?;
    // A limit is set by the test's time under today's load, which only a run of our own can tell.
    let needs_control = cause.is_limit() || test.passes() == passes_before;
    if needs_control && !test.control(Isolation::Any)? {
        return retry_alone(test);
    }
    let mut failures = 1;
    loop {
        // One failure is never enough: a limit may have been too tight, or two tests may have shared a database.
        if failures > 1 && chance(failures, test.passes()) <= test.bar() {
            return Ok(Conclusion::Noticed {
                cause,
                place,
                failures,
            });
        }
        if failures > 1 && (cause.is_limit() || is_control_cheaper(failures, test)) {
            if !test.control(Isolation::Any)? {
                return retry_alone(test);
            }
            continue;
        }
        match test.repeat(if needs_quiet && failures == 1 {
            Isolation::Alone
        } else {
            Isolation::Any
        })? {
            Seen::Failed(now, here) => (cause, place, failures) = (now, here, failures + 1),
            Seen::Passed if failures == 1 && cause.is_limit() => return Ok(Conclusion::Passed),
            Seen::Passed | Seen::Missed => return retry_alone(test),
            other => return conclude(other, test),
        }
    }
}

/// Whether the quickest way to the bar holds another unchanged run. Such a run serves the test's other trials too.
fn is_control_cheaper(failures: u32, test: &impl Repeatable) -> bool {
    const SHARE: f64 = 0.5;
    let cost = |controls: u32| {
        let repeats = (0..200)
            .find(|repeats| chance(failures + repeats, test.passes() + controls) <= test.bar());
        f64::from(controls) * SHARE
            + repeats.map_or(f64::INFINITY, |count| f64::from(count) * test.repeat_cost())
    };
    (1..12).any(|controls| cost(controls) < cost(0))
}

fn conclude(seen: Seen, test: &mut impl Repeatable) -> Result<Conclusion> {
    Ok(match seen {
        Seen::Passed => Conclusion::Passed,
        Seen::Missed => Conclusion::Unheard(SkipReason::UnheardTests),
        Seen::Refused(refusal) => Conclusion::Refused(refusal),
        Seen::NoValue => Conclusion::Unheard(SkipReason::NoValue),
        Seen::Failed(..) | Seen::Endless | Seen::FailedEarly => return retry_alone(test),
    })
}

/// The test gave two results for the same code. Alone and in a clean copy, only flakiness can do that again.
fn retry_alone(test: &mut impl Repeatable) -> Result<Conclusion> {
    let had_collided = test.mark_collided();
    let (mut failures, mut controls) = (0, 0);
    let conclusion = loop {
        controls += 1;
        if !test.control(Isolation::Alone)? {
            test.mark_flaky();
            return Ok(Conclusion::Unheard(SkipReason::FlakyTests));
        }
        match test.repeat(Isolation::Alone)? {
            Seen::Failed(cause, place) => {
                failures += 1;
                if chance(failures, controls) <= STRICT_BAR || cause.is_limit() && failures == 3 {
                    return Ok(Conclusion::Noticed {
                        cause,
                        place,
                        failures,
                    });
                }
            }
            Seen::FailedEarly => {
                test.mark_flaky();
                return Ok(Conclusion::Unheard(SkipReason::FlakyTests));
            }
            other => break conclude(other, test)?,
        }
    };
    if !had_collided || failures > 0 {
        for _ in controls..RUNS_TO_CLEAR {
            if !test.control(Isolation::Alone)? {
                test.mark_flaky();
                return Ok(Conclusion::Unheard(SkipReason::FlakyTests));
            }
        }
    }
    Ok(conclusion)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers from two scripts, in which `F` fails, `T` times out and the last letter repeats.
    #[derive(Default)]
    struct Scripted {
        unchanged: &'static str,
        replaced: &'static str,
        passes: u32,
        passes_since: u32,
        repeat_cost: f64,
        may_collide: bool,
        log: String,
    }

    fn next(script: &mut &'static str) -> char {
        let answer = script.chars().next().unwrap();
        *script = if script.len() > 1 {
            &script[1..]
        } else {
            script
        };
        answer
    }

    impl Repeatable for Scripted {
        fn control(&mut self, least: Isolation) -> Result<bool> {
            self.log
                .push(if least == Isolation::Alone { 'C' } else { 'c' });
            let passed = next(&mut self.unchanged) == 'P';
            self.passes += u32::from(passed);
            Ok(passed)
        }
        fn repeat(&mut self, least: Isolation) -> Result<Seen> {
            self.log
                .push(if least == Isolation::Alone { 'R' } else { 'r' });
            Ok(seen(next(&mut self.replaced)))
        }
        fn passes(&self) -> u32 {
            self.passes
        }
        fn repeat_cost(&self) -> f64 {
            self.repeat_cost
        }
        fn bar(&self) -> f64 {
            USUAL_BAR
        }
        fn may_collide(&mut self) -> Result<bool> {
            Ok(self.may_collide)
        }
        fn mark_collided(&mut self) -> bool {
            self.log.push('?');
            false
        }
        fn mark_flaky(&mut self) {
            self.log.push('!');
        }
    }

    fn seen(letter: char) -> Seen {
        match letter {
            'F' => Seen::Failed(FailureKind::Assertion, None),
            'E' => Seen::Endless,
            'T' => Seen::Failed(FailureKind::Timeout, None),
            _ => Seen::Passed,
        }
    }

    fn trial(mut test: Scripted) -> String {
        let conclusion = confirm(
            seen(next(&mut test.replaced)),
            test.passes - test.passes_since,
            &mut test,
        )
        .unwrap();
        format!(
            "{} {}",
            test.log,
            format!("{conclusion:?}").split(' ').next().unwrap()
        )
    }

    fn script(unchanged: &'static str, replaced: &'static str, passes: u32) -> Scripted {
        Scripted {
            unchanged,
            replaced,
            passes,
            repeat_cost: 1.0,
            ..Scripted::default()
        }
    }

    #[test]
    fn a_test_with_a_long_record_needs_fewer_runs() {
        assert_eq!(trial(script("P", "F", 2)), "crcr Noticed");
        assert_eq!(
            trial(Scripted {
                repeat_cost: 0.01,
                ..script("P", "F", 1)
            }),
            "crrrrrr Noticed"
        );
        assert_eq!(
            trial(Scripted {
                passes_since: 1,
                ..script("P", "F", 50)
            }),
            "r Noticed"
        );
        assert_eq!(trial(script("P", "F", 50)), "cr Noticed");
    }

    #[test]
    fn a_test_that_may_collide_must_fail_alone_too() {
        assert_eq!(
            trial(Scripted {
                may_collide: true,
                ..script("P", "F", 50)
            }),
            "cR Noticed"
        );
        assert_eq!(
            trial(Scripted {
                may_collide: true,
                ..script("P", "FP", 50)
            }),
            "cR?CRCCCCCCCCCCC Passed"
        );
    }

    #[test]
    fn a_limit_that_was_too_tight_is_no_evidence_and_no_doubt() {
        assert_eq!(trial(script("P", "TP", 50)), "cr Passed");
        assert_eq!(trial(script("P", "E", 2)), "c Noticed");
        assert_eq!(trial(script("P", "T", 5)), "crc Noticed");
    }

    #[test]
    fn a_test_that_fails_unchanged_and_alone_is_flaky() {
        assert_eq!(trial(script("FPF", "F", 2)), "c?CRC! Unheard(FlakyTests)");
        assert_eq!(
            trial(script("PPPF", "FP", 2)),
            "cr?CRCC! Unheard(FlakyTests)"
        );
    }

    #[test]
    fn litter_that_is_cleared_does_not_hide_a_true_failure() {
        assert_eq!(trial(script("FP", "F", 2)), "c?CRCRCRCRCRCR Noticed");
    }
}
