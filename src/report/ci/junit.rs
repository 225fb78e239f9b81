//! JUnit XML: a suite for each test type, and a case for each function that it reaches.

use crate::source::ALL;
use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::alert::repository_path;
use crate::results::findings::passing_values;
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};

pub fn render(verdicts: &Verdicts) -> Result<String> {
    let mut xml = quick_junit::Report::new("cargo discover");
    for test_type in verdicts.own_types() {
        let mut suite = TestSuite::new(test_type);
        suite.add_test_cases(
            verdicts
                .functions
                .iter()
                .filter_map(|function| case(verdicts, function, test_type)),
        );
        xml.add_test_suite(suite);
    }
    if verdicts.scope.changed_lines {
        let mut suite = TestSuite::new("changed lines");
        for (function, change) in verdicts.survivors(ALL) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(change.gap(ALL));
            suite.add_test_case(placed(
                TestCase::new(format!("line {}", change.line), status),
                "changed lines",
                repository_path(verdicts, &function.file),
                change.line,
            ));
        }
        xml.add_test_suite(suite);
    }
    Ok(xml.to_string()?)
}

fn case(verdicts: &Verdicts, function: &JudgedFunction, test_type: &str) -> Option<TestCase> {
    let path = repository_path(verdicts, &function.file);
    let (mut status, message) = match function.verdict(test_type) {
        Verdict::Checked | Verdict::PartlyChecked => (TestCaseStatus::success(), String::new()),
        Verdict::Unchecked if function.is_accepted(test_type) => {
            (TestCaseStatus::skipped(), "accepted".to_owned())
        }
        Verdict::Unchecked => (
            TestCaseStatus::non_success(NonSuccessKind::Failure),
            passing_values(function, test_type),
        ),
        Verdict::Skipped => (
            TestCaseStatus::skipped(),
            function
                .skip_reason
                .filter(|reason| reason.is_shortfall())?
                .name()
                .to_owned(),
        ),
        Verdict::NotCovered => return None,
    };
    status
        .set_description(format!("{path}:{}: {message}", function.line))
        .set_message(message);
    // CI services merge cases of the same name, so we use the key, which numbers functions that share a name.
    let case = TestCase::new(
        function
            .key
            .strip_prefix(&format!("{}:", function.file))
            .unwrap_or(&function.key),
        status,
    );
    Some(placed(case, test_type, path, function.line))
}

fn placed(mut case: TestCase, suite: &str, path: String, line: usize) -> TestCase {
    case.set_classname(format!("{suite}: {path}"));
    case.extra.extend([
        ("file".into(), path.into()),
        ("line".into(), line.to_string().into()),
    ]);
    case
}
