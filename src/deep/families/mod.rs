//! The families of small changes. Each says what could stand in for the text at a spot.

mod arithmetic;
mod calls;
mod comparisons;
mod conditions;
mod literals;
mod logic;
mod statements;
mod unary;

use crate::scan::SpotKind;

#[derive(Debug, Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    pub replacements: fn(SpotKind, &str) -> Vec<String>,
}

pub const ALL: [Family; 8] = [
    Family { name: "arithmetic", replacements: arithmetic::replacements },
    Family { name: "comparisons", replacements: comparisons::replacements },
    Family { name: "logic", replacements: logic::replacements },
    Family { name: "conditions", replacements: conditions::replacements },
    Family { name: "literals", replacements: literals::replacements },
    Family { name: "unary", replacements: unary::replacements },
    Family { name: "statements", replacements: statements::replacements },
    Family { name: "calls", replacements: calls::replacements },
];

/// The family of the user's own swaps.
pub const CUSTOM: &str = "custom";

/// What a table swaps `text` for, if the spot is of the table's kind.
fn swaps(is_of_kind: bool, table: &[(&str, &str)], text: &str) -> Vec<String> {
    table.iter().filter(|(from, _)| is_of_kind && *from == text).map(|(_, to)| (*to).to_owned()).collect()
}
