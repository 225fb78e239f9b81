//! A call swapped for its opposite.

use crate::scan::SpotKind;

const OPPOSITES: [(&str, &str); 10] = [
    ("min", "max"),
    ("min_by_key", "max_by_key"),
    ("any", "all"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("starts_with", "ends_with"),
    ("trim_start", "trim_end"),
    ("to_lowercase", "to_uppercase"),
    ("floor", "ceil"),
    ("saturating_add", "saturating_sub"),
];

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    super::swaps(kind == SpotKind::Call, &[OPPOSITES, OPPOSITES.map(|(a, b)| (b, a))].concat(), text)
}
