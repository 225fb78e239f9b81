//! The ways to assert that a value is the real one, and not the replacement's.

use crate::explain::calls::Difference;
use crate::explain::debug_text::{field_names, is_plain, narrowed, quoted, unquoted};
use crate::runtime::protocol::UNSEEN;
use crate::source::scan::{Inventory, Receiver};
use crate::source::words_of;

/// Comparing `Debug` text is brittle, and only bearable for a short value, such as a variant.
const LONGEST_DEBUG_TEXT: usize = 48;

/// `expected` is code for the whole value.
pub fn assertions(
    inventory: &Inventory,
    subject: &str,
    difference: &Difference,
    expected: Option<String>,
) -> Vec<String> {
    let text = &difference.real.text;
    if difference.real.kind == UNSEEN {
        return Vec::new();
    }
    let (path, part, _) = narrowed(text, &difference.replaced);
    let subjects: Vec<String> = ways_to(inventory, &path)
        .iter()
        .map(|way| format!("{subject}{way}"))
        .collect();

    let mut found = Vec::new();
    // `Some("a")` cannot be compared with an `Option<String>`, and `expected` has the right type.
    let needs_its_type = expected.is_some() && text.starts_with("Some(\"");
    if is_plain(part) && !needs_its_type {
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
    if let Some(start) = unquoted(text).as_deref().and_then(first_sentence) {
        found.push(format!(
            "assert!({subject}.starts_with({}));",
            quoted(start)
        ));
    }

    found.extend((text.len() <= LONGEST_DEBUG_TEXT).then(|| assert_debug_text(subject, text)));
    found.dedup();
    found
}

/// The ways to read the field at `path`. Getters come first, since they are the public way to it.
fn ways_to(inventory: &Inventory, path: &str) -> Vec<String> {
    const MOST_GETTERS: usize = 3;
    const LONGEST_GETTER: usize = 100;
    let mut ways = Vec::new();
    for (at, _) in path.match_indices('.') {
        let step = path[at + 1..].split('.').next().unwrap_or_default();
        let Some(field) = field_names(step).next().and_then(|it| words_of(it).next()) else {
            continue;
        };
        let getters = inventory.functions().filter(|(file, it)| {
            let is_getter = it.receiver == Some(Receiver::Shared)
                && it.parameters.is_empty()
                && !it.returns.is_unit();
            let body = file.code(&it.body);
            is_getter
                && body.len() <= LONGEST_GETTER
                && body.matches("self.").count() == 1
                && words_of(body).any(|word| word == field)
        });
        ways.extend(getters.map(|(_, it)| format!("{}.{}()", &path[..at], it.identifier)));
    }
    ways.truncate(MOST_GETTERS);
    // A guard cannot be compared with a value.
    let is_guard = path.ends_with(".unwrap()") || path.ends_with(".borrow()");
    ways.push(path.to_owned() + if is_guard { ".clone()" } else { "" });
    ways
}

/// Of a text that has more than one.
fn first_sentence(text: &str) -> Option<&str> {
    text.find(". ").map(|end| &text[..=end])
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

pub fn is_of_debug_text(assertion: &str) -> bool {
    assertion.starts_with("assert_eq!(format!(")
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
