//! The report for a person at a terminal.

use std::collections::BTreeMap;

use super::layout::{Grouping, Layout};
use super::notes::notes;
use super::phrases::{lacking_verdicts, not_listed, reason};
use super::text::{
    BOLD, Cell, DIM, DOUBTFUL, HINT, PLAIN, cell, labelled, paint, paragraphs, table,
    verdict_style, with_link,
};
use super::{explanation, matrix, survivors};
use crate::results::findings::{Finding, Group};
use crate::results::ranking::{self, Ranking};
use crate::results::verdicts::{JudgedFunction, Summary, Verdict, Verdicts};
use crate::source::{ALL, ReturnKind, SkipReason, TestType};
use crate::words::{counted, elided, percentage};

const LONGEST_REASON: usize = 70;

pub fn render(verdicts: &Verdicts, layout: &Layout) -> String {
    let ranking = Ranking::of(verdicts);
    let mut shown = ranking.listed(layout.all_findings);
    let cut = shown.len().saturating_sub(layout.room());
    shown.truncate(layout.room());
    let warning = lacking_verdicts(verdicts).map(|it| labelled(DOUBTFUL, "incomplete:", it));
    let mut blocks = vec![
        warning.unwrap_or_default(),
        causes(verdicts, &shown, layout),
        finding_table(&shown, layout)
            + &folded(&ranking, cut, layout)
            + &uncovered(verdicts, layout),
    ];
    blocks.extend(layout.by.iter().map(|it| grouped(verdicts, *it)));
    blocks.extend([
        ratios(verdicts),
        notes(verdicts),
        matrix::render(verdicts),
        survivors::render(verdicts, layout),
        next_step(verdicts, &ranking, layout),
    ]);
    paragraphs(blocks)
}

fn causes(verdicts: &Verdicts, shown: &[&Finding], layout: &Layout) -> String {
    let mut functions: Vec<&JudgedFunction> = Vec::new();
    for Finding { function, .. } in shown {
        if function.explanation.is_some() && !functions.iter().any(|it| it.key == function.key) {
            functions.push(function);
        }
    }
    explanation::render_all(&functions, &layout.commands.apply_patches(verdicts, None))
}

fn folded(ranking: &Ranking, cut: usize, layout: &Layout) -> String {
    match not_listed(ranking, cut) {
        Some(counts) if !layout.all_findings => {
            let command = paint(PLAIN, layout.commands.report("--all-findings"));
            format!("Not listed: {counts}; `{command}` lists them\n")
        }
        _ => String::new(),
    }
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
    let command = layout.commands.report("--not-covered");
    format!(
        "No test runs {}; `{}` lists {}\n",
        counted(rows.len(), "function"),
        paint(PLAIN, command),
        if rows.len() == 1 { "it" } else { "them" }
    )
}

fn next_step(verdicts: &Verdicts, ranking: &Ranking, layout: &Layout) -> String {
    let commands = &layout.commands;
    let command = if let Some(first) = ranking.group(Group::Open).first() {
        let can_explain = matches!(first.verdict, Verdict::Unchecked | Verdict::PartlyChecked);
        if can_explain && first.function.explanation.is_none() {
            commands.explain(verdicts, first.function)
        } else {
            commands.show(verdicts, first.function)
        }
    } else if let Some((function, _)) = ranking::survivors(verdicts).first() {
        commands.show(verdicts, function)
    } else if verdicts.can_go_deeper() {
        commands.deep(verdicts, &[])
    } else {
        return String::new();
    };
    labelled(HINT, "next:", command)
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
        _ if finding.group() == Group::Accepted => cell(DIM, "accepted"),
        Verdict::NotCovered => cell(DOUBTFUL, "not covered"),
        Verdict::PartlyChecked => cell(DOUBTFUL, "partly"),
        verdict => cell(verdict_style(verdict), verdict.name()),
    };
    let function = finding.function;
    let mut reason = elided(&reason(finding), LONGEST_REASON);
    if let Some(kind) = function.minor {
        reason += &format!(" ({})", kind.phrase());
    }
    if let Some(damage) = function.damage {
        reason += &format!("; {}", damage.phrase());
    }

    let mut name = function.name.clone();
    if function.is_new_gap {
        name += " (new)";
    }
    if function.out_of_date {
        name += " (out of date)";
    }
    vec![
        word,
        cell(PLAIN, function.place()),
        cell(BOLD, name),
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
    ];
    let mut rows = vec![header.map(|title| cell(BOLD, title)).to_vec()];
    rows.extend(
        verdicts
            .tested_types()
            .map(|name| ratio_row(verdicts, name)),
    );
    table(&rows, "<<>")
}

fn ratio_row(verdicts: &Verdicts, name: &TestType) -> Vec<Cell> {
    let summary = verdicts.summary_of(name);
    let ratio = match verdicts.ranges.get(name) {
        Some(range) => range.to_string(),
        None => discovery(&summary, fraction_width(verdicts)),
    };
    vec![
        cell(PLAIN, name),
        cell(PLAIN, ratio),
        cell(PLAIN, summary.partly_checked),
        cell(PLAIN, summary.unchecked),
        cell(PLAIN, summary.not_covered),
    ]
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
    let types: Vec<&TestType> = verdicts.tested_types().collect();
    let title = ["package", "file", "returns"][grouping as usize];
    let header = [title]
        .into_iter()
        .chain(types.iter().map(|name| name.as_str()))
        .map(|title| cell(BOLD, title));
    let mut rows = vec![header.collect()];
    for ((_, name), functions) in &groups {
        let mut row = vec![cell(PLAIN, name)];
        for test_type in &types {
            let summary = Summary::of(functions.iter().copied(), test_type);
            row.push(cell(PLAIN, discovery(&summary, fraction_width(verdicts))));
        }
        rows.push(row);
    }
    table(&rows, "<") + &rest
}
