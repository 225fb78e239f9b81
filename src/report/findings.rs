//! `--format findings`: a short list of what to mend, for a program that will not open another report.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::layout::Layout;
use super::phrases::{lacking_verdicts, problem};
use crate::results::advice::{advice_for, best_placed};
use crate::results::findings::{Finding, Group};
use crate::results::ranking::{Ranking, survivors};
use crate::results::verdicts::{JudgedChange, JudgedFunction, Verdicts};
use crate::source::ALL;

#[derive(Serialize)]
struct List<'a> {
    schema_version: u32,
    /// Why the list may lack findings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    findings: Vec<Entry<'a>>,
    /// How many were cut off the end.
    more: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    file: &'a str,
    line: usize,
    verdict: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    new: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    accepted: bool,
    problem: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    step: Option<String>,
    test: Option<Test<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<&'a str>,
    confirm: String,
}

#[derive(Serialize)]
struct Test<'a> {
    name: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
}

pub fn render(verdicts: &Verdicts, layout: &Layout) -> Result<String> {
    let ranking = Ranking::of(verdicts);
    let listed = ranking.listed(layout.all_findings);
    let lines = surviving_lines(verdicts);
    let total = listed.len() + lines.len();
    let of_functions = listed.iter().map(|it| of_function(verdicts, it, layout));
    let of_lines = lines.iter().map(|it| of_line(verdicts, it, layout));
    let findings: Vec<Entry> = of_functions.chain(of_lines).take(layout.room()).collect();
    let more = total - findings.len();
    let next = if more > 0 {
        Some(layout.commands.report("--all-findings --format findings"))
    } else if total == 0 && verdicts.can_go_deeper() {
        Some(layout.commands.deep(verdicts, &["--format", "findings"]))
    } else {
        None
    };
    let part = verdicts
        .part()
        .map(|it| format!("This is a part of a run ({it})."));
    let list = List {
        schema_version: 1,
        warnings: part.into_iter().chain(lacking_verdicts(verdicts)).collect(),
        findings,
        more,
        next,
    };
    Ok(serde_json::to_string_pretty(&list)? + "\n")
}

fn of_function<'a>(verdicts: &'a Verdicts, finding: &Finding<'a>, layout: &Layout) -> Entry<'a> {
    let function = finding.function;
    let test_type = finding.test_type();
    let explanation = function.explanation.as_deref();
    Entry {
        name: &function.name,
        file: &function.file,
        line: function.line,
        verdict: finding.verdict.name(),
        new: function.is_new_gap,
        accepted: finding.group() == Group::Accepted,
        problem: problem(finding),
        cause: explanation.map(|it| it.text.as_str()),
        step: advice_for(verdicts, function, test_type),
        test: best_test(verdicts, function, test_type),
        patch: explanation.and_then(|it| Some(it.patch.as_ref()?.diff.as_str())),
        confirm: layout.commands.confirm(verdicts, function, test_type),
    }
}

/// The survivors of one line. One assertion often kills them all, so they are one finding.
struct Line<'a> {
    function: &'a JudgedFunction,
    number: usize,
    changes: Vec<&'a JudgedChange>,
}

fn surviving_lines(verdicts: &Verdicts) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut positions = HashMap::new();
    for (function, change) in survivors(verdicts) {
        if change.seems_equivalent() {
            continue;
        }
        let at = *positions
            .entry((&function.key, change.line))
            .or_insert(lines.len());
        if at == lines.len() {
            lines.push(Line {
                function,
                number: change.line,
                changes: Vec::new(),
            });
        }
        lines[at].changes.push(change);
    }
    lines
}

fn of_line<'a>(verdicts: &'a Verdicts, line: &Line<'a>, layout: &Layout) -> Entry<'a> {
    let function = line.function;
    let changes: Vec<String> = line.changes.iter().map(|it| it.summary()).collect();
    Entry {
        name: &function.name,
        file: &function.file,
        line: line.number,
        verdict: "survived",
        new: false,
        accepted: false,
        problem: format!(
            "tests pass with each of these changes: {}",
            changes.join("; ")
        ),
        cause: None,
        step: Some("assert on a case where the changed line gives another result".to_owned()),
        test: best_test(verdicts, function, ALL),
        patch: None,
        confirm: layout
            .commands
            .confirm_changes(verdicts, function, line.number),
    }
}

fn best_test<'a>(
    verdicts: &'a Verdicts,
    function: &JudgedFunction,
    test_type: &str,
) -> Option<Test<'a>> {
    let test = *best_placed(verdicts, function, test_type).first()?;
    Some(Test {
        name: &test.name,
        file: test.place.as_ref().map(|it| it.file.as_str()),
        line: test.place.as_ref().map(|it| it.line),
    })
}
