//! Totals of verdicts.

use crate::results::Scope;
use serde::{Deserialize, Serialize};

use super::change::{ChangeStatus, JudgedChange};
use super::function::{JudgedFunction, Verdict};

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
    /// Only in reports of earlier releases: how many functions are `pooled`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub pooled: usize,
    /// Of the unchecked functions, those that discover-accepted.toml accepts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub accepted: usize,
}

impl Summary {
    pub fn of<'a>(
        functions: impl IntoIterator<Item = &'a JudgedFunction>,
        test_type: &str,
    ) -> Summary {
        let mut summary = Summary::default();
        for function in functions {
            let verdict = function.verdict(test_type);
            summary.pooled += usize::from(function.pooled.iter().any(|name| name == test_type));
            summary.accepted +=
                usize::from(verdict == Verdict::Unchecked && function.is_accepted(test_type));
            summary.checked += usize::from(verdict.is_checked());
            summary.partly_checked += usize::from(verdict == Verdict::PartlyChecked);
            summary.unchecked += usize::from(verdict == Verdict::Unchecked);
            summary.not_covered += usize::from(verdict == Verdict::NotCovered);
            summary.skipped += usize::from(verdict == Verdict::Skipped);
        }
        summary.covered = summary.checked + summary.unchecked;
        summary.ratio =
            (summary.covered > 0).then(|| summary.checked as f64 / summary.covered as f64);
        summary
    }
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Depth {
    pub killed: usize,
    pub survived: usize,
    pub not_covered: usize,
    pub errors: usize,
    /// The four together.
    pub total: usize,
    /// killed / (killed + survived), or null for 0/0. On changed lines, those that are not covered count as survivors do.
    pub score: Option<f64>,
    /// Of the survivors, those that no generated input tells from the real code.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub no_difference: usize,
    /// The score without those, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score_without_no_difference: Option<f64>,
}

impl Depth {
    /// How many changes the score is taken of.
    pub fn counted(&self, scope: &Scope) -> usize {
        let not_run = if scope.changed_lines {
            self.not_covered
        } else {
            0
        };
        // A saved report can hold any number.
        self.killed
            .saturating_add(self.survived)
            .saturating_add(not_run)
    }
    pub fn of<'a>(
        changes: impl IntoIterator<Item = &'a JudgedChange>,
        test_type: &str,
        scope: &Scope,
    ) -> Depth {
        let mut depth = Depth::default();
        for change in changes {
            depth.total += 1;
            depth.no_difference += usize::from(
                change.seems_equivalent() && change.status(test_type) == ChangeStatus::Survived,
            );
            *match change.status(test_type) {
                ChangeStatus::Killed => &mut depth.killed,
                ChangeStatus::Survived => &mut depth.survived,
                ChangeStatus::NotCovered => &mut depth.not_covered,
                ChangeStatus::Error => &mut depth.errors,
            } += 1;
        }
        depth.score = Some(depth.counted(scope))
            .filter(|tried| *tried > 0)
            .map(|tried| depth.killed as f64 / tried as f64);
        let others = depth.counted(scope) - depth.no_difference;
        depth.score_without_no_difference =
            (depth.no_difference > 0 && others > 0).then(|| depth.killed as f64 / others as f64);
        depth
    }
}
