//! One file: its highlighted lines, with the evidence for each function above the function.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::index::File;
use super::{evidence, highlight};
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
    let mut changes: BTreeMap<usize, Vec<&JudgedChange>> = BTreeMap::new();
    for change in file
        .functions
        .iter()
        .flat_map(|(_, function)| &function.changes)
    {
        changes.entry(change.line).or_default().push(change);
    }
    let survives = |line: usize| {
        changes
            .get(&line)
            .map(|changes| evidence::surviving_types(verdicts, changes.iter().copied()))
    };
    html! {
        @for (number, line) in (1..).zip(lines) {
            @for card in cards.get(&number).into_iter().flatten() { (card) }
            div.line data-survives=[survives(number)] data-line=(number) { code { (line) } }
        }
    }
}
