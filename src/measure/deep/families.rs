//! The families of small changes, as one table: what can stand in for the text at a mutation point.

use crate::source::scan::PointKind;

#[derive(Debug, Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    rule: Rule,
}

#[derive(Debug, Clone, Copy)]
enum Rule {
    /// At points of this kind, the first text of each pair becomes the second.
    Swap(PointKind, &'static [(&'static str, &'static str)]),
    /// The same, in both directions.
    Opposites(PointKind, &'static [(&'static str, &'static str)]),
    Delete(PointKind),
    Computed(fn(PointKind, &str) -> Vec<String>),
}

/// The family of the user's own swaps.
pub const CUSTOM: &str = "custom";

#[rustfmt::skip]
pub const ALL: [Family; 8] = [
    Family { name: "arithmetic", rule: Rule::Swap(PointKind::Operator, &[
        ("+", "-"), ("-", "+"), ("*", "/"), ("/", "*"), ("%", "/"),
        ("&", "|"), ("|", "&"), ("^", "|"), ("<<", ">>"), (">>", "<<"),
        ("+=", "-="), ("-=", "+="), ("*=", "/="), ("/=", "*="), ("%=", "/="),
        ("&=", "|="), ("|=", "&="), ("^=", "|="), ("<<=", ">>="), (">>=", "<<="),
    ]) },
    Family { name: "comparisons", rule: Rule::Swap(PointKind::Operator, &[
        ("==", "!="), ("!=", "=="), ("<", ">"), (">", "<"), ("<=", ">"), (">=", "<"),
        ("<", "<="), ("<=", "<"), (">", ">="), (">=", ">"),
    ]) },
    Family { name: "logic", rule: Rule::Opposites(PointKind::Operator, &[("&&", "||")]) },
    Family { name: "conditions", rule: Rule::Computed(conditions) },
    Family { name: "literals", rule: Rule::Computed(literals) },
    Family { name: "unary", rule: Rule::Delete(PointKind::Prefix) },
    Family { name: "statements", rule: Rule::Delete(PointKind::Statement) },
    Family { name: "calls", rule: Rule::Opposites(PointKind::Call, &[
        ("min", "max"), ("min_by_key", "max_by_key"), ("any", "all"), ("is_some", "is_none"), ("is_ok", "is_err"),
        ("starts_with", "ends_with"), ("trim_start", "trim_end"), ("to_lowercase", "to_uppercase"),
        ("floor", "ceil"), ("saturating_add", "saturating_sub"),
    ]) },
];

impl Family {
    pub fn replacements(&self, kind: PointKind, text: &str) -> Vec<String> {
        let swapped = |(from, to): (&str, &str)| (from == text).then(|| to.to_owned());
        match self.rule {
            Rule::Swap(wanted, pairs) if wanted == kind => {
                pairs.iter().copied().filter_map(swapped).collect()
            }
            Rule::Opposites(wanted, pairs) if wanted == kind => pairs
                .iter()
                .flat_map(|&(a, b)| [(a, b), (b, a)])
                .filter_map(swapped)
                .collect(),
            Rule::Delete(wanted) if wanted == kind => vec![String::new()],
            Rule::Computed(replacements) => replacements(kind, text),
            _ => Vec::new(),
        }
    }
}

fn conditions(kind: PointKind, text: &str) -> Vec<String> {
    match kind {
        PointKind::Condition => vec![format!("!({text})"), "true".to_owned(), "false".to_owned()],
        // A loop that cannot end would be noticed by any test, and would tell nothing.
        PointKind::LoopCondition => vec!["false".to_owned()],
        _ => Vec::new(),
    }
}

fn literals(kind: PointKind, text: &str) -> Vec<String> {
    let suffix = |letters: &[char]| text.find(letters).map_or("", |at| &text[at..]);
    let other = match kind {
        PointKind::Boolean => (text != "true").to_string(),
        // Down and not up, so that it stays in its type's range.
        PointKind::Integer(value) => {
            let letters: &[char] = if text.starts_with("0x") {
                &['u', 'i']
            } else {
                &['u', 'i', 'f']
            };
            format!("{}{}", value.checked_sub(1).unwrap_or(1), suffix(letters))
        }
        PointKind::Float { is_zero } => format!("{}.0{}", u8::from(is_zero), suffix(&['f'])),
        PointKind::Text { is_empty } => if is_empty { "\"A\"" } else { "\"\"" }.to_owned(),
        _ => return Vec::new(),
    };
    vec![other]
}
