//! What the tests made of one replacement.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Isolation, SkipReason, Slot, TestId};

/// What each test that was asked did. Whether that amounts to a verdict depends on which tests are
/// trusted in the end, so it is not decided here.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The most telling first.
    pub notices: Vec<Notice>,
    pub passed: Vec<(TestId, Isolation)>,
    /// Those of `passed` that did so with other replacements switched on too. One replacement can hide another.
    #[serde(default)]
    pub pooled: Vec<TestId>,
    /// The tests that gave no evidence, and why.
    pub unheard: Vec<(TestId, SkipReason)>,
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
        self.pooled.extend(other.pooled);
        self.unheard.extend(other.unheard);
        other.detours.into_iter().for_each(|detour| self.add_detour(detour));
    }

    pub fn add_detour(&mut self, detour: Detour) {
        match self.detours.iter_mut().rev().take(16).find(|known| known.slots == detour.slots) {
            Some(known) => known.tests.extend(detour.tests),
            None => self.detours.extend((!detour.slots.is_empty()).then_some(detour)),
        }
    }

    /// Forgets the passes that were not the replacement's alone.
    pub fn drop_pooled(&mut self) {
        let pooled: HashSet<TestId> = self.pooled.drain(..).collect();
        self.passed.retain(|(test, _)| !pooled.contains(test));
    }

    /// The same, with each test's id changed. A test that gets none is dropped.
    pub fn renumbered(mut self, new_id: impl Fn(TestId) -> Option<TestId>) -> Outcome {
        let renumber = |test: &mut TestId| new_id(*test).map(|id| *test = id).is_some();
        self.notices.retain_mut(|notice| renumber(&mut notice.test));
        self.passed.retain_mut(|(test, _)| renumber(test));
        self.pooled.retain_mut(renumber);
        self.detours.iter_mut().for_each(|detour| detour.tests.retain_mut(renumber));
        self.detours.retain(|detour| !detour.tests.is_empty());
        self.unheard.retain_mut(|(test, _)| renumber(test));
        self
    }
}

/// A confirmed failure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub test: TestId,
    pub cause: Cause,
    pub place: Option<Place>,
    /// How many runs with the replacement there were. All of them failed.
    pub failures: u32,
    pub isolation: Isolation,
}

/// How a test failed, from the most telling way to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// An assertion failed, or an expected panic did not come.
    Assertion,
    /// Some other panic, such as an `unwrap`.
    Panic,
    /// The test returned an error, or a command exited with one.
    Error,
    /// The process died, or exited in the middle of the test.
    Crash,
    /// The function was called far more often than in the unchanged run.
    HitLimit,
    /// The time limit ended the test.
    Timeout,
    /// The memory limit ended the test.
    MemoryLimit,
}

impl Cause {
    pub fn is_limit(self) -> bool {
        matches!(self, Cause::HitLimit | Cause::Timeout | Cause::MemoryLimit)
    }

    /// Whether the test failed without any of its code having looked at a result.
    pub fn is_crash_or_limit(self) -> bool {
        self == Cause::Crash || self.is_limit()
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Cause::Assertion => "an assertion",
            Cause::Panic => "a panic",
            Cause::Error => "a returned error",
            Cause::Crash => "a crash",
            Cause::HitLimit => "the hit limit",
            Cause::Timeout => "the time limit",
            Cause::MemoryLimit => "the memory limit",
        }
    }
}

/// A line of a source file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Place {
    /// Relative to the workspace root, with `/`, if the file is in the workspace.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
