//! The card above a function: its verdicts, the evidence for them, and what to do next.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::changes::{surviving, survivors};
use super::highlight;
use super::markup::{badge, link, place, prose, value};
use crate::exec::TestStatus;
use crate::report::explanation::CAVEAT;
use crate::results::advice::{NAMED_TESTS, advice_for, best_placed};
use crate::results::analysis::TestRecord;
use crate::results::verdicts::{JudgedFunction, Trial, TrialResult, Verdict, Verdicts};
use crate::results::{Explanation, Patch};
use crate::source::{ALL, TestType};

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
            summary { span.badge {} " " code { (function.name) } " " span.reason.dim {} }
            @for (advice, types) in &steps { p.next data-types=(types.join(" ")) { strong { "Next: " } (prose(advice)) } }
            @if let Some(reason) = &function.accepted_reason { p { strong { "Accepted: " } (reason) } }
            @if let Some(damage) = &function.damage { p { strong { "Damage: " } (damage.phrase()) } }
            @if let Some(it) = &function.explanation { (explanation(verdicts, function, it)) }
            @for name in &verdicts.test_types {
                @if surviving(function, name).next().is_some() {
                    div data-types=(name) { h3 { "Small changes that these tests do not notice" } (survivors(verdicts, function, name)) }
                }
            }
            p.verdicts {
                @for name in &verdicts.test_types { span { (name) ": " (badge(function.verdict(name))) } }
                (link(&serde_json::json!({ "fn": function.key }), "Link to this function"))
            }
            @for name in reaching_types { (by_type(verdicts, function, name)) }
        }
    }
}

fn explanation(verdicts: &Verdicts, function: &JudgedFunction, it: &Explanation) -> Markup {
    let types: Vec<&str> = verdicts
        .test_types
        .iter()
        .map(TestType::as_str)
        .filter(|name| explains(it, function, name))
        .collect();
    html! {
        div.cause data-types=(types.join(" ")) {
            h3 { "Why, for " (it.test_type) " tests: " (it.cause.replace('-', " ")) }
            p { (prose(&it.text)) @if let Some(at) = &it.place { " The test's call is at " (place(verdicts, at)) "." } }
            @if let Some(it) = &it.patch { (patch(it)) }
        }
    }
}

/// Whether the cause is about the tests of this type.
fn explains(it: &Explanation, function: &JudgedFunction, test_type: &str) -> bool {
    let is_missed = matches!(
        function.verdict(test_type),
        Verdict::Unchecked | Verdict::PartlyChecked
    );
    test_type == ALL || test_type == it.test_type || it.test_type == ALL && is_missed
}

/// The buttons take the diff from the index, since markup cannot hold a carriage return.
fn patch(patch: &Patch) -> Markup {
    html! {
        h3 { "A patch for " code { (patch.file) } }
        p.dim { (CAVEAT) }
        pre.patch tabindex="0" { @for line in patch.diff.lines() { span.good[line.starts_with('+')] { (line) "\n" } } }
        p.buttons {
            button.copy { "Copy patch" }
            button.save { "Save patch" }
            span.dim role="status" { "Apply it at the workspace root with " code { "git apply" } "." }
        }
    }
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
                dt { "with " (value(replacement.phrase())) }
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
