//! Reads from a run whether the test passed, and if not, how it failed.

use super::libtest::{Totals, Transcript};
use crate::exec::{Ending, FailureKind, PassRule, Run};
use crate::source::Place;

/// What the messages of failed assertions hold, those of assert_cmd, insta and proptest among them.
const ASSERTION_WORDS: [&str; 6] = [
    "assertion",
    "Unexpected std",
    "Unexpected failure",
    "Unexpected success",
    "Unexpected return code",
    "Test failed: ",
];

/// How the panics of `std` begin. They can come from an argument of an assertion.
const OF_STD: [&str; 8] = [
    "index out of",
    "range ",
    "slice index",
    "byte index",
    "attempt to ",
    "called `",
    "no entry found",
    "RefCell already",
];

pub fn passed(pass_rule: PassRule, run: &Run) -> bool {
    match (pass_rule, &run.ending) {
        (PassRule::Summary, Ending::Exited(0)) => Transcript(&run.output).has_totals(Totals {
            passed: 1,
            failed: 0,
        }),
        (PassRule::Succeeds, Ending::Exited(0)) | (PassRule::Fails, Ending::Killed) => true,
        (PassRule::Fails, Ending::Exited(code)) => *code != 0,
        _ => false,
    }
}

/// The same, for a process that may hold any number of tests.
pub fn succeeded(pass_rule: PassRule, run: &Run) -> bool {
    passed(
        if pass_rule == PassRule::Summary {
            PassRule::Succeeds
        } else {
            pass_rule
        },
        run,
    )
}

/// A child's output can land inside a test's own line, so this goes by the closing list of failures.
pub fn passed_among_others(name: &str, output: &str) -> bool {
    let printed = Transcript(output);
    printed.has_ended()
        && printed.start_of(name).is_some()
        && !printed.failed_names().contains(&name)
}

/// What came of several tests in one process.
#[derive(Debug, PartialEq)]
pub enum Together {
    /// Those at these positions failed, and the others passed.
    Finished(Vec<usize>),
    /// The process ended early, most likely in this test.
    BrokeOff(usize),
}

pub fn together(names: &[&str], run: &Run) -> Together {
    let printed = Transcript(&run.output);
    let failed = printed.failed_names();
    let positions: Vec<usize> = (0..names.len())
        .filter(|at| failed.contains(&names[*at]))
        .collect();
    let totals = Totals {
        passed: names.len() - positions.len(),
        failed: positions.len(),
    };
    if printed.has_totals(totals) && (run.ending == Ending::Exited(0)) == positions.is_empty() {
        return Together::Finished(positions);
    }
    Together::BrokeOff(
        (0..names.len())
            .rev()
            .max_by_key(|at| printed.start_of(names[*at]))
            .unwrap_or(0),
    )
}

/// How a run that did not pass failed. `locate` gives the real place of a panic, and the text of its line.
pub fn failure<'a>(
    pass_rule: PassRule,
    run: &Run,
    locate: impl Fn(Place) -> Option<(Place, &'a str)>,
) -> (FailureKind, Option<Place>) {
    let printed = Transcript(&run.output);
    let panic = printed.first_panic();
    let located = panic.as_ref().and_then(|(place, _)| locate(place.clone()));
    let cause = match (&run.ending, &panic) {
        (Ending::Limit(cause) | Ending::OverBudget(cause), _) => *cause,
        (Ending::Deadlock, _) => FailureKind::Timeout,
        _ if pass_rule == PassRule::Fails || printed.misses_a_panic() => FailureKind::Assertion,
        (Ending::Killed | Ending::NotStarted(_) | Ending::Exited(0), _) => FailureKind::Crash,
        (_, Some((_, message))) => {
            // `assert!(c, "text")` prints just what `panic!("text")` does, so only the source tells.
            let is_assertion = ASSERTION_WORDS.iter().any(|words| message.contains(words))
                || located
                    .as_ref()
                    .is_some_and(|(_, line)| line.contains("assert"))
                    && !OF_STD.iter().any(|words| message.starts_with(words));
            if is_assertion {
                FailureKind::Assertion
            } else {
                FailureKind::Panic
            }
        }
        _ if pass_rule == PassRule::Summary && !printed.has_ended() => FailureKind::Crash,
        // expect-test fails without a panic message.
        _ if run.output.contains("expect test failed") => FailureKind::Assertion,
        _ if pass_rule == PassRule::Summary && !run.output.contains("Error: ") => {
            FailureKind::Panic
        }
        _ => FailureKind::Error,
    };
    (cause, located.map(|(place, _)| place))
}

pub fn has_unwrapped_an_error(run: &Run) -> bool {
    first_panic_says(run, "called `Result::unwrap()`")
}

/// One of `std`'s macros, and not that of a library for tests.
pub fn has_failed_a_plain_assertion(run: &Run) -> bool {
    first_panic_says(run, "assertion ")
}

fn first_panic_says(run: &Run, start: &str) -> bool {
    let panic = Transcript(&run.output).first_panic();
    panic.is_some_and(|(_, message)| message.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Value;

    fn run(ending: Ending, output: &str) -> Run {
        Run {
            ending,
            duration: Default::default(),
            usage: Default::default(),
            output: output.to_owned(),
            hits: Vec::new(),
            entered: Vec::new(),
            value: Value::NotAskedFor,
            footprint: Default::default(),
            has_littered: false,
        }
    }

    #[test]
    fn a_test_passes_if_it_ran_and_is_not_among_the_failures() {
        let output = "test a ... ok\ntest b ... FAILED\n\nfailures:\n    b\n\ntest result: FAILED.";
        assert_eq!(
            ["a", "b", "c"].map(|name| passed_among_others(name, output)),
            [true, false, false]
        );
        assert!(!passed_among_others("a", "test a ... "));
    }

    #[test]
    fn a_shared_process_credits_only_what_its_summary_counts() {
        let read = |code, output| together(&["a", "b", "c"], &run(Ending::Exited(code), output));
        assert_eq!(
            read(0, "test result: ok. 3 passed; 0 failed"),
            Together::Finished(vec![])
        );
        assert_eq!(
            read(
                101,
                "\nfailures:\n    b\n\ntest result: FAILED. 2 passed; 1 failed"
            ),
            Together::Finished(vec![1])
        );
        assert_eq!(read(0, "test a ... ok\ntest b ... "), Together::BrokeOff(1));
        assert_eq!(
            read(0, "test result: ok. 2 passed; 0 failed"),
            Together::BrokeOff(0)
        );
    }

    #[test]
    fn exit_code_zero_is_not_enough_for_libtest() {
        assert!(passed(
            PassRule::Summary,
            &run(
                Ending::Exited(0),
                "test result: ok. 1 passed; 0 failed; 0 ignored"
            )
        ));
        assert!(!passed(
            PassRule::Summary,
            &run(Ending::Exited(0), "running 1 test")
        ));
        assert!(passed(PassRule::Fails, &run(Ending::Exited(101), "")));
        assert!(!passed(
            PassRule::Fails,
            &run(Ending::Limit(FailureKind::Timeout), "")
        ));
    }

    #[test]
    fn tells_the_ways_of_failing_apart() {
        let source = |place: Place| {
            Some((
                place.clone(),
                if place.line == 7 {
                    "assert!(ok[1], \"why\");"
                } else {
                    "x.unwrap();"
                },
            ))
        };
        let cause = |code, output| {
            failure(
                PassRule::Summary,
                &run(Ending::Exited(code), output),
                source,
            )
        };
        let place = |line| {
            Some(Place {
                file: "src/a.rs".to_owned(),
                line,
            })
        };
        assert_eq!(
            cause(101, "thread 't' (3) panicked at src/a.rs:7:9:\nwhy\n"),
            (FailureKind::Assertion, place(7))
        );
        assert_eq!(
            cause(
                101,
                "thread 't' panicked at src/a.rs:8:9:\nassertion failed: x\n"
            ),
            (FailureKind::Assertion, place(8))
        );
        assert_eq!(
            cause(
                101,
                "thread 't' panicked at src/a.rs:8:9:\ncalled `unwrap`\n"
            ),
            (FailureKind::Panic, place(8))
        );
        assert_eq!(
            cause(101, "Error: \"no\"\ntest result: FAILED"),
            (FailureKind::Error, None)
        );
        assert_eq!(
            cause(
                101,
                "note: test did not panic as expected\ntest result: FAILED"
            ),
            (FailureKind::Assertion, None)
        );
        assert_eq!(
            cause(
                101,
                "thread 't' panicked at src/a.rs:7:9:\nindex out of bounds\n"
            ),
            (FailureKind::Panic, place(7))
        );
        assert_eq!(cause(0, "running 1 test"), (FailureKind::Crash, None));
        assert_eq!(
            failure(PassRule::Succeeds, &run(Ending::Killed, ""), source).0,
            FailureKind::Crash
        );
    }
}
