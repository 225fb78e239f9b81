//! A test, and how to run it alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Place;

pub const UNIT: &str = "unit";
pub const INTEGRATION: &str = "integration";
pub const DOC: &str = "doc";
/// Every selected test together.
pub const ALL: &str = "all";

/// A position in the run's list of tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId(pub u32);

impl TestId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone)]
pub struct Test {
    pub name: String,
    pub package: String,
    /// The cargo target that holds it, as `lib`, `test/cli` or `bin/tool`; or `doc`, or `command`.
    pub target: String,
    pub test_type: String,
    pub place: Option<Place>,
    /// How many lines it has, or 0 where that is not known.
    pub lines: usize,
    /// Shared by the tests of one executable.
    pub launch: Arc<Launch>,
    /// What selects this test, after the launch's own arguments.
    pub arguments: Vec<String>,
    pub judge: Judge,
    /// What it must hold while it runs.
    pub permits: Vec<Permit>,
}

impl Test {
    /// Identifies the test from one run to the next.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.package, self.target, self.name)
    }

    /// The name, with enough to find it.
    pub fn label(&self) -> String {
        match &self.place {
            Some(place) if !self.name.starts_with(&place.file) => format!("{} ({place})", self.name),
            Some(_) => self.name.clone(),
            None => format!("{} ({} {})", self.name, self.package, self.target),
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    /// Exit code 0 and libtest's summary, since the code under test can exit with 0 too.
    Summary,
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
