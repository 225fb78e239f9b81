//! What a diff has changed, and which functions share a test with that.

use std::collections::HashSet;

use super::graph::{Node, Words, follow, functions_at, nodes};
use crate::source::function::Place;
use crate::source::names::FunctionKey;
use crate::source::scan::{Inventory, PieceKind, words_of};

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

impl Touched {
    pub fn is_empty(&self) -> bool {
        self.edited.is_empty()
            && self.named.is_empty()
            && self.test_words.is_empty()
            && !self.has_examples
    }

    /// Adds what shares a test with the change, and what such a test or function names, since it may have run that before.
    /// `reach` has the positions in `tests` of those that run each function.
    pub fn with_coverage(
        &self,
        reach: &[(FunctionKey, Vec<usize>)],
        tests: &[TestSource],
        inventory: &Inventory,
    ) -> HashSet<FunctionKey> {
        let own_names = |test: &TestSource| {
            Vec::from_iter(
                test.name
                    .split("::")
                    .filter(|part| !["test", "tests"].contains(part))
                    .map(String::from),
            )
        };
        let is_changed = |test: &TestSource| match test.is_doctest {
            true => self.has_examples,
            false => own_names(test)
                .iter()
                .any(|name| self.test_words.contains(name)),
        };
        let mut affected: HashSet<usize> = (0..tests.len())
            .filter(|at| is_changed(&tests[*at]))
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
            .filter_map(|test| own_names(&tests[*test]).pop())
            .collect();
        let ran =
            |node: &&Node| match node.piece.is_test_code || node.piece.kind == PieceKind::MacroCall
            {
                true => node.words.iter().any(|word| names.contains(*word)),
                false => functions_at(inventory, node.file, &node.piece.lines)
                    .any(|key| keys.contains(&key)),
            };
        let mut words: Words = nodes
            .iter()
            .filter(ran)
            .flat_map(|node| node.words.iter().copied())
            .collect();
        for test in affected
            .iter()
            .map(|test| &tests[*test])
            .filter(|test| test.is_doctest)
        {
            let example = test.place.and_then(|it| {
                Some(
                    inventory
                        .file(&it.file)?
                        .text
                        .lines()
                        .skip(it.line)
                        .take(test.lines),
                )
            });
            words.extend(example.into_iter().flatten().flat_map(words_of));
        }
        keys.extend(
            follow(words, &nodes)
                .flat_map(|node| functions_at(inventory, node.file, &node.piece.lines)),
        );
        keys.into_iter().chain(self.named.iter().cloned()).collect()
    }
}
