//! The lists that every report shows: what is open, and what is only counted. No format sorts findings by itself.

use std::collections::HashSet;

use super::BatteryResult;
use super::findings::{Finding, Group, findings, is_accepted};
use super::verdicts::{JudgedChange, JudgedFunction, Verdict, Verdicts};
use crate::source::ALL;

/// The findings of a run, the most important first.
pub struct Ranking<'a>(Vec<Finding<'a>>);

impl<'a> Ranking<'a> {
    pub fn of(verdicts: &'a Verdicts) -> Ranking<'a> {
        let mut all = findings(verdicts);
        all.extend(verdicts.functions.iter().filter_map(known_to_the_gate));
        all.sort_by_key(Finding::rank);
        Ranking(all)
    }

    /// Each function once.
    pub fn group(&self, group: Group) -> Vec<&Finding<'a>> {
        self.first_of_each(|finding| finding.group() == group)
    }

    /// What is open, and with `is_complete` the other groups after it.
    pub fn listed(&self, is_complete: bool) -> Vec<&Finding<'a>> {
        let mut listed = self.group(Group::Open);
        if is_complete {
            listed.extend(Group::FOLDED.into_iter().flat_map(|it| self.group(it)));
        }
        listed
    }

    /// What is open for someone who cares about one type of test. It includes what only another type checks.
    pub fn open_for(&self, test_type: &str) -> Vec<&Finding<'a>> {
        if test_type == ALL {
            return self.group(Group::Open);
        }
        self.first_of_each(|finding| {
            let is_own = finding.test_types.is_empty() || finding.test_types.contains(&test_type);
            let is_gap = finding.verdict == Verdict::Unchecked || finding.group() == Group::Open;
            is_own && is_gap && !finding.function.is_accepted(test_type)
        })
    }

    fn first_of_each(&self, holds: impl Fn(&Finding) -> bool) -> Vec<&Finding<'a>> {
        let mut seen = HashSet::new();
        self.0
            .iter()
            .filter(|finding| holds(finding) && seen.insert(&finding.function.key))
            .collect()
    }
}

/// A function that is not unchecked, but fails `--deny-new` or was accepted for it, such as one that no test runs.
fn known_to_the_gate(function: &JudgedFunction) -> Option<Finding<'_>> {
    let is_unchecked = function
        .verdicts
        .values()
        .any(|it| *it == Verdict::Unchecked);
    if is_unchecked || !(function.is_new_gap || is_accepted(function, ALL)) {
        return None;
    }
    let (verdict, reason) = match function.verdict(ALL) {
        Verdict::NotCovered => (Verdict::NotCovered, "no test runs it"),
        _ => (Verdict::Skipped, function.doubt()),
    };
    Some(Finding {
        function,
        verdict,
        test_types: Vec::new(),
        reason: reason.to_owned(),
    })
}

/// The small changes that no test notices. Those that are known to matter come first.
pub fn survivors(verdicts: &Verdicts) -> Vec<(&JudgedFunction, &JudgedChange)> {
    let mut survivors = verdicts.survivors(ALL);
    survivors.sort_by_key(|(_, change)| {
        let battery = change.battery.as_ref().map(|it| it.result);
        (
            change.damage.map(|it| it.effect),
            change.seems_equivalent(),
            battery != Some(BatteryResult::Distinguished),
        )
    });
    survivors
}
