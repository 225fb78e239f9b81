//! The form of the JSON report.
//!
//! These types are a promise to users' scripts and stored files: add fields, with a default, and
//! never rename or remove one. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::build::instrument::description::Helper;
use crate::exec::{FailureKind, TestId, TestStatus};
use crate::ratio::RatioRange;
use crate::results::explanation::Battery;
use crate::results::scope::Scope;
use crate::results::verdicts::{
    ChangeStatus, Depth, GateResult, LineCoverage, Summary, TrialResult, Verdict,
};
use crate::results::{Damage, Explanation, Stamp};
use crate::source::{Bytes, FunctionKey, Minor, Place, ReturnKind, SkipReason, TestType};

/// What a run of `cargo discover` found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<Functions = Vec<Function>> {
    pub schema_version: u32,
    /// The release of cargo-discover that wrote it.
    pub tool_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
    /// Whether the run was interrupted, or ran out of its time. The functions that it did not finish are then left out.
    pub partial: bool,
    /// The ids of those functions, if it got as far as knowing them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<FunctionKey>,
    pub scope: Scope,
    /// The test types that were run, in the order to show them, ending with `all`.
    pub test_types: Vec<TestType>,
    /// By test type.
    pub summary: BTreeMap<TestType, Summary>,
    /// For a run with unfinished functions: where each ratio lies, by test type. `summary` counts only the finished
    /// functions, which are mostly the checked ones.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: BTreeMap<TestType, RatioRange>,
    /// By file, then by position.
    pub functions: Functions,
    /// The ids of the functions that this build left out, such as those for another platform.
    pub not_compiled: Vec<FunctionKey>,
    /// The macros and includes that may write functions which are not in this report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<String>,
    /// The gates that were in force, and what fails each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<GateResult>,
    /// Other fields name a test by its position in this list.
    pub tests: Vec<Test>,
    /// The text of each file that holds a function, when it was measured.
    pub sources: BTreeMap<String, String>,
    /// After `--deep`: what became of the small changes, by test type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deep: Option<BTreeMap<TestType, Depth>>,
    /// The same, for each file and then by test type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deep_by_file: BTreeMap<String, BTreeMap<TestType, Depth>>,
    /// The same, for each family of changes and then by test type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deep_by_family: BTreeMap<String, BTreeMap<TestType, Depth>>,
    /// After `compare`: the totals of the user's coverage export.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_coverage: Option<LineCoverage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Function {
    /// Unique, and the same after the function is moved within its file or reformatted.
    pub id: FunctionKey,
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
    pub verdicts: BTreeMap<TestType, Verdict>,
    pub skip_reason: Option<SkipReason>,
    /// The user's reason for `excluded`, the type that has `no-value` (unless that is a type parameter), or the test that gave no evidence.
    pub skip_note: Option<String>,
    /// Its return type, as written.
    pub returns: String,
    pub return_kind: ReturnKind,
    /// What a replacement stands in for: the inside of its braces.
    pub body: Bytes,
    /// The tests that run it, by test type.
    pub reached_by: BTreeMap<TestType, Vec<TestId>>,
    pub replacements: Vec<Replacement>,
    /// The test types, `all` among them, for which only a crash or a limit noticed a replacement.
    pub crash_only: Vec<TestType>,
    /// Only in reports of earlier releases: the test types whose verdict rests on runs with other replacements too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pooled: Vec<TestType>,
    /// The test types, `all` among them, for which discover-accepted.toml accepts that it is unchecked or not covered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<TestType>,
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

    /// By test type, for those that reach the function.
    pub trials: BTreeMap<TestType, Trial>,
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
    pub unheard: Vec<TestId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Evidence {
    pub test: TestId,
    pub how: FailureKind,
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
    pub test_type: TestType,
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

/// One small change inside a function.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// Such as `arithmetic` or `statements`.
    pub family: String,
    /// The line of the operator, literal or statement that changes.
    pub line: usize,
    /// The source that `replacement` stands in for.
    pub bytes: Bytes,
    /// Empty for a deletion.
    pub replacement: String,
    /// On one line, for people: "`a + b` to `a - b`".
    pub description: String,
    /// By test type, `all` among them.
    pub statuses: BTreeMap<TestType, ChangeStatus>,
    /// The tests that run it, by test type.
    pub reached_by: BTreeMap<TestType, Vec<TestId>>,
    /// By test type, for those that reach it.
    pub trials: BTreeMap<TestType, Trial>,
    /// After `--explain`, for a survivor: what generated inputs make of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery: Option<Battery>,
    /// After `explain FILE:LINE`, for a survivor on that line: why no test notices it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
    /// After `--damage`, for a survivor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
}
