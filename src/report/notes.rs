//! The lines under the ratios: what was left out, and what is in doubt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::phrases::{LEFT_OUT, PARTLY};
use super::text::{BAD, DIM, DOUBTFUL, labelled};
use crate::results::verdicts::{Verdict, Verdicts};
use crate::source::{ALL, SkipReason};
use crate::words::{counted, listed, some_of};

pub fn notes(verdicts: &Verdicts) -> String {
    let mut notes = String::new();
    if verdicts.summary.values().any(|it| it.partly_checked > 0) {
        notes += &labelled(DIM, "partly:", PARTLY);
    }
    notes + &doubts(verdicts) + &unmeasured(verdicts)
}

/// What makes the verdicts less certain.
fn doubts(verdicts: &Verdicts) -> String {
    let mut notes = String::new();

    if verdicts.is_partial {
        let left = match verdicts.unfinished.len() {
            0 => "the functions that it did not finish are".to_owned(),
            count => {
                counted(count, "unfinished function") + if count == 1 { " is" } else { " are" }
            }
        };
        notes += &labelled(
            BAD,
            "partial:",
            format!("the run was interrupted, and {left} left out of the counts"),
        );
    }

    let edited = verdicts
        .functions
        .iter()
        .filter(|function| function.out_of_date);
    if let Some(names) = some_of(edited.map(|function| function.name.clone())) {
        notes += &labelled(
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
        notes += &labelled(DOUBTFUL, "noticed only by a crash or a limit:", names);
    }
    for (status, label) in LEFT_OUT {
        if let Some(names) = some_of(
            verdicts
                .tests
                .iter()
                .filter(|test| test.status == status)
                .map(|test| test.name.clone()),
        ) {
            notes += &labelled(DOUBTFUL, label, names);
        }
    }
    notes
}

/// The functions that got no verdict, and why.
fn unmeasured(verdicts: &Verdicts) -> String {
    let mut notes = String::new();
    let skipped = verdicts
        .functions
        .iter()
        .filter(|function| function.verdict(ALL) == Verdict::Skipped);
    let reasons = commonest(
        skipped
            .clone()
            .filter_map(|function| function.skip_reason)
            .filter(|reason| reason.is_shortfall()),
    );
    if !reasons.is_empty() {
        let parts: Vec<String> = reasons
            .iter()
            .map(|(reason, count)| format!("{count} {}", reason.name()))
            .collect();
        let total = counted(reasons.iter().map(|(_, count)| count).sum(), "function");
        notes += &labelled(
            DIM,
            "not measured:",
            format!("{total} ({})", parts.join(", ")),
        );
    }
    let lacking = skipped.filter(|function| function.skip_reason == Some(SkipReason::NoValue));
    let types = commonest(lacking.filter_map(|function| function.skip_note.as_deref()));
    if let Some((first, _)) = types.first() {
        let names: Vec<String> = types
            .iter()
            .take(3)
            .map(|(name, count)| format!("`{name}` ({count})"))
            .collect();
        let names = listed(&names.iter().map(String::as_str).collect::<Vec<_>>());
        let key = toml::Value::from(*first);
        notes += &labelled(
            DIM,
            "no value for:",
            format!(
                "{names}; give one as `values.{key} = \"EXPRESSION\"` under [workspace.metadata.discover]"
            ),
        );
    }
    if let Some(names) = some_of(verdicts.unseen.iter().cloned()) {
        notes += &labelled(DIM, "not counted:", format!("any functions from {names}"));
    }
    if let count @ 1.. = verdicts
        .functions
        .iter()
        .filter(|function| function.needs_rebuild)
        .count()
    {
        notes += &labelled(
            DIM,
            "run only while building:",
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
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    let mut counts: Vec<(T, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}
