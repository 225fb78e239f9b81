//! The report for a person at a terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::layout::{Grouping, Layout, MOST_FINDINGS};
use super::notes::notes;
use super::phrases::command;
use super::text::{
    BOLD, Cell, DIM, DOUBTFUL, HINT, PLAIN, cell, labelled, paint, paragraphs, table,
    verdict_style, with_link,
};
use super::{explanation, matrix, survivors};
use crate::results::findings::{Finding, explained, findings};
use crate::results::verdicts::{JudgedFunction, Summary, TrialResult, Verdict, Verdicts};
use crate::source::{ALL, ReturnKind, SkipReason, TestType};
use crate::words::{counted, elided, percentage};

const LONGEST_REASON: usize = 70;

pub fn render(verdicts: &Verdicts, layout: &Layout) -> String {
    let mut findings = findings(verdicts);
    let mut accepted =
        findings.split_off(findings.partition_point(|finding| !finding.is_accepted()));
    let of_examples = findings
        .extract_if(.., |it| {
            !layout.all_findings && it.is_only_of_examples(verdicts)
        })
        .count();
    if findings.len() > MOST_FINDINGS {
        // The more code there is behind a finding, the more can break unseen.
        findings.sort_by_key(|it| {
            (
                it.rank(),
                Reverse(it.function.end_line.saturating_sub(it.function.line)),
            )
        });
    }
    let shown = if layout.all_findings {
        findings.len()
    } else {
        findings.len().min(MOST_FINDINGS)
    };
    let folded = accepted
        .split_off(if layout.all_findings {
            accepted.len()
        } else {
            0
        })
        .len();
    let mut list = finding_table(
        &findings[..shown]
            .iter()
            .chain(&accepted)
            .collect::<Vec<_>>(),
        layout,
    );
    list += &layout.more(findings.len() - shown, "more");
    list += &layout.more(of_examples, "that only doctests pass through unchecked");
    list += &layout.more(folded, "accepted");

    let groups = layout
        .by
        .iter()
        .map(|grouping| grouped(verdicts, *grouping));
    let closing = [
        ratios(verdicts),
        notes(verdicts),
        matrix::render(verdicts),
        survivors::render(verdicts, layout),
        findings
            .first()
            .map(|first| next_step(verdicts, first.function, layout))
            .unwrap_or_default(),
    ];

    paragraphs(
        [
            causes(verdicts, layout),
            list + &uncovered(verdicts, layout),
        ]
        .into_iter()
        .chain(groups)
        .chain(closing),
    )
}

fn causes(verdicts: &Verdicts, layout: &Layout) -> String {
    let mut functions = explained(verdicts);
    if !layout.all_findings {
        functions.truncate(MOST_FINDINGS);
    }
    explanation::render_all(
        &functions,
        &format!("cargo discover explain --diff{}", layout.locating_flags),
    )
}

/// The functions that no test runs: their number, or with `--not-covered` a list.
fn uncovered(verdicts: &Verdicts, layout: &Layout) -> String {
    let functions = verdicts.functions.iter().filter(|it| {
        it.verdict(ALL) == Verdict::NotCovered
            && it.skip_reason.is_none_or(SkipReason::is_shortfall)
    });
    let rows: Vec<_> = functions
        .map(|it| {
            vec![
                cell(DIM, "not covered"),
                cell(PLAIN, it.place()),
                cell(BOLD, &it.name),
            ]
        })
        .collect();
    if layout.not_covered || rows.is_empty() {
        return table(&rows, "<");
    }
    let command = format!(
        "cargo discover report{} --not-covered{}",
        layout.report_flags, layout.locating_flags
    );
    format!(
        "No test runs {}; `{}` lists {}\n",
        counted(rows.len(), "function"),
        paint(PLAIN, command),
        if rows.len() == 1 { "it" } else { "them" }
    )
}

fn next_step(verdicts: &Verdicts, function: &JudgedFunction, layout: &Layout) -> String {
    let verb = if function.explanation.is_some() {
        "show"
    } else {
        "explain"
    };
    labelled(
        HINT,
        "next:",
        command(verb, verdicts, function) + &layout.locating_flags,
    )
}

/// The links are added last, so that they do not count toward the widths of the columns.
fn finding_table(findings: &[&Finding], layout: &Layout) -> String {
    let rows: Vec<_> = findings.iter().copied().map(finding_row).collect();
    let mut text = String::new();
    for (line, finding) in table(&rows, "<").split_inclusive('\n').zip(findings) {
        text += &with_link(
            line,
            &finding.function.place(),
            layout.links_from.as_deref(),
        );
    }
    text
}

fn finding_row(finding: &Finding) -> Vec<Cell> {
    let word = match finding.verdict {
        _ if finding.is_accepted() => cell(DIM, "accepted"),
        Verdict::PartlyChecked => cell(DOUBTFUL, "partly"),
        verdict => cell(verdict_style(verdict), verdict.name()),
    };
    let function = finding.function;
    let mut reason = match function
        .replacements
        .iter()
        .find(|it| it.result(ALL) == Some(TrialResult::Passed))
    {
        Some(passing) if finding.is_one_sided() => {
            format!("only ever asserted to be {}", passing.value)
        }
        _ => elided(&finding.reason, LONGEST_REASON),
    };
    if let Some(kind) = function.minor {
        reason += &format!(" ({})", kind.phrase());
    }
    if let Some(damage) = function.damage {
        reason += &format!("; {}", damage.phrase());
    }

    vec![
        word,
        cell(PLAIN, finding.function.place()),
        cell(
            BOLD,
            finding.function.name.clone()
                + if finding.function.out_of_date {
                    " (out of date)"
                } else {
                    ""
                },
        ),
        cell(PLAIN, finding.test_types.join(", ")),
        cell(PLAIN, reason),
    ]
}

/// "5/8   62.5%", with the fraction padded to `width`.
fn discovery(summary: &Summary, width: usize) -> String {
    format!(
        "{:<width$} {:>7}",
        format!("{}/{}", summary.checked, summary.covered),
        percentage(summary.checked, summary.covered)
    )
}

fn fraction_width(verdicts: &Verdicts) -> usize {
    let all = verdicts.summary_of(ALL);
    format!("{}/{}", all.checked, all.covered).len()
}

fn ratios(verdicts: &Verdicts) -> String {
    let header = [
        "tests       ",
        "discovery    ",
        "partly",
        "unchecked",
        "not covered",
        "accepted",
    ]
    .map(|title| cell(BOLD, title));
    let columns = header.len()
        - usize::from(
            verdicts
                .summary
                .values()
                .all(|summary| summary.accepted == 0),
        );
    table(
        &[header[..columns].to_vec()]
            .into_iter()
            .chain(
                verdicts
                    .test_types
                    .iter()
                    .map(|name| ratio_row(verdicts, name, columns)),
            )
            .collect::<Vec<_>>(),
        "<<>",
    )
}

fn ratio_row(verdicts: &Verdicts, name: &TestType, columns: usize) -> Vec<Cell> {
    let summary = verdicts.summary_of(name);
    let counts = [
        summary.partly_checked,
        summary.unchecked,
        summary.not_covered,
        summary.accepted,
    ]
    .map(|count| cell(PLAIN, count));
    let ratio = match verdicts.ranges.get(name) {
        Some(range) => range.to_string(),
        None => discovery(&summary, fraction_width(verdicts)),
    };
    [cell(PLAIN, name), cell(PLAIN, ratio)]
        .into_iter()
        .chain(counts)
        .take(columns)
        .collect()
}

fn grouped(verdicts: &Verdicts, grouping: Grouping) -> String {
    let mut groups: BTreeMap<(ReturnKind, &str), Vec<&JudgedFunction>> = BTreeMap::new();
    for function in &verdicts.functions {
        let key = match (grouping, function.return_kind) {
            (Grouping::Package, _) => (ReturnKind::Other, function.package.as_str()),
            (Grouping::File, _) => (ReturnKind::Other, function.file.as_str()),
            (Grouping::ReturnType, kind) => (kind, ["()", "primitive", "other"][kind as usize]),
        };
        groups.entry(key).or_default().push(function);
    }
    let count = groups.len();
    groups.retain(|_, functions| Summary::of(functions.iter().copied(), ALL).covered > 0);
    let rest = match count - groups.len() {
        0 => String::new(),
        rest => format!("… and {rest} more with nothing covered\n"),
    };
    let title = ["package", "file", "returns"][grouping as usize];
    let header = [title]
        .into_iter()
        .chain(verdicts.test_types.iter().map(TestType::as_str))
        .map(|title| cell(BOLD, title));
    let mut rows = vec![header.collect()];
    for ((_, name), functions) in &groups {
        let mut row = vec![cell(PLAIN, name)];
        for test_type in &verdicts.test_types {
            let summary = Summary::of(functions.iter().copied(), test_type);
            row.push(cell(PLAIN, discovery(&summary, fraction_width(verdicts))));
        }
        rows.push(row);
    }
    table(&rows, "<") + &rest
}
