//! What a diff has changed, and which functions share a test with that.

use std::collections::HashSet;

use super::graph::{Words, follow, functions_at, nodes};
use crate::source::scan::{Inventory, PieceKind};
use crate::source::{FunctionKey, Place, words_of};

/// What a diff has changed, as far as the source tells.
#[derive(Debug, Default)]
pub struct Touched {
    /// The functions whose code, or something that it names, has changed.
    pub edited: HashSet<FunctionKey>,
    /// Those that a changed test or a deleted call names, directly or not.
    pub named: HashSet<FunctionKey>,
    /// The words of the changed test code. The name of each changed test is among them.
    pub(super) test_words: HashSet<String>,
    /// Whether an example in the documentation has changed.
    pub(super) has_examples: bool,
}

/// A test, as far as it is known in the source.
pub struct TestSource<'a> {
    pub name: &'a str,
    pub is_doctest: bool,
    pub place: Option<&'a Place>,
    pub lines: usize,
}

impl TestSource<'_> {
    /// The parts of its name, without the modules that nearly every test is in.
    fn own_names(&self) -> impl Iterator<Item = &str> {
        self.name
            .split("::")
            .filter(|part| !["test", "tests"].contains(part))
    }
}

impl Touched {
    pub fn is_empty(&self) -> bool {
        self.edited.is_empty()
            && self.named.is_empty()
            && self.test_words.is_empty()
            && !self.has_examples
    }

    fn has_changed(&self, test: &TestSource) -> bool {
        if test.is_doctest {
            self.has_examples
        } else {
            test.own_names().any(|name| self.test_words.contains(name))
        }
    }

    /// Adds the functions that share a test with the change. It also adds whatever those tests and functions name,
    /// because they may have run it before the change.
    /// `reach` has the positions in `tests` of those that run each function.
    pub fn with_coverage(
        &self,
        reach: &[(FunctionKey, Vec<usize>)],
        tests: &[TestSource],
        inventory: &Inventory,
    ) -> HashSet<FunctionKey> {
        let mut affected: HashSet<usize> = (0..tests.len())
            .filter(|at| self.has_changed(&tests[*at]))
            .collect();
        affected.extend(
            reach
                .iter()
                .filter(|(key, _)| self.edited.contains(key))
                .flat_map(|(_, tests)| tests),
        );
        let sharing = reach
            .iter()
            .filter(|(_, tests)| tests.iter().any(|test| affected.contains(test)));
        let mut keys: HashSet<FunctionKey> = sharing
            .map(|it| it.0.clone())
            .chain(self.edited.iter().cloned())
            .collect();

        let nodes = nodes(inventory);
        let names: HashSet<String> = affected
            .iter()
            .filter_map(|test| tests[*test].own_names().last().map(String::from))
            .collect();
        let mut words = Words::new();
        for node in &nodes {
            let has_run = if node.piece.is_test_code || node.piece.kind == PieceKind::MacroCall {
                node.words.iter().any(|word| names.contains(*word))
            } else {
                functions_at(inventory, node.file, &node.piece.lines).any(|key| keys.contains(&key))
            };
            if has_run {
                words.extend(&node.words);
            }
        }
        for test in affected
            .iter()
            .map(|test| &tests[*test])
            .filter(|test| test.is_doctest)
        {
            if let Some(place) = test.place
                && let Some(file) = inventory.file(&place.file)
            {
                let example = file.text.lines().skip(place.line).take(test.lines);
                words.extend(example.flat_map(words_of));
            }
        }
        keys.extend(
            follow(words, &nodes)
                .flat_map(|node| functions_at(inventory, node.file, &node.piece.lines)),
        );
        keys.into_iter().chain(self.named.iter().cloned()).collect()
    }
}
