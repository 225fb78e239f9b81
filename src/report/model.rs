//! The JSON report: a view of an analysis, with its verdicts worked out. Every other format is drawn from it.
//!
//! These types are a promise to users' scripts and stored files: add fields, with a default, and
//! never rename or remove one. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::depth::{Change, ChangeStatus, Depth};
use crate::model::{ALL, CHECK, Cause, Damage, Explanation, Minor, Place, SkipReason, Stamp, TestKey, test_label};
pub use crate::model::{Bytes, Helper, ReturnKind, Scope, TestStatus};

pub const SCHEMA_VERSION: u32 = 1;

/// What a run of `cargo discover` found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    pub schema_version: u32,
    /// The release of cargo-discover that wrote it.
    pub tool_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
    /// Whether the run was interrupted, or ran out of its time. The functions that it did not finish are then left out.
    pub partial: bool,
    /// The ids of those functions, if it got as far as knowing them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<String>,
    pub scope: Scope,
    /// The test types that were run, in the order to show them, ending with `all`.
    pub test_types: Vec<String>,
    /// By test type.
    pub summary: BTreeMap<String, Summary>,
    /// By file, then by position.
    pub functions: Vec<Function>,
    /// The ids of the functions that this build left out, such as those for another platform.
    pub not_compiled: Vec<String>,
    /// The macros and includes that may write functions which are not in this report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<String>,
    /// Other fields name a test by its position in this list.
    pub tests: Vec<Test>,
    /// The text of each file that holds a function, when it was measured.
    pub sources: BTreeMap<String, String>,
    /// After `--deep`: what became of the small changes, by test type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deep: Option<BTreeMap<String, Depth>>,
    /// The same, for each file and then by test type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deep_by_file: BTreeMap<String, BTreeMap<String, Depth>>,
    /// The same, for each family of changes and then by test type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deep_by_family: BTreeMap<String, BTreeMap<String, Depth>>,
    /// After `compare`: the totals of the user's coverage export.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_coverage: Option<LineCoverage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LineCoverage {
    /// The test type that the export was held against.
    pub test_type: String,
    pub lines: usize,
    pub covered: usize,
    /// The covered lines, less those of unchecked functions.
    pub checked: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    /// Checked, partly checked and unchecked functions.
    pub covered: usize,
    /// With the partly checked ones.
    pub checked: usize,
    /// checked / covered, or null for 0/0.
    pub ratio: Option<f64>,
    pub partly_checked: usize,
    pub unchecked: usize,
    pub not_covered: usize,
    pub skipped: usize,
    /// Of the unchecked and partly checked functions, those whose verdict rests on a pool.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub pooled: usize,
    /// Of the unchecked functions, those that discover-accepted.toml accepts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub accepted: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Tests run it, and pass with every replacement.
    Unchecked,
    /// Some replacements make a test fail.
    PartlyChecked,
    /// Every replacement makes a test fail.
    Checked,
    /// No test of this type runs it.
    NotCovered,
    /// Left out, with a `skip_reason`.
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Function {
    /// Unique, and the same after the function is moved within its file or reformatted.
    pub id: String,
    /// With its module path.
    pub name: String,
    pub package: String,
    /// Relative to the workspace root, with `/`.
    pub file: String,
    /// The line of its name, counted from 1.
    pub line: usize,
    /// The line of its closing brace.
    pub end_line: usize,
    /// By test type.
    pub verdicts: BTreeMap<String, Verdict>,
    pub skip_reason: Option<SkipReason>,
    /// The user's reason for `excluded`, the type that has `no-value` (unless that is a type parameter), or the test that gave no evidence.
    pub skip_note: Option<String>,
    /// Its return type, as written.
    pub returns: String,
    pub return_kind: ReturnKind,
    /// What a replacement stands in for: the inside of its braces.
    pub body: Bytes,
    /// The tests that run it, by test type.
    pub reached_by: BTreeMap<String, Vec<u32>>,
    pub replacements: Vec<Replacement>,
    /// The test types, `all` among them, for which only a crash or a limit noticed a replacement.
    pub crash_only: Vec<String>,
    /// The test types, `all` among them, whose verdict rests on runs with other replacements switched on too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pooled: Vec<String>,
    /// The test types, `all` among them, for which discover-accepted.toml accepts that it is unchecked or not covered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// The reason that the file gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted_reason: Option<String>,
    /// Whether it made `--deny-new` fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new_gap: bool,
    /// In `report --whole`: whether it was edited after it was measured, so that its verdicts may no longer hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_date: bool,
    /// Whether it is `pub`, or a method of a trait.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_public: bool,
    /// The macro that writes it. Its lines and `body` are then those of that macro's call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_by: Option<String>,
    /// Whether no switch can reach it, so that only `--rebuild` can give it a verdict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_rebuild: bool,
    /// Set if it is of a kind that seldom deserves a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minor: Option<Minor>,
    /// After `explain`: why it is a finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
    /// After `--damage`: the gravest effect of a replacement that the tests pass with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
    /// After `--deep`: the small changes inside it, by position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Replacement {
    /// The value, for people to read.
    pub value: String,
    /// The value, as an expression to put in the body's place.
    pub code: String,
    /// What `code` needs added beside the definitions of other modules' types.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub helpers: Vec<Helper>,
    /// Whether the release that wrote version 1 of discover-accepted.toml could not have tried it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_recent: bool,
    /// By test type, for those that reach the function.
    pub trials: BTreeMap<String, Trial>,
}

/// What the tests of one type made of one change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trial {
    pub result: TrialResult,
    /// The most telling first. Without `--matrix`, not every test that would notice is here.
    pub noticed_by: Vec<Evidence>,
    /// With `no-evidence`: the tests that reach it but gave none. The others passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unheard: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TrialResult {
    Noticed,
    Passed,
    /// No test noticed, and one that reaches it was flaky, was stopped by the sandbox, or could not be heard.
    NoEvidence,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Evidence {
    pub test: u32,
    pub how: Cause,
    /// Where it failed, if that is in the workspace.
    pub place: Option<Place>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Test {
    pub name: String,
    pub package: String,
    /// `lib`, `bin/NAME`, `test/NAME`, `example/NAME`, `bench/NAME`, `doc` or `command`.
    pub target: String,
    #[serde(rename = "type")]
    pub test_type: String,
    pub place: Option<Place>,
    /// How many lines it has, or 0 where that is not known.
    pub lines: usize,
    /// Its first lines, if a finding names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// How long it took unchanged.
    pub seconds: f64,
    /// How many measured functions it runs.
    pub reaches: usize,
    pub status: TestStatus,
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Unchecked => "unchecked",
            Verdict::PartlyChecked => "partly-checked",
            Verdict::Checked => "checked",
            Verdict::NotCovered => "not-covered",
            Verdict::Skipped => "skipped",
        }
    }

    /// Whether it counts as checked in the ratio.
    pub fn is_checked(self) -> bool {
        matches!(self, Verdict::Checked | Verdict::PartlyChecked)
    }
}

impl Summary {
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a Function>, test_type: &str) -> Summary {
        let mut summary = Summary::default();
        for function in functions {
            let verdict = function.verdict(test_type);
            summary.pooled += usize::from(function.pooled.iter().any(|name| name == test_type));
            summary.accepted += usize::from(verdict == Verdict::Unchecked && function.is_accepted(test_type));
            summary.checked += usize::from(verdict.is_checked());
            summary.partly_checked += usize::from(verdict == Verdict::PartlyChecked);
            summary.unchecked += usize::from(verdict == Verdict::Unchecked);
            summary.not_covered += usize::from(verdict == Verdict::NotCovered);
            summary.skipped += usize::from(verdict == Verdict::Skipped);
        }
        summary.covered = summary.checked + summary.unchecked;
        summary.ratio = (summary.covered > 0).then(|| summary.checked as f64 / summary.covered as f64);
        summary
    }
}

impl Report {
    /// Works out the totals from the functions.
    pub fn summarise(&mut self) {
        self.summary = self.test_types.iter().map(|name| (name.clone(), Summary::of(&self.functions, name))).collect();
        if self.deep.is_some() {
            self.summarise_changes();
        }
    }

    /// The test types, without `all`.
    pub fn own_types(&self) -> impl Iterator<Item = &str> + Clone {
        self.test_types.iter().map(String::as_str).filter(|name| *name != ALL)
    }

    pub fn summary_of(&self, test_type: &str) -> Summary {
        self.summary.get(test_type).copied().unwrap_or_default()
    }

    pub fn test(&self, position: u32) -> Option<&Test> {
        self.tests.get(position as usize)
    }

    /// Whether `check` made it, so that it holds only what fails a gate, and its ratios mean nothing.
    pub fn is_of_check(&self) -> bool {
        self.scope.function_filters.iter().any(|filter| filter == CHECK)
    }

    /// What makes this a part of a run, such as "--shard 1/3". `None` for a whole one.
    pub fn part(&self) -> Option<String> {
        let unfinished = self.partial.then(|| "interrupted".to_owned());
        let reasons: Vec<String> = unfinished.into_iter().chain(self.scope.narrowing_flags()).collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }
}

impl Function {
    pub fn verdict(&self, test_type: &str) -> Verdict {
        let absent =
            if self.verdicts.get(ALL) == Some(&Verdict::Skipped) { Verdict::Skipped } else { Verdict::NotCovered };
        self.verdicts.get(test_type).copied().unwrap_or(absent)
    }

    /// Whether some tests pass with it replaced, while the others give no evidence. It may well be unchecked, so a gate
    /// must not let it through as if it had been left out.
    pub fn is_in_doubt(&self, test_type: &str) -> bool {
        let has_a_pass = |(name, trial): (&String, &Trial)| {
            let some_were_heard = (1..self.reached_by.get(name).map_or(0, Vec::len)).contains(&trial.unheard.len());
            (test_type == ALL || name == test_type) && (trial.result == TrialResult::Passed || some_were_heard)
        };
        self.verdict(test_type) == Verdict::Skipped
            && self.replacements.iter().flat_map(|each| &each.trials).any(has_a_pass)
    }

    pub fn is_accepted(&self, test_type: &str) -> bool {
        !self.is_new_gap && self.accepted.iter().any(|name| name == test_type)
    }

    pub fn place(&self) -> Place {
        Place { file: self.file.clone(), line: self.line }
    }
}

impl Replacement {
    pub fn result(&self, test_type: &str) -> Option<TrialResult> {
        combined_result(&self.trials, test_type)
    }

    /// The value, in a sentence.
    pub fn phrase(&self) -> &str {
        if self.value == "()" { "an empty body" } else { &self.value }
    }
}

/// The result for one test type. For `all`, one notice is enough, but a pass takes every type.
pub fn combined_result(trials: &BTreeMap<String, Trial>, test_type: &str) -> Option<TrialResult> {
    let results = || trials.iter().filter(|(name, _)| test_type == ALL || *name == test_type).map(|(_, it)| it.result);
    [TrialResult::Noticed, TrialResult::NoEvidence, TrialResult::Passed]
        .into_iter()
        .find(|wanted| results().any(|result| result == *wanted))
}

impl Test {
    pub fn key(&self) -> TestKey {
        TestKey::new(&self.package, &self.target, &self.name)
    }

    /// Its name, with enough to find it.
    pub fn label(&self) -> String {
        test_label(&self.name, self.place.as_ref(), &self.package, &self.target)
    }
}
