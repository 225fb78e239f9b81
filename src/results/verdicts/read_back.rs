//! Turns verdicts back into an analysis, for the reports that users have saved: shards, and runs of earlier releases.

use std::collections::BTreeMap;

use super::change::{ChangeStatus, JudgedChange};
use super::function::{JudgedFunction, TriedValue, Verdict};
use super::trial::{Trial, TrialResult};
use super::whole::Verdicts;
use crate::exec::TestId;
use crate::results::Outcome;
use crate::results::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord};
use crate::source::{ByType, SkipReason};

pub fn read_back(verdicts: &Verdicts) -> Analysis {
    let new_gaps = verdicts
        .functions
        .iter()
        .filter(|function| function.is_new_gap);
    Analysis {
        tool_version: verdicts.tool_version.clone(),
        stamp: verdicts.stamp.clone(),
        scope: verdicts.scope.clone(),
        test_types: verdicts.test_types.clone(),
        tests: verdicts.tests.clone(),
        functions: verdicts
            .functions
            .iter()
            .map(|entry| function(verdicts, entry))
            .collect(),
        not_compiled: verdicts.not_compiled.iter().cloned().collect(),
        sources: verdicts.sources.clone(),
        unseen: verdicts.unseen.iter().cloned().collect(),
        is_deep: verdicts.deep.is_some(),
        is_partial: verdicts.is_partial,
        inputs: None,
        new_gaps: new_gaps.map(|function| function.key.clone()).collect(),
    }
}

fn function(verdicts: &Verdicts, entry: &JudgedFunction) -> FunctionRecord {
    // Such a reason is worked out from the evidence, so it must not be fixed in the record.
    let from_trials = entry
        .skip_reason
        .filter(|reason| reason.is_lack_of_evidence() || !entry.replacements.is_empty());
    let trials: Vec<_> = entry
        .replacements
        .iter()
        .map(|replacement| &replacement.trials)
        .collect();

    let (skip, skip_note) = match from_trials {
        Some(_) => (None, None),
        None => (entry.skip_reason, entry.skip_note.clone()),
    };
    let mut record = FunctionRecord {
        key: entry.key.clone(),
        name: entry.name.clone(),
        package: entry.package.clone(),
        file: entry.file.clone(),
        line: entry.line,
        end_line: entry.end_line,
        returns: entry.returns.clone(),
        return_kind: entry.return_kind,
        body: entry.body,
        measured_text: 0,
        skip,
        skip_note,
        value_type: if entry.skip_reason == Some(SkipReason::NoValue) {
            entry.skip_note.clone().unwrap_or_default()
        } else {
            entry.returns.clone()
        },
        has_probe: !entry.reached_by.is_empty()
            || entry
                .verdicts
                .values()
                .any(|verdict| *verdict != Verdict::Skipped),
        replacements: entry
            .replacements
            .iter()
            .map(TriedValue::replacement)
            .collect(),
        evidence: evidence(&entry.reached_by, &trials, from_trials),
        changes: entry.changes.iter().map(change).collect(),
        is_public: entry.is_public,
        written_by: entry.written_by.clone(),
        needs_rebuild: entry.needs_rebuild,
        pooled: entry.pooled.clone(),
        minor: entry.minor,
        former_noticer: None,
        explanation: entry.explanation.clone(),
        explained_from: BTreeMap::new(),
        damage: entry.damage,
    };

    if !entry.out_of_date {
        record.measured_text = verdicts
            .sources
            .get(&entry.file)
            .map_or(0, |text| record.fingerprint(text));
    }
    record
}

fn change(entry: &JudgedChange) -> ChangeRecord {
    ChangeRecord {
        family: entry.family.clone(),
        line: entry.line,
        bytes: entry.bytes,
        replacement: entry.replacement.clone(),
        description: entry.description.clone(),
        compiles: !entry.trials.is_empty()
            || entry
                .statuses
                .values()
                .any(|status| *status != ChangeStatus::Error),
        evidence: evidence(&entry.reached_by, &[&entry.trials], None),
        battery: entry.battery.clone(),
        explanation: entry.explanation.clone(),
        damage: entry.damage,
    }
}

/// `trials` has an entry for each replacement. `reason` is why a test gave no evidence, if that is known.
fn evidence(
    reached_by: &ByType<Vec<TestId>>,
    trials: &[&ByType<Trial>],
    reason: Option<SkipReason>,
) -> Evidence {
    let mut evidence = Evidence::default();
    for (test_type, tests) in reached_by {
        let tried = trials.iter().map_while(|by_type| by_type.get(test_type));
        let mut outcomes: Vec<Outcome> = tried.map(|trial| outcome(trial, tests, reason)).collect();
        if outcomes.is_empty() {
            let untried = Trial {
                result: TrialResult::NoEvidence,
                noticed_by: Vec::new(),
                unheard: Vec::new(),
            };
            outcomes.push(outcome(&untried, tests, reason));
        }
        evidence.outcomes.insert(test_type.clone(), outcomes);
        evidence.reach.extend(tests);
    }
    evidence.reach.sort();
    evidence
}

fn outcome(trial: &Trial, reaching: &[TestId], reason: Option<SkipReason>) -> Outcome {
    let mut outcome = Outcome {
        notices: trial.noticed_by.clone(),
        ..Outcome::default()
    };
    for test in reaching {
        match trial.result {
            // Which other tests were asked is not in the report.
            TrialResult::Noticed => {}
            TrialResult::NoEvidence if trial.unheard.is_empty() || trial.unheard.contains(test) => {
                outcome
                    .unheard
                    .push((*test, reason.unwrap_or(SkipReason::UnheardTests)));
            }
            TrialResult::NoEvidence | TrialResult::Passed => outcome.passed.push(*test),
        }
    }
    outcome
}
