//! A dropped `!` or `-`.

use crate::scan::SpotKind;

pub fn replacements(kind: SpotKind, _: &str) -> Vec<String> {
    if kind == SpotKind::Prefix { vec![String::new()] } else { Vec::new() }
}
