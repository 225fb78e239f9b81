//! `&&` and `||`.

use crate::scan::SpotKind;

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    super::swaps(kind == SpotKind::Operator, &[("&&", "||"), ("||", "&&")], text)
}
