//! The card above a function: its verdicts, the evidence for them, and what to do next.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::highlight;
use super::markup::{badge, prose};
use crate::exec::TestStatus;
use crate::report::explanation::CAVEAT;
use crate::results::Explanation;
use crate::results::advice::{NAMED_TESTS, advice_for, best_placed};
use crate::results::analysis::TestRecord;
use crate::results::verdicts::{
    ChangeStatus, JudgedChange, JudgedFunction, Trial, TrialResult, Verdict, Verdicts,
};
use crate::source::{ALL, Place, TestType};
use crate::words::{counted, elided, listed};

const LONGEST_VALUE: usize = 80;

/// What has `data-types` is shown only while one of those test types is chosen.
pub fn card(verdicts: &Verdicts, function: &JudgedFunction, position: usize) -> Markup {
    let reaching_types = verdicts
        .own_types()
        .filter(|name| function.reached_by.contains_key(*name));
    let mut steps: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for name in verdicts
        .test_types
        .iter()
        .filter(|name| !function.is_accepted(name))
    {
        if let Some(advice) = advice_for(verdicts, function, name) {
            steps.entry(advice).or_default().push(name);
        }
    }
    html! {
        details.card data-function=(position) {
            // The script fills in the verdict and its reason, for the chosen test type.
            summary {
                span.badge {} " " code { (function.name) } " " span.reason.dim {}
                @if function.out_of_date { span.warning { " out of date" } }
            }
            @for (advice, types) in &steps { p.next data-types=(types.join(" ")) { strong { "Next: " } (prose(advice)) } }
            @if let Some(reason) = &function.accepted_reason { p { strong { "Accepted: " } (reason) } }
            @if let Some(damage) = &function.damage { p { strong { "Damage: " } (damage.phrase()) } }
            @if let Some(it) = &function.explanation { (explanation(verdicts, it)) }
            p.verdicts {
                @for name in &verdicts.test_types { span { (name) ": " (badge(function.verdict(name))) } }
                a.permalink { "Link to this function" }
            }
            @for name in reaching_types { (by_type(verdicts, function, name)) }
            @let types = surviving_types(verdicts, function.changes.iter());
            @if !types.is_empty() {
                div data-types=(types) {
                    h3 { "Small changes that these tests do not notice" }
                    ul { @for change in &function.changes {
                        @let types = surviving_types(verdicts, [change].into_iter());
                        @if !types.is_empty() { li data-types=(types) { "line " (change.line) ": " (prose(&change.summary())) } }
                    } }
                }
            }
        }
    }
}

/// The test types that any of the changes survives, with spaces between.
pub fn surviving_types<'a>(
    verdicts: &Verdicts,
    changes: impl Iterator<Item = &'a JudgedChange> + Clone,
) -> String {
    verdicts
        .test_types
        .iter()
        .filter(|name| {
            changes
                .clone()
                .any(|change| change.status(name) == ChangeStatus::Survived)
        })
        .map(TestType::as_str)
        .collect::<Vec<_>>()
        .join(" ")
}

fn explanation(verdicts: &Verdicts, it: &Explanation) -> Markup {
    html! {
        h3 { "Why: " (it.cause.replace('-', " ")) }
        p { (prose(&it.text)) @if let Some(at) = &it.place { " The test's call is at " (place(verdicts, at)) "." } }
        @if let Some(patch) = &it.patch {
            h3 { "A patch for " code { (patch.file) } }
            p.dim { (CAVEAT) }
            pre.patch tabindex="0" { @for line in patch.diff.lines() { span.good[line.starts_with('+')] { (line) "\n" } } }
        }
    }
}

/// What the verdict of a test type does not say by itself, with code between backticks. It may be empty.
pub fn reason(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> String {
    let passing = passing_values(function, test_type);
    let verdict = function.verdict(test_type);
    let checkers = types_that(verdicts, function, Verdict::is_checked);
    let missers = types_that(verdicts, function, |it| it == Verdict::Unchecked);
    let survivors = function
        .changes
        .iter()
        .filter(|change| change.status(test_type) == ChangeStatus::Survived)
        .count();
    let mut parts = Vec::new();
    if function.is_accepted(test_type) {
        parts.push("accepted".to_owned());
    }
    if !passing.is_empty() {
        parts.push(format!("tests pass with {}", passing.join(" and ")));
    }
    if function.pooled.iter().any(|name| name == test_type) {
        parts.push("tried in a pool".to_owned());
    }
    if verdict == Verdict::Unchecked && !checkers.is_empty() {
        parts.push(format!("checked by {checkers} tests"));
    }
    if test_type == ALL && verdict.is_checked() && !missers.is_empty() {
        parts.push(format!("unchecked by {missers} tests"));
    }
    if function.crash_only.iter().any(|name| name == test_type) {
        parts.push("only by a crash or a limit".to_owned());
    }
    if verdict == Verdict::Skipped
        && let Some(reason) = function.skip_reason
    {
        let note = function
            .skip_note
            .as_ref()
            .map(|note| format!(": `{note}`"));
        parts.push(format!("{}{}", reason.phrase(), note.unwrap_or_default()));
    }
    if verdict == Verdict::Unchecked
        && let Some(kind) = function.minor
    {
        parts.push(kind.phrase().to_owned());
    }
    if survivors > 0 {
        parts.push(format!("◆ {}", counted(survivors, "surviving change")));
    }
    parts.join("; ")
}

/// Each value that the tests pass with, as code between backticks.
fn passing_values(function: &JudgedFunction, test_type: &str) -> Vec<String> {
    let passing = function
        .replacements
        .iter()
        .filter(|it| it.result(test_type) == Some(TrialResult::Passed));
    passing
        .map(|it| {
            if it.value == "()" {
                it.phrase().to_owned()
            } else {
                format!("`{}`", elided(&it.value, LONGEST_VALUE))
            }
        })
        .collect()
}

/// The test types whose verdict passes `holds`, as a list in words.
fn types_that(
    verdicts: &Verdicts,
    function: &JudgedFunction,
    holds: fn(Verdict) -> bool,
) -> String {
    listed(
        &verdicts
            .own_types()
            .filter(|it| holds(function.verdict(it)))
            .collect::<Vec<_>>(),
    )
}

fn by_type(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Markup {
    let trials = function
        .replacements
        .iter()
        .filter_map(|each| Some((each, each.trials.get(test_type)?)));
    let tests = best_placed(verdicts, function, test_type);
    let positions = function
        .reached_by
        .get(test_type)
        .into_iter()
        .flatten()
        .map(|test| test.0.to_string());
    html! {
        h3 { (test_type) " tests" }
        dl {
            @for (replacement, trial) in trials {
                dt { "with " code { (elided(replacement.phrase(), LONGEST_VALUE)) } }
                dd { (outcome(verdicts, trial)) }
            }
            dt { "reached by" }
            dd {
                @for test in tests.iter().take(NAMED_TESTS) {
                    div { (reaching(verdicts, test)) }
                    @if function.verdict(test_type) != Verdict::Checked { @if let Some(source) = &test.source {
                        details.test { summary { "its source" } pre tabindex="0" { @for line in highlight::lines(source) { (line) "\n" } } }
                    } }
                }
                // The script lists the rest on demand, or the page would grow with functions × tests.
                @if tests.len() > NAMED_TESTS {
                    details data-tests=(positions.collect::<Vec<_>>().join(" ")) {
                        summary { "all " (tests.len()) " tests" }
                    }
                }
            }
        }
    }
}

fn outcome(verdicts: &Verdicts, trial: &Trial) -> Markup {
    html! {
        @match trial.result {
            TrialResult::Passed => strong.bad { "the tests pass" },
            TrialResult::NoEvidence => span.dim { "no evidence" },
            TrialResult::Noticed => {
                span.good { "noticed" }
                @if let Some((first, more)) = trial.noticed_by.split_first() {
                    @if let Some(test) = verdicts.test(first.test) { " by " code { (test.name) } }
                    ", through " (first.cause.phrase())
                    @if let Some(at) = &first.place { " at " (place(verdicts, at)) }
                    @if !more.is_empty() { ", and by " (more.len()) " more" }
                }
            }
        }
    }
}

fn reaching(verdicts: &Verdicts, test: &TestRecord) -> Markup {
    html! {
        code { (test.name) } " "
        @match &test.place {
            Some(at) => (place(verdicts, at)),
            None => span.dim { (test.package) " " (test.target) },
        }
        @if test.status != TestStatus::Sound { ", which gives no evidence" }
    }
}

/// The script makes it a link, where the report holds the file.
fn place(verdicts: &Verdicts, place: &Place) -> Markup {
    html! {
        @if verdicts.sources.contains_key(&place.file) {
            a data-file=(place.file) data-at=(place.line) { (place) }
        } @else {
            span.dim { (place) }
        }
    }
}
