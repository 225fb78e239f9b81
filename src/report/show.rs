//! The evidence for one function, and what to do about it.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::commands::Commands;
use super::explanation;
use super::text::{
    BAD, BOLD, Cell, DIM, GOOD, HINT, PLAIN, cell, paint, paragraphs, table, verdict_style,
};
use crate::exec::TestStatus;
use crate::results::Notice;
use crate::results::advice::{advice, best_placed};
use crate::results::findings::passing_values;
use crate::results::verdicts::{
    ChangeStatus, JudgedFunction, TrialResult, TriedValue, Verdict, Verdicts,
};
use crate::source::{ALL, SkipReason};
use crate::words::{counted, elided};

const MOST_TESTS: usize = 8;
const LONGEST_VALUE: usize = 60;
const MOST_LINES: usize = 30;

pub fn render(verdicts: &Verdicts, function: &JudgedFunction, commands: &Commands) -> String {
    let types = verdicts
        .own_types()
        .filter(|name| function.reached_by.contains_key(*name))
        .map(|name| evidence(verdicts, function, name));
    let unreached: Vec<&str> = verdicts
        .own_types()
        .filter(|name| function.verdict(name) == Verdict::NotCovered)
        .collect();
    let unreached = if unreached.is_empty() {
        String::new()
    } else {
        format!(
            "{}: {}\n",
            paint(BOLD, unreached.join(", ")),
            paint(DIM, "not-covered")
        )
    };
    paragraphs(
        [source(verdicts, function)]
            .into_iter()
            .chain(types)
            .chain([
                unreached,
                survivors(function),
                explanation::render_all(
                    &[function],
                    &commands.apply_patches(verdicts, Some(function)),
                ),
                next_steps(verdicts, function, commands),
            ]),
    )
}

fn source(verdicts: &Verdicts, function: &JudgedFunction) -> String {
    let text = verdicts
        .sources
        .get(&function.file)
        .map_or("", String::as_str);
    let lines = text
        .lines()
        .skip(function.line.saturating_sub(1))
        .take(function.end_line.saturating_sub(function.line) + 1);
    let mut shown: Vec<&str> = lines.collect();
    if shown.len() > MOST_LINES {
        shown.truncate(MOST_LINES - 1);
        shown.push("    // …");
    }
    let shown = shown.join("\n");
    let identifier = function.name.rsplit("::").next().unwrap_or_default();
    let name = shown
        .find(&format!("fn {identifier}"))
        .map(|at| at + 3)
        .or(shown.find(identifier))
        .map_or(0..0, |at| at..at + identifier.len());
    let verdict = function.verdict(ALL);
    let (level, label) = match verdict {
        Verdict::Unchecked => (Level::ERROR, passing_values(function, ALL)),
        Verdict::PartlyChecked => (Level::WARNING, passing_values(function, ALL)),
        Verdict::Checked => (
            Level::NOTE,
            "every replacement makes a test fail".to_owned(),
        ),
        Verdict::NotCovered => (Level::HELP, "no test runs this".to_owned()),
        Verdict::Skipped => {
            let note = function
                .skip_note
                .as_ref()
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
            (
                Level::HELP,
                function.skip_reason.map_or("", SkipReason::name).to_owned() + &note,
            )
        }
    };
    let snippet = Snippet::source(&shown)
        .line_start(function.line)
        .path(&function.file)
        .fold(false);
    let group = level
        .with_name(verdict.name())
        .primary_title(
            function.name.clone()
                + if function.out_of_date {
                    " (out of date)"
                } else {
                    ""
                },
        )
        .element(snippet.annotation(AnnotationKind::Primary.span(name).label(label)));
    Renderer::styled().render(&[group]) + "\n"
}

fn evidence(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> String {
    let verdict = function.verdict(test_type);
    let caveat = if function.crash_only.iter().any(|name| name == test_type) {
        ", but only by a crash or a limit"
    } else {
        ""
    };

    let mut text = format!(
        "{}: {}{caveat}\n",
        paint(BOLD, test_type),
        paint(verdict_style(verdict), verdict.name())
    );
    text += &table(
        &function
            .replacements
            .iter()
            .filter_map(|replacement| trial_row(verdicts, replacement, test_type))
            .collect::<Vec<_>>(),
        "<",
    );
    let tests = best_placed(verdicts, function, test_type);
    text += &format!("  reached by {}:\n", counted(tests.len(), "test"));
    for test in tests.iter().take(MOST_TESTS) {
        text += &format!(
            "    {}{}\n",
            paint(PLAIN, test.label()),
            if test.status == TestStatus::Sound {
                ""
            } else {
                ", which gives no evidence"
            }
        );
    }
    text + &if tests.len() > MOST_TESTS {
        format!("    … and {} more\n", tests.len() - MOST_TESTS)
    } else {
        String::new()
    }
}

fn trial_row(verdicts: &Verdicts, replacement: &TriedValue, test_type: &str) -> Option<Vec<Cell>> {
    let trial = replacement.trials.get(test_type)?;
    let result = match (trial.result, trial.noticed_by.split_first()) {
        (_, Some((first, more))) => cell(GOOD, noticed(verdicts, first, more.len())?),
        (TrialResult::Passed, _) => cell(BAD, "the tests pass"),
        _ => cell(DIM, "no evidence"),
    };
    Some(vec![
        cell(PLAIN, ""),
        cell(
            PLAIN,
            format!("with {}:", elided(replacement.phrase(), LONGEST_VALUE)),
        ),
        result,
    ])
}

fn noticed(verdicts: &Verdicts, evidence: &Notice, more: usize) -> Option<String> {
    let place = evidence
        .place
        .as_ref()
        .map(|place| format!(" at {place}"))
        .unwrap_or_default();
    let more = if more > 0 {
        format!(", and by {more} more")
    } else {
        String::new()
    };
    Some(format!(
        "noticed by {}, through {}{place}{more}",
        verdicts.test(evidence.test)?.name,
        evidence.cause.phrase()
    ))
}

fn survivors(function: &JudgedFunction) -> String {
    let survivors = function
        .changes
        .iter()
        .filter(|change| change.status(ALL) == ChangeStatus::Survived);
    let rows: Vec<_> = survivors
        .map(|change| {
            vec![
                cell(PLAIN, ""),
                cell(PLAIN, format!("line {}", change.line)),
                cell(PLAIN, change.summary()),
            ]
        })
        .collect();
    if rows.is_empty() {
        String::new()
    } else {
        format!(
            "{}\n{}",
            paint(BOLD, "small changes that no test notices"),
            table(&rows, "<")
        )
    }
}

fn next_steps(verdicts: &Verdicts, function: &JudgedFunction, commands: &Commands) -> String {
    if function.is_accepted(ALL) {
        return format!(
            "{} {}\n",
            paint(DIM, "accepted:"),
            paint(
                PLAIN,
                function
                    .accepted_reason
                    .as_deref()
                    .unwrap_or("no reason is given")
            )
        );
    }
    if function.explanation.is_some() {
        return String::new();
    }
    let Some(advice) = advice(verdicts, function) else {
        return String::new();
    };
    let mut text = format!("{} {}\n", paint(HINT, "next:"), paint(PLAIN, advice));
    let mut types = [ALL].into_iter().chain(verdicts.own_types());
    if let Some(test_type) = types.find(|it| function.verdict(it) == Verdict::Unchecked) {
        let explain = commands.explain(verdicts, function);
        let confirm = commands.confirm(verdicts, function, test_type);
        let replace = commands.apply_replacement(verdicts, function);
        for line in [
            format!("`{explain}` says why, and looks for a patch"),
            format!("then look again with `{confirm}`"),
            format!("or see the tests pass without it: `{replace}`"),
        ] {
            text += &format!("      {}\n", paint(PLAIN, line));
        }
    }
    text
}
