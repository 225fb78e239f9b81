//! A patch that really makes one replacement, so that anyone can check a verdict with plain cargo.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};

use crate::results::verdicts::{JudgedFunction, TrialResult, TriedValue, Verdicts};
use crate::source::ALL;
use crate::source::scan::denies_unused_code;
use crate::words::{counted, unified_diff};

/// Without `choice`, it takes the replacement that most test types pass with.
pub fn patch(
    verdicts: &Verdicts,
    function: &JudgedFunction,
    choice: Option<usize>,
) -> Result<String> {
    if let Some(name) = &function.written_by {
        anyhow::bail!(
            "`{name}!` writes `{}`, so no patch can replace it alone\nhelp: `cargo discover verify` really replaces it",
            function.name
        );
    }
    let replacement = match choice {
        Some(choice) => function.replacements.get(choice),
        None => function
            .replacements
            .iter()
            .rev()
            .max_by_key(|each| passes(each)),
    };
    let replacement = replacement.with_context(|| {
        let tried = counted(function.replacements.len(), "replacement");
let verdict = function.verdict(ALL).name();
        format!(
            "`{}` is {verdict} and had {tried}, so there is no such patch\nhelp: leave out `--diff` to see why",
            function.name
        )
    })?;

    let damaged = "the report's sources do not fit its functions; run `cargo discover` again";
    let source = verdicts.sources.get(&function.file).context(damaged)?;
    let mut edits: BTreeMap<&String, Vec<(Range<usize>, String)>> = BTreeMap::new();
    edits
        .entry(&function.file)
        .or_default()
        .push(body_edit(verdicts, source, function, replacement).context(damaged)?);
    for helper in &replacement.helpers {
        edits
            .entry(&helper.file)
            .or_default()
            .push((helper.at..helper.at, format!(" {}", helper.code)));
    }
    let mut text = String::new();
    for (file, mut edits) in edits {
        let old = verdicts.sources.get(file).context(damaged)?;
        let mut new = old.clone();
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        for (range, code) in edits {
            new.get(range.clone()).context(damaged)?;
            new.replace_range(range, &code);
        }
        text += &unified_diff(file, old, &new);
    }
    Ok(text)
}

/// Whether all tests pass with the replacement, and how many types of test do.
fn passes(each: &TriedValue) -> (bool, usize) {
    (
        each.result(ALL) == Some(TrialResult::Passed),
        each.trials
            .values()
            .filter(|trial| trial.result == TrialResult::Passed)
            .count(),
    )
}

fn body_edit(
    verdicts: &Verdicts,
    source: &str,
    function: &JudgedFunction,
    replacement: &TriedValue,
) -> Option<(Range<usize>, String)> {
    let (start, end) = (function.body.start, function.body.end);
    source.get(start..end)?;
    // Without its body, the function would leave arguments and callees unused. If the project denies unused code, we
    // keep the body and return early.
    if verdicts
        .sources
        .values()
        .any(|text| denies_unused_code(text))
        && !function.returns.contains("impl ")
    {
        let value = if replacement.code == "()" {
            String::new()
        } else {
            format!(" {}", replacement.code)
        };
        return Some((start..start, format!(" if true {{ return{value}; }}")));
    }
    let newline = if source.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let signature = source.lines().nth(function.line.checked_sub(1)?)?;
    let indent = &signature[..signature.len() - signature.trim_start().len()];
    let lines = formatted(&replacement.code)
        .into_iter()
        .map(|line| format!("{newline}{indent}{line}"));
    Some((start..end, lines.collect::<String>() + newline + indent))
}

/// The lines of a body that is this expression, indented by one level.
fn formatted(code: &str) -> Vec<String> {
    match syn::parse_file(&format!("fn f() {{ {code} }}")) {
        _ if code == "()" => Vec::new(),
        Ok(file) => prettyplease::unparse(&file)
            .lines()
            .filter(|line| line.starts_with(' '))
            .map(String::from)
            .collect(),
        Err(_) => vec![format!("    {code}")],
    }
}
