//! Baselines -> Outcomes: for each switch and test type, runs the tests that reach it until one fails.

mod attempt;
mod confirm;
mod dispatch;
mod history;
mod job;
mod limits;
mod pool;
mod question;
mod schedule;
mod search;
mod shrinking;
mod task;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::exec::{Slot, TestId};
use crate::results::{Notice, Outcome};
use crate::source::TestType;

pub use history::TestHistory;
pub use schedule::run;

/// Something to switch, which is a function's body or one small change, and what is known of it.
#[derive(Debug, Default)]
pub struct Subject {
    pub slot: Slot,
    /// A test that has this word in its name is likely to notice.
    pub identifier: String,
    /// What to call it as soon as a type of test turns out not to notice it. `None` to keep quiet.
    pub label: Option<String>,
    /// A small change has no second value to try.
    pub has_one_value: bool,
    /// The test types for which it is known to have no second.
    pub lacks_second: BTreeSet<TestType>,
    pub goal: Goal,
    /// For a choice of value: a notice that an earlier run confirmed, on the same inputs.
    pub proven: Vec<(u8, Notice)>,
    /// These only order the tests, so they can never make a verdict stale.
    pub noticed_before: Vec<TestId>,
    /// For each type that is settled, an outcome for each replacement.
    pub outcomes: BTreeMap<TestType, Vec<Outcome>>,
    /// The same for the types that are not, as far as their tests have been asked.
    pub begun: BTreeMap<TestType, Vec<Outcome>>,
    /// The runtime's description of each value.
    pub values: [Option<String>; 2],
}

/// How much we need to know of a subject.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Goal {
    /// Each replacement's outcome, for each type of test.
    #[default]
    Verdicts,
    /// That any test notices any replacement, and that a test of each of these types does.
    OneNotice(Vec<TestType>),
    Nothing,
}

impl Subject {
    pub fn new(slot: Slot, identifier: &str) -> Subject {
        Subject {
            slot,
            identifier: identifier.to_owned(),
            ..Subject::default()
        }
    }

    /// Has the trials go on from what is known, wherever they were cut short.
    pub fn reopen(&mut self) {
        self.begun.append(&mut self.outcomes);
    }

    /// Has the tests that passed in a pool asked again.
    pub fn reopen_pooled(&mut self, test_type: &TestType) {
        if self
            .outcomes
            .get(test_type)
            .into_iter()
            .flatten()
            .any(|outcome| !outcome.pooled.is_empty())
        {
            self.begun.extend(self.outcomes.remove_entry(test_type));
        }
        self.begun
            .get_mut(test_type)
            .into_iter()
            .flatten()
            .for_each(Outcome::drop_pooled);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Search {
    /// Until one test notices, with pools where they pay.
    Pooled,
    /// The same, with each replacement by itself.
    Exact,
    /// Through every test that reaches it.
    All,
}
