//! The small changes: their totals, and the survivors, each with a link to its line.

use maud::{Markup, html};

use super::markup::{list_link, place, prose};
use crate::results::ranking;
use crate::results::verdicts::{ChangeStatus, JudgedChange, JudgedFunction, Verdicts};
use crate::source::{ALL, Place, TestType};
use crate::words::{counted, percentage};

const MOST_IN_OVERVIEW: usize = 5;

pub fn were_tried(verdicts: &Verdicts) -> bool {
    verdicts.deep.is_some() || verdicts.functions.iter().any(|it| !it.changes.is_empty())
}

pub fn overview(verdicts: &Verdicts) -> Markup {
    let all = ranking::survivors(verdicts);
    html! {
        section #changes {
            h2 { "Small changes" }
            p.dim {
                "Each alters one expression or statement. It is killed if a test then fails, and has survived if the "
                "tests run it and pass. The score is the share of those two that was killed."
                @if verdicts.scope.changed_lines { " On changed lines, one that no test runs counts as a survivor." }
            }
            (totals(verdicts))
            ul { @for (function, change) in all.iter().take(MOST_IN_OVERVIEW) { li { (survivor(verdicts, function, change)) } } }
            @if !all.is_empty() { p { (list_link("survivors", counted(all.len(), "surviving change"))) } }
        }
    }
}

/// Empty if no change in the function survives the type's tests.
pub fn survivors(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Markup {
    html! { @for change in surviving(function, test_type) { div { "◆ " (survivor(verdicts, function, change)) } } }
}

/// The test types that any of the changes survives, with spaces between.
pub fn surviving_types(verdicts: &Verdicts, changes: &[&JudgedChange]) -> String {
    verdicts
        .test_types
        .iter()
        .filter(|name| {
            changes
                .iter()
                .any(|it| it.status(name) == ChangeStatus::Survived)
        })
        .map(TestType::as_str)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn surviving<'a>(
    function: &'a JudgedFunction,
    test_type: &'a str,
) -> impl Iterator<Item = &'a JudgedChange> {
    function
        .changes
        .iter()
        .filter(move |it| it.status(test_type) == ChangeStatus::Survived)
}

fn survivor(verdicts: &Verdicts, function: &JudgedFunction, change: &JudgedChange) -> Markup {
    let at = Place {
        file: function.file.clone(),
        line: change.line,
    };
    html! { (place(verdicts, &at)) ": " (prose(&change.summary())) }
}

fn totals(verdicts: &Verdicts) -> Markup {
    let Some(deep) = &verdicts.deep else {
        return html! {};
    };
    let rows = verdicts
        .tested_types()
        .filter_map(|name| Some((name, deep.get(name)?)));
    html! {
        div.panel { table #deep {
            thead { tr {
                th { "Tests" }
                @for title in ["Score", "Killed", "Survived"] { th.number { (title) } }
                @for title in ["Not covered", "Errors"] { th.number.wide { (title) } }
            } }
            tbody { @for (name, depth) in rows { tr {
                th scope="row" { (name) }
                td.number { (percentage(depth.killed, depth.counted(&verdicts.scope))) }
                @for count in [depth.killed, depth.survived] { td.number { (count) } }
                @for count in [depth.not_covered, depth.errors] { td.number.wide { (count) } }
            } } }
        } }
        @if let Some((depth, score)) = deep.get(ALL).and_then(|it| Some((it, it.score_without_no_difference?))) {
            p.dim { "Without the " (counted(depth.no_difference, "survivor")) " that no generated input tells apart, the score is " (format!("{:.1}%", 100.0 * score)) "." }
        }
    }
}
