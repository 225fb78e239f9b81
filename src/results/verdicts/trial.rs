//! What the tests of one type made of one replacement or small change.

use serde::{Deserialize, Serialize};

use crate::exec::TestId;
use crate::results::Notice;
use crate::source::{ALL, ByType};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TrialResult {
    Noticed,
    Passed,
    /// No test noticed, and one that reaches it was flaky, was stopped by the sandbox, or could not be heard.
    NoEvidence,
}

/// The result for one test type. For `all`, one notice is enough, but a pass takes every type.
pub fn combined_result(trials: &ByType<Trial>, test_type: &str) -> Option<TrialResult> {
    let results = trials
        .iter()
        .filter(|(name, _)| test_type == ALL || *name == test_type)
        .map(|(_, it)| it.result);
    [
        TrialResult::Noticed,
        TrialResult::NoEvidence,
        TrialResult::Passed,
    ]
    .into_iter()
    .find(|wanted| results.clone().any(|result| result == *wanted))
}

#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    pub result: TrialResult,
    /// The most telling first.
    pub noticed_by: Vec<Notice>,
    /// If no test noticed: the tests that reach the switch, but gave no evidence.
    pub unheard: Vec<TestId>,
}
