//! The first screen: the headline, the gates, what to do first, and where every function went. It is about all tests.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde_json::json;

use super::markup::{badge, link, list_link, prose};
use super::reason::tags;
use super::{changes, chart};
use crate::report::commands::Commands;
use crate::report::phrases::lacking_verdicts;
use crate::results::advice::advice_for;
use crate::results::findings::{Finding, Group};
use crate::results::ranking::Ranking;
use crate::results::verdicts::{GateResult, GateRule, JudgedFunction, Verdict, Verdicts};
use crate::source::config::Thresholds;
use crate::source::{ALL, SkipReason};
use crate::words::counted;

const FIRST_FINDINGS: usize = 3;

pub fn render(verdicts: &Verdicts) -> Markup {
    html! {
        div #overview .overview {
            @if let Some(warning) = lacking_verdicts(verdicts) { p #incomplete .notice role="note" { (warning) } }
            (headline(verdicts))
            @for result in &verdicts.gates { (gate(verdicts, result)) }
            @if verdicts.gates.is_empty() { p.gate.dim { "No gate was applied." } }
            div.columns {
                (first_findings(verdicts))
                // `check` keeps only what fails, so its totals mean nothing.
                @if !verdicts.is_of_check() { div { (chart::types(verdicts)) (other_functions(verdicts)) } }
            }
            div.columns {
                @if changes::were_tried(verdicts) { (changes::overview(verdicts)) }
                @if let Some(coverage) = &verdicts.line_coverage { (chart::lines(coverage)) }
            }
        }
    }
}

fn headline(verdicts: &Verdicts) -> Markup {
    let (checked, covered) = chart::counts(verdicts, ALL);
    html! {
        p #headline {
            @if verdicts.is_of_check() {
                "This report holds only what fails a gate."
            } @else if covered == 0 {
                "No function that a test runs has a verdict."
            } @else {
                strong { (chart::ratio(verdicts, ALL)) }
                " Tests check " @if verdicts.is_partial { "at least " } (checked) " of the " (counted(covered, "measured function")) " that they run."
            }
        }
    }
}

fn gate(verdicts: &Verdicts, result: &GateResult) -> Markup {
    let (flag, new) = match &result.rule {
        GateRule::FailUnder(least) => (format!("--fail-under {}", thresholds(least)), 0),
        GateRule::DeepFailUnder(least) => (format!("--deep-fail-under {}", thresholds(least)), 0),
        GateRule::DenyNew { .. } => {
            let new = verdicts.functions.iter().filter(|it| it.is_new_gap);
            ("--deny-new".to_owned(), new.count())
        }
    };
    html! {
        p.gate {
            @if result.failures.is_empty() { strong.good { "✓ Gate holds" } } @else { strong.bad { "✕ Gate fails" } }
            " " code { (flag) }
            @if let Some(package) = &result.package { " in " (package) }
            // The first failures are one for each new function, and the findings list those.
            @if new > 0 { " · " (list_link("findings", counted(new, "new finding"))) }
            @for failure in result.failures.iter().skip(new) { " · " (failure) }
        }
    }
}

fn thresholds(least: &Thresholds) -> String {
    let each = least.iter().map(|(name, least)| format!("{name}={least}"));
    each.collect::<Vec<_>>().join(",")
}

fn first_findings(verdicts: &Verdicts) -> Markup {
    let ranking = Ranking::of(verdicts);
    let findings = ranking.group(Group::Open);
    html! {
        section #first {
            h2 { "What to do first" }
            @if findings.is_empty() {
                p {
                    "No finding is open."
                    @if verdicts.can_go_deeper() { " Next: " code { (Commands::default().deep(verdicts, &[])) } " looks inside the checked functions." }
                }
            } @else {
                ol.panel { @for each in findings.iter().take(FIRST_FINDINGS) { (finding(verdicts, each)) } }
            }
            p.ways {
                @if !findings.is_empty() { (list_link("findings", counted(findings.len(), "finding"))) }
                @for (list, group) in [("elsewhere", Group::Elsewhere), ("accepted", Group::Accepted)] {
                    @let count = ranking.group(group).len();
                    @if count > 0 { (list_link(list, format!("{count} {}", group.phrase()))) }
                }
                @if verdicts.scope.matrix { (link(&json!({ "view": "tests" }), "The tests")) }
            }
        }
    }
}

fn finding(verdicts: &Verdicts, finding: &Finding) -> Markup {
    let function = finding.function;
    let test_type = finding.test_type();
    let explanation = function.explanation.as_deref();
    html! {
        li {
            (badge(function.verdict(test_type))) " " (function_link(function)) " " (tags(function, test_type))
            span.dim.wide { (function.place()) }
            @if let Some(it) = explanation { div.dim.wide { (prose(&it.text)) } }
            @if let Some(patch) = explanation.and_then(|it| it.patch.as_ref()) {
                div.next { "Next: open it, and review the patch for " code { (patch.file) } }
            } @else if let Some(step) = advice_for(verdicts, function, test_type) {
                div.next { "Next: " (prose(&step)) }
            }
        }
    }
}

fn function_link(function: &JudgedFunction) -> Markup {
    link(
        &json!({ "type": ALL, "fn": function.key }),
        html! { code { (function.name) } },
    )
}

/// The functions that the ratio leaves out.
fn other_functions(verdicts: &Verdicts) -> Markup {
    let summary = verdicts.summary_of(ALL);
    let mut skipped: BTreeMap<SkipReason, Vec<&JudgedFunction>> = BTreeMap::new();
    for function in &verdicts.functions {
        if function.verdict(ALL) == Verdict::Skipped
            && let Some(reason) = function.skip_reason
        {
            skipped.entry(reason).or_default().push(function);
        }
    }
    if summary.not_covered == 0 && skipped.is_empty() && verdicts.unfinished.is_empty() {
        return html! {};
    }
    html! {
        section #others {
            h2 { "The other functions" }
            ul {
                @if summary.not_covered > 0 {
                    li { (list_link("not-covered", format!("{} not covered", summary.not_covered))) ": no test runs them" }
                }
                @if !verdicts.unfinished.is_empty() { li { (verdicts.unfinished.len()) " unfinished: the run ended first" } }
                @for (reason, functions) in &skipped { (skipped_for(verdicts, *reason, functions)) }
            }
        }
    }
}

fn skipped_for(verdicts: &Verdicts, reason: SkipReason, functions: &[&JudgedFunction]) -> Markup {
    let step = functions
        .iter()
        .find_map(|it| Some((it, advice_for(verdicts, it, ALL)?)));
    html! {
        li {
            (list_link(reason.name(), format!("{} {}", functions.len(), reason.name()))) ": " (reason.phrase())
            @if let Some((function, step)) = step {
                div.dim { "Next, for " (function_link(function)) ": " (prose(&step)) }
            }
        }
    }
}
