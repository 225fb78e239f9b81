//! Reads what `cargo test --no-fail-fast` printed.

use crate::exec::libtest::Transcript;
use crate::exec::reading;
use crate::source::SkipReason;

use crate::results::analysis::TestRecord;
use crate::source::DOC;

/// Stands for the unit tests of every target, whose names cargo does not print.
const UNIT_TESTS: &str = " unit";

#[derive(Default)]
pub struct Results {
    pub has_compiled: bool,
    /// Why a test that it did not finish, or that failed, shows nothing.
    pub doubt: Option<SkipReason>,
    /// Whether it was ended since it hung.
    pub has_hung: bool,
    sections: Vec<Section>,
}

/// The output of one executable.
struct Section {
    name: String,
    text: String,
    /// Whether it failed, or never ended.
    is_broken: bool,
}

/// Where several executables have a test of one name, the first of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestResult {
    Failed,
    Passed,
    /// Its process crashed or hung before it was reported.
    Unfinished,
    NotRun,
}

impl Results {
    /// `was_ended` says whether we ended cargo.
    pub fn read(output: &str, was_ended: bool) -> Results {
        let mut sections: Vec<Section> = Vec::new();
        for line in output.split_inclusive('\n') {
            if let Some(name) = section_name(line.trim_end()) {
                sections.push(Section {
                    name: name.to_owned(),
                    text: String::new(),
                    is_broken: false,
                });
            } else if let Some(section) = sections.last_mut() {
                section.is_broken |= line.starts_with("error: test failed")
                    || line.starts_with("error: doctest failed");
                section.text += line;
            }
        }
        if let Some(last) = sections.last_mut() {
            last.is_broken |= was_ended;
        }
        Results {
            has_compiled: !sections.is_empty(),
            sections,
            ..Results::default()
        }
    }

    pub fn of(&self, test: &TestRecord) -> TestResult {
        let (kind, name) = test.target.split_once('/').unwrap_or((&test.target, ""));
        let by_name = name.replace('-', "_");
        let section = match kind {
            DOC => DOC,
            _ if kind == "lib"
                || kind == "bin" && self.sections.iter().all(|it| it.name != by_name) =>
            {
                UNIT_TESTS
            }
            _ => &by_name,
        };
        let own = self.sections.iter().filter(|it| it.name == section);
        own.map(|it| it.result(&test.name, test.name == name))
            .min()
            .unwrap_or(TestResult::NotRun)
    }
}

/// The name of the section that this line of cargo's begins.
fn section_name(line: &str) -> Option<&str> {
    let Some(rest) = line.strip_prefix("     Running ") else {
        return line.starts_with("   Doc-tests ").then_some(DOC);
    };
    let mut path = rest.rsplit(['/', '\\']);
    let file = path.next()?;
    let is_unit_tests = rest.starts_with("unittests ") && path.next() != Some("examples");
    Some(if is_unit_tests {
        UNIT_TESTS
    } else {
        file.rsplit_once('-').map_or("", |(name, _)| name)
    })
}

impl Section {
    /// `is_whole` is for a target with its own harness, which is one test.
    fn result(&self, name: &str, is_whole: bool) -> TestResult {
        let printed = Transcript(&self.text);
        let line = printed.test_lines().find(|line| line.name == name);
        match line.map(|line| line.has_passed) {
            _ if printed.failed_names().contains(&name) => TestResult::Failed,
            Some(true) => TestResult::Passed,
            Some(false) => TestResult::Failed,
            None if self.text.contains(&format!("test {name} ... ignored")) => TestResult::NotRun,
            None if reading::passed_among_others(name, &self.text) => TestResult::Passed,
            None if self.is_broken && (is_whole || !printed.has_ended()) => TestResult::Unfinished,
            None if is_whole => TestResult::Passed,
            None => TestResult::NotRun,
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
