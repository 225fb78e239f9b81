//! Which functions the page lists as findings, and in which order. Each count on the page is the length of a list here.

use std::collections::HashSet;

use crate::results::findings::{Finding, findings};
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};
use crate::source::ALL;

pub struct Row<'a> {
    pub function: &'a JudgedFunction,
    /// The test type whose verdict makes it a finding.
    pub test_type: &'a str,
}

/// For one test type, the most useful first. Neither list holds what is accepted.
#[derive(Default)]
pub struct Lists<'a> {
    pub findings: Vec<Row<'a>>,
    /// Under `all`: what one type of test leaves unchecked and another checks.
    pub elsewhere: Vec<Row<'a>>,
}

impl<'a> Lists<'a> {
    pub fn of(verdicts: &'a Verdicts, test_type: &'a str) -> Lists<'a> {
        let mut open = findings(verdicts);
        open.retain(|finding| finding.verdict == Verdict::Unchecked);
        let mut lists = Lists {
            findings: other_new_gaps(verdicts, &open, test_type),
            ..Lists::default()
        };
        open.retain(|finding| is_open_for(finding, test_type));
        let mut listed = HashSet::new();
        for finding in open {
            let function = finding.function;
            if !listed.insert(&function.key) {
                continue;
            }
            if function.verdict(test_type) == Verdict::Unchecked {
                lists.findings.push(Row {
                    function,
                    test_type,
                });
                continue;
            }
            let row = Row {
                function,
                test_type: finding.test_types[0],
            };
            if function.is_new_gap {
                lists.findings.push(row);
            } else {
                lists.elsewhere.push(row);
            }
        }
        lists
    }
}

fn is_open_for(finding: &Finding, test_type: &str) -> bool {
    if test_type == ALL {
        !finding.is_accepted()
    } else {
        finding.test_types.contains(&test_type) && !finding.function.is_accepted(test_type)
    }
}

/// What fails `--deny-new` without being unchecked, such as a function that no test runs.
fn other_new_gaps<'a>(
    verdicts: &'a Verdicts,
    unchecked: &[Finding],
    test_type: &'a str,
) -> Vec<Row<'a>> {
    let known: HashSet<_> = unchecked.iter().map(|it| &it.function.key).collect();
    verdicts
        .functions
        .iter()
        .filter(|it| it.is_new_gap && !known.contains(&it.key))
        .map(|function| Row {
            function,
            test_type,
        })
        .collect()
}

/// Under `all`, a function that is accepted for any type counts, as it does in the file of accepted findings.
pub fn is_accepted(function: &JudgedFunction, test_type: &str) -> bool {
    if test_type == ALL && function.verdict(ALL) != Verdict::Unchecked {
        return function
            .accepted
            .iter()
            .any(|name| function.is_accepted(name));
    }
    function.is_accepted(test_type)
}
