//! A patch that really makes one replacement, so that anyone can check a verdict with plain cargo.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};

use super::model::{Function, Replacement, Report, TrialResult};
use crate::model::{ALL, counted, unified_diff};

/// Without `choice`, it takes the replacement that most test types pass with.
pub fn patch(report: &Report, function: &Function, choice: Option<usize>) -> Result<String> {
    if let Some(name) = &function.written_by {
        anyhow::bail!(
            "`{name}!` writes `{}`, so no patch can replace it alone\nhelp: `cargo discover verify` really replaces it",
            function.name
        );
    }
    let passing = |each: &&Replacement| {
        (
            each.result(ALL) == Some(TrialResult::Passed),
            each.trials.values().filter(|trial| trial.result == TrialResult::Passed).count(),
        )
    };
    let replacement = match choice {
        Some(choice) => function.replacements.get(choice),
        None => function.replacements.iter().rev().max_by_key(passing),
    };
    let replacement = replacement.with_context(|| {
        let (tried, verdict) = (counted(function.replacements.len(), "replacement"), function.verdict(ALL).name());
        format!(
            "`{}` is {verdict} and had {tried}, so there is no such patch\nhelp: leave out `--diff` to see why",
            function.name
        )
    })?;

    let damaged = "the report's sources do not fit its functions; run `cargo discover` again";
    let source = report.sources.get(&function.file).context(damaged)?;
    let mut edits: BTreeMap<&String, Vec<(Range<usize>, String)>> = BTreeMap::new();
    edits.entry(&function.file).or_default().push(body_edit(report, source, function, replacement).context(damaged)?);
    for helper in &replacement.helpers {
        edits.entry(&helper.file).or_default().push((helper.at..helper.at, format!(" {}", helper.code)));
    }
    let mut text = String::new();
    for (file, mut edits) in edits {
        let old = report.sources.get(file).context(damaged)?;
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

fn body_edit(
    report: &Report,
    source: &str,
    function: &Function,
    replacement: &Replacement,
) -> Option<(Range<usize>, String)> {
    let (start, end) = (function.body.start, function.body.end);
    source.get(start..end)?;
    // Without its body, the function would leave arguments and callees unused, and that is denied here.
    if denies_unused_code(report) && !function.returns.contains("impl ") {
        let value = if replacement.code == "()" { String::new() } else { format!(" {}", replacement.code) };
        return Some((start..start, format!(" if true {{ return{value}; }}")));
    }
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let signature = source.lines().nth(function.line.checked_sub(1)?)?;
    let indent = &signature[..signature.len() - signature.trim_start().len()];
    let lines = formatted(&replacement.code).into_iter().map(|line| format!("{newline}{indent}{line}"));
    Some((start..end, lines.collect::<String>() + newline + indent))
}

fn denies_unused_code(report: &Report) -> bool {
    let denials = report
        .sources
        .values()
        .flat_map(|source| source.lines())
        .filter(|line| line.starts_with("#![deny(") || line.starts_with("#![forbid("));
    denials.into_iter().any(|line| ["warnings", "unused", "dead_code"].iter().any(|lint| line.contains(lint)))
}

/// The lines of a body that is this expression, indented by one level.
fn formatted(code: &str) -> Vec<String> {
    match syn::parse_file(&format!("fn f() {{ {code} }}")) {
        _ if code == "()" => Vec::new(),
        Ok(file) => {
            prettyplease::unparse(&file).lines().filter(|line| line.starts_with(' ')).map(String::from).collect()
        }
        Err(_) => vec![format!("    {code}")],
    }
}
