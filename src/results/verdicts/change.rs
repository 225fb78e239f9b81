//! The verdicts of one small change.

use serde::{Deserialize, Serialize};

use super::trial::{Trial, TrialResult, combined_result};
use crate::exec::TestId;
use crate::results::{Battery, BatteryResult, Damage};
use crate::source::{ByType, Bytes};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ChangeStatus {
    /// A test fails because of it.
    Killed,
    /// Tests run it, and pass.
    Survived,
    NotCovered,
    /// It does not compile, or the tests that reach it give no evidence.
    Error,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct JudgedChange {
    pub family: String,
    pub line: usize,
    /// The source that `replacement` stands in for.
    pub bytes: Bytes,
    pub replacement: String,
    pub description: String,
    pub statuses: ByType<ChangeStatus>,
    pub reached_by: ByType<Vec<TestId>>,
    pub trials: ByType<Trial>,
    pub battery: Option<Battery>,
    pub explanation: Option<Box<crate::results::Explanation>>,
    pub damage: Option<Damage>,
}

impl JudgedChange {
    /// Its description, with what a battery and the user's command made of it.
    pub fn summary(&self) -> String {
        let battery = self
            .battery
            .as_ref()
            .filter(|it| it.result != BatteryResult::NotTried)
            .map(|it| it.text.clone());
        [
            Some(self.description.clone()),
            battery,
            self.damage.map(|it| it.phrase()),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("; ")
    }

    /// Whether no generated input tells it from the real code.
    pub fn seems_equivalent(&self) -> bool {
        let result = self.battery.as_ref().map(|it| it.result);
        result == Some(BatteryResult::NoDifference)
    }

    pub fn lacks_evidence(&self, test_type: &str) -> bool {
        combined_result(&self.trials, test_type) == Some(TrialResult::NoEvidence)
    }

    /// Why it counts against the score, in words that follow its place.
    pub fn gap(&self, test_type: &str) -> String {
        match self.status(test_type) {
            ChangeStatus::NotCovered => format!(
                "no test runs this code, so none would notice this change: {}",
                self.description
            ),
            _ => format!("no test notices this change: {}", self.summary()),
        }
    }

    pub fn status(&self, test_type: &str) -> ChangeStatus {
        self.statuses
            .get(test_type)
            .copied()
            .unwrap_or(ChangeStatus::NotCovered)
    }
}
