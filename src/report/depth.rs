//! The part of the saved run that `--deep` adds. It is a promise just as the rest is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::model::{Bytes, Report, Trial, is_zero};
use crate::model::{Battery, BatteryResult, Damage};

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
    pub statuses: BTreeMap<String, ChangeStatus>,
    /// The tests that run it, by test type.
    pub reached_by: BTreeMap<String, Vec<u32>>,
    /// By test type, for those that reach it.
    pub trials: BTreeMap<String, Trial>,
    /// After `--explain`, for a survivor: what generated inputs make of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery: Option<Battery>,
    /// After `--damage`, for a survivor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
}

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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Depth {
    pub killed: usize,
    pub survived: usize,
    pub not_covered: usize,
    pub errors: usize,
    /// The four together.
    pub total: usize,
    /// killed / (killed + survived), or null for 0/0.
    pub score: Option<f64>,
    /// Of the survivors, those that no generated input tells from the real code.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub no_difference: usize,
    /// The score without those, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score_without_no_difference: Option<f64>,
}

impl Change {
    /// Its description, with what a battery and the user's command made of it.
    pub fn summary(&self) -> String {
        let battery = self.battery.as_ref().filter(|it| it.result != BatteryResult::NotTried).map(|it| it.text.clone());
        [Some(self.description.clone()), battery, self.damage.map(|it| it.phrase())]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("; ")
    }

    pub fn status(&self, test_type: &str) -> ChangeStatus {
        self.statuses.get(test_type).copied().unwrap_or(ChangeStatus::NotCovered)
    }
}

impl Report {
    pub(super) fn summarise_changes(&mut self) {
        let (mut by_file, mut by_family) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for function in &self.functions {
            for change in &function.changes {
                by_file.entry(&function.file).or_default().push(change);
                by_family.entry(&change.family).or_default().push(change);
            }
        }
        let by_type = |changes: &[&Change]| {
            self.test_types.iter().map(|name| (name.clone(), Depth::of(changes.iter().copied(), name))).collect()
        };
        self.deep = Some(by_type(&by_file.values().flatten().copied().collect::<Vec<_>>()));
        [self.deep_by_file, self.deep_by_family] = [by_file, by_family]
            .map(|groups| groups.into_iter().map(|(name, changes)| (name.clone(), by_type(&changes))).collect());
    }
}

impl Depth {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>, test_type: &str) -> Depth {
        let mut depth = Depth::default();
        for change in changes {
            depth.total += 1;
            depth.no_difference += usize::from(
                change.battery.as_ref().is_some_and(|it| it.result == BatteryResult::NoDifference)
                    && change.status(test_type) == ChangeStatus::Survived,
            );
            *match change.status(test_type) {
                ChangeStatus::Killed => &mut depth.killed,
                ChangeStatus::Survived => &mut depth.survived,
                ChangeStatus::NotCovered => &mut depth.not_covered,
                ChangeStatus::Error => &mut depth.errors,
            } += 1;
        }
        depth.score = Some(depth.killed + depth.survived)
            .filter(|tried| *tried > 0)
            .map(|tried| depth.killed as f64 / tried as f64);
        let others = depth.killed + depth.survived - depth.no_difference;
        depth.score_without_no_difference =
            (depth.no_difference > 0 && others > 0).then(|| depth.killed as f64 / others as f64);
        depth
    }
}
