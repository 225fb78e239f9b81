//! What the script filters and sorts. `page.js` describes the same shape in its type annotations.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::evidence::{reason, surviving_types};
use crate::results::findings::findings;
use crate::results::lookup::without_trait;
use crate::results::verdicts::{JudgedFunction, Summary, Verdicts};
use crate::words::percentage;

pub struct File<'a> {
    pub path: &'a str,
    /// Each with its position in the report.
    pub functions: Vec<(usize, &'a JudgedFunction)>,
}

/// The files that hold a function, by path.
pub fn files(verdicts: &Verdicts) -> Vec<File<'_>> {
    let mut files: BTreeMap<&str, Vec<_>> = BTreeMap::new();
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
    let ranks: BTreeMap<&str, usize> = findings(verdicts)
        .iter()
        .enumerate()
        .rev()
        .map(|(at, it)| (&*it.function.key, at))
        .collect();
    let index = json!({
        "files": files.iter().map(|file| file_entry(verdicts, file)).collect::<Value>(),
        "functions": verdicts.functions.iter().map(|function| function_entry(verdicts, function, &ranks)).collect::<Value>(),
        "tests": verdicts.tests.iter().map(|test| test.label()).collect::<Value>(),
    });
    index.to_string().replace('<', "\\u003c")
}

fn file_entry(verdicts: &Verdicts, file: &File) -> Value {
    let summaries: Vec<Summary> = verdicts
        .test_types
        .iter()
        .map(|name| Summary::of(file.functions.iter().map(|(_, function)| *function), name))
        .collect();
    let percentages: Vec<String> = summaries
        .iter()
        .map(|each| percentage(each.checked, each.covered))
        .collect();
    json!({ "path": file.path, "summaries": summaries, "percentages": percentages })
}

fn function_entry(
    verdicts: &Verdicts,
    function: &JudgedFunction,
    ranks: &BTreeMap<&str, usize>,
) -> Value {
    json!({
        "id": function.key,
        "name": function.name,
        "alias": without_trait(&function.name),
        "file": function.file,
        "line": function.line,
        "end": function.end_line,
        "verdicts": verdicts.test_types.iter().map(|name| function.verdict(name).name()).collect::<Value>(),
        "accepted": function.accepted,
        "survives": surviving_types(verdicts, function.changes.iter()),
        "rank": ranks.get(&*function.key).copied().unwrap_or(ranks.len() * 4),
        "reasons": verdicts.test_types.iter().map(|name| reason(verdicts, function, name)).collect::<Value>(),
    })
}
