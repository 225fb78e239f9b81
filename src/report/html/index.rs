//! What the script filters and sorts. `script/base.js` describes the same shape in its type annotations.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::html;
use serde_json::{Value, json};

use super::changes::{surviving, survivors};
use super::markup::place;
use super::reason::{reason, tags};
use crate::exec::TestId;
use crate::results::findings::{Finding, Group, is_accepted};
use crate::results::lookup::without_trait;
use crate::results::ranking::Ranking;
use crate::results::verdicts::{JudgedFunction, Summary, Verdict, Verdicts};
use crate::source::{ALL, FunctionKey};
use crate::words::percentage;

pub struct File<'a> {
    pub path: &'a str,
    /// Each with its position in the report.
    pub functions: Vec<(usize, &'a JudgedFunction)>,
}

/// The files that hold a function or that a link can lead to, by path.
pub fn files(verdicts: &Verdicts) -> Vec<File<'_>> {
    let mut files: BTreeMap<&str, Vec<_>> = verdicts
        .sources
        .keys()
        .map(|path| (path.as_str(), Vec::new()))
        .collect();
    for (position, function) in verdicts.functions.iter().enumerate() {
        files
            .entry(&function.file)
            .or_default()
            .push((position, function));
    }
    files
        .into_iter()
        .map(|(path, functions)| File { path, functions })
        .collect()
}

/// JSON without a `<`, so that it can stand inside a `<script>`.
pub fn json(verdicts: &Verdicts, files: &[File]) -> String {
    let ranking = Ranking::of(verdicts);
    let ranked = ranking.listed(true);
    let ranks: HashMap<&FunctionKey, usize> = ranked
        .iter()
        .enumerate()
        .rev()
        .map(|(at, it)| (&it.function.key, at))
        .collect();
    let functions = verdicts.functions.iter().map(|function| {
        let rank = ranks.get(&function.key).copied().unwrap_or(ranked.len());
        function_entry(verdicts, function, rank)
    });
    let index = json!({
        "files": files.iter().map(|file| file_entry(verdicts, file)).collect::<Value>(),
        "functions": functions.collect::<Value>(),
        "lists": verdicts.test_types.iter().map(|name| lists_entry(verdicts, &ranking, name)).collect::<Value>(),
        "tests": test_entries(verdicts),
    });
    index.to_string().replace('<', "\\u003c")
}

fn file_entry(verdicts: &Verdicts, file: &File) -> Value {
    let functions = file.functions.iter().map(|(_, function)| *function);
    let mut summaries = Vec::new();
    let mut percentages = Vec::new();
    for name in &verdicts.test_types {
        let mut summary = Summary::of(functions.clone(), name);
        summary.accepted = functions.clone().filter(|it| is_accepted(it, name)).count();
        percentages.push(percentage(summary.checked, summary.covered));
        summaries.push(summary);
    }
    json!({ "path": file.path, "summaries": summaries, "percentages": percentages })
}

fn function_entry(verdicts: &Verdicts, function: &JudgedFunction, rank: usize) -> Value {
    let patch = function
        .explanation
        .as_ref()
        .and_then(|it| it.patch.as_ref());
    json!({
        "id": function.key,
        "name": function.name,
        "alias": without_trait(&function.name),
        "crate": function.package.replace('-', "_"),
        "file": function.file,
        "line": function.line,
        "end": function.end_line,
        "rank": rank,
        "patch": patch.map(|it| &it.diff),
        "views": verdicts.test_types.iter().map(|name| view(verdicts, function, name)).collect::<Value>(),
    })
}

/// The function as one test type sees it.
fn view(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Value {
    let verdict = function.verdict(test_type);
    let mut groups = vec![verdict.name()];
    if is_accepted(function, test_type) {
        groups.push("accepted");
    }
    if surviving(function, test_type).next().is_some() {
        groups.push("survivors");
    }
    if verdict == Verdict::Skipped {
        groups.extend(function.skip_reason.map(|it| it.name()));
    }
    json!({
        "verdict": verdict.name(),
        "groups": groups,
        "reason": html! { (tags(function, test_type)) (reason(verdicts, function, test_type)) }.into_string(),
        "survivors": survivors(verdicts, function, test_type).into_string(),
    })
}

fn lists_entry(verdicts: &Verdicts, ranking: &Ranking, test_type: &str) -> Value {
    let open = ranking.open_for(test_type);
    let mut elsewhere = ranking.group(Group::Elsewhere);
    elsewhere.retain(|it| test_type == ALL || it.test_types.contains(&test_type));
    json!({
        "findings": rows(verdicts, &open, test_type),
        "elsewhere": rows(verdicts, &elsewhere, test_type),
    })
}

/// Each row names the test type whose verdict makes it a finding, so that none is shown as checked.
fn rows(verdicts: &Verdicts, findings: &[&Finding], chosen: &str) -> Value {
    let entries = findings.iter().map(|finding| {
        let shown = if chosen == ALL {
            finding.test_type()
        } else {
            chosen
        };
        let position = verdicts.test_types.iter().position(|name| name == shown);
        json!({ "id": finding.function.key, "type": position })
    });
    entries.collect()
}

fn test_entries(verdicts: &Verdicts) -> Value {
    let mut failures = failure_places(verdicts);
    let entries = TestId::over(&verdicts.tests).map(|(id, test)| {
        let at = test.place.as_ref();
        json!({
            "name": test.name,
            "type": test.test_type,
            "file": at.map_or("", |it| &it.file),
            "line": at.map_or(0, |it| it.line),
            "end": at.map_or(0, |it| it.line.saturating_add(test.lines.saturating_sub(1))),
            "failures": failures.remove(&id).unwrap_or_default(),
            "place": html! { @if let Some(at) = at { (place(verdicts, at)) } @else { (test.package) " " (test.target) } }.into_string(),
            "source": test.source,
        })
    });
    entries.collect()
}

/// Where each test failed with a replacement. Cards cite these lines, which may be in a helper.
fn failure_places(verdicts: &Verdicts) -> HashMap<TestId, BTreeSet<(&str, usize)>> {
    let mut places: HashMap<_, BTreeSet<_>> = HashMap::new();
    let replacements = verdicts.functions.iter().flat_map(|it| &it.replacements);
    for trial in replacements.flat_map(|it| it.trials.values()) {
        for notice in &trial.noticed_by {
            if let Some(at) = &notice.place {
                places
                    .entry(notice.test)
                    .or_default()
                    .insert((at.file.as_str(), at.line));
            }
        }
    }
    places
}
