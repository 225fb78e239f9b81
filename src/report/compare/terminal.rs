//! The comparison for a person at a terminal.

use std::cmp::Reverse;

use anstyle::Style;

use super::comparison::{Comparison, Entry, Lines};
use super::export::Stated;
use crate::report::commands::Commands;
use crate::report::text::{
    BAD, BOLD, Cell, DIM, DOUBTFUL, HINT, PLAIN, cell, labelled, paint, paragraphs, table,
};
use crate::results::findings::passing_values;
use crate::results::verdicts::Verdicts;
use crate::source::ALL;
use crate::words::{counted, percentage, some_of};

const MOST_FUNCTIONS: usize = 30;
const LONGEST_REASON: usize = 70;

pub fn render(verdicts: &Verdicts, comparison: &Comparison, commands: &Commands) -> String {
    let mut unchecked: Vec<&Entry> = comparison.unchecked.iter().collect();
    unchecked.sort_by_key(|entry| Reverse(entry.covered));
    let step = match unchecked.first() {
        Some(first) => commands.show(verdicts, first.function),
        None => commands.report("--all-findings"),
    };
    let next = labelled(HINT, "next:", step);
    paragraphs([
        files(comparison),
        functions(&unchecked, comparison.test_type),
        notes(comparison),
        next,
    ])
}

fn files(comparison: &Comparison) -> String {
    let header = ["file", "line coverage", "checked line coverage"]
        .map(|title| cell(BOLD, title))
        .to_vec();
    let mut rows = vec![header];
    for (file, lines) in &comparison.files {
        rows.push(file_row(PLAIN, file, lines));
    }
    rows.push(file_row(BOLD, "total", &comparison.total));
    table(&rows, "<>")
}

fn file_row(style: Style, name: &str, lines: &Lines) -> Vec<Cell> {
    let mut row = vec![cell(style, name)];
    for part in [lines.covered, lines.checked] {
        let share = percentage(part, lines.lines);
        row.push(cell(style, format!("{part}/{} {share:>7}", lines.lines)));
    }
    row
}

fn functions(unchecked: &[&Entry], test_type: &str) -> String {
    let test = if test_type == ALL {
        "test".to_owned()
    } else {
        format!("{test_type} test")
    };
    if unchecked.is_empty() {
        return paint(
            PLAIN,
            format!("No function is green in the export, and run but checked by no {test}."),
        ) + "\n";
    }
    let mut text = paint(
        BOLD,
        format!("Green in the export, and checked by no {test}:"),
    ) + "\n";
    text += &table(
        &unchecked
            .iter()
            .take(MOST_FUNCTIONS)
            .map(|entry| function_row(entry, test_type))
            .collect::<Vec<_>>(),
        "<<<><",
    );
    if unchecked.len() > MOST_FUNCTIONS {
        text += &format!(
            "… and {} more; `--format json` lists them\n",
            unchecked.len() - MOST_FUNCTIONS
        );
    }
    text
}

fn function_row(entry: &Entry, test_type: &str) -> Vec<Cell> {
    let whole = passing_values(entry.function, test_type);
    let mut reason: String = whole.chars().take(LONGEST_REASON).collect();
    if reason.len() < whole.len() {
        reason.push('…');
    }
    vec![
        cell(BAD, "unchecked"),
        cell(PLAIN, entry.function.place()),
        cell(BOLD, entry.name),
        cell(PLAIN, format!("{}/{} lines", entry.covered, entry.lines)),
        cell(PLAIN, reason),
    ]
}

fn notes(comparison: &Comparison) -> String {
    let mut notes = String::new();

    let kinds = [
        (
            &comparison.disagreements.only_in_export,
            "covered in the export, but not in the last run",
        ),
        (
            &comparison.disagreements.only_in_run,
            "covered in the last run, but at zero in the export",
        ),
        (
            &comparison.disagreements.missing_from_export,
            "covered in the last run, but not in the export at all",
        ),
    ];
    for (entries, what) in kinds {
        if let Some(names) = some_of(entries.iter().map(|entry| entry.name.to_owned())) {
            notes += &labelled(
                DOUBTFUL,
                "disagree:",
                format!("{} {what}: {names}", counted(entries.len(), "function")),
            );
        }
    }
    if kinds.iter().all(|(entries, _)| entries.is_empty()) {
        notes += &labelled(
            DIM,
            "agree:",
            "the export and the last run cover the same functions",
        );
    } else {
        notes += &labelled(
            DIM,
            "help:",
            "make the export with the same tests, packages and features as the run",
        );
    }
    if let Some(first) = comparison.left_out.first() {
        let files = counted(comparison.left_out.len(), "file");
        notes += &labelled(
            DIM,
            "left out:",
            format!("{files} of the export, not in this workspace, such as {first}"),
        );
    }
    let listed = Stated {
        lines: comparison.total.lines,
        covered: comparison.total.covered,
    };
    if let Some(Stated { lines, covered }) =
        comparison.stated_total.filter(|stated| *stated != listed)
    {
        let figure = format!("{covered}/{lines} ({})", percentage(covered, lines));
        notes += &labelled(
            DIM,
            "note:",
            format!(
                "the export's own summary says {figure}; llvm-cov sums by function, not by line"
            ),
        );
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::compare::testing::{matched, report};

    fn shown(records: &str) -> String {
        let (verdicts, matched) = (report(), matched(records).unwrap());
        anstream::adapter::strip_str(&render(
            &verdicts,
            &Comparison::of(&verdicts, &matched, ALL),
            &Commands::default(),
        ))
        .to_string()
    }

    #[test]
    fn a_nested_function_and_a_shared_line_keep_their_lines() {
        let text =
            shown("DA:1,1\nDA:2,1\nDA:3,1\nDA:4,1\nDA:6,0\nDA:7,1\nDA:9,0\nDA:13,1\nDA:14,1");
        assert!(
            text.contains("total         7/9   77.8%            5/9   55.6%\n"),
            "{text}"
        );
        assert!(
            text.contains("unchecked  src/lib.rs:1   outer  2/3 lines"),
            "{text}"
        );
        assert!(
            text.ends_with("cover the same functions\n\nnext: cargo discover show outer\n"),
            "{text}"
        );
    }

    #[test]
    fn each_kind_of_disagreement_is_counted() {
        let text = shown("DA:1,1\nDA:2,0\nDA:9,1\nLF:4\nLH:3");
        assert!(
            text.contains("1 function covered in the export, but not in the last run: unreached\n"),
            "{text}"
        );
        assert!(
            text.contains("1 function covered in the last run, but at zero in the export: inner\n"),
            "{text}"
        );
        assert!(text.contains(
            "2 functions covered in the last run, but not in the export at all: left, right\n"
        ));
        assert!(text.contains("own summary says 3/4 (75.0%)"), "{text}");
    }
}
