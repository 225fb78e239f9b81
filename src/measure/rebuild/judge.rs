//! What plain `cargo test` makes of one real replacement.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plain_cargo::PlainCargo;
use super::transcript::TestResult;
use crate::exec::{FailureKind, TestId, TestStatus};
use crate::results::analysis::TestRecord;
use crate::results::{Notice, Outcome};
use crate::source::{SkipReason, TestType};

pub type Outcomes = BTreeMap<TestType, Outcome>;

/// The tests that can give evidence here: sound in our run, and passing in both unchanged runs of plain cargo.
pub fn steady_tests<'a>(
    cargo: &PlainCargo,
    tests: &'a [TestRecord],
) -> Vec<(TestId, &'a TestRecord)> {
    TestId::over(tests)
        .filter(|(_, test)| {
            test.status == TestStatus::Sound
                && cargo
                    .unchanged
                    .iter()
                    .all(|run| run.of(test) == TestResult::Passed)
        })
        .collect()
}

/// What each of `tests` does with the edited files. `None` if those do not compile. A failure counts only if a second
/// run repeats it.
pub fn outcomes(
    cargo: &mut PlainCargo,
    texts: &BTreeMap<String, String>,
    tests: &[(TestId, &TestRecord)],
) -> Result<Option<Outcomes>> {
    let first = cargo.with(texts)?;
    if !first.has_compiled {
        return Ok(None);
    }
    let has_failure = tests
        .iter()
        .any(|(_, test)| first.of(test) != TestResult::Passed);
    let second = if has_failure {
        Some(cargo.with(texts)?)
    } else {
        None
    };
    let mut by_type = Outcomes::new();
    for (id, test) in tests {
        let outcome = by_type.entry(test.test_type.clone()).or_default();
        let cause = match (first.of(test), second.as_ref().unwrap_or(&first).of(test)) {
            (result, _) if result != TestResult::Passed && first.doubt.is_some() => {
                outcome
                    .unheard
                    .extend(first.doubt.map(|reason| (*id, reason)));
                continue;
            }
            (TestResult::Failed, TestResult::Failed) => FailureKind::Panic,
            (TestResult::Unfinished, TestResult::Unfinished) if first.has_hung => {
                FailureKind::Timeout
            }
            (TestResult::Unfinished, TestResult::Unfinished) => FailureKind::Crash,
            (TestResult::Passed, TestResult::Passed) => {
                outcome.passed.push(*id);
                continue;
            }
            _ => {
                outcome.unheard.push((*id, SkipReason::UnheardTests));
                continue;
            }
        };
        outcome.notices.push(Notice {
            test: *id,
            cause,
            place: None,
            failures: 2,
        });
    }
    for outcome in by_type.values_mut() {
        outcome.notices.sort_by_key(|notice| notice.cause);
    }
    Ok(Some(by_type))
}
