//! One file: its highlighted lines, with the evidence for each function above the function.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::index::File;
use super::{changes, evidence, highlight};
use crate::results::verdicts::{JudgedChange, Verdicts};

pub fn render(verdicts: &Verdicts, file: &File) -> Markup {
    let lines = highlight::lines(verdicts.sources.get(file.path).map_or("", String::as_str));
    let mut cards: BTreeMap<usize, Vec<Markup>> = BTreeMap::new();
    for (position, function) in &file.functions {
        // A function that a damaged report puts outside the text still shows its evidence.
        let line = function.line.min(lines.len()).max(1);
        cards
            .entry(line)
            .or_default()
            .push(evidence::card(verdicts, function, *position));
    }
    let mut changed: BTreeMap<usize, Vec<&JudgedChange>> = BTreeMap::new();
    for change in file
        .functions
        .iter()
        .flat_map(|(_, function)| &function.changes)
    {
        changed.entry(change.line).or_default().push(change);
    }
    html! {
        @for (number, line) in (1..).zip(lines) {
            @for card in cards.get(&number).into_iter().flatten() { (card) }
            @let survives = changed.get(&number).map(|it| changes::surviving_types(verdicts, it));
            div.line data-survives=[survives] data-line=(number) { code { (line) } }
        }
    }
}
