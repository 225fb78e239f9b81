//! The lines under the ratios: what was left out, and what is in doubt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::phrases::LEFT_OUT;
use super::text::{BAD, DIM, DOUBTFUL, PLAIN, paint};
use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::{ALL, SkipReason};
use crate::words::{counted, listed, some_of};

pub fn notes(verdicts: &Verdicts) -> String {
    let mut notes = String::new();
    let mut note = |style, label: &str, text: String| {
        notes += &format!("{} {}\n", paint(style, label), paint(PLAIN, text))
    };
    if verdicts.is_partial {
        let left = match verdicts.unfinished.len() {
            0 => "the functions that it did not finish are".to_owned(),
            count => {
                counted(count, "unfinished function") + if count == 1 { " is" } else { " are" }
            }
        };
        note(
            BAD,
            "partial:",
            format!("the run was interrupted, and {left} left out"),
        );
    }
    let pooled = verdicts
        .functions
        .iter()
        .filter(|function| !function.pooled.is_empty())
        .count();
    if pooled > 0 {
        let text = format!(
            "{}, tried with others switched on too; `--exact` tries each alone",
            counted(pooled, "function")
        );
        note(DIM, "pooled:", text);
    }
    let edited = verdicts
        .functions
        .iter()
        .filter(|function| function.out_of_date);
    if let Some(names) = some_of(edited.map(|function| function.name.clone())) {
        note(
            DOUBTFUL,
            "out of date, edited since they were measured:",
            names,
        );
    }
    let crash_only =
        verdicts
            .functions
            .iter()
            .filter_map(|function| match function.crash_only.as_slice() {
                [] => None,
                types if types.iter().any(|name| name == ALL) => Some(function.name.clone()),
                types => Some(format!("{} ({})", function.name, types.join(", "))),
            });
    if let Some(names) = some_of(crash_only) {
        note(DOUBTFUL, "noticed only by a crash or a limit:", names);
    }
    for (status, label) in LEFT_OUT {
        if let Some(names) = some_of(
            verdicts
                .tests
                .iter()
                .filter(|test| test.status == status)
                .map(|test| test.name.clone()),
        ) {
            note(DOUBTFUL, label, names);
        }
    }
    let unmeasured = || {
        verdicts
            .functions
            .iter()
            .filter(|function| function.verdict(ALL) == Verdict::Skipped)
    };
    let reasons = commonest(
        unmeasured()
            .filter_map(|function| function.skip_reason)
            .filter(|reason| reason.is_shortfall()),
    );
    if !reasons.is_empty() {
        let parts: Vec<String> = reasons
            .iter()
            .map(|(reason, count)| format!("{count} {}", reason.name()))
            .collect();
        let total = counted(reasons.iter().map(|(_, count)| count).sum(), "function");
        note(
            DIM,
            "not measured:",
            format!("{total} ({})", parts.join(", ")),
        );
    }
    let lacking = unmeasured().filter(|function| function.skip_reason == Some(SkipReason::NoValue));
    let types = commonest(lacking.filter_map(|function| function.skip_note.as_deref()));
    if let Some((first, _)) = types.first() {
        let names: Vec<String> = types
            .iter()
            .take(3)
            .map(|(name, count)| format!("`{name}` ({count})"))
            .collect();
        let (names, key) = (
            listed(&names.iter().map(String::as_str).collect::<Vec<_>>()),
            toml::Value::from(*first),
        );
        note(
            DIM,
            "no value for:",
            format!(
                "{names}; give one as `values.{key} = \"EXPRESSION\"` under [workspace.metadata.discover]"
            ),
        );
    }
    if let Some(names) = some_of(verdicts.unseen.iter().cloned()) {
        note(DIM, "not counted:", format!("any functions from {names}"));
    }
    if let count @ 1.. = verdicts
        .functions
        .iter()
        .filter(|function| function.needs_rebuild)
        .count()
    {
        note(
            DIM,
            "no switch can reach:",
            format!(
                "{}, which `--rebuild` would try",
                counted(count, "function")
            ),
        );
    }
    notes
}

fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<(T, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}
