//! The rules that turn evidence into verdicts.

use std::collections::{HashMap, HashSet};

use super::change::{ChangeStatus, JudgedChange};
use super::function::{JudgedFunction, TriedValue, Verdict};
use super::trial::{Trial, TrialResult, combined_result};
use super::whole::Verdicts;
use crate::exec::{TestId, TestStatus};
use crate::ratio::RatioRange;
use crate::results::Outcome;
use crate::results::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord};
use crate::source::{ByType, FunctionKey, ReturnKind, SkipReason, TestType};

/// Functions that an interrupt left unsettled get no verdict, and are listed as unfinished.
pub fn judge(analysis: &Analysis) -> Verdicts {
    let (settled, unfinished): (Vec<_>, Vec<_>) = analysis
        .functions
        .iter()
        .partition(|function| analysis.is_settled(function));
    let mut verdicts = Verdicts {
        tool_version: analysis.tool_version.clone(),
        stamp: analysis.stamp.clone(),
        is_partial: analysis.is_partial,
        scope: analysis.scope.clone(),
        test_types: analysis.test_types.clone(),
        unfinished: unfinished.iter().map(|record| record.key.clone()).collect(),
        functions: settled
            .iter()
            .map(|record| function(analysis, record))
            .collect(),
        not_compiled: analysis.not_compiled.iter().cloned().collect(),
        unseen: analysis.unseen.iter().cloned().collect(),
        tests: analysis.tests.clone(),
        sources: analysis.sources.clone(),
        deep: analysis.is_deep.then(Default::default),
        ..Verdicts::default()
    };
    for (judged, record) in verdicts.functions.iter_mut().zip(settled) {
        judged.out_of_date = analysis.is_out_of_date(record);
    }
    if !unfinished.is_empty() {
        verdicts.ranges = analysis
            .test_types
            .iter()
            .map(|name| (name.clone(), range(analysis, name)))
            .collect();
    }
    verdicts.summarise();
    verdicts
}

/// What a run that has not finished knows of one ratio.
fn range(analysis: &Analysis, test_type: &TestType) -> RatioRange {
    let mut range = RatioRange::default();
    for record in analysis.functions.iter().filter(|it| it.skip.is_none()) {
        let Evidence {
            outcomes, begun, ..
        } = &record.evidence;
        let own = outcomes
            .iter()
            .chain(begun)
            .filter(|(name, _)| test_type.covers(name));
        let mut notices = own
            .flat_map(|(_, each)| each)
            .flat_map(|outcome| &outcome.notices);
        let mut reaching = reached_by(analysis, &record.evidence)
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| test_type.covers(name));
        if notices.any(|notice| status(analysis, notice.test) == TestStatus::Sound) {
            range.add(Some(true));
        } else if reaching.any(|name| !outcomes.contains_key(&name)) {
            range.add(None);
        } else if function(analysis, record).verdict(test_type) == Verdict::Unchecked {
            range.add(Some(false));
        }
    }
    range
}

/// The functions that any type of test leaves unchecked.
pub fn unchecked_functions(analysis: &Analysis) -> HashSet<FunctionKey> {
    let mut keys = HashSet::new();
    for record in &analysis.functions {
        if function(analysis, record)
            .verdicts
            .values()
            .any(|it| *it == Verdict::Unchecked)
        {
            keys.insert(record.key.clone());
        }
    }
    keys
}

pub fn function(analysis: &Analysis, record: &FunctionRecord) -> JudgedFunction {
    let evidence = &record.evidence;
    let replacements = record
        .replacements
        .iter()
        .enumerate()
        .map(|(choice, replacement)| TriedValue {
            value: replacement.value.clone(),
            code: replacement.code.clone(),
            helpers: replacement.helpers.clone(),
            trials: trials(analysis, evidence, choice),
        });
    let mut entry = JudgedFunction {
        key: record.key.clone(),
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
        former_noticer: record.former_noticer.clone(),
        explanation: record.explanation.clone(),
        damage: record.damage,
        written_by: record.written_by.clone(),
        needs_rebuild: record.needs_rebuild,
        pooled: record.pooled.clone(),
        is_new_gap: analysis.new_gaps.contains(&record.key),
        changes: record
            .changes
            .iter()
            .filter_map(|each| change(analysis, each))
            .collect(),
        ..JudgedFunction::default()
    };
    for test_type in &analysis.test_types {
        add_verdict(&mut entry, test_type, analysis, record);
    }
    if entry.skip_reason == Some(SkipReason::NoValue) {
        entry.skip_note = Some(record.value_type.clone()).filter(|name| !name.is_empty());
    }
    entry
}

fn add_verdict(
    entry: &mut JudgedFunction,
    test_type: &TestType,
    analysis: &Analysis,
    record: &FunctionRecord,
) {
    let results: Vec<TrialResult> = entry
        .replacements
        .iter()
        .filter_map(|each| each.result(test_type))
        .collect();
    let is_reached = entry.reached_by.keys().any(|name| test_type.covers(name));
    let verdict = if record.has_probe && !is_reached {
        Verdict::NotCovered
    } else {
        verdict(&results)
    };
    let tried = entry.replacements.len();
    let may_hide_doubt = tried > 0 && entry.skip_reason == Some(SkipReason::NoValue);
    if verdict == Verdict::Skipped
        && (entry.skip_reason.is_none() || may_hide_doubt)
        && let Some((test, reason)) = first_unheard(analysis, &record.evidence, test_type, tried)
    {
        entry.skip_reason = Some(reason);
        entry.skip_note = Some(why_unheard(analysis, &record.evidence, test));
    }
    if verdict.is_checked() && is_noticed_only_by_crashes(entry, test_type) {
        entry.crash_only.push(test_type.clone());
    }

    entry.verdicts.insert(test_type.clone(), verdict);
}

/// Of the tests that gave no evidence, the one whose reason comes first. For the `tried` replacements that had a value, a
/// reason that fails a gate goes before `no-value`. For the others, no further test was asked.
fn first_unheard(
    analysis: &Analysis,
    evidence: &Evidence,
    test_type: &TestType,
    tried: usize,
) -> Option<(TestId, SkipReason)> {
    let mut gaps = Vec::new();
    for (name, outcomes) in evidence
        .outcomes
        .iter()
        .filter(|(name, _)| test_type.covers(name))
    {
        for (at, outcome) in outcomes.iter().enumerate() {
            for (test, reason) in unheard(analysis, evidence, name, outcome) {
                let is_doubt = at < tried && reason.is_lack_of_evidence();
                gaps.push((!is_doubt, reason, test));
            }
        }
    }
    let first = gaps
        .into_iter()
        .min_by_key(|(rank, reason, _)| (*rank, *reason));
    first.map(|(_, reason, test)| (test, reason))
}

/// The test's name, and what stopped it if that is known.
fn why_unheard(analysis: &Analysis, evidence: &Evidence, test: TestId) -> String {
    let record = &analysis.tests[test.index()];
    let mut in_trials = evidence
        .outcomes
        .values()
        .flatten()
        .flat_map(|outcome| &outcome.obstacles);
    let in_a_trial = in_trials
        .find(|(stopped, _)| *stopped == test)
        .map(|(_, words)| words.clone());
    match record
        .obstacle
        .as_ref()
        .map(ToString::to_string)
        .or(in_a_trial)
    {
        Some(obstacle) => format!("{} {obstacle}", record.label()),
        None => record.label(),
    }
}

fn is_noticed_only_by_crashes(entry: &JudgedFunction, test_type: &TestType) -> bool {
    let trials = entry
        .replacements
        .iter()
        .flat_map(|each| &each.trials)
        .filter(|(name, _)| test_type.covers(name));
    trials
        .flat_map(|(_, trial)| &trial.noticed_by)
        .all(|notice| notice.cause.is_crash_or_limit())
}

/// The compiler sees through an alias, so its values tell the kind better than the text does.
fn return_kind(record: &FunctionRecord) -> ReturnKind {
    match record
        .replacements
        .first()
        .map(|first| (first.value.as_str(), first.code == first.value))
    {
        Some(("()", _)) => ReturnKind::Unit,
        Some(("0" | "0.0" | "false" | "' '", true)) => ReturnKind::Primitive,
        _ => record.return_kind,
    }
}

/// A replacement without evidence might have been noticed, so it rules out both `checked` and `unchecked`.
pub(super) fn verdict(results: &[TrialResult]) -> Verdict {
    if all_are(results, TrialResult::Noticed) {
        Verdict::Checked
    } else if all_are(results, TrialResult::Passed) {
        Verdict::Unchecked
    } else if results.contains(&TrialResult::Noticed) {
        Verdict::PartlyChecked
    } else {
        Verdict::Skipped
    }
}

fn all_are(results: &[TrialResult], wanted: TrialResult) -> bool {
    !results.is_empty() && results.iter().all(|result| *result == wanted)
}

/// The trial of one replacement, for each test type that reaches it.
fn trials(analysis: &Analysis, evidence: &Evidence, choice: usize) -> ByType<Trial> {
    let mut trials = ByType::with_capacity(evidence.outcomes.len());
    for (test_type, outcomes) in &evidence.outcomes {
        let Some(outcome) = outcomes.get(choice) else {
            continue;
        };
        if of_type(analysis, evidence, test_type).next().is_none() {
            continue;
        }
        let trusted = outcome
            .notices
            .iter()
            .filter(|notice| status(analysis, notice.test) == TestStatus::Sound);
        // Most have one notice, and `collect` would make room for four.
        let mut noticed_by = Vec::with_capacity(outcome.notices.len());
        noticed_by.extend(trusted.cloned());
        let mut trial = Trial {
            result: TrialResult::Noticed,
            noticed_by,
            unheard: Vec::new(),
        };
        if trial.noticed_by.is_empty() {
            trial.unheard = unheard(analysis, evidence, test_type, outcome)
                .into_iter()
                .map(|(test, _)| test)
                .collect();
            trial.result = if trial.unheard.is_empty() {
                TrialResult::Passed
            } else {
                TrialResult::NoEvidence
            };
        }
        trials.insert(test_type.clone(), trial);
    }
    trials
}

/// The tests of a type that reach the switch, but are not known to pass with it. Any of them might have noticed.
fn unheard(
    analysis: &Analysis,
    evidence: &Evidence,
    test_type: &str,
    outcome: &Outcome,
) -> Vec<(TestId, SkipReason)> {
    let passed: HashSet<TestId> = outcome.passed.iter().copied().collect();
    let stated: HashMap<TestId, SkipReason> = outcome.unheard.iter().copied().collect();
    let mut unheard = Vec::new();
    for test in of_type(analysis, evidence, test_type) {
        let is_heard =
            passed.contains(&test) || outcome.notices.iter().any(|notice| notice.test == test);
        if let Some(reason) = status(analysis, test).silence() {
            unheard.push((test, reason));
        } else if !is_heard {
            let reason = stated.get(&test).copied();
            unheard.push((test, reason.unwrap_or(SkipReason::UnheardTests)));
        }
    }
    unheard
}

fn of_type<'a>(
    analysis: &'a Analysis,
    evidence: &'a Evidence,
    test_type: &'a str,
) -> impl Iterator<Item = TestId> + 'a {
    evidence.reach.iter().copied().filter(move |test| {
        let record = analysis.tests.get(test.index());
        record.is_some_and(|it| &*it.test_type == test_type)
    })
}

fn status(analysis: &Analysis, test: TestId) -> TestStatus {
    analysis
        .tests
        .get(test.index())
        .map_or(TestStatus::Failing, |test| test.status)
}

fn reached_by(analysis: &Analysis, evidence: &Evidence) -> ByType<Vec<TestId>> {
    let mut by_type: ByType<Vec<TestId>> = ByType::with_capacity(1);
    for (id, test) in evidence
        .reach
        .iter()
        .filter_map(|id| Some((id, analysis.tests.get(id.index())?)))
    {
        by_type.entry(test.test_type.clone()).or_default().push(*id);
    }
    by_type
}

/// `None` if an interrupt left it unsettled.
fn change(analysis: &Analysis, record: &ChangeRecord) -> Option<JudgedChange> {
    let trials = trials(analysis, &record.evidence, 0);
    (!record.compiles || analysis.has_all_outcomes(&record.evidence)).then(|| JudgedChange {
        family: record.family.clone(),
        line: record.line,
        bytes: record.bytes,
        replacement: record.replacement.clone(),
        description: record.description.clone(),
        statuses: analysis
            .test_types
            .iter()
            .map(|name| (name.clone(), change_status(record, &trials, name)))
            .collect(),
        reached_by: reached_by(analysis, &record.evidence),
        trials: trials.clone(),
        battery: record.battery.clone(),
        explanation: record.explanation.clone(),
        damage: record.damage,
    })
}

fn change_status(record: &ChangeRecord, trials: &ByType<Trial>, test_type: &str) -> ChangeStatus {
    match combined_result(trials, test_type) {
        _ if !record.compiles => ChangeStatus::Error,
        Some(TrialResult::Noticed) => ChangeStatus::Killed,
        Some(TrialResult::Passed) => ChangeStatus::Survived,
        Some(TrialResult::NoEvidence) => ChangeStatus::Error,
        None => ChangeStatus::NotCovered,
    }
}
