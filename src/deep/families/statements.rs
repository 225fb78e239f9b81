//! A deleted call or assignment.

use crate::scan::SpotKind;

pub fn replacements(kind: SpotKind, _: &str) -> Vec<String> {
    if kind == SpotKind::Statement { vec![String::new()] } else { Vec::new() }
}
