//! Decides whether a test notices a replacement only in the company of other tests.
//!
//! A function that resets shared state does nothing for a test that runs alone. It is missed only after another test of the
//! same process. So we run that process with the replacement and without it in turn, until chance is an unlikely cause.

use std::sync::Arc;

use super::confirm::chance;
use super::roster::{Reaching, Roster};
use super::seen::Seen;
use super::tuning::{MOST_ALONE, STRICT_BAR};
use super::{Notice, Subject, TestId};
use crate::exec::MOST_NAME_BYTES;
use crate::source::TestType;

/// Tests that run in one process, as under `cargo test`.
pub struct Company {
    pub tests: Arc<[Reaching]>,
    /// Whether one of them has failed in this process during the search.
    pub has_failed: bool,
    /// The test that has failed in each run with the replacement.
    suspect: Option<Notice>,
    /// How often that test has passed here without the replacement.
    passes: u32,
}

/// What a company's runs have shown so far.
pub enum Showing {
    Undecided,
    Nothing,
    Notice(Notice),
    /// The test meets a limit only with the replacement. It might still pass.
    Unfinished(TestId),
    /// The test's failures here do not follow the replacement.
    Unsteady(TestId),
}

impl Company {
    pub fn new(tests: Arc<[Reaching]>, has_failed: bool) -> Company {
        Company {
            tests,
            has_failed,
            suspect: None,
            passes: 0,
        }
    }

    /// The companies to try once every test of this type has passed by itself.
    pub fn of(
        subject: &Subject,
        test_type: &TestType,
        has_untried: bool,
        roster: &Roster,
    ) -> Vec<Company> {
        let is_of_type = |id: &TestId| roster.tests[id.index()].test_type == *test_type;
        let reaching = roster.reaching(subject.slot).iter().map(|it| it.0);
        let reaching: Vec<TestId> = reaching.filter(is_of_type).collect();
        if roster.search.is_exact {
            Vec::new()
        } else if subject.changes_shared_state {
            // Even a test that never calls the function can leave state behind, or find it.
            let all = TestId::over(roster.tests)
                .map(|(id, _)| id)
                .filter(is_of_type);
            Company::around(&reaching, &Vec::from_iter(all), roster)
        } else if has_untried && reaching.len() <= MOST_ALONE {
            Company::around(&reaching, &reaching, roster)
        } else {
            Vec::new()
        }
    }

    /// For each executable that has one of the `reaching` tests, the quick ones among `candidates`.
    fn around(reaching: &[TestId], candidates: &[TestId], roster: &Roster) -> Vec<Company> {
        let mut firsts: Vec<TestId> = Vec::new();
        for test in reaching
            .iter()
            .copied()
            .filter(|test| roster.can_accompany(*test, *test))
        {
            if !firsts
                .iter()
                .any(|first| roster.can_accompany(*first, test))
            {
                firsts.push(test);
            }
        }
        let company = |first: TestId| {
            let mut bytes = 0;
            let tests: Arc<[Reaching]> = candidates
                .iter()
                .filter(|id| roster.can_accompany(first, **id))
                .take_while(|id| {
                    bytes += roster.tests[id.index()].name.len() + 1;
                    bytes < MOST_NAME_BYTES
                })
                .map(|id| (*id, 0))
                .collect();
            (tests.len() > 1).then(|| Company::new(tests, false))
        };
        firsts.into_iter().filter_map(company).collect()
    }

    pub fn suspect(&self) -> Option<TestId> {
        self.suspect.as_ref().map(|it| it.test)
    }

    /// Whether its next run is one with the replacement.
    pub fn needs_replacement(&self) -> bool {
        self.suspect
            .as_ref()
            .is_none_or(|it| it.failures <= self.passes)
    }

    /// Takes in that run.
    pub fn record(&mut self, seen: &[Seen], roster: &Roster) -> Showing {
        let is_replaced = self.needs_replacement();
        let mut results = self.tests.iter().map(|it| it.0).zip(seen);
        let result = results.find(|(test, seen)| match self.suspect() {
            Some(suspect) => suspect == *test,
            None => matches!(seen, Seen::Failed(..)),
        });
        // Only a sound test that has never failed by itself in a shared process may share one.
        let Some((test, seen)) = result.filter(|(test, _)| roster.can_accompany(*test, *test))
        else {
            return Showing::Nothing;
        };
        match seen {
            Seen::Failed(cause, place) if is_replaced => {
                let (cause, place, failures) = (*cause, place.clone(), self.passes + 1);
                self.suspect = Some(Notice {
                    test,
                    cause,
                    place,
                    failures,
                });
            }
            Seen::Passed if !is_replaced => self.passes += 1,
            _ => return Showing::Unsteady(test),
        }
        match &self.suspect {
            Some(it) if it.cause.is_limit() && self.passes > 0 => Showing::Unfinished(test),
            // Every function gives a flaky test here a new chance, so the usual bar is too low.
            Some(it) if chance(it.failures, 0, self.passes) <= STRICT_BAR => {
                Showing::Notice(it.clone())
            }
            _ => Showing::Undecided,
        }
    }
}
