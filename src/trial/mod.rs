//! Baselines -> Outcomes: for each switch and test type, runs the tests that reach it until one fails.

mod attempt;
mod confirm;
mod history;
mod job;
mod limits;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::failure::Failure;
use crate::model::{Events, Outcome, Runner, Slot, TestId, TestType, counted};
use crate::parallel;
pub use history::TestHistory;
use job::Job;

/// Something to switch, which is a function's body or one small change, and what is known of it.
#[derive(Debug)]
pub struct Subject {
    pub slot: Slot,
    /// A test that has this word in its name is likely to notice.
    pub identifier: String,
    /// These only order the tests, so they can never make a verdict stale.
    pub noticed_before: Vec<TestId>,
    /// For each type that is settled, an outcome for each replacement.
    pub outcomes: BTreeMap<TestType, Vec<Outcome>>,
    /// The runtime's description of each value.
    pub values: Vec<String>,
}

impl Subject {
    pub fn new(slot: Slot, identifier: &str) -> Subject {
        let (noticed_before, outcomes, values) = Default::default();
        Subject { slot, identifier: identifier.to_owned(), noticed_before, outcomes, values }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Search {
    /// Until one test notices.
    First,
    /// The same, but if only a crash or a limit does, a little further for an assertion.
    Telling,
    /// Through every test that reaches it.
    All,
}

/// Settles each type of test that reaches each subject. An interrupt is no error here: it leaves some unsettled.
pub fn run<R: Runner>(
    subjects: &mut [Subject],
    search: Search,
    history: &TestHistory,
    runners: &mut [R],
    events: Events,
) -> Result<()> {
    let mut is_first_round = true;
    loop {
        let all = subjects
            .iter()
            .enumerate()
            .flat_map(|(at, it)| Job::all_of(it, history).into_iter().map(move |job| (at, job)));
        let mut jobs: Vec<(usize, Job)> =
            all.filter(|(_, job)| !job.subject.outcomes.contains_key(job.test_type)).collect();
        if jobs.is_empty() || crate::process::interrupt::check().is_err() {
            return Ok(());
        }
        // The longest first, so that no worker is left with one at the end.
        jobs.sort_by_cached_key(|(_, job)| {
            std::cmp::Reverse(job.reaching.iter().map(|(test, _)| history.baseline(*test).duration).sum::<Duration>())
        });
        match (std::mem::take(&mut is_first_round), search) {
            (true, Search::First) => events.start("Trying", counted(subjects.len(), "small change"), jobs.len()),
            (true, _) => events.start("Trying", counted(subjects.len(), "function"), jobs.len()),
            (false, _) => {
                events.start("Repeating", "the trials that a doubtful test had a part in".to_owned(), jobs.len())
            }
        }
        let results = parallel::map(runners, &jobs, |runner, (at, job)| {
            crate::process::interrupt::check()?;
            let tried = job.run(history, runner, search).inspect(|_| events.advance())?;
            Ok((*at, job.test_type.clone(), tried))
        });
        for result in results.into_iter().filter(|result| !result.as_ref().is_err_and(Failure::is_interrupt)) {
            let (at, test_type, tried) = result?;
            let subject = &mut subjects[at];
            subject.outcomes.insert(test_type, tried.outcomes);
            subject.values.extend(tried.values.into_iter().skip(subject.values.len()));
        }
        for subject in subjects.iter_mut() {
            subject.outcomes.retain(|_, outcomes| !outcomes.iter().any(|outcome| history.is_stale(outcome)));
        }
    }
}
