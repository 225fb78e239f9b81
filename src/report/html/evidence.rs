//! The card above a function: its verdicts, the evidence for them, and what to do next.

use maud::{Markup, html};

use super::badge;
use crate::model::{ALL, Place, counted};
use crate::report::findings::{listed, passing_values};
use crate::report::model::{Change, ChangeStatus, Function, Report, Test, TestStatus, Trial, TrialResult, Verdict};
use crate::report::show::{advice, best_placed};

/// The script lists the rest on demand, or the page would grow with functions × tests.
const MOST_TESTS: usize = 3;

pub fn card(report: &Report, function: &Function, position: usize) -> Markup {
    let survivors: Vec<&Change> = survivors(function).collect();
    let reaching_types = report.own_types().filter(|name| function.reached_by.contains_key(*name));
    html! {
        details.card data-function=(position) {
            // The script fills in the verdict and its reason, for the chosen test type.
            summary {
                span.badge {} " " code { (function.name) } " " span.reason.dim {}
                @if function.out_of_date { span.warning { " out of date" } }
                @if !survivors.is_empty() { span.warning { " ◆ " (counted(survivors.len(), "surviving change")) } }
            }
            @if let Some(advice) = advice(report, function) { p.next { strong { "Next: " } (prose(&advice)) } }
            p.verdicts {
                @for name in &report.test_types { span { (name) ": " (badge(function.verdict(name))) } }
                a.permalink { "Link to this function" }
            }
            @for name in reaching_types { (by_type(report, function, name)) }
            @if !survivors.is_empty() {
                h3 { "Small changes that no test notices" }
                ul { @for change in survivors { li { "line " (change.line) ": " (prose(&change.description)) } } }
            }
        }
    }
}

pub fn survivors(function: &Function) -> impl Iterator<Item = &Change> {
    function.changes.iter().filter(|change| change.status(ALL) == ChangeStatus::Survived)
}

/// What the verdict of a test type does not say by itself. It may be empty.
pub fn reason(report: &Report, function: &Function, test_type: &str) -> String {
    match function.verdict(test_type) {
        Verdict::Unchecked | Verdict::PartlyChecked => {
            let checks_more = |other: &&str| {
                function.verdict(test_type) == Verdict::Unchecked && function.verdict(other).is_checked()
            };
            let checkers: Vec<&str> = report.own_types().filter(checks_more).collect();
            let pooled = if function.pooled.iter().any(|name| name == test_type) { " (pooled)" } else { "" };
            let passing = passing_values(function, test_type) + pooled;
            if checkers.is_empty() { passing } else { format!("{passing}; checked by {} tests", listed(&checkers)) }
        }
        Verdict::Checked if function.crash_only.iter().any(|name| name == test_type) => {
            "only by a crash or a limit".to_owned()
        }
        Verdict::Skipped => {
            let parts = [function.skip_reason.map(|reason| reason.name()), function.skip_note.as_deref()];
            parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
        }
        Verdict::Checked | Verdict::NotCovered => String::new(),
    }
}

fn by_type(report: &Report, function: &Function, test_type: &str) -> Markup {
    let trials = function.replacements.iter().filter_map(|each| Some((each, each.trials.get(test_type)?)));
    let tests = best_placed(report, function, test_type);
    let positions = function.reached_by.get(test_type).into_iter().flatten().map(u32::to_string);
    html! {
        h3 { (test_type) " tests" }
        dl {
            @for (replacement, trial) in trials {
                dt { "with " code { (replacement.phrase()) } }
                dd { (outcome(report, trial)) }
            }
            dt { "reached by" }
            dd {
                @for test in tests.iter().take(MOST_TESTS) { div { (reaching(report, test)) } }
                @if tests.len() > MOST_TESTS {
                    details data-tests=(positions.collect::<Vec<_>>().join(" ")) {
                        summary { "all " (tests.len()) " tests" }
                    }
                }
            }
        }
    }
}

fn outcome(report: &Report, trial: &Trial) -> Markup {
    html! {
        @match trial.result {
            TrialResult::Passed => strong.bad { "the tests pass" },
            TrialResult::NoEvidence => span.dim { "no evidence" },
            TrialResult::Noticed => {
                span.good { "noticed" }
                @if let Some((first, more)) = trial.noticed_by.split_first() {
                    @if let Some(test) = report.test(first.test) { " by " code { (test.name) } }
                    ", through " (first.how.phrase())
                    @if let Some(at) = &first.place { " at " (place(report, at)) }
                    @if !more.is_empty() { ", and by " (more.len()) " more" }
                }
            }
        }
    }
}

fn reaching(report: &Report, test: &Test) -> Markup {
    html! {
        code { (test.name) } " "
        @match &test.place {
            Some(at) => (place(report, at)),
            None => span.dim { (test.package) " " (test.target) },
        }
        @if test.status != TestStatus::Sound { ", which gives no evidence" }
    }
}

/// The script makes it a link, where the report holds the file.
fn place(report: &Report, place: &Place) -> Markup {
    html! {
        @if report.sources.contains_key(&place.file) {
            a data-file=(place.file) data-at=(place.line) { (place) }
        } @else {
            span.dim { (place) }
        }
    }
}

/// Sets what stands between backticks as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (position, piece) in text.split('`').enumerate() {
            @if position % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}
