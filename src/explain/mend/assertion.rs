//! The ways to assert that a value is the real one, and not the replacement's.

use crate::explain::calls::Difference;
use crate::explain::debug_text::{is_plain, narrowed, quoted};
use crate::runtime::protocol::UNSEEN;

/// Comparing `Debug` text is brittle, and only bearable for a short value, such as a variant.
const LONGEST_DEBUG_TEXT: usize = 48;

/// `expected` is code for the whole value.
pub fn assertions(subject: &str, difference: &Difference, expected: Option<String>) -> Vec<String> {
    let text = &difference.real.text;
    if difference.real.kind == UNSEEN {
        return Vec::new();
    }
    let (path, part, _) = narrowed(text, &difference.replaced);
    let mut subjects = vec![format!("{subject}{path}")];
    if !path.is_empty() {
        // A getter of the same name is the public way to the field.
        subjects.insert(0, format!("{subject}{path}()"));
    }
    let mut found = Vec::new();
    if is_plain(part) {
        found.extend(subjects.iter().map(|subject| assert_equal(subject, part)));
    }
    if let Some(code) = expected {
        found.push(assert_equal(subject, &code));
    }
    if !path.is_empty() && !is_plain(part) && part.len() <= LONGEST_DEBUG_TEXT {
        found.extend(
            subjects
                .iter()
                .map(|subject| assert_debug_text(subject, part)),
        );
    }
    found.extend((text.len() <= LONGEST_DEBUG_TEXT).then(|| assert_debug_text(subject, text)));
    found.dedup();
    found
}

fn assert_equal(subject: &str, value: &str) -> String {
    match value {
        "true" => format!("assert!({subject});"),
        "false" => format!("assert!(!{subject});"),
        "None" => format!("assert!({subject}.is_none());"),
        "[]" | "\"\"" => format!("assert!({subject}.is_empty());"),
        _ => format!("assert_eq!({subject}, {value});"),
    }
}

fn assert_debug_text(subject: &str, text: &str) -> String {
    if subject.chars().all(|c| c.is_alphanumeric() || c == '_') {
        format!(
            "assert_eq!(format!(\"{{{subject}:?}}\"), {});",
            quoted(text)
        )
    } else {
        format!(
            "assert_eq!(format!(\"{{:?}}\", {subject}), {});",
            quoted(text)
        )
    }
}
