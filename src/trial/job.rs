//! The trials of one subject under the tests of one type.

use std::collections::BTreeMap;

use anyhow::Result;

use super::attempt::Attempt;
use super::confirm::{Conclusion, Seen};
use super::{Search, Subject, TestHistory};
use crate::model::{Notice, Outcome, Runner, SkipReason, Switch, TestId, TestType, Value};

/// How many more tests are asked for an assertion, when only a crash or a limit has noticed.
const FURTHER_TESTS: usize = 8;

pub struct Job<'a> {
    pub subject: &'a Subject,
    pub test_type: &'a TestType,
    /// The tests that reach it and how often, the likeliest to notice first.
    pub reaching: Vec<(TestId, u32)>,
}

/// For each replacement.
#[derive(Default)]
pub struct Tried {
    pub outcomes: Vec<Outcome>,
    /// The runtime's descriptions of the values.
    pub values: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn all_of(subject: &'a Subject, history: &TestHistory<'a>) -> Vec<Job<'a>> {
        let mut by_type: BTreeMap<&TestType, Vec<(TestId, u32)>> = BTreeMap::new();
        for reaching in history.baselines.reach.get(&subject.slot).into_iter().flatten() {
            by_type.entry(&history.tests[reaching.0.index()].test_type).or_default().push(*reaching);
        }
        let job = |(test_type, mut reaching): (&'a TestType, Vec<(TestId, u32)>)| {
            reaching.sort_by_cached_key(|(id, _)| {
                let (test, baseline) = (&history.tests[id.index()], history.baseline(*id));
                // In steps of eight times, so that noise in the timing does not change who is asked.
                let slowness = (baseline.duration.as_millis() / 16).checked_ilog(8);
                (
                    !subject.noticed_before.contains(id),
                    slowness,
                    !test.name.contains(&subject.identifier),
                    baseline.breadth,
                )
            });
            Job { subject, test_type, reaching }
        };
        by_type.into_iter().map(job).collect()
    }

    pub fn run(&self, history: &TestHistory, runner: &mut dyn Runner, search: Search) -> Result<Tried> {
        let (mut tried, mut reaching, mut unasked) = (Tried::default(), self.reaching.clone(), Vec::new());
        for choice in 0..2 {
            let is_checked = tried.outcomes.iter().any(|outcome| !outcome.notices.is_empty());
            let (mut outcome, mut value, mut asked) = (Outcome::default(), Value::NotAskedFor, 0);
            while asked < reaching.len() && (outcome.notices.is_empty() || search == Search::All) {
                let (test, hits) = reaching[asked];
                asked += 1;
                if let Some(reason) = history.status(test).silence() {
                    outcome.unheard.push((test, reason));
                    continue;
                }
                let mut attempt = Attempt::new(history, runner, test, self.switch(choice), hits)?;
                let first = attempt.first_run(is_checked)?;
                let (conclusion, isolation) = (attempt.confirm(first)?, attempt.isolation);
                if attempt.value != Value::NotAskedFor {
                    value = attempt.value;
                }
                match conclusion {
                    Conclusion::Noticed { cause, place, failures } => {
                        outcome.notices.push(Notice { test, cause, place, failures, isolation })
                    }
                    Conclusion::Passed => outcome.passed.push((test, isolation)),
                    Conclusion::Unheard(SkipReason::NoValue) if value == Value::NotAskedFor => {
                        if choice == 0 {
                            outcome.unheard.push((test, SkipReason::NoValue));
                            tried.outcomes.push(outcome);
                            return Ok(tried);
                        }
                        return self.finish(history, runner, search, tried, &unasked);
                    }
                    Conclusion::Unheard(reason) => outcome.unheard.push((test, reason)),
                }
            }
            unasked.push(reaching[asked..].to_vec());
            // The test that noticed one value is the likeliest to notice the other.
            if !outcome.notices.is_empty() && search != Search::All {
                reaching[..asked].rotate_right(1);
            }
            outcome.notices.sort_by_key(|notice| notice.cause);
            tried.outcomes.push(outcome);
            let Value::Built { description, may_vary } = value else { break };
            tried.values.push(description);
            if !may_vary {
                break;
            }
        }
        self.finish(history, runner, search, tried, &unasked)
    }

    fn switch(&self, choice: u8) -> Switch {
        Switch { slot: self.subject.slot, choice }
    }

    /// If only a crash or a limit has noticed, asks a few more tests for an assertion.
    fn finish(
        &self,
        history: &TestHistory,
        runner: &mut dyn Runner,
        search: Search,
        mut tried: Tried,
        unasked: &[Vec<(TestId, u32)>],
    ) -> Result<Tried> {
        let mut notices = tried.outcomes.iter().flat_map(|outcome| &outcome.notices);
        if search != Search::Telling || notices.any(|notice| !notice.cause.is_crash_or_limit()) {
            return Ok(tried);
        }
        for ((outcome, unasked), choice) in tried.outcomes.iter_mut().zip(unasked).zip(0..) {
            for (test, hits) in
                unasked.iter().filter(|(test, _)| history.status(*test).silence().is_none()).take(FURTHER_TESTS)
            {
                let mut attempt = Attempt::new(history, runner, *test, self.switch(choice), *hits)?;
                let first = attempt.quick_run()?;
                if matches!(first, Seen::Failed(cause, _) if !cause.is_crash_or_limit())
                    && let Conclusion::Noticed { cause, place, failures } = attempt.confirm(first)?
                {
                    outcome
                        .notices
                        .insert(0, Notice { test: *test, cause, place, failures, isolation: attempt.isolation });
                    return Ok(tried);
                }
            }
        }
        Ok(tried)
    }
}
