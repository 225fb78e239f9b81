//! Finds a test suite's own helpers for checking a file. A reviewer expects a new test to use them.

use crate::explain::debug_text::quoted;
use crate::explain::traces::Change;
use crate::source::scan::{Inventory, SourceFile};

/// Each use is built and run for the proof.
const MOST_HELPERS: usize = 2;

/// A function that seems to assert that a file holds a text, or that it does not. The proof shows whether it does.
#[derive(Debug, PartialEq)]
pub struct Helper<'a> {
    name: &'a str,
    pub is_method: bool,
}

impl Helper<'_> {
    /// `path` is code for the file's path.
    pub fn call(&self, path: &str, text: &str) -> String {
        format!("{}({path}, {})", self.name, quoted(text))
    }
}

/// The helpers in the target of `file` that would notice this change.
pub fn noticing<'a>(
    inventory: &'a Inventory,
    file: &SourceFile,
    change: &Change,
) -> Vec<Helper<'a>> {
    let is_absence = matches!(change, Change::GainsLine(_));
    inventory
        .files
        .iter()
        .filter(|it| it.package == file.package && it.target == file.target)
        .flat_map(|it| declared_in(&it.text, is_absence))
        .take(MOST_HELPERS)
        .collect()
}

fn declared_in(code: &str, is_absence: bool) -> impl Iterator<Item = Helper<'_>> {
    code.split("fn ").skip(1).filter_map(move |rest| {
        let (head, rest) = rest.split_once('(')?;
        let name = head.split('<').next()?;
        let (parameters, _) = rest.split_once(')')?;
        let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
        let is_fit = has(&["assert", "check", "expect"])
            && has(&["contain", "contains"])
            && has(&["not", "doesnt"]) == is_absence
            && parameters.matches(": ").count() == 2;
        is_fit.then(|| Helper {
            name,
            is_method: parameters.contains("self"),
        })
    })
}

#[cfg(test)]
#[test]
fn a_helper_is_known_by_its_name_and_its_two_parameters() {
    let code = "
        pub fn check_file_contains(&mut self, path: &str, expected: &str) -> &mut Self {}
        fn assert_contains<P: AsRef<Path>>(path: P, text: &str) {}
        fn assert_does_not_contain(path: &Path, text: &str) {}
        fn check_index_contains(text: &str) {}
        fn file_contains(path: &Path, text: &str) -> bool {}";
    let found = |is_absence| {
        Vec::from_iter(declared_in(code, is_absence).map(|it| (it.name, it.is_method)))
    };
    assert_eq!(
        found(false),
        [("check_file_contains", true), ("assert_contains", false)]
    );
    assert_eq!(found(true), [("assert_does_not_contain", false)]);
}
