//! Adds the second pass's outcomes to the report of the first, and touches nothing else in it.

use std::collections::HashMap;

use super::Change;
use crate::instrument::{Ability, Site, Subject};
use crate::model::{ALL, TestId};
use crate::report::Report;
use crate::report::model::{self, Bytes, ChangeStatus, Trial, TrialResult};
use crate::scan::{Inventory, SpotKind};
use crate::verdict::{self, Measurement};

/// Longer code is described by the part that changes.
const LONGEST_SHOWN: usize = 40;

pub fn attach(report: &mut Report, inventory: &Inventory, changes: &[Change], measured: &Measurement) {
    // The two builds list the same tests, but nothing promises the same order.
    let first_pass: HashMap<String, u32> = report.tests.iter().map(model::Test::key).zip(0..).collect();
    let position = |test: TestId| first_pass.get(&measured.tests[test.index()].key()).copied();
    let mut by_function: HashMap<String, Vec<model::Change>> = HashMap::new();
    for site in measured.plan.sites.iter().filter(|site| !measured.outcomes.unfinished.contains(&site.key)) {
        let Subject::Change(at) = site.subject else { continue };
        if site.current().ability == Ability::Nothing || measured.compiled.contains(&site.slot) {
            let (change, file) = (&changes[at], &inventory.files[site.file]);
            let mut entry = describe(change, &file.text);
            add_evidence(&mut entry, site, measured, &position);
            entry.statuses = report.test_types.iter().map(|name| (name.clone(), status(&entry, site, name))).collect();
            by_function.entry(change.function(inventory).key(&file.name)).or_default().push(entry);
        }
    }
    for function in &mut report.functions {
        function.changes = by_function.remove(&function.id).unwrap_or_default();
    }
    report.partial |= !measured.outcomes.unfinished.is_empty();
}

pub(super) fn describe(change: &Change, text: &str) -> model::Change {
    let spot = &change.spot;
    let shown = |code: &str| {
        let line = code.split_whitespace().collect::<Vec<_>>().join(" ");
        let kept: String = line.chars().take(LONGEST_SHOWN).collect();
        format!("`{kept}{}`", if kept.len() < line.len() { "…" } else { "" })
    };
    let (before, after) = (&text[spot.extent.clone()], change.changed(text));
    let is_short = before.len().max(after.len()) <= LONGEST_SHOWN;
    let description = match spot.kind {
        SpotKind::Statement => format!("delete {}", shown(before)),
        SpotKind::Operator | SpotKind::Call if !is_short => {
            let from_there = text[spot.target.start..spot.extent.end].lines().next().unwrap_or_default();
            format!(
                "{} to {} in {}",
                shown(&text[spot.target.clone()]),
                shown(&change.replacement),
                shown(&format!("… {from_there}"))
            )
        }
        _ => format!("{} to {}", shown(before), shown(&after)),
    };
    model::Change {
        family: change.family.to_owned(),
        line: text[..spot.target.start].matches('\n').count() + 1,
        bytes: Bytes { start: spot.target.start, end: spot.target.end },
        replacement: change.replacement.clone(),
        description,
        ..model::Change::default()
    }
}

fn add_evidence(
    entry: &mut model::Change,
    site: &Site,
    measured: &Measurement,
    position: &dyn Fn(TestId) -> Option<u32>,
) {
    for (test, _) in measured.coverage.reach.get(&site.slot).into_iter().flatten() {
        entry.reached_by.entry(measured.tests[test.index()].test_type.clone()).or_default().extend(position(*test));
    }
    for (name, tried) in measured.outcomes.tried.get(&site.key).into_iter().flatten() {
        let Some(mut trial) = tried.first().map(|tried| verdict::trial(&tried.outcome)) else { continue };
        trial
            .noticed_by
            .retain_mut(|evidence| position(TestId(evidence.test)).map(|test| evidence.test = test).is_some());
        entry.trials.insert(name.clone(), trial);
    }
}

fn status(entry: &model::Change, site: &Site, test_type: &str) -> ChangeStatus {
    let trials = entry.trials.iter().filter(|(name, _)| test_type == ALL || *name == test_type);
    match trials.map(|(_, Trial { result, .. })| *result).min() {
        _ if site.current().ability == Ability::Nothing => ChangeStatus::Error,
        Some(TrialResult::Noticed) => ChangeStatus::Killed,
        Some(TrialResult::Passed) => ChangeStatus::Survived,
        Some(TrialResult::NoEvidence) => ChangeStatus::Error,
        None => ChangeStatus::NotCovered,
    }
}
