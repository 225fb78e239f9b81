//! Analysis -> Report: the rules that turn evidence into verdicts. Pure.

mod read_back;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord, TestRecord};
use crate::model::{ALL, FunctionKey, Outcome, SkipReason, TestId, TestStatus, TestType};
use crate::report::model::{
    self as json, ChangeStatus, Report, ReturnKind, SCHEMA_VERSION, Trial, TrialResult, Verdict, combined_result,
};
pub use read_back::read_back;

/// What an interrupt left unsettled is left out.
pub fn report(analysis: &Analysis) -> Report {
    let (settled, unfinished): (Vec<_>, Vec<_>) =
        analysis.functions.iter().partition(|function| analysis.is_settled(function));
    let mut report = Report {
        schema_version: SCHEMA_VERSION,
        tool_version: analysis.tool_version.clone(),
        stamp: analysis.stamp.clone(),
        partial: analysis.is_partial,
        scope: analysis.scope.clone(),
        test_types: analysis.test_types.iter().map(ToString::to_string).collect(),
        unfinished: unfinished.iter().map(|record| record.key.to_string()).collect(),
        functions: settled.into_iter().map(|record| function(analysis, record)).collect(),
        not_compiled: analysis.not_compiled.iter().map(ToString::to_string).collect(),
        unseen: analysis.unseen.iter().cloned().collect(),
        tests: analysis.tests.iter().map(test).collect(),
        sources: analysis.sources.clone(),
        deep: analysis.is_deep.then(Default::default),
        ..Report::default()
    };
    report.summarise();
    report
}

/// The functions that any type of test leaves unchecked.
pub fn findings(analysis: &Analysis) -> HashSet<FunctionKey> {
    let is_finding =
        |record: &&FunctionRecord| function(analysis, record).verdicts.values().any(|it| *it == Verdict::Unchecked);
    analysis.functions.iter().filter(is_finding).map(|record| record.key.clone()).collect()
}

/// The verdict of a function for all tests together.
pub fn for_all_tests(analysis: &Analysis, record: &FunctionRecord) -> Verdict {
    function(analysis, record).verdict(ALL)
}

fn function(analysis: &Analysis, record: &FunctionRecord) -> json::Function {
    let evidence = &record.evidence;
    let replacements = record.replacements.iter().enumerate().map(|(choice, replacement)| json::Replacement {
        value: replacement.value.clone(),
        code: replacement.code.clone(),
        helpers: replacement.helpers.clone(),
        is_recent: replacement.is_recent,
        trials: trials(analysis, evidence, choice),
    });
    let mut entry = json::Function {
        id: record.key.to_string(),
        name: record.name.clone(),
        package: record.package.clone(),
        file: record.file.clone(),
        line: record.line,
        end_line: record.end_line,
        skip_reason: record.skip,
        skip_note: record.skip_note.clone(),
        returns: record.returns.clone(),
        return_kind: return_kind(record),
        body: record.body,
        reached_by: reached_by(analysis, evidence),
        replacements: replacements.collect(),
        is_public: record.is_public,
        minor: record.minor,
        explanation: record.explanation.clone(),
        damage: record.damage,
        written_by: record.written_by.clone(),
        needs_rebuild: record.needs_rebuild,
        is_new_gap: analysis.new_gaps.contains(&record.key),
        out_of_date: analysis.is_out_of_date(record),
        changes: record.changes.iter().filter_map(|each| change(analysis, each)).collect(),
        ..json::Function::default()
    };
    for test_type in analysis.test_types.iter().map(|name| &**name) {
        let concerns = |name: &str| test_type == ALL || name == test_type;
        let results: Vec<TrialResult> = entry.replacements.iter().filter_map(|each| each.result(test_type)).collect();
        let is_reached = entry.reached_by.keys().any(|name| concerns(name));
        let verdict = if record.has_probe && !is_reached { Verdict::NotCovered } else { verdict(&results) };
        if verdict == Verdict::Skipped && entry.skip_reason.is_none() {
            let outcomes = evidence.outcomes.iter().filter(|(name, _)| concerns(name));
            let gaps =
                outcomes.flat_map(|(name, each)| each.iter().flat_map(|it| unheard(analysis, evidence, name, it)));
            if let Some((test, reason)) = gaps.min_by_key(|(_, reason)| *reason) {
                (entry.skip_reason, entry.skip_note) = (Some(reason), Some(analysis.tests[test.index()].label()));
            }
        }
        let trials = entry.replacements.iter().flat_map(|each| &each.trials).filter(|(name, _)| concerns(name));
        let mut causes = trials.flat_map(|(_, trial)| &trial.noticed_by).map(|notice| notice.how);
        if verdict.is_checked() && causes.all(|cause| cause.is_crash_or_limit()) {
            entry.crash_only.push(test_type.to_owned());
        }
        let rests_on_pool = |(name, outcomes): (&TestType, &Vec<Outcome>)| {
            let mut pairs = entry.replacements.iter().zip(outcomes);
            concerns(name)
                && pairs.any(|(it, outcome)| {
                    !outcome.pooled.is_empty() && it.result(test_type) == Some(TrialResult::Passed)
                })
        };
        if matches!(verdict, Verdict::Unchecked | Verdict::PartlyChecked) && evidence.outcomes.iter().any(rests_on_pool)
        {
            entry.pooled.push(test_type.to_owned());
        }
        entry.verdicts.insert(test_type.to_owned(), verdict);
    }
    if entry.skip_reason == Some(SkipReason::NoValue) {
        entry.skip_note = Some(record.value_type.clone()).filter(|name| !name.is_empty());
    }
    entry
}

/// The compiler sees through an alias, so its values tell the kind better than the text does.
fn return_kind(record: &FunctionRecord) -> ReturnKind {
    match record.replacements.first().map(|first| (first.value.as_str(), first.code == first.value)) {
        Some(("()", _)) => ReturnKind::Unit,
        Some(("0" | "0.0" | "false" | "' '", true)) => ReturnKind::Primitive,
        _ => record.return_kind,
    }
}

/// A replacement without evidence might have been noticed, so it rules out both `checked` and `unchecked`.
fn verdict(results: &[TrialResult]) -> Verdict {
    let all_are = |wanted| !results.is_empty() && results.iter().all(|result| *result == wanted);
    if all_are(TrialResult::Noticed) {
        Verdict::Checked
    } else if all_are(TrialResult::Passed) {
        Verdict::Unchecked
    } else if results.contains(&TrialResult::Noticed) {
        Verdict::PartlyChecked
    } else {
        Verdict::Skipped
    }
}

/// The trial of one replacement, for each test type that reaches it.
fn trials(analysis: &Analysis, evidence: &Evidence, choice: usize) -> BTreeMap<String, Trial> {
    let mut trials = BTreeMap::new();
    for (test_type, outcomes) in &evidence.outcomes {
        let Some(outcome) = outcomes.get(choice) else { continue };
        if of_type(analysis, evidence, test_type).next().is_none() {
            continue;
        }
        let trusted = outcome.notices.iter().filter(|notice| status(analysis, notice.test) == TestStatus::Sound);
        // Most have one notice, and `collect` would make room for four.
        let mut noticed_by = Vec::with_capacity(outcome.notices.len());
        noticed_by.extend(trusted.map(|it| json::Evidence { test: it.test.0, how: it.cause, place: it.place.clone() }));
        let mut trial = Trial { result: TrialResult::Noticed, noticed_by, unheard: Vec::new() };
        if trial.noticed_by.is_empty() {
            trial.unheard =
                unheard(analysis, evidence, test_type, outcome).into_iter().map(|(test, _)| test.0).collect();
            trial.result = if trial.unheard.is_empty() { TrialResult::Passed } else { TrialResult::NoEvidence };
        }
        trials.insert(test_type.to_string(), trial);
    }
    trials
}

/// The tests of a type that reach the switch, but are not known to pass with it. Any of them might have noticed.
fn unheard(analysis: &Analysis, evidence: &Evidence, test_type: &str, outcome: &Outcome) -> Vec<(TestId, SkipReason)> {
    let passed: HashSet<TestId> = outcome.passed.iter().map(|(test, _)| *test).collect();
    let stated: HashMap<TestId, SkipReason> = outcome.unheard.iter().copied().collect();
    let reason = |test: TestId| {
        let is_heard = passed.contains(&test) || outcome.notices.iter().any(|notice| notice.test == test);
        let otherwise = (!is_heard).then(|| stated.get(&test).copied().unwrap_or(SkipReason::UnheardTests));
        Some((test, status(analysis, test).silence().or(otherwise)?))
    };
    of_type(analysis, evidence, test_type).filter_map(reason).collect()
}

fn of_type<'a>(
    analysis: &'a Analysis,
    evidence: &'a Evidence,
    test_type: &'a str,
) -> impl Iterator<Item = TestId> + 'a {
    let is_of_type =
        move |test: &TestId| analysis.tests.get(test.index()).is_some_and(|it| &*it.test_type == test_type);
    evidence.reach.iter().copied().filter(is_of_type)
}

fn status(analysis: &Analysis, test: TestId) -> TestStatus {
    analysis.tests.get(test.index()).map_or(TestStatus::Failing, |test| test.status)
}

fn reached_by(analysis: &Analysis, evidence: &Evidence) -> BTreeMap<String, Vec<u32>> {
    let mut by_type: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for (id, test) in evidence.reach.iter().filter_map(|id| Some((id, analysis.tests.get(id.index())?))) {
        by_type.entry(test.test_type.to_string()).or_default().push(id.0);
    }
    by_type
}

/// `None` if an interrupt left it unsettled.
fn change(analysis: &Analysis, record: &ChangeRecord) -> Option<json::Change> {
    let trials = trials(analysis, &record.evidence, 0);
    let status = |test_type: &str| match combined_result(&trials, test_type) {
        _ if !record.compiles => ChangeStatus::Error,
        Some(TrialResult::Noticed) => ChangeStatus::Killed,
        Some(TrialResult::Passed) => ChangeStatus::Survived,
        Some(TrialResult::NoEvidence) => ChangeStatus::Error,
        None => ChangeStatus::NotCovered,
    };
    (!record.compiles || analysis.has_all_outcomes(&record.evidence)).then(|| json::Change {
        family: record.family.clone(),
        line: record.line,
        bytes: record.bytes,
        replacement: record.replacement.clone(),
        description: record.description.clone(),
        statuses: analysis.test_types.iter().map(|name| (name.to_string(), status(name))).collect(),
        reached_by: reached_by(analysis, &record.evidence),
        trials: trials.clone(),
        battery: record.battery.clone(),
        damage: record.damage,
    })
}

fn test(record: &TestRecord) -> json::Test {
    json::Test {
        name: record.name.clone(),
        package: record.package.clone(),
        target: record.target.clone(),
        test_type: record.test_type.to_string(),
        place: record.place.clone(),
        lines: record.lines,
        source: record.source.clone(),
        seconds: record.seconds,
        reaches: record.breadth,
        status: record.status,
    }
}
