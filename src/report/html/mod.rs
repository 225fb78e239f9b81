//! The report as one page that works offline.
//!
//! Every word and figure is settled here; `page.js` only chooses what to show. The markup of each
//! file waits in an inert `<script>` until it is opened, so a large report loads quickly.
//!
//! `chart` and `suite` write the overview. `source` writes one file, with `highlight` for its lines and a card from
//! `evidence` above each function. `index` is the data that the script filters and sorts.

mod chart;
mod evidence;
mod highlight;
mod index;
mod markup;
mod source;
mod suite;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::ALL;
use crate::words::counted;
use markup::{badge, words};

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
                            @if let Some(commit) = &stamp.commit { " · commit " code { (commit) } }
                        }
                        " · cargo discover " (verdicts.tool_version)
                    }
                }
                @if let Some(part) = verdicts.part() {
                    p #partial role="note" {
                        strong { "Partial run" } " (" (part) "). The figures are not those of the whole project."
                        @if !verdicts.unfinished.is_empty() { " It did not finish " (counted(verdicts.unfinished.len(), "function")) "." }
                    }
                }
                (suite::left_out(verdicts))
                @if !verdicts.unseen.is_empty() {
                    p.notice role="note" { strong { "Not counted:" } " any functions from" @for name in &verdicts.unseen { " " code { (name) } } }
                }
                main {
                    (chart::render(verdicts))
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
                script type="module" { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn filters(verdicts: &Verdicts) -> Markup {
    html! {
        div #filters role="search" {
            a #back href="#" hidden { "← All files" }
            h2 #path tabindex="-1" hidden {}
            label.overview { "Find " input #text type="search" placeholder="name, file or file:line" autocomplete="off"; }
            label.overview {
                "Show "
                select #verdict autocomplete="off" {
                    option value="" { "everything" }
                    option value="findings" { "findings" }
                    @if verdicts.deep.is_some() { option value="survivors" { "surviving changes" } }
                    @for (verdict, _) in VERDICTS { option value=(verdict.name()) { (words(verdict)) } }
                }
            }
            label {
                span { "Tests " }
                select #type autocomplete="off" {
                    @for name in &verdicts.test_types { option value=(name) selected[name == ALL] { (name) } }
                }
            }
            span.steps {
                button #previous title="Previous finding (p)" aria-label="Previous finding" aria-keyshortcuts="p" { "↑" }
                button #next title="Next finding (n)" aria-keyshortcuts="n" { "↓ Next finding" }
            }
            span #count .dim.overview role="status" {}
        }
    }
}

fn tables() -> Markup {
    let figures = [
        ("ratio", "Discovery"),
        ("checked", "Checked"),
        ("covered", "Covered"),
        ("partly_checked", "Partly"),
        ("unchecked", "Unchecked"),
        ("not_covered", "Not covered"),
        ("skipped", "Skipped"),
    ];
    html! {
        p #lost role="alert" hidden { "This report does not hold what the link names." }
        section.overview {
            h2 { "Files" }
            div.panel.short {
                table #files {
                    thead { tr {
                        th data-sort="path" { button { "File" } }
                        @for (key, title) in figures { th.number data-sort=(key) { button { (title) } } }
                    } }
                    tbody {}
                }
            }
            h2 { "Functions" }
            div.panel {
                table #functions {
                    thead { tr { th { "Verdict" } th { "Function" } th { "Place" } th { "Why" } } }
                    tbody {}
                }
            }
            button #more hidden { "Show more" }
        }
    }
}
