//! Assertions on a value that a test already holds.

use super::assertion::assertions;
use super::{Home, Mend, indent_at, next_line};
use crate::explain::calls::Difference;
use crate::explain::sites::{Passing, arguments, is_display};
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::words_of;

/// Assertions on what a test already holds, to follow its statement. The plainest comes first.
pub fn in_test<'a>(
    inventory: &Inventory,
    file: &'a SourceFile,
    held: &Difference,
    callee: &Function,
) -> Vec<Mend<'a>> {
    let statements = file.items.tests.iter().flat_map(|test| &test.statements);
    let Some(range) = statements
        .into_iter()
        .find(|range| range.end == held.call.statement)
    else {
        return Vec::new();
    };
    let (Some(code), Some(byte)) = (
        file.text[range.clone()].strip_suffix(';'),
        next_line(file, range.end),
    ) else {
        return Vec::new();
    };

    subjects(code, held, callee)
        .iter()
        .flat_map(|subject| assertions(inventory, subject, held, None))
        .map(|assertion| Mend {
            file,
            byte,
            indent: indent_at(file, range.start),
            statements: vec![assertion],
            home: Home::Test,
        })
        .filter(Mend::is_short)
        .collect()
}

/// Expressions by which a test can name the value that differs, after its statement `code`.
fn subjects(code: &str, held: &Difference, callee: &Function) -> Vec<String> {
    let (bound, value) = match code
        .strip_prefix("let ")
        .and_then(|rest| rest.split_once('='))
    {
        Some((pattern, value)) => (
            words_of(pattern)
                .find(|word| *word != "mut")
                .filter(|word| *word != "_"),
            value.trim(),
        ),
        None => (None, code),
    };

    let receiver = value
        .split_once(&format!(".{}(", callee.identifier))
        .and_then(|(before, _)| words_of(before).last());
    // A second call of a function that changes its arguments would test something else.
    let changes_arguments = arguments(callee)
        .iter()
        .any(|(_, passing)| *passing == Passing::Exclusive);
    let can_repeat = !changes_arguments && !value.contains('\n');
    match held.real.name.as_str() {
        "" if is_display(callee) || !can_repeat => Vec::from_iter(bound.map(String::from)),
        "" => vec![bound.unwrap_or(value).to_owned()],
        "self" => receiver
            .into_iter()
            .chain(words_of(value).next())
            .map(String::from)
            .take(1)
            .collect(),
        _ => value
            .split("&mut ")
            .skip(1)
            .filter_map(|rest| words_of(rest).next())
            .map(String::from)
            .collect(),
    }
}
