//! After `--matrix`: a view of the tests themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::text::{BOLD, Cell, PLAIN, cell, paint, paragraphs, table};
use crate::exec::{TestId, TestStatus};
use crate::results::analysis::TestRecord;
use crate::results::verdicts::{JudgedFunction, Verdicts};
use crate::source::{ALL, TestType};
use crate::words::some_of;

/// Empty for a run without `--matrix`, which stops at the first test that notices.
pub fn render(verdicts: &Verdicts) -> String {
    if !verdicts.scope.matrix {
        return String::new();
    }
    let mut noticing = BTreeSet::new();
    let mut sole: BTreeMap<TestId, Vec<&JudgedFunction>> = BTreeMap::new();
    for function in &verdicts.functions {
        let trials = function
            .replacements
            .iter()
            .flat_map(|replacement| replacement.trials.values());
        let tests: BTreeSet<TestId> = trials
            .flat_map(|trial| &trial.noticed_by)
            .map(|evidence| evidence.test)
            .collect();
        if let (Some(only), 1) = (tests.first(), tests.len()) {
            sole.entry(*only).or_default().push(function);
        }
        noticing.extend(tests);
    }
    let tried = verdicts
        .functions
        .iter()
        .filter(|function| !function.replacements.is_empty());
    let asked: BTreeSet<TestId> = tried
        .flat_map(|function| function.reached_by.values().flatten().copied())
        .collect();
    let idle = asked
        .difference(&noticing)
        .filter_map(|test| verdicts.test(*test))
        .filter(|test| test.status == TestStatus::Sound);
    let idle = idle.map(|test| {
        vec![
            cell(PLAIN, ""),
            cell(PLAIN, test.label()),
            cell(PLAIN, &test.test_type),
        ]
    });
    let sole = sole.iter().filter_map(|(test, functions)| {
        let names = some_of(functions.iter().map(|function| function.name.clone()))?;
        Some(vec![
            cell(PLAIN, ""),
            cell(PLAIN, verdicts.test(*test)?.label()),
            cell(PLAIN, names),
        ])
    });
    paragraphs([
        titled("tests that notice nothing", idle.collect()),
        titled("tests that alone check a function", sole.collect()),
        yields(verdicts),
    ])
}

fn titled(title: &str, rows: Vec<Vec<Cell>>) -> String {
    format!(
        "{}\n{}",
        paint(BOLD, title),
        if rows.is_empty() {
            "  none\n".to_owned()
        } else {
            table(&rows, "<")
        }
    )
}

fn yields(verdicts: &Verdicts) -> String {
    let header = [
        "tests",
        "count",
        "seconds",
        "lines",
        "checked",
        "per second",
        "per 100 lines",
    ]
    .map(|title| cell(BOLD, title));
    table(
        &[header.to_vec()]
            .into_iter()
            .chain(
                verdicts
                    .test_types
                    .iter()
                    .map(|name| yield_row(verdicts, name)),
            )
            .collect::<Vec<_>>(),
        "<>",
    )
}

fn yield_row(verdicts: &Verdicts, name: &TestType) -> Vec<Cell> {
    let tests: Vec<&TestRecord> = verdicts
        .tests
        .iter()
        .filter(|test| name == ALL || test.test_type == *name)
        .collect();
    let seconds = tests.iter().fold(0.0, |sum, test| sum + test.seconds);
    let lines: usize = tests.iter().map(|test| test.lines).sum();
    let checked = verdicts.summary_of(name).checked;
    let figures = [
        tests.len().to_string(),
        format!("{seconds:.2}"),
        lines.to_string(),
        checked.to_string(),
        per(checked, seconds),
        per(checked, lines as f64 / 100.0),
    ];
    [name.to_string()]
        .into_iter()
        .chain(figures)
        .map(|text| (PLAIN, text))
        .collect()
}

fn per(checked: usize, amount: f64) -> String {
    if amount > 0.0 {
        format!("{:.1}", checked as f64 / amount)
    } else {
        "n/a".to_owned()
    }
}
