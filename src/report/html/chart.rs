//! Covered against checked, for each test type. Each bar is labelled, so it needs no key.

use maud::{Markup, html};

use crate::results::verdicts::Verdicts;
use crate::source::ALL;
use crate::words::{counted, percentage};

pub fn render(verdicts: &Verdicts) -> Markup {
    // One scale for every type, so that their bars can be compared.
    let all = verdicts.summary_of(ALL);
    let measured = all.covered.saturating_add(all.not_covered);
    html! {
        section #chart .overview {
            h2 { "Covered against checked" }
            p.dim {
                "A function is covered when a test runs it, and checked when a test fails once its body is replaced. "
                "Discovery is checked / covered."
            }
            div.panel { table {
                thead { tr { th { "Tests" } th { "Share of the measured code" } th.number { "Discovery" } } }
                tbody {
                    @for name in &verdicts.test_types {
                        @let summary = verdicts.summary_of(name);
                        (row(name, &counted(measured, "function"), [measured, summary.covered, summary.checked], summary.covered))
                    }
                    @if let Some(lines) = &verdicts.line_coverage {
                        @let name = format!("checked line coverage ({})", lines.test_type);
                        (row(&name, &counted(lines.lines, "line"), [lines.lines, lines.covered, lines.checked], lines.lines))
                    }
                }
            } }
            p.ways {
                a data-show="findings" href="#show=findings" { "The findings" }
                @if verdicts.deep.is_some() { a data-show="survivors" href="#show=survivors" { "The surviving changes" } }
                @if verdicts.scope.matrix { a #to-tests href="#view=tests" { "The tests" } }
                @if let accepted @ 1.. = all.accepted { span.dim { (accepted) " of the unchecked functions accepted" } }
                @if let pooled @ 1.. = all.pooled { span.dim { (counted(pooled, "verdict")) " from a pool" } }
            }
            (depth(verdicts))
        }
    }
}

/// The bold figure is the share of `base` that is checked.
fn row(name: &str, out_of: &str, [whole, covered, checked]: [usize; 3], base: usize) -> Markup {
    html! {
        tr {
            th scope="row" { (name) small { "of " (out_of) } }
            td.bars { (bar("covered", covered, whole)) (bar("checked", checked, whole)) }
            td.number { strong { (percentage(checked, base)) } small { (checked) "/" (base) } }
        }
    }
}

fn bar(name: &str, part: usize, whole: usize) -> Markup {
    let width = 100.0 * part.min(whole) as f64 / whole.max(1) as f64;
    html! {
        div.bar {
            span.dim { (name) }
            span.track { span class=(name) style=(format!("width:{width:.1}%")) {} }
            span.number { (part) }
            span.number.dim { (percentage(part, whole)) }
        }
    }
}

fn depth(verdicts: &Verdicts) -> Markup {
    let Some(deep) = &verdicts.deep else {
        return html! {};
    };
    let rows = verdicts
        .test_types
        .iter()
        .filter_map(|name| Some((name, deep.get(name)?)));
    html! {
        h2 { "Small changes" }
        div.panel { table #deep {
            thead { tr {
                th { "Tests" }
                @for title in ["Score", "Killed", "Survived", "Not covered", "Errors"] { th.number { (title) } }
            } }
            tbody { @for (name, depth) in rows { tr {
                th scope="row" { (name) }
                td.number { (percentage(depth.killed, depth.killed.saturating_add(depth.survived))) }
                @for count in [depth.killed, depth.survived, depth.not_covered, depth.errors] { td.number { (count) } }
            } } }
        } }
        @if let Some((depth, score)) = deep.get(ALL).and_then(|it| Some((it, it.score_without_no_difference?))) {
            p.dim { "Without the " (counted(depth.no_difference, "survivor")) " that no generated input tells apart, the score is " (format!("{:.1}%", 100.0 * score)) "." }
        }
    }
}
