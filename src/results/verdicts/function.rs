//! The verdicts of one function, and the trials that they rest on.

use serde::{Deserialize, Serialize};

use super::change::JudgedChange;
use super::trial::{Trial, TrialResult, combined_result};
use crate::build::instrument::description::{Helper, Replacement};
use crate::exec::TestId;
use crate::results::{Damage, Explanation};
use crate::source::{
    ALL, ByType, Bytes, FunctionKey, Minor, Place, ReturnKind, SkipReason, TestType,
};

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

#[derive(Debug, Clone, Default, PartialEq)]
pub struct JudgedFunction {
    pub key: FunctionKey,
    pub name: String,
    pub package: String,
    pub file: String,
    pub line: usize,
    pub end_line: usize,
    pub verdicts: ByType<Verdict>,
    pub skip_reason: Option<SkipReason>,
    /// The user's reason for leaving it out, the type that has no value, or the test that gave no evidence.
    pub skip_note: Option<String>,
    pub returns: String,
    pub return_kind: ReturnKind,
    /// The inside of its braces.
    pub body: Bytes,
    pub reached_by: ByType<Vec<TestId>>,
    pub replacements: Vec<TriedValue>,
    /// The types of test for which only a crash or a limit noticed a replacement.
    pub crash_only: Vec<TestType>,
    /// Passed through from a stored report's field of that name.
    pub pooled: Vec<TestType>,
    /// The types of test for which its finding is accepted.
    pub accepted: Vec<TestType>,
    pub accepted_reason: Option<String>,
    /// Whether it fails `--deny-new`.
    pub is_new_gap: bool,
    /// Whether it was edited after it was measured.
    pub out_of_date: bool,
    pub is_public: bool,
    /// The macro that writes it.
    pub written_by: Option<String>,
    /// Whether no switch can reach it, and `--rebuild` has not tried it.
    pub needs_rebuild: bool,
    pub minor: Option<Minor>,
    /// A test that noticed a replacement in an earlier run.
    pub former_noticer: Option<String>,
    pub explanation: Option<Box<Explanation>>,
    pub damage: Option<Damage>,
    pub changes: Vec<JudgedChange>,
}

/// A replacement, with what each type of test that reaches the function made of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TriedValue {
    /// For people to read.
    pub value: String,
    pub code: String,
    pub helpers: Vec<Helper>,
    pub trials: ByType<Trial>,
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

impl JudgedFunction {
    pub fn verdict(&self, test_type: &str) -> Verdict {
        let absent = if self.verdicts.get(ALL) == Some(&Verdict::Skipped) {
            Verdict::Skipped
        } else {
            Verdict::NotCovered
        };
        self.verdicts.get(test_type).copied().unwrap_or(absent)
    }

    /// Whether it returns `bool`, under whatever name.
    pub fn is_predicate(&self) -> bool {
        let values = self.replacements.iter().map(|it| it.value.as_str());
        self.returns == "bool" || values.eq(["false", "true"])
    }

    /// Whether tests run it, but give no evidence or too little. It may well be unchecked, so a gate must not let it
    /// through as if it had been left out.
    pub fn is_in_doubt(&self, test_type: &str) -> bool {
        if self.verdict(test_type) != Verdict::Skipped {
            return false;
        }
        let is_reached = self
            .reached_by
            .keys()
            .any(|name| test_type == ALL || name == test_type);
        if is_reached
            && self
                .skip_reason
                .is_some_and(SkipReason::is_lack_of_evidence)
        {
            return true;
        }
        let mut trials = self.replacements.iter().flat_map(|each| &each.trials);
        trials.any(|(name, trial)| {
            (test_type == ALL || name == test_type) && self.has_a_pass(name, trial)
        })
    }

    /// Whether we could add no code to it at all, and so do not even know if a test runs it.
    pub fn is_unobserved(&self) -> bool {
        self.skip_reason == Some(SkipReason::DoesNotCompile)
            && self.verdict(ALL) == Verdict::Skipped
            && self.reached_by.is_empty()
    }

    /// Why a gate cannot pass it, if it has no verdict.
    pub fn doubt(&self) -> &'static str {
        if self.is_unobserved() {
            "we cannot see whether a test runs it"
        } else {
            "a test that runs it gives no evidence"
        }
    }

    fn has_a_pass(&self, test_type: &TestType, trial: &Trial) -> bool {
        let reaching = self.reached_by.get(test_type).map_or(0, Vec::len);
        let some_were_heard = (1..reaching).contains(&trial.unheard.len());
        trial.result == TrialResult::Passed || some_were_heard
    }

    pub fn is_accepted(&self, test_type: &str) -> bool {
        !self.is_new_gap && self.accepted.iter().any(|name| name == test_type)
    }

    pub fn place(&self) -> Place {
        Place {
            file: self.file.clone(),
            line: self.line,
        }
    }
}

impl TriedValue {
    pub fn replacement(&self) -> Replacement {
        Replacement {
            value: self.value.clone(),
            code: self.code.clone(),
            helpers: self.helpers.clone(),
        }
    }

    pub fn result(&self, test_type: &str) -> Option<TrialResult> {
        combined_result(&self.trials, test_type)
    }

    /// The value, in a sentence.
    pub fn phrase(&self) -> &str {
        if self.value == "()" {
            "an empty body"
        } else {
            &self.value
        }
    }
}
