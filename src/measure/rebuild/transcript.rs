//! Reads what `cargo test --no-fail-fast` printed.

use std::collections::{HashMap, HashSet};

use crate::exec::libtest::TestLine;
use crate::results::analysis::TestRecord;
use crate::source::DOC;

/// Stands for the unit tests of every target, whose names cargo does not print.
const UNIT_TESTS: &str = " unit";

#[derive(Debug, Default)]
pub struct Results {
    pub has_compiled: bool,
    /// Whether a limit ended it.
    pub was_ended: bool,
    /// By section and name: whether the test passed.
    tests: HashMap<(String, String), bool>,
    sections: HashSet<String>,
    /// The sections that failed, or never ended.
    broken: HashSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TestResult {
    Passed,
    Failed,
    /// Its process crashed or hung before it was reported.
    Unfinished,
    NotRun,
}

impl Results {
    pub fn read(output: &str, was_ended: bool) -> Results {
        let (mut results, mut section) = (
            Results {
                was_ended,
                ..Results::default()
            },
            String::new(),
        );
        for line in output.lines() {
            let running = line.strip_prefix("     Running ").map(|rest| {
                match rest.starts_with("unittests ") && !rest.contains("examples") {
                    true => UNIT_TESTS,
                    false => rest
                        .rsplit(['/', '\\'])
                        .next()
                        .and_then(|file| file.rsplit_once('-'))
                        .map_or("", |(name, _)| name),
                }
            });
            if let Some(name) = running.or(line.starts_with("   Doc-tests ").then_some(DOC)) {
                section = name.to_owned();
                results.sections.insert(section.clone());
            } else if line.starts_with("error: test failed")
                || line.starts_with("error: doctest failed")
            {
                results.broken.insert(section.clone());
            } else if let Some(test) = TestLine::read(line) {
                *results
                    .tests
                    .entry((section.clone(), test.name.to_owned()))
                    .or_insert(true) &= test.has_passed;
            }
        }
        if was_ended {
            results.broken.insert(section);
        }
        results.has_compiled = !results.sections.is_empty();
        results
    }

    /// What passed in both runs.
    pub fn and(mut self, other: Results) -> Results {
        self.tests
            .iter_mut()
            .for_each(|(test, has_passed)| *has_passed &= other.tests.get(test) == Some(&true));
        self.broken.extend(other.broken);
        self
    }

    pub fn of(&self, test: &TestRecord) -> TestResult {
        let (kind, name) = test.target.split_once('/').unwrap_or((&test.target, ""));
        let by_name = name.replace('-', "_");
        let section = match kind {
            DOC => DOC,
            _ if kind == "lib" || kind == "bin" && !self.sections.contains(&by_name) => UNIT_TESTS,
            _ => &by_name,
        };
        // A target with its own harness is one test.
        let is_whole = test.name == name && self.sections.contains(section);
        match (
            self.tests.get(&(section.to_owned(), test.name.clone())),
            self.broken.contains(section),
        ) {
            (Some(true), _) => TestResult::Passed,
            (Some(false), _) => TestResult::Failed,
            (None, true) => TestResult::Unfinished,
            (None, false) => {
                if is_whole {
                    TestResult::Passed
                } else {
                    TestResult::NotRun
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_is_found_in_its_own_target() {
        let output = "     Running unittests src/lib.rs (t/deps/a-1)\ntest same ... ok\ntest p - should panic ... FAILED\n\
            error: test failed, to rerun\n     Running tests/a-b.rs (t/deps/a_b-2)\ntest same ... FAILED\ntest hangs ... ";
        let result = |(target, name): (&str, &str)| {
            Results::read(output, true).of(&TestRecord {
                target: target.to_owned(),
                name: name.to_owned(),
                ..TestRecord::default()
            })
        };
        let tests = [
            ("lib", "same"),
            ("lib", "p"),
            ("test/a-b", "same"),
            ("test/a-b", "hangs"),
            ("doc", "x"),
        ];
        use TestResult::{Failed, NotRun, Passed, Unfinished};
        assert_eq!(
            tests.map(result),
            [Passed, Failed, Failed, Unfinished, NotRun]
        );
        assert!(!Results::read("error: could not compile", false).has_compiled);
    }
}
