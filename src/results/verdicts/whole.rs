//! The verdicts of a whole run.

use crate::results::verdicts::ChangeStatus;
use std::collections::BTreeMap;

use super::change::JudgedChange;
use super::function::JudgedFunction;
use super::gate::GateResult;
use super::summary::{Depth, LineCoverage, Summary};
use crate::exec::TestId;
use crate::ratio::RatioRange;
use crate::results::analysis::TestRecord;
use crate::results::{CHECK, Scope, Stamp};
use crate::source::{ALL, FunctionKey, TestType};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdicts {
    pub tool_version: String,
    pub stamp: Option<Stamp>,
    /// Whether the run was stopped before its end. `functions` then lacks those in `unfinished`.
    pub is_partial: bool,
    pub unfinished: Vec<FunctionKey>,
    pub scope: Scope,
    /// In the order to show them, ending with `all`.
    pub test_types: Vec<TestType>,
    pub summary: BTreeMap<TestType, Summary>,
    /// Empty unless functions are unfinished. The finished ones are then a biased sample, so only these tell the ratios.
    pub ranges: BTreeMap<TestType, RatioRange>,
    /// By file, then by position.
    pub functions: Vec<JudgedFunction>,
    pub not_compiled: Vec<FunctionKey>,
    /// The macros and includes that may write functions which we do not see.
    pub unseen: Vec<String>,
    /// Those that were in force.
    pub gates: Vec<GateResult>,
    /// A [`TestId`] is a position here.
    pub tests: Vec<TestRecord>,
    /// The text that the positions refer to, by file.
    pub sources: BTreeMap<String, String>,
    /// The totals of the small changes. `None` without `--deep`.
    pub deep: Option<BTreeMap<TestType, Depth>>,
    pub deep_by_file: BTreeMap<String, BTreeMap<TestType, Depth>>,
    pub deep_by_family: BTreeMap<String, BTreeMap<TestType, Depth>>,
    pub line_coverage: Option<LineCoverage>,
}

impl Verdicts {
    /// Works out the totals from the functions.
    pub fn summarise(&mut self) {
        self.summary = self
            .test_types
            .iter()
            .map(|name| (name.clone(), Summary::of(&self.functions, name)))
            .collect();
        if self.deep.is_some() {
            self.summarise_changes();
        }
    }

    /// One package's functions and their totals, without sources. All tests and unfinished functions stay, since any of
    /// them may matter to this package.
    pub fn of_package(&self, name: &str) -> Verdicts {
        let functions = self.functions.iter().filter(|it| it.package == name);
        let mut own = Verdicts {
            is_partial: self.is_partial,
            unfinished: self.unfinished.clone(),
            scope: self.scope.clone(),
            test_types: self.test_types.clone(),
            functions: functions.cloned().collect(),
            tests: self.tests.clone(),
            deep: self.deep.clone(),
            ..Verdicts::default()
        };
        own.summarise();
        own
    }

    /// The test types, without `all`.
    pub fn own_types(&self) -> impl Iterator<Item = &str> + Clone {
        self.test_types
            .iter()
            .map(TestType::as_str)
            .filter(|name| *name != ALL)
    }

    /// The test types that have a test, and then `all`. Only these get a row in a table.
    pub fn tested_types(&self) -> impl Iterator<Item = &TestType> + Clone {
        self.test_types
            .iter()
            .filter(|name| *name == ALL || self.tests.iter().any(|test| test.test_type == **name))
    }

    /// Whether `--deep` would tell more than this run does.
    pub fn can_go_deeper(&self) -> bool {
        self.deep.is_none() && !self.is_partial && self.summary_of(ALL).checked > 0
    }

    pub fn summary_of(&self, test_type: &str) -> Summary {
        self.summary.get(test_type).copied().unwrap_or_default()
    }

    pub fn test(&self, id: TestId) -> Option<&TestRecord> {
        self.tests.get(id.index())
    }

    /// The small changes that count against the score of a test type. On changed lines, one stands for its line, or
    /// for a stretch of lines that no test runs.
    pub fn survivors(&self, test_type: &str) -> Vec<(&JudgedFunction, &JudgedChange)> {
        let changes = self.functions.iter().flat_map(|function| {
            function
                .changes
                .iter()
                .map(move |change| (function, change))
        });
        let mut open: Vec<_> = changes
            .filter(|(_, change)| match change.status(test_type) {
                ChangeStatus::Survived => true,
                ChangeStatus::NotCovered => self.scope.changed_lines,
                ChangeStatus::Killed | ChangeStatus::Error => false,
            })
            .collect();
        if self.scope.changed_lines {
            open.sort_by_key(|(function, change)| {
                (&function.file, change.line, change.seems_equivalent())
            });
            open.dedup_by_key(|(function, change)| (&function.file, change.line));
            // One test would run the whole stretch.
            open.dedup_by(|(function, later), (other, first)| {
                let mut stretch = function
                    .changes
                    .iter()
                    .filter(|it| (first.line..=later.line).contains(&it.line));
                function.key == other.key
                    && stretch.all(|it| it.status(test_type) == ChangeStatus::NotCovered)
            });
        }
        open
    }

    /// Whether `--deep-fail-under` fails.
    pub fn has_low_score(&self) -> bool {
        self.gates.iter().any(|gate| {
            matches!(gate.rule, super::GateRule::DeepFailUnder(_)) && !gate.failures.is_empty()
        })
    }

    /// Whether `check` made it, so that it holds only what fails a gate, and its ratios mean nothing.
    pub fn is_of_check(&self) -> bool {
        self.scope
            .function_filters
            .iter()
            .any(|filter| filter == CHECK)
    }

    /// What makes this a part of a run, such as "--shard 1/3". `None` for a whole one.
    pub fn part(&self) -> Option<String> {
        let unfinished = self.is_partial.then(|| "interrupted".to_owned());
        let reasons: Vec<String> = unfinished
            .into_iter()
            .chain(self.scope.narrowing_flags())
            .collect();
        (!reasons.is_empty()).then(|| reasons.join(", "))
    }

    fn summarise_changes(&mut self) {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        let mut by_family = BTreeMap::<_, Vec<_>>::new();
        for function in &self.functions {
            for change in &function.changes {
                by_file.entry(&function.file).or_default().push(change);
                by_family.entry(&change.family).or_default().push(change);
            }
        }
        self.deep =
            Some(self.depth_by_type(&by_file.values().flatten().copied().collect::<Vec<_>>()));
        [self.deep_by_file, self.deep_by_family] = [by_file, by_family].map(|groups| {
            groups
                .into_iter()
                .map(|(name, changes)| (name.clone(), self.depth_by_type(&changes)))
                .collect()
        });
    }

    fn depth_by_type(&self, changes: &[&JudgedChange]) -> BTreeMap<TestType, Depth> {
        self.test_types
            .iter()
            .map(|name| {
                (
                    name.clone(),
                    Depth::of(changes.iter().copied(), name, &self.scope),
                )
            })
            .collect()
    }
}
