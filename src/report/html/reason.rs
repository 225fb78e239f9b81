//! The few words beside a function's name, in a list and on its card.

use maud::{Markup, html};

use super::markup::short_value;
use crate::results::findings::is_accepted;
use crate::results::verdicts::{JudgedFunction, TrialResult, Verdict, Verdicts};
use crate::source::ALL;
use crate::words::listed;

/// Whether it is new, accepted or out of date.
pub fn tags(function: &JudgedFunction, test_type: &str) -> Markup {
    html! {
        @if function.is_new_gap { span.tag.new { "new" } " " }
        @if is_accepted(function, test_type) { span.tag.accepted { "accepted" } " " }
        @if function.out_of_date { span.tag.warning { "out of date" } " " }
    }
}

/// What the verdict of a test type does not say by itself. It may be empty.
pub fn reason(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Markup {
    let verdict = function.verdict(test_type);
    let checkers = types_that(verdicts, function, Verdict::is_checked);
    let missers = types_that(verdicts, function, |it| it == Verdict::Unchecked);
    let mut parts = Vec::from_iter(passing_values(function, test_type));
    if verdict == Verdict::Unchecked && !checkers.is_empty() {
        parts.push(html! { "checked by " (checkers) " tests" });
    }
    if test_type == ALL && verdict.is_checked() && !missers.is_empty() {
        parts.push(html! { "unchecked by " (missers) " tests" });
    }
    if function.crash_only.iter().any(|name| name == test_type) {
        parts.push(html! { "only by a crash or a limit" });
    }
    if verdict == Verdict::Skipped
        && let Some(reason) = function.skip_reason
    {
        parts.push(html! { (reason.phrase()) @if let Some(note) = &function.skip_note { ": " code { (note) } } });
    }
    if verdict == Verdict::Unchecked
        && let Some(kind) = function.minor
    {
        parts.push(html! { (kind.phrase()) });
    }
    if let Some(damage) = function.damage {
        parts.push(html! { (damage.phrase()) });
    }
    joined(&parts, "; ")
}

fn passing_values(function: &JudgedFunction, test_type: &str) -> Option<Markup> {
    let mut values = Vec::new();
    for replacement in &function.replacements {
        if replacement.result(test_type) == Some(TrialResult::Passed) {
            values.push(match replacement.value.as_str() {
                "()" => html! { (replacement.phrase()) },
                value => short_value(value),
            });
        }
    }
    (!values.is_empty()).then(|| html! { "tests pass with " (joined(&values, " and ")) })
}

fn joined(parts: &[Markup], joint: &str) -> Markup {
    html! { @for (position, part) in parts.iter().enumerate() { @if position > 0 { (joint) } (part) } }
}

/// The test types whose verdict passes `holds`, as a list in words.
fn types_that(
    verdicts: &Verdicts,
    function: &JudgedFunction,
    holds: fn(Verdict) -> bool,
) -> String {
    let types = verdicts
        .own_types()
        .filter(|it| holds(function.verdict(it)));
    listed(&types.collect::<Vec<_>>())
}
