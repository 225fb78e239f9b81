//! Coverage -> Outcomes: for each switch and test type, runs the tests that reach it until one fails.

mod confirm;
mod court;
mod job;
mod limits;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::lab::Lane;
use crate::model::{Events, Outcome, Slot, TestId};
use crate::parallel;
pub use court::Court;
use court::Trust;
use job::Job;

/// Something to switch: a function's body, or one small change.
#[derive(Debug)]
pub struct Subject {
    pub key: String,
    pub slot: Slot,
    /// A test that has this word in its name is likely to notice.
    pub identifier: String,
}

/// One replacement, under the tests of one type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    /// The runtime's description of the value.
    pub value: Option<String>,
    pub outcome: Outcome,
}

/// What is settled. An interrupted run saves it, and a resumed one starts from it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcomes {
    /// By subject's key, then by test type. There is no entry for a type that does not reach it.
    pub tried: HashMap<String, BTreeMap<String, Vec<Tried>>>,
    pub flaky: BTreeSet<TestId>,
    /// The keys of the subjects that an interrupt left open.
    #[serde(skip)]
    pub unfinished: BTreeSet<String>,
}

/// For a subject's key, the keys of the tests that noticed it last time.
pub type Hints = HashMap<String, Vec<String>>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Search {
    /// Until one test notices.
    First,
    /// The same, but if only a crash or a limit does, a little further for an assertion.
    Telling,
    /// Through every test that reaches it.
    All,
}

/// An interrupt is no error here: the result then has unfinished subjects.
pub fn run(
    subjects: &[Subject],
    search: Search,
    (hints, earlier): (&Hints, Outcomes),
    (court, lanes): (&Court, &mut [Lane]),
    events: Events,
) -> Result<Outcomes> {
    let mut outcomes = earlier;
    outcomes.flaky.iter().for_each(|test| court.condemn(*test));
    let is_settled =
        |job: &Job| outcomes.tried.get(&job.subject.key).is_some_and(|by_type| by_type.contains_key(job.test_type));
    let mut jobs: Vec<Job> =
        subjects.iter().flat_map(|subject| Job::all_of(subject, court, hints)).filter(|job| !is_settled(job)).collect();
    // The longest first, so that no worker is left with one at the end.
    jobs.sort_by_cached_key(|job| {
        std::cmp::Reverse(
            job.witnesses.iter().map(|(test, _)| court.coverage.baselines[test.index()].duration).sum::<Duration>(),
        )
    });

    let mut results: Vec<Option<job::Findings>> = jobs.iter().map(|_| None).collect();
    let mut open: Vec<usize> = (0..jobs.len()).collect();
    let mut is_interrupted = false;
    while !open.is_empty() && !is_interrupted {
        let round = parallel::map(lanes, &open, |lane, at| {
            crate::process::interrupt::check()?;
            jobs[*at].run(court, lane, search).inspect(|_| events.advance())
        });
        for (at, result) in open.iter().zip(round) {
            is_interrupted |= result.as_ref().is_err_and(Failure::is_interrupt);
            results[*at] = if is_interrupted { result.ok() } else { Some(result?) };
        }
        // What rests on a test that has since lost our trust is found again.
        open = (0..jobs.len()).filter(|at| results[*at].as_ref().is_none_or(|found| found.is_stale(court))).collect();
        if !open.is_empty() && !is_interrupted {
            events.start("Repeating", "the trials that a doubtful test had a part in".to_owned(), open.len());
        }
    }
    for (at, (job, found)) in jobs.iter().zip(results).enumerate() {
        match found.filter(|_| open.binary_search(&at).is_err()) {
            Some(found) => drop(
                outcomes
                    .tried
                    .entry(job.subject.key.clone())
                    .or_default()
                    .insert(job.test_type.to_owned(), found.tried),
            ),
            None => drop(outcomes.unfinished.insert(job.subject.key.clone())),
        }
    }
    outcomes.flaky =
        (0..court.tests.len() as u32).map(TestId).filter(|test| court.trust(*test) == Trust::None).collect();
    Ok(outcomes)
}

/// How many times [`run`] will advance.
pub fn count_jobs(subjects: &[Subject], court: &Court, earlier: &Outcomes) -> usize {
    let types = |subject: &Subject| {
        let tests = court.coverage.reach.get(&subject.slot).into_iter().flatten();
        let types = tests.map(|(test, _)| &court.tests[test.index()].test_type).collect::<BTreeSet<_>>().len();
        types.saturating_sub(earlier.tried.get(&subject.key).map_or(0, BTreeMap::len))
    };
    subjects.iter().map(types).sum()
}
