//! The terminal's view of `--deep`.

use crate::results::Scope;
use crate::results::verdicts::ChangeStatus;
use std::collections::BTreeMap;

use super::layout::{Grouping, Layout, MOST_FINDINGS};
use super::text::{BOLD, Cell, DOUBTFUL, PLAIN, cell, paragraphs, table};
use crate::results::ranking::survivors;
use crate::results::verdicts::{Depth, Verdicts};
use crate::source::{ALL, TestType};
use crate::words::{counted, percentage};

/// Empty for a run without `--deep`.
pub fn render(verdicts: &Verdicts, layout: &Layout) -> String {
    let Some(by_type) = &verdicts.deep else {
        return String::new();
    };

    let shows_files =
        verdicts.deep_by_file.len() <= MOST_FINDINGS || layout.by.contains(&Grouping::File);
    paragraphs([
        lines(verdicts, layout),
        scores(&verdicts.scope, "family", of_all(&verdicts.deep_by_family)),
        if shows_files {
            scores(&verdicts.scope, "file", of_all(&verdicts.deep_by_file))
        } else {
            String::new()
        },
        scores(
            &verdicts.scope,
            "small changes",
            verdicts
                .tested_types()
                .filter_map(|name| Some((name.as_str(), by_type.get(name)?)))
                .collect(),
        ) + &without_equivalents(by_type.get(ALL)),
    ])
}

/// A line for each survivor.
pub fn lines(verdicts: &Verdicts, layout: &Layout) -> String {
    let mut rows = Vec::new();
    for (function, change) in survivors(verdicts) {
        rows.push(vec![
            cell(
                DOUBTFUL,
                if change.status(ALL) == ChangeStatus::NotCovered {
                    "not run"
                } else {
                    "survived"
                },
            ),
            cell(PLAIN, format!("{}:{}", function.file, change.line)),
            cell(BOLD, &function.name),
            cell(PLAIN, change.summary()),
        ]);
    }
    let hidden = rows.split_off(if layout.all_findings {
        rows.len()
    } else {
        rows.len().min(MOST_FINDINGS)
    });
    table(&rows, "<") + &layout.more(hidden.len(), "more")
}

fn without_equivalents(depth: Option<&Depth>) -> String {
    let Some(Depth {
        killed,
        survived,
        no_difference: count @ 1..,
        ..
    }) = depth.copied()
    else {
        return String::new();
    };
    let score = percentage(killed, (killed + survived).saturating_sub(count));
    format!(
        "Without the {} that no generated input tells apart, the score for all is {score}.\n",
        counted(count, "survivor")
    )
}

fn of_all(groups: &BTreeMap<String, BTreeMap<TestType, Depth>>) -> Vec<(&str, &Depth)> {
    groups
        .iter()
        .filter_map(|(name, by_type)| Some((name.as_str(), by_type.get(ALL)?)))
        .collect()
}

fn scores(scope: &Scope, title: &str, depths: Vec<(&str, &Depth)>) -> String {
    let header = [
        title,
        "killed",
        "survived",
        "not covered",
        "errors",
        "total",
        "score",
    ]
    .map(|title| cell(BOLD, title));
    if depths.is_empty() {
        String::new()
    } else {
        table(
            &[header.to_vec()]
                .into_iter()
                .chain(
                    depths
                        .iter()
                        .map(|(name, depth)| score_row(name, depth, scope)),
                )
                .collect::<Vec<_>>(),
            "<>",
        )
    }
}

fn score_row(name: &str, depth: &Depth, scope: &Scope) -> Vec<Cell> {
    let counts = [
        depth.killed,
        depth.survived,
        depth.not_covered,
        depth.errors,
        depth.total,
    ]
    .map(|count| cell(PLAIN, count));
    [cell(PLAIN, name)]
        .into_iter()
        .chain(counts)
        .chain([cell(PLAIN, percentage(depth.killed, depth.counted(scope)))])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_score_is_given_only_if_some_survivor_made_no_difference() {
        let text = |no_difference| {
            without_equivalents(Some(&Depth {
                killed: 6,
                survived: 4,
                no_difference,
                ..Depth::default()
            }))
        };
        let second = "Without the 2 survivors that no generated input tells apart, the score for all is 75.0%.\n";
        assert_eq!([text(0), text(2)], ["", second]);
    }
}
