//! A test, and how to run it alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Room;
use crate::source::{Place, SkipReason, TestKey, TestType};

pub const ONE_THREAD: &str = "--test-threads=1";
/// Of the test names on one command line.
pub const MOST_NAME_BYTES: usize = if cfg!(windows) { 30_000 } else { 120_000 };

/// A position in the run's list of tests.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, description = ""))]
#[serde(transparent)]
pub struct TestId(pub u32);

impl TestId {
    /// Each item of a list that has one for each test, with that test's id.
    pub fn over<T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = (TestId, T)> {
        (0..).map(TestId).zip(items)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Default)]
pub struct Test {
    pub name: String,
    pub package: String,
    /// The cargo target that holds it, as `lib`, `test/cli` or `bin/tool`; or `doc`, or `command`.
    pub target: String,
    pub test_type: TestType,
    pub place: Option<Place>,
    /// How many lines it has, or 0 where that is not known.
    pub lines: usize,
    /// Shared by the tests of one executable.
    pub launch: Arc<Launch>,
    /// The same from a second build, which has the copy's paths compiled in. Only made when a test needs it.
    pub launch_in_copy: Option<Arc<Launch>>,
    pub room: Room,
    /// What selects this test, after the launch's own arguments.
    pub arguments: Vec<String>,
    pub pass_rule: PassRule,
    /// What it must hold while it runs.
    pub permits: Vec<Permit>,
    /// Whether it reaches outside services, which must be put back after each trial.
    pub uses_services: bool,
}

impl Test {
    pub fn key(&self) -> TestKey {
        TestKey::new(&self.package, &self.target, &self.name)
    }

    /// Whether the two can run in one process.
    pub fn shares_executable(&self, other: &Test) -> bool {
        [self, other]
            .iter()
            .all(|test| test.pass_rule == PassRule::Summary)
            && Arc::ptr_eq(&self.launch, &other.launch)
    }

    /// One process that runs the tests of this executable that have these names, one after another.
    pub fn together<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Test {
        let flags = [
            "--format=pretty",
            "--include-ignored",
            "--exact",
            ONE_THREAD,
        ];
        Test {
            arguments: flags.into_iter().chain(names).map(String::from).collect(),
            ..self.clone()
        }
    }

    pub fn label(&self) -> String {
        test_label(&self.name, self.place.as_ref(), &self.package, &self.target)
    }
}

/// A test's name without its modules.
pub fn test_identifier(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or_default()
}

/// A test's name, with enough to find it.
pub fn test_label(name: &str, place: Option<&Place>, package: &str, target: &str) -> String {
    match place {
        Some(place) if name.contains(&place.file) => name.to_owned(),
        Some(place) => format!("{name} ({place})"),
        None => format!("{name} ({package} {target})"),
    }
}

/// Only a sound test gives evidence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TestStatus {
    #[default]
    Sound,
    /// It passes and fails on unchanged code.
    Flaky,
    /// It passes only after another test.
    #[serde(rename = "needs-company")]
    NeedsEarlierTest,
    /// It writes where the sandbox does not let it.
    Sandbox,
    /// It reaches a server that it did not start, and replaced code may not.
    OutsideService,
    /// It fails on unchanged code.
    Failing,
    /// It passes in the user's own build, but fails in ours.
    Disturbed,
}

impl TestStatus {
    /// Why a test of this status gives no evidence, if it does not.
    pub fn silence(self) -> Option<SkipReason> {
        match self {
            TestStatus::Sound => None,
            TestStatus::Flaky => Some(SkipReason::FlakyTests),
            TestStatus::Sandbox => Some(SkipReason::Sandbox),
            TestStatus::OutsideService => Some(SkipReason::OutsideService),
            TestStatus::NeedsEarlierTest | TestStatus::Failing | TestStatus::Disturbed => {
                Some(SkipReason::UnheardTests)
            }
        }
    }
}

/// A process to start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its first arguments.
    pub command: Vec<String>,
    pub folder: Utf8PathBuf,
    /// How its environment differs from ours. `None` removes a variable.
    pub env: BTreeMap<String, Option<String>>,
}

/// What counts as passing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PassRule {
    /// Exit code 0 and libtest's summary, since the code under test can exit with 0 too.
    Summary,
    #[default]
    Succeeds,
    /// A `should_panic` doctest.
    Fails,
}

/// A share in a group of tests of which only so many may run at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permit {
    pub group: String,
    pub needed: usize,
    pub capacity: usize,
}

impl Permit {
    /// For something that only one test may use at a time.
    pub fn exclusive(name: &str) -> Permit {
        Permit {
            group: name.to_owned(),
            needed: 1,
            capacity: 1,
        }
    }
}
