//! `+` to `-` and the like, also in `+=`.

use crate::scan::SpotKind;

const SWAPS: [(&str, &str); 10] = [
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("%", "/"),
    ("&", "|"),
    ("|", "&"),
    ("^", "|"),
    ("<<", ">>"),
    (">>", "<<"),
];

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    let operator = text.trim_end_matches('=');
    let swapped = super::swaps(kind == SpotKind::Operator, &SWAPS, operator);
    swapped.into_iter().map(|other| other + &text[operator.len()..]).collect()
}
