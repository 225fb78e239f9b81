//! What the gates made of a run.

use serde::{Deserialize, Serialize};

use crate::source::config::Thresholds;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GateResult {
    pub rule: GateRule,
    /// The member whose functions it is for, if it is not for the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// What fails it, in words. Empty if it holds.
    pub failures: Vec<String>,
}

/// A gate, by the name of its flag. A threshold is a percentage, by test type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GateRule {
    FailUnder(Thresholds),
    DeepFailUnder(Thresholds),
    DenyNew {
        /// Those whose own findings count, besides `all`.
        test_types: Vec<String>,
        allows_uncovered: bool,
    },
}
