//! Report -> Analysis, for the reports that users have saved: shards, and the runs of earlier releases.

use std::collections::BTreeMap;

use crate::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord, Replacement, TestRecord};
use crate::model::{Isolation, Notice, Outcome, SkipReason, TestId, TestType};
use crate::report::model::{self as json, ChangeStatus, Report, Trial, TrialResult, Verdict};

pub fn read_back(report: &Report) -> Analysis {
    let new_gaps = report.functions.iter().filter(|function| function.is_new_gap);
    Analysis {
        tool_version: report.tool_version.clone(),
        stamp: report.stamp.clone(),
        scope: report.scope.clone(),
        test_types: report.test_types.iter().map(|name| name.as_str().into()).collect(),
        tests: report.tests.iter().map(test).collect(),
        functions: report.functions.iter().map(|entry| function(report, entry)).collect(),
        not_compiled: report.not_compiled.iter().map(|id| id.as_str().into()).collect(),
        sources: report.sources.clone(),
        unseen: report.unseen.iter().cloned().collect(),
        is_deep: report.deep.is_some(),
        is_partial: report.partial,
        inputs: None,
        new_gaps: new_gaps.map(|function| function.id.as_str().into()).collect(),
    }
}

fn test(entry: &json::Test) -> TestRecord {
    TestRecord {
        name: entry.name.clone(),
        package: entry.package.clone(),
        target: entry.target.clone(),
        test_type: entry.test_type.as_str().into(),
        place: entry.place.clone(),
        lines: entry.lines,
        source: entry.source.clone(),
        seconds: entry.seconds,
        breadth: entry.reaches,
        status: entry.status,
        ..TestRecord::default()
    }
}

fn function(report: &Report, entry: &json::Function) -> FunctionRecord {
    // Such a reason is worked out from the evidence, so it must not be fixed in the record.
    let from_trials = entry.skip_reason.filter(|reason| reason.is_lack_of_evidence() || !entry.replacements.is_empty());
    let trials: Vec<_> = entry.replacements.iter().map(|replacement| &replacement.trials).collect();
    let replacement = |it: &json::Replacement| Replacement {
        value: it.value.clone(),
        code: it.code.clone(),
        helpers: it.helpers.clone(),
        is_recent: it.is_recent,
    };
    let mut record = FunctionRecord {
        key: entry.id.as_str().into(),
        name: entry.name.clone(),
        package: entry.package.clone(),
        file: entry.file.clone(),
        line: entry.line,
        end_line: entry.end_line,
        returns: entry.returns.clone(),
        return_kind: entry.return_kind,
        body: entry.body,
        measured_text: 0,
        skip: entry.skip_reason.filter(|_| from_trials.is_none()),
        skip_note: entry.skip_note.clone().filter(|_| from_trials.is_none()),
        value_type: if entry.skip_reason == Some(SkipReason::NoValue) {
            entry.skip_note.clone().unwrap_or_default()
        } else {
            entry.returns.clone()
        },
        has_probe: !entry.reached_by.is_empty() || entry.verdicts.values().any(|verdict| *verdict != Verdict::Skipped),
        replacements: entry.replacements.iter().map(replacement).collect(),
        evidence: evidence(&entry.reached_by, &trials, from_trials),
        changes: entry.changes.iter().map(change).collect(),
        is_public: entry.is_public,
        written_by: entry.written_by.clone(),
        needs_rebuild: entry.needs_rebuild,
        minor: entry.minor,
        explanation: entry.explanation.clone(),
        explained_from: BTreeMap::new(),
        damage: entry.damage,
    };
    // The report does not say which of the tests passed in a pool.
    for (_, outcomes) in
        record.evidence.outcomes.iter_mut().filter(|(name, _)| entry.pooled.iter().any(|it| it == &***name))
    {
        outcomes.iter_mut().for_each(|outcome| outcome.pooled = outcome.passed.iter().map(|(test, _)| *test).collect());
    }
    if !entry.out_of_date {
        record.measured_text = report.sources.get(&entry.file).map_or(0, |text| record.fingerprint(text));
    }
    record
}

fn change(entry: &json::Change) -> ChangeRecord {
    ChangeRecord {
        family: entry.family.clone(),
        line: entry.line,
        bytes: entry.bytes,
        replacement: entry.replacement.clone(),
        description: entry.description.clone(),
        compiles: !entry.trials.is_empty() || entry.statuses.values().any(|status| *status != ChangeStatus::Error),
        evidence: evidence(&entry.reached_by, &[&entry.trials], None),
        battery: entry.battery.clone(),
        damage: entry.damage,
    }
}

/// `trials` has an entry for each replacement. `reason` is why a test gave no evidence, if that is known.
fn evidence(
    reached_by: &BTreeMap<String, Vec<u32>>,
    trials: &[&BTreeMap<String, Trial>],
    reason: Option<SkipReason>,
) -> Evidence {
    let mut evidence = Evidence::default();
    for (test_type, tests) in reached_by {
        let tests: Vec<TestId> = tests.iter().copied().map(TestId).collect();
        let tried = trials.iter().map_while(|by_type| by_type.get(test_type));
        let mut outcomes: Vec<Outcome> = tried.map(|trial| outcome(trial, &tests, reason)).collect();
        if outcomes.is_empty() {
            let untried = Trial { result: TrialResult::NoEvidence, noticed_by: Vec::new(), unheard: Vec::new() };
            outcomes.push(outcome(&untried, &tests, reason));
        }
        evidence.outcomes.insert(TestType::from(test_type.as_str()), outcomes);
        evidence.reach.extend(tests);
    }
    evidence.reach.sort();
    evidence
}

fn outcome(trial: &Trial, reaching: &[TestId], reason: Option<SkipReason>) -> Outcome {
    let notice = |it: &json::Evidence| Notice {
        test: TestId(it.test),
        cause: it.how,
        place: it.place.clone(),
        failures: 1,
        isolation: Isolation::Any,
    };
    let mut outcome = Outcome { notices: trial.noticed_by.iter().map(notice).collect(), ..Outcome::default() };
    for test in reaching {
        match trial.result {
            // Which other tests were asked is not in the report.
            TrialResult::Noticed => {}
            TrialResult::NoEvidence if trial.unheard.is_empty() || trial.unheard.contains(&test.0) => {
                outcome.unheard.push((*test, reason.unwrap_or(SkipReason::UnheardTests)));
            }
            TrialResult::NoEvidence | TrialResult::Passed => outcome.passed.push((*test, Isolation::Any)),
        }
    }
    outcome
}
