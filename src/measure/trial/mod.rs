//! For each switch and type of test, runs the tests that reach it until one fails.
//!
//! The `table` holds a `question` for each replacement and type of test. Its pure `next` gives one process to run, and its
//! pure `record` takes the result, which `seen` reads. `confirm` says when failures amount to a notice, by what the `roster`
//! has learnt of each test. `company` does so for a test that fails only after others.
//! The `coordinator` only carries work between the table and the workers. `limits` bound each
//! run, and every tuned number is in `tuning`.

mod company;
mod confirm;
mod coordinator;
mod limits;
mod question;
mod roster;
mod seen;
mod shrinking;
mod table;
#[cfg(test)]
mod tests;
mod tuning;
mod work;

use std::collections::BTreeSet;

use crate::exec::{Slot, TestId};
use crate::results::{Notice, Outcome};
use crate::source::{ByType, TestType};

pub use coordinator::{Optimiser, run};
pub use roster::{Optimised, Roster};
pub use tuning::WORTH_OPTIMISING;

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
    /// Whether it may change what one test leaves for the next, such as a static.
    pub changes_shared_state: bool,
    /// Whether one test's result rests on other tests too. Reuse does not track that.
    pub rests_on_company: bool,
    /// The test types for which it is known to have no second.
    pub lacks_second: BTreeSet<TestType>,
    pub goal: Goal,
    /// For a choice of value: a notice that an earlier run confirmed. One more failure is enough for it.
    pub proven: Vec<(u8, Notice)>,
    /// These only order the tests, so they can never make a verdict stale.
    pub noticed_before: Vec<TestId>,
    /// For each type that is settled, an outcome for each replacement.
    pub outcomes: ByType<Vec<Outcome>>,
    /// The same for the types that are not, as far as their tests have been asked.
    pub begun: ByType<Vec<Outcome>>,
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
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Search {
    /// `--matrix`: a notice does not end the search.
    pub asks_every_test: bool,
    /// `--exact`: every run is one test, on the user's own profile.
    pub is_exact: bool,
}

impl Search {
    pub fn grouping(self) -> super::Grouping {
        if self.asks_every_test || self.is_exact {
            super::Grouping::Never
        } else {
            super::Grouping::WhereItPays
        }
    }
}
