//! What a run found out: each outcome with the tests that it rests on, and what we learnt about each test.
//!
//! It holds evidence and no verdict. So when a test turns out to be flaky, in this run or in one that is joined to
//! it, nothing here has to be corrected.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::build::instrument::description::Replacement;
use crate::exec::{Footprint, Refusal, TestId, TestStatus, test_label};
use crate::results::{Battery, Damage, Explanation, Outcome, Scope, Stamp};
use crate::source::scan::{self, SourceFile};
use crate::source::{
    ByType, Bytes, FunctionKey, Minor, Place, ReturnKind, SkipReason, TestKey, TestType,
};

mod follow;
mod merge;
mod update;

#[cfg(test)]
pub mod tests;

pub use merge::merge;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub tool_version: String,
    pub stamp: Option<Stamp>,
    pub scope: Scope,
    /// In the order to show them, ending with `all`.
    pub test_types: Vec<TestType>,
    /// A [`TestId`] is a position here.
    pub tests: Vec<TestRecord>,
    /// By file, then by position.
    pub functions: Vec<FunctionRecord>,
    pub not_compiled: BTreeSet<FunctionKey>,
    /// The text that the positions refer to, by file.
    pub sources: BTreeMap<String, String>,
    /// The macros and includes that may write functions which we do not see.
    #[serde(default)]
    pub unseen: BTreeSet<String>,
    pub is_deep: bool,
    /// Whether the run was stopped before its end.
    pub is_partial: bool,
    /// Unknown for a report that was read back.
    pub inputs: Option<Inputs>,
    /// The functions that made `--deny-new` fail.
    pub new_gaps: BTreeSet<FunctionKey>,
}

/// The files as the run found them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// A hash of each file of the workspace that git does not ignore.
    pub files: BTreeMap<String, u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRecord {
    pub name: String,
    pub package: String,
    pub target: String,
    pub test_type: TestType,
    pub place: Option<Place>,
    pub lines: usize,
    /// The fingerprint of its source, where we know that.
    pub text: Option<u64>,
    /// Kept only if a finding names the test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub seconds: f64,
    /// How many probes it reaches.
    pub breadth: usize,
    pub status: TestStatus,
    /// Whether it once failed beside other tests and passed alone.
    pub has_collided: bool,
    /// Of its unchanged run. What it read is kept only with the results to reuse.
    #[serde(default)]
    pub footprint: Arc<Footprint>,
    /// What keeps it from giving evidence, if that is the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Refusal>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionRecord {
    pub key: FunctionKey,
    pub name: String,
    pub package: String,
    pub file: String,
    pub line: usize,
    pub end_line: usize,
    pub returns: String,
    pub return_kind: ReturnKind,
    /// The inside of its braces.
    pub body: Bytes,
    /// The fingerprint of the text that was measured.
    pub measured_text: u64,
    /// Why it was not tried, if that was known before any test ran.
    pub skip: Option<SkipReason>,
    /// The user's reason for leaving it out.
    pub skip_note: Option<String>,
    /// The type to configure a value for, should it have none.
    pub value_type: String,
    /// Whether `evidence.reach` is known. Without a probe, we cannot say that it is not covered.
    pub has_probe: bool,
    pub replacements: Vec<Replacement>,
    pub evidence: Evidence,
    pub changes: Vec<ChangeRecord>,
    #[serde(default)]
    pub is_public: bool,
    pub minor: Option<Minor>,
    /// The macro that writes it. `body` is then that macro's call.
    pub written_by: Option<String>,
    /// Whether no switch can reach it, and `--rebuild` has not tried it.
    #[serde(default)]
    pub needs_rebuild: bool,
    /// Passed through from a stored report's field of that name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pooled: Vec<TestType>,
    /// A test that noticed a replacement in an earlier run.
    #[serde(skip)]
    pub former_noticer: Option<String>,
    pub explanation: Option<Box<Explanation>>,
    /// A hash of each file that the explanation rests on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub explained_from: BTreeMap<String, u64>,
    pub damage: Option<Damage>,
}

/// A small change inside a function.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeRecord {
    pub family: String,
    pub line: usize,
    pub bytes: Bytes,
    pub replacement: String,
    pub description: String,
    pub compiles: bool,
    pub evidence: Evidence,
    pub battery: Option<Battery>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
    pub damage: Option<Damage>,
}

/// What the tests made of one switch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The tests that come to it, in order.
    pub reach: Vec<TestId>,
    /// For each test type that has been tried, an outcome for each replacement.
    pub outcomes: ByType<Vec<Outcome>>,
    /// The same for the types that a stopped run left unsettled.
    #[serde(default, skip_serializing_if = "ByType::is_empty")]
    pub begun: ByType<Vec<Outcome>>,
}

impl Analysis {
    /// Whether no flag narrowed it, and it ran to its end.
    pub fn is_whole(&self) -> bool {
        !self.is_partial && self.scope.narrowing_flags().is_empty()
    }

    pub fn test_ids(&self) -> HashMap<TestKey, TestId> {
        TestId::over(&self.tests)
            .map(|(id, test)| (test.key(), id))
            .collect()
    }

    pub fn sound_tests(&self) -> HashSet<TestKey> {
        self.tests
            .iter()
            .filter(|test| test.status == TestStatus::Sound)
            .map(TestRecord::key)
            .collect()
    }

    /// Translates this analysis's test ids to those of the same tests in `other`.
    pub fn ids_in(&self, other: &Analysis) -> impl Fn(TestId) -> Option<TestId> + use<> {
        let theirs = other.test_ids();
        let ids: Vec<Option<TestId>> = self
            .tests
            .iter()
            .map(|test| theirs.get(&test.key()).copied())
            .collect();
        move |id| *ids.get(id.index())?
    }

    /// Whether the function has an outcome for each type of test that reaches it.
    pub fn is_settled(&self, function: &FunctionRecord) -> bool {
        function.skip.is_some() || self.has_all_outcomes(&function.evidence)
    }

    pub fn has_all_outcomes(&self, evidence: &Evidence) -> bool {
        let mut tests = evidence
            .reach
            .iter()
            .filter_map(|test| self.tests.get(test.index()));
        tests.all(|test| evidence.outcomes.contains_key(&test.test_type))
    }

    /// Takes over the distrust of another run, for each test whose source is the same.
    pub fn learn_from(&mut self, other: &Analysis) {
        let theirs = other.test_ids();
        for test in &mut self.tests {
            let known = theirs.get(&test.key()).map(|id| &other.tests[id.index()]);
            let Some(known) = known.filter(|known| known.text == test.text) else {
                continue;
            };
            test.has_collided |= known.has_collided;
            if (known.status, test.status) == (TestStatus::Flaky, TestStatus::Sound) {
                test.status = TestStatus::Flaky;
            }
        }
    }

    /// Whether the function's text differs from the one that was measured.
    pub fn is_out_of_date(&self, function: &FunctionRecord) -> bool {
        self.sources
            .get(&function.file)
            .is_some_and(|text| function.fingerprint(text) != function.measured_text)
    }

    fn sort_functions(&mut self) {
        self.functions
            .sort_by(|a, b| (&a.file, a.body.start).cmp(&(&b.file, b.body.start)));
    }
}

impl TestRecord {
    pub fn key(&self) -> TestKey {
        TestKey::new(&self.package, &self.target, &self.name)
    }

    pub fn label(&self) -> String {
        test_label(&self.name, self.place.as_ref(), &self.package, &self.target)
    }
}

impl FunctionRecord {
    /// What the source alone says of a function.
    pub fn of(file: &SourceFile, function: &scan::Function) -> FunctionRecord {
        let expansion = function.expansion.map(|at| &file.items.expansions[at]);
        let mut record = FunctionRecord {
            written_by: expansion.map(|it| it.name.clone()),
            key: function.key(&file.name),
            name: function.name.clone(),
            package: file.package.clone(),
            file: file.name.clone(),
            line: function.line,
            end_line: function.end_line,
            returns: function.returns.code.clone(),
            return_kind: function.returns.return_kind(),
            body: expansion.map_or(
                Bytes {
                    start: function.entry,
                    end: function.body.end - 1,
                },
                |it| Bytes {
                    start: it.call.start,
                    end: it.call.end,
                },
            ),
            skip: function.skip,
            is_public: function.is_public,
            minor: function.minor,
            skip_note: function.skip_note.clone(),
            ..FunctionRecord::default()
        };
        record.measured_text = record.fingerprint(&file.text);
        record
    }

    /// Of its signature and body, in the file that has this text.
    pub fn fingerprint(&self, text: &str) -> u64 {
        let identifier = self.name.rsplit("::").next().unwrap_or_default();
        let signature = text
            .get(..self.body.start)
            .and_then(|before| before.rfind(&format!("fn {identifier}")));
        let signature = signature.filter(|_| self.written_by.is_none());
        scan::fingerprint(
            text.get(signature.unwrap_or(self.body.start)..self.body.end)
                .unwrap_or_default(),
        )
    }

    /// Its own evidence, and that of each change inside it.
    fn all_evidence(&mut self) -> impl Iterator<Item = &mut Evidence> {
        [&mut self.evidence]
            .into_iter()
            .chain(self.changes.iter_mut().map(|change| &mut change.evidence))
    }
}

impl Evidence {
    /// Changes each test's id. A test that gets none is dropped.
    pub fn renumber(&mut self, new_id: &impl Fn(TestId) -> Option<TestId>) {
        self.reach = self.reach.iter().filter_map(|test| new_id(*test)).collect();
        self.reach.sort();
        self.outcomes
            .iter_mut()
            .chain(&mut self.begun)
            .flat_map(|(_, each)| each)
            .for_each(|outcome| *outcome = std::mem::take(outcome).renumbered(new_id));
    }
}
