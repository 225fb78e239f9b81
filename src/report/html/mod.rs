//! The report as one page that works offline.
//!
//! Every verdict, figure and order is settled here, and the files in `script` choose what to show. The markup of each
//! file waits in an inert `<script>` until it is opened, so a large report loads quickly.
//!
//! `overview` writes the first screen, with `chart`, `changes` and `suite`. `source` writes one file, with `highlight`
//! for its lines and a card from `evidence` above each function. `index` is the data that the script filters and sorts.

mod changes;
mod chart;
mod evidence;
mod highlight;
mod index;
mod markup;
mod overview;
mod reason;
mod source;
mod suite;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::hash::stable_hash;
use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::ALL;
use crate::words::counted;
use markup::{badge, words};

/// The parts share one scope, since a page that loads nothing cannot import them.
const SCRIPT: &str = concat!(
    include_str!("script/base.js"),
    include_str!("script/search.js"),
    include_str!("script/lists.js"),
    include_str!("script/source.js"),
    include_str!("script/navigation.js"),
);

/// Lets the page load nothing from anywhere.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const VERDICTS: [(Verdict, &str); 5] = [
    (
        Verdict::Unchecked,
        "tests run it, and pass with every replacement",
    ),
    (Verdict::PartlyChecked, "some replacements make a test fail"),
    (Verdict::Checked, "every replacement makes a test fail"),
    (Verdict::NotCovered, "no test runs it"),
    (Verdict::Skipped, "left out, for the reason given"),
];

/// Tells one run from another. The run's page holds it.
pub fn run_id(verdicts: &Verdicts) -> String {
    let run = serde_json::json!([verdicts.stamp, verdicts.scope, verdicts.functions.len()]);
    format!("run-{:016x}", stable_hash(run.to_string()))
}

pub fn render(verdicts: &Verdicts) -> String {
    let files = index::files(verdicts);
    let subject = match verdicts.scope.packages.as_slice() {
        [] => "Discovery report".to_owned(),
        few @ ([_] | [_, _] | [_, _, _]) => few.join(", "),
        many => counted(many.len(), "package"),
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="run" content=(run_id(verdicts));
                link rel="icon" href="data:,";
                title { (subject) " · cargo discover" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { a href="#" { (subject) } }
                    span.dim {
                        (counted(verdicts.functions.len(), "function")) " · " (counted(verdicts.tests.len(), "test"))
                        @if let Some(stamp) = &verdicts.stamp {
                            " · " time datetime=(stamp.date) { (stamp.date.replace('T', " ").replace('Z', " UTC")) }
                            @if let Some(commit) = &stamp.commit { span.wide { " · commit " code { (commit) } } }
                        }
                        span.wide { " · cargo discover " (verdicts.tool_version) }
                    }
                }
                @if let Some(part) = verdicts.part() {
                    p #partial role="note" {
                        strong { "Partial run" } " (" (part) "). The figures are not those of the whole project."
                        @if !verdicts.unfinished.is_empty() { " It did not finish " (counted(verdicts.unfinished.len(), "function")) "." }
                    }
                }
                main {
                    (overview::render(verdicts))
                    div.overview {
                        (suite::left_out(verdicts))
                        @if !verdicts.unseen.is_empty() {
                            p.notice role="note" { strong { "Not counted:" } " any functions from" @for name in &verdicts.unseen { " " code { (name) } } }
                        }
                    }
                    noscript { p { "The files and functions need JavaScript." } }
                    (filters(verdicts))
                    (tables())
                    @if verdicts.scope.matrix { (suite::matrix(verdicts)) }
                    section #source aria-labelledby="path" hidden {}
                }
                footer { dl { @for (verdict, meaning) in VERDICTS { dt { (badge(verdict)) } dd { (meaning) } } } }
                // maud escapes each `<` of the text, so nothing in here can end the element.
                @for (position, file) in files.iter().enumerate() {
                    script type="text/plain" id={ "source-" (position) } { (source::render(verdicts, file)) }
                }
                script #index type="application/json" { (PreEscaped(index::json(verdicts, &files))) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

fn filters(verdicts: &Verdicts) -> Markup {
    let skipped = verdicts
        .functions
        .iter()
        .filter(|it| it.verdict(ALL) == Verdict::Skipped);
    let skip_reasons: BTreeSet<_> = skipped.filter_map(|it| it.skip_reason).collect();
    html! {
        div #filters role="search" {
            div #title hidden {
                a #back data-to="{}" aria-label="Back to the overview" { "←" span.wide { " Overview" } }
                h2 #path tabindex="-1" {}
                span #tally {}
            }
            label.overview { "Find " input #text type="search" placeholder="function, test or file:line" autocomplete="off"; }
            label.overview {
                "Show "
                select #verdict autocomplete="off" {
                    option value="" { "everything" }
                    option value="findings" { "findings" }
                    option value="elsewhere" { "checked by another type" }
                    option value="accepted" { "accepted" }
                    @if changes::were_tried(verdicts) { option value="survivors" { "surviving changes" } }
                    @for (verdict, _) in VERDICTS { option value=(verdict.name()) { (words(verdict)) } }
                    @for reason in skip_reasons { option value=(reason.name()) { "skipped: " (reason.name()) } }
                }
            }
            label {
                span { "Tests " }
                select #type autocomplete="off" {
                    @for name in &verdicts.test_types {
                        // The script finds a type's data by its position, so one without tests keeps its place.
                        @let is_empty = !verdicts.tested_types().any(|it| it == name);
                        option value=(name) selected[name == ALL] hidden[is_empty] disabled[is_empty] { (name) }
                    }
                }
            }
            span.buttons {
                button #previous aria-label="Previous finding" aria-keyshortcuts="p" { "↑ " span.wide { "Previous " } kbd { "p" } }
                button #next aria-label="Next finding" aria-keyshortcuts="n" { "↓ Next " kbd { "n" } }
                span #position .dim role="status" {}
            }
        }
    }
}

fn tables() -> Markup {
    let wide_figures = [
        ("checked", "Checked"),
        ("covered", "Covered"),
        ("partly_checked", "Partly"),
        ("not_covered", "Not covered"),
        ("skipped", "Skipped"),
        ("accepted", "Accepted"),
    ];
    html! {
        p #lost role="alert" hidden { "This report does not hold what the link names." }
        div #results .overview {
            p #nothing role="status" tabindex="-1" hidden {}
            section {
                h2 { "Files" }
                div.panel.short {
                    table #files {
                        thead { tr {
                            th data-sort="path" { button { "File" } }
                            th.number data-sort="unchecked" { button { "Unchecked" } }
                            th.number data-sort="ratio" { button { "Discovery" } }
                            @for (key, title) in wide_figures { th.number.wide data-sort=(key) { button { (title) } } }
                        } }
                        tbody {}
                    }
                }
            }
            section {
                h2 { "Functions " span #count .dim role="status" {} }
                div.panel {
                    table #functions .rows {
                        thead { tr { th { "Verdict" } th { "Function" } th { "Place" } th { "Why" } } }
                        tbody {}
                    }
                }
                button #more hidden { "Show more" }
            }
            section {
                h2 { "Tests " span #test-count .dim {} }
                ul #found-tests .panel {}
            }
        }
    }
}
