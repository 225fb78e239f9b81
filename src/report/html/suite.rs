//! The tests: those that were left out, and after `--matrix`, what each one checks.

use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};

use crate::exec::{TestId, TestStatus};
use crate::report::phrases::LEFT_OUT;
use crate::results::verdicts::Verdicts;
use crate::words::percentage;

const MOST_NAMES: usize = 50;

pub fn left_out(verdicts: &Verdicts) -> Markup {
    html! {
        @for (status, label) in LEFT_OUT {
            @let tests: Vec<_> = verdicts.tests.iter().filter(|test| test.status == status).collect();
            @if !tests.is_empty() {
                p.notice role="note" {
                    strong { (label) }
                    @for test in tests.iter().take(MOST_NAMES) { " " code { (test.name) } }
                    @if tests.len() > MOST_NAMES { " and " (tests.len() - MOST_NAMES) " more" }
                }
            }
        }
    }
}

/// The tests that check the least of what they run come first.
pub fn matrix(verdicts: &Verdicts) -> Markup {
    let mut counts: HashMap<TestId, [usize; 3]> = HashMap::new();
    for function in verdicts
        .functions
        .iter()
        .filter(|function| !function.replacements.is_empty())
    {
        let trials = function
            .replacements
            .iter()
            .flat_map(|each| each.trials.values());
        let noticing: BTreeSet<TestId> = trials
            .flat_map(|trial| &trial.noticed_by)
            .map(|it| it.test)
            .collect();
        for test in function.reached_by.values().flatten() {
            let [runs, checks, alone] = counts.entry(*test).or_default();
            *runs += 1;
            if noticing.contains(test) {
                *checks += 1;
                *alone += usize::from(noticing.len() == 1);
            }
        }
    }
    let sound = TestId::over(&verdicts.tests).filter(|(_, test)| test.status == TestStatus::Sound);
    let mut rows: Vec<_> = sound
        .map(|(at, test)| (test, counts.get(&at).copied().unwrap_or_default()))
        .collect();
    rows.sort_by_key(|(_, [runs, checks, _])| (*runs == 0, 1_000 * checks / runs.max(&1)));
    html! {
        section #tests hidden {
            div.panel { table.rows {
                thead { tr {
                    th { "Test" } th { "Type" }
                    @for title in ["Runs", "Checks", "Share", "Alone checks"] { th.number { (title) } }
                } }
                tbody { @for (test, [runs, checks, alone]) in rows { tr {
                    td { code { (test.name) } } td { (test.test_type) }
                    td.number data-label="runs" { (runs) }
                    td.number data-label="checks" { (checks) }
                    td.number data-label="share" { (percentage(checks, runs)) }
                    td.number data-label="alone" { (alone) }
                } } }
            } }
        }
    }
}
