//! What the tests made of one replacement.

use serde::{Deserialize, Serialize};

use crate::exec::{FailureKind, Slot, TestId};
use crate::source::{Place, SkipReason};

/// What each test that was asked did. Whether that amounts to a verdict depends on which tests are
/// trusted in the end, so it is not decided here.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The most telling first.
    pub notices: Vec<Notice>,
    pub passed: Vec<TestId>,
    /// The tests that gave no evidence, and why.
    pub unheard: Vec<(TestId, SkipReason)>,
    /// What stopped some of those, in words that follow the test's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<(TestId, String)>,
    /// What it rests on besides the reach of its tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub detours: Vec<Detour>,
}

/// Code that these tests entered with the replacement, and may not reach unchanged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detour {
    pub tests: Vec<TestId>,
    pub slots: Vec<Slot>,
}

impl Outcome {
    /// Adds what other tests did.
    pub fn add(&mut self, other: Outcome) {
        self.notices.extend(other.notices);
        self.notices.sort_by_key(|notice| notice.cause);
        self.passed.extend(other.passed);

        self.unheard.extend(other.unheard);
        self.obstacles.extend(other.obstacles);
        other
            .detours
            .into_iter()
            .for_each(|detour| self.add_detour(detour));
    }

    pub fn add_detour(&mut self, detour: Detour) {
        match self
            .detours
            .iter_mut()
            .rev()
            .take(16)
            .find(|known| known.slots == detour.slots)
        {
            Some(known) => known.tests.extend(detour.tests),
            None => self
                .detours
                .extend((!detour.slots.is_empty()).then_some(detour)),
        }
    }

    /// The same, with each test's id changed. A test that gets none is dropped.
    pub fn renumbered(mut self, new_id: impl Fn(TestId) -> Option<TestId>) -> Outcome {
        let renumber = |test: &mut TestId| new_id(*test).map(|id| *test = id).is_some();
        self.notices.retain_mut(|notice| renumber(&mut notice.test));
        self.passed.retain_mut(renumber);
        self.detours
            .iter_mut()
            .for_each(|detour| detour.tests.retain_mut(renumber));
        self.detours.retain(|detour| !detour.tests.is_empty());
        self.unheard.retain_mut(|(test, _)| renumber(test));
        self.obstacles.retain_mut(|(test, _)| renumber(test));
        self
    }
}

/// A confirmed failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub test: TestId,
    pub cause: FailureKind,
    pub place: Option<Place>,
    /// How many runs with the replacement failed.
    pub failures: u32,
}
