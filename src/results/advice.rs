//! What to do about a function, and in which test.

use super::analysis::TestRecord;
use super::verdicts::{JudgedFunction, TrialResult, TriedValue, Verdict, Verdicts};
use crate::exec::TestStatus;
use crate::source::{ALL, DOC, SkipReason, UNIT};
use crate::words::listed;

/// How many of a finding's tests the page names, and shows the source of.
pub const NAMED_TESTS: usize = 3;

/// The tests of a type that reach the function, the best place for an assertion first: one that is
/// named after it, then one that runs little else.
pub fn best_placed<'a>(
    verdicts: &'a Verdicts,
    function: &JudgedFunction,
    test_type: &str,
) -> Vec<&'a TestRecord> {
    let identifier = function.name.rsplit("::").next().unwrap_or_default();
    let reaching = function
        .reached_by
        .iter()
        .filter(|(name, _)| test_type == ALL || *name == test_type);
    let mut tests: Vec<&TestRecord> = reaching
        .flat_map(|(_, tests)| tests)
        .filter_map(|test| verdicts.test(*test))
        .collect();
    tests.sort_by_key(|test| {
        let is_named_after = test
            .name
            .rsplit(['/', ':'])
            .next()
            .is_some_and(|name| name.contains(identifier));
        (
            test.status != TestStatus::Sound,
            !is_named_after,
            test.test_type == DOC,
            test.test_type != UNIT,
            test.breadth,
        )
    });
    tests
}

/// What to do about a function, in a sentence, if anything.
pub fn advice(verdicts: &Verdicts, function: &JudgedFunction) -> Option<String> {
    advice_for(verdicts, function, ALL)
}

/// The same, for someone who cares about one type of test. `all` stands for any.
pub fn advice_for(verdicts: &Verdicts, function: &JudgedFunction, wanted: &str) -> Option<String> {
    if let Some(explanation) = function
        .explanation
        .as_ref()
        .filter(|it| [ALL, &it.test_type].contains(&wanted))
    {
        return Some(explanation.advice.clone());
    }
    let weakest = weakest(verdicts, function, wanted);
    let what = if function
        .replacements
        .first()
        .is_some_and(|first| ["()", "Ok(())"].contains(&&*first.value))
    {
        "does"
    } else {
        "returns"
    };

    Some(match (weakest, function.skip_reason) {
        (Some((Verdict::Unchecked, test_type)), _) => {
            format!(
                "in {}, assert on what `{}` {what}",
                best_label(verdicts, function, test_type)?,
                function.name
            )
        }
        (Some((_, test_type)), _) => {
            let passing = function
                .replacements
                .iter()
                .filter(|each| each.result(test_type) != Some(TrialResult::Noticed));
            format!(
                "beside {}, assert on a case where the answer is not {}",
                best_label(verdicts, function, test_type)?,
                listed(&passing.map(TriedValue::phrase).collect::<Vec<_>>())
            )
        }
        _ if function.crash_only.iter().any(|name| name == wanted) => {
            format!(
                "in {}, assert on what `{}` {what}",
                best_label(verdicts, function, wanted)?,
                function.name
            )
        }
        (None, None) if function.verdict(wanted) == Verdict::NotCovered => {
            "write a test that calls it".to_owned()
        }
        _ => return how_to_measure(verdicts, function),
    })
}

/// What would give a verdict to a function that has none.
fn how_to_measure(verdicts: &Verdicts, function: &JudgedFunction) -> Option<String> {
    Some(match function.skip_reason {
        _ if function.needs_rebuild => {
            "run with `--rebuild`, which really replaces its body".to_owned()
        }
        _ if function.is_unobserved() => {
            "see by hand that a test checks it, and then accept it".to_owned()
        }
        Some(SkipReason::NoValue) => {
            format!(
                "give a value for `{}` under [workspace.metadata.discover.values]",
                function.skip_note.as_ref()?
            )
        }
        Some(SkipReason::FlakyTests) => {
            format!("make {} reliable", unheard_test(verdicts, function)?)
        }
        Some(SkipReason::UnheardTests) => {
            format!(
                "make {} run the same way by itself each time",
                unheard_test(verdicts, function)?
            )
        }
        Some(SkipReason::Sandbox) => format!(
            "{}; if replaced code may write there, add the folder to `writable`",
            unheard_test(verdicts, function)?
        ),
        Some(SkipReason::OutsideService) => format!(
            "{}; if its data may be lost, set `allow-services` and `reset`",
            unheard_test(verdicts, function)?
        ),
        Some(SkipReason::TooSlow) => {
            let slowest = best_placed(verdicts, function, ALL)
                .iter()
                .map(|test| test.seconds)
                .fold(0.0, f64::max);
            let seconds = (10.0 * slowest).max(10.0).ceil();
            format!(
                "{}; if a test that takes over {seconds} seconds has failed, put `timeout = {seconds}` under [workspace.metadata.discover]",
                unheard_test(verdicts, function)?
            )
        }
        _ => return None,
    })
}

/// The worst finding that the function has for `wanted`, and the test type that it is for.
fn weakest<'a>(
    verdicts: &'a Verdicts,
    function: &JudgedFunction,
    wanted: &'a str,
) -> Option<(Verdict, &'a str)> {
    let mut types = vec![wanted];
    if wanted == ALL {
        types.extend(verdicts.own_types());
    }
    for verdict in [Verdict::Unchecked, Verdict::PartlyChecked] {
        if let Some(name) = types.iter().find(|name| function.verdict(name) == verdict) {
            return Some((verdict, name));
        }
    }
    None
}

fn best_label(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Option<String> {
    best_placed(verdicts, function, test_type)
        .first()
        .map(|test| test.label())
}

/// The test that gave no evidence.
fn unheard_test(verdicts: &Verdicts, function: &JudgedFunction) -> Option<String> {
    function
        .skip_note
        .clone()
        .or_else(|| best_label(verdicts, function, ALL))
}
