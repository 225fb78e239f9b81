//! Chooses the source text that an analysis keeps, so that its reports can be made without the workspace.

use std::collections::HashSet;

use super::advice::{NAMED_TESTS, best_placed};
use super::analysis::{Analysis, TestRecord};
use super::findings::findings;
use super::verdicts::{Verdicts, judge};
use crate::source::scan::{Excerpts, Inventory};
use crate::source::{DOC, TestKey};

const MOST_TEST_LINES: usize = 60;

/// Keeps each file that holds a function or a replacement's helper, and the start of each test that a finding names.
pub fn add_sources(analysis: &mut Analysis, inventory: &Inventory) {
    let replacements = analysis
        .functions
        .iter()
        .flat_map(|function| &function.replacements);
    let helpers = replacements
        .flat_map(|replacement| &replacement.helpers)
        .map(|helper| &helper.file);
    let needed: HashSet<&String> = analysis
        .functions
        .iter()
        .map(|function| &function.file)
        .chain(helpers)
        .collect();
    let files = inventory
        .files
        .iter()
        .filter(|file| needed.contains(&file.name));
    let sources = files
        .map(|file| (file.name.clone(), file.text.clone()))
        .collect();

    let named = named_tests(&judge(analysis));
    analysis.sources = sources;
    let mut excerpts = Excerpts::new(inventory);
    for test in analysis
        .tests
        .iter_mut()
        .filter(|test| test.lines > 0 && named.contains(&test.key()))
    {
        // A doctest's count of lines leaves out its opening fence.
        let length = (test.lines + usize::from(test.target == DOC)).min(MOST_TEST_LINES);
        test.source = test
            .place
            .as_ref()
            .and_then(|place| excerpts.at(place, length));
    }
}

fn named_tests(verdicts: &Verdicts) -> HashSet<TestKey> {
    let mut named = HashSet::new();
    for finding in findings(verdicts) {
        for test_type in &finding.test_types {
            let tests = best_placed(verdicts, finding.function, test_type);
            named.extend(tests.into_iter().take(NAMED_TESTS).map(TestRecord::key));
        }
    }
    named
}
