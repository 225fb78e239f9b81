//! A comparison turned round, or with its boundary moved.

use crate::scan::SpotKind;

const TURNED: [(&str, &str); 6] = [("==", "!="), ("!=", "=="), ("<", ">"), (">", "<"), ("<=", ">"), (">=", "<")];
const BOUNDARIES: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    super::swaps(kind == SpotKind::Operator, &[&TURNED[..], &BOUNDARIES].concat(), text)
}
