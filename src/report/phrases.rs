//! Words that several formats share.

use crate::exec::TestStatus;
use crate::results::findings::{Finding, Group, only_answer};
use crate::results::ranking::Ranking;
use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::{ALL, SkipReason};
use crate::words::listed;

pub const PARTLY: &str = "a test fails with one replacement of the body, but none with the other; the ratio counts that as checked";

/// What to call the tests that give no evidence.
pub const LEFT_OUT: [(TestStatus, &str); 5] = [
    (TestStatus::Flaky, "flaky tests, left out:"),
    (
        TestStatus::NeedsEarlierTest,
        "tests that pass only after another test, left out:",
    ),
    (
        TestStatus::Sandbox,
        "tests that the sandbox stops, left out:",
    ),
    (
        TestStatus::Disturbed,
        "tests that fail only in our build, left out:",
    ),
    (TestStatus::Failing, "failing tests, left out:"),
];

/// Why it is a finding, where its verdict and its test types stand beside it.
pub fn reason(finding: &Finding) -> String {
    // Tests seldom assert on a private predicate itself.
    match only_answer(finding.function) {
        Some(value) if finding.verdict == Verdict::PartlyChecked && finding.function.is_public => {
            format!("only ever asserted to be {value}")
        }
        _ => finding.reason.clone(),
    }
}

/// The same, with the verdict and the test types.
pub fn problem(finding: &Finding) -> String {
    let verdict = finding.verdict.name().replace('-', " ");
    let reason = reason(finding);
    if finding.test_types.is_empty() {
        return format!("{verdict}: {reason}");
    }
    format!(
        "{verdict} by {} tests: {reason}",
        listed(&finding.test_types)
    )
}

/// Counts the findings that get no row, as in "3 more and 1 accepted". `cut` is how many open ones had no room.
pub fn not_listed(ranking: &Ranking, cut: usize) -> Option<String> {
    let folded = Group::FOLDED.map(|group| (ranking.group(group).len(), group));
    let parts: Vec<String> = [(cut, Group::Open)]
        .into_iter()
        .chain(folded)
        .filter(|(count, _)| *count > 0)
        .map(|(count, group)| format!("{count} {}", group.phrase()))
        .collect();
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    (!parts.is_empty()).then(|| listed(&parts))
}

/// A sentence, if the ratios leave out more than a tenth of what tests run. What was left out on purpose does not count.
pub fn lacking_verdicts(verdicts: &Verdicts) -> Option<String> {
    let skipped = verdicts.functions.iter().filter(|function| {
        function.verdict(ALL) == Verdict::Skipped
            && !function.reached_by.is_empty()
            && function.skip_reason.is_none_or(SkipReason::is_shortfall)
    });
    let lacking = skipped.count() + verdicts.unfinished.len();
    let covered = verdicts.summary_of(ALL).covered.saturating_add(lacking);
    // `check` keeps only what fails, so its totals mean nothing.
    if lacking * 10 <= covered || verdicts.is_of_check() {
        return None;
    }
    let verb = if lacking == 1 { "has" } else { "have" };
    Some(match covered {
        1 => "The one function that tests run has no verdict.".to_owned(),
        _ => format!("{lacking} of the {covered} functions that tests run {verb} no verdict."),
    })
}
