//! Whether a new measurement shows a finding to be mended, in words either way.
//!
//! Only a test that notices mends one. Leaving the function out, accepting it or deleting its test does not.

use super::advice::advice;
use super::findings::{only_answer, passing_values};
use super::verdicts::{ChangeStatus, JudgedFunction, Verdict, Verdicts};
use crate::source::{ALL, SkipReason};
use crate::words::counted;

pub fn body(verdicts: &Verdicts, asked: &JudgedFunction) -> Result<String, String> {
    let name = &asked.name;
    let function = measured(verdicts, asked)?;
    let problem = match (function.verdict(ALL), only_answer(function)) {
        (Verdict::Checked, _) => return Ok(format!("`{name}` is checked")),
        (Verdict::PartlyChecked, None) if function.is_predicate() => {
            format!("is only partly checked: {}", passing_values(function, ALL))
        }
        (Verdict::PartlyChecked, None) => {
            let rest = passing_values(function, ALL);
            return Ok(format!("`{name}` is partly checked: {rest}"));
        }
        (Verdict::PartlyChecked, Some(value)) => {
            format!("is still partly checked: tests pass with {value}")
        }
        (Verdict::Unchecked, _) => format!("is still unchecked: {}", passing_values(function, ALL)),
        (Verdict::NotCovered, _) => "is not covered: no test runs it".to_owned(),
        (Verdict::Skipped, _) => {
            let reason = function.skip_reason.map_or("skipped", SkipReason::phrase);
            format!("has no verdict: {reason}")
        }
    };
    let help = advice(verdicts, function).map(|it| format!("\nhelp: {it}"));
    Err(format!("`{name}` {problem}{}", help.unwrap_or_default()))
}

/// The small changes in the function, or only those on one of its lines.
pub fn changes(
    verdicts: &Verdicts,
    asked: &JudgedFunction,
    line: Option<usize>,
) -> Result<String, String> {
    let place = match line {
        Some(line) => format!("{}:{line}", asked.file),
        None => format!("`{}`", asked.name),
    };
    let mut killed = 0;
    let mut open = String::new();
    for change in &measured(verdicts, asked)?.changes {
        if line.is_some_and(|line| line != change.line) {
            continue;
        }
        match change.status(ALL) {
            ChangeStatus::Killed => killed += 1,
            ChangeStatus::Survived | ChangeStatus::NotCovered if !change.seems_equivalent() => {
                open += &format!("\n    line {}: {}", change.line, change.summary());
            }
            _ if change.lacks_evidence(ALL) => {
                open += &format!(
                    "\n    line {}: {} (a test gives no evidence)",
                    change.line,
                    change.summary()
                );
            }
            _ => {}
        }
    }
    if !open.is_empty() {
        return Err(format!("no test notices these changes in {place}:{open}"));
    }
    if verdicts.is_partial {
        return Err(format!(
            "the run ended before every small change in {place} was tried"
        ));
    }
    if killed == 0 {
        return Err(format!(
            "no small change in {place} has a verdict\nhelp: if the line has moved, give its new number"
        ));
    }
    Ok(format!(
        "tests notice {} in {place}, and none survives",
        counted(killed, "small change")
    ))
}

fn measured<'a>(
    verdicts: &'a Verdicts,
    asked: &JudgedFunction,
) -> Result<&'a JudgedFunction, String> {
    let function = verdicts.functions.iter().find(|it| it.key == asked.key);
    function.ok_or_else(|| {
        format!(
            "`{}` was not measured, so nothing shows that a test checks it",
            asked.name
        )
    })
}
