//! Writes the assertions and tests that might mend a finding. Only one that is then proved becomes a patch.
//!
//! `effect` and `held` add a line to a test that is there, and `new_test` writes one, with `arguments`.
//! `cases` chooses and joins a new test's cases, some of which `flags` and `setting` guess by changing `inputs`.
//! `held` and `new_test` word their checks with `assertion`, and `effect` prefers the suite's own `helpers`.
//! `text` turns a [`Mend`] into code to prove, and into a patch.

mod arguments;
mod assertion;
mod cases;
mod effect;
mod flags;
mod held;
mod helpers;
mod inputs;
mod new_test;
mod setting;
mod text;

use heck::ToSnakeCase;

use crate::source::scan::{Function, SourceFile, without_texts};
use crate::source::words_of;
pub use cases::new_tests;
pub use effect::{from_set_up, of_effect};
pub use held::in_test;

const TEST_DOUBLES: [&str; 6] = ["mock", "fake", "stub", "dummy", "test_util", "testing"];

#[derive(Clone)]
pub struct Mend<'a> {
    pub file: &'a SourceFile,
    /// The start of the line that it goes before.
    byte: usize,
    indent: String,
    statements: Vec<String>,
    home: Home,
}

#[derive(Clone)]
enum Home {
    /// After a statement of a test that is there.
    Test,
    /// Inside a chain of assert_cmd's assertions: the method, and the text that it is to find.
    Chain(&'static str, String),
    /// A new test after one that is there, which needs no other imports than that one.
    Beside(String),
    /// A new test, in a module of tests that is there.
    Module(String),
    /// A new test, in a new module.
    File(String),
}

/// A test double is not the product, and an assertion on a function that only restates a constant, or only stores its
/// argument, checks nothing.
pub fn deserves_one(file: &SourceFile, function: &Function) -> bool {
    let code = without_texts(file.code(&function.body));
    let is_constant = function.parameters.is_empty()
        && !words_of(&code).any(|word| word == "self")
        && !function.returns.is_unit()
        && words_of(&code)
            .filter(|word| word.starts_with(char::is_lowercase))
            .all(|word| ["vec", "to_string", "to_owned", "into", "from", "new"].contains(&word));
    let only_stores = code.matches(';').count() == 1
        && code.matches('{').count() <= 1
        && function
            .parameters
            .iter()
            .any(|(name, _)| code.contains(&format!(" = {name};")));
    !is_constant
        && !only_stores
        && !names_a_test_double(&format!("{} {}", file.name, function.name))
        && function.trait_name.as_deref() != Some("Drop")
}

/// By whole words, in snake case or camel case.
fn names_a_test_double(path: &str) -> bool {
    let words = format!("_{}_", path.to_snake_case());
    let has = |word: String| words.contains(&word);
    TEST_DOUBLES
        .iter()
        .any(|word| has(format!("_{word}_")) || has(format!("_{word}s_")))
}

/// The start of the next line, if no more code follows on this one.
fn next_line(file: &SourceFile, byte: usize) -> Option<usize> {
    let (rest, _) = file.text[byte..].split_once('\n')?;
    (rest.trim().is_empty() || rest.trim().starts_with("//")).then_some(byte + rest.len() + 1)
}

/// The text from the last `mod` up to this byte.
fn module_before(file: &SourceFile, byte: usize) -> &str {
    file.text[..byte].rsplit("mod ").next().unwrap_or_default()
}

fn indent_at(file: &SourceFile, byte: usize) -> String {
    file.text[..byte]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .chars()
        .take_while(|c| c.is_whitespace())
        .collect()
}

#[cfg(test)]
#[test]
fn a_test_double_is_known_by_a_whole_word() {
    let doubles = [
        "src/mocks.rs f",
        "a.rs MockServer::send",
        "src/test_utils.rs f",
    ];
    assert!(doubles.into_iter().all(names_a_test_double));
    let others = ["a.rs stubborn", "src/backtesting.rs f", "a.rs Hammock::new"];
    assert!(!others.into_iter().any(names_a_test_double));
}
