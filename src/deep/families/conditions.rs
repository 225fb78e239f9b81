//! A condition negated or forced.

use crate::scan::SpotKind;

pub fn replacements(kind: SpotKind, text: &str) -> Vec<String> {
    match kind {
        SpotKind::Condition => vec![format!("!({text})"), "true".to_owned(), "false".to_owned()],
        // A loop that cannot end would be noticed by any test, and would tell nothing.
        SpotKind::LoopCondition => vec!["false".to_owned()],
        _ => Vec::new(),
    }
}
