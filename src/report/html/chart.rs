//! The test types side by side, and the line coverage that `compare` found.

use maud::{Markup, html};

use crate::results::verdicts::{LineCoverage, Verdicts};
use crate::source::ALL;
use crate::words::percentage;

/// "62.5%", or for a partial run what it can still come to.
pub fn ratio(verdicts: &Verdicts, test_type: &str) -> String {
    let summary = verdicts.summary_of(test_type);
    match verdicts.ranges.get(test_type) {
        Some(range) => range.to_string(),
        None => percentage(summary.checked, summary.covered),
    }
}

/// The functions that are checked, and those that are covered. In a partial run, the undecided are covered too.
pub fn counts(verdicts: &Verdicts, test_type: &str) -> (usize, usize) {
    let summary = verdicts.summary_of(test_type);
    match verdicts.ranges.get(test_type) {
        Some(range) => (range.checked, range.covered),
        None => (summary.checked, summary.covered),
    }
}

pub fn types(verdicts: &Verdicts) -> Markup {
    // One scale for every type, so that their bars can be compared.
    let (_, scale) = counts(verdicts, ALL);
    html! {
        section #chart {
            h2 { "By type of test" }
            div.panel { table {
                thead { tr { th { "Tests" } th colspan="2" { "Checked, of covered" } th.number { "Discovery" } } }
                tbody { @for name in verdicts.tested_types().filter(|name| *name != ALL) { tr {
                    @let (checked, covered) = counts(verdicts, name);
                    th scope="row" { (name) }
                    @if covered == 0 {
                        td.dim colspan="3" { "cover no measured function" }
                    } @else {
                        (bar(checked, covered, scale))
                        td.number { (checked) "/" (covered) }
                        td.number { (ratio(verdicts, name)) }
                    }
                } } }
            } }
        }
    }
}

pub fn lines(coverage: &LineCoverage) -> Markup {
    html! {
        section #lines {
            h2 { "Line coverage" }
            p.dim { "From your export. Checked lines leave out the functions that " (coverage.test_type) " tests leave unchecked." }
            div.panel { table { tbody {
                @for (name, checked, count) in [("covered", 0, coverage.covered), ("checked", coverage.checked, coverage.checked)] { tr {
                    th scope="row" { (name) }
                    (bar(checked, count, coverage.lines))
                    td.number { (count) "/" (coverage.lines) }
                    td.number { (percentage(count, coverage.lines)) }
                } }
            } } }
        }
    }
}

fn bar(checked: usize, covered: usize, scale: usize) -> Markup {
    html! { td.bar { div.covered style=(width(covered, scale)) { div.checked style=(width(checked, covered)) {} } } }
}

fn width(part: usize, whole: usize) -> String {
    format!(
        "width:{:.1}%",
        100.0 * part.min(whole) as f64 / whole.max(1) as f64
    )
}
