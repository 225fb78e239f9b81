//! What is worth telling about a report, in words that every format shares.

use std::cmp::Reverse;

use super::Effect;
use super::analysis::TestRecord;
use super::verdicts::{JudgedFunction, TrialResult, Verdict, Verdicts};

use crate::source::{ALL, DOC};
use crate::words::{elided, listed};

const LONGEST_VALUES: usize = 160;

/// A function that is unchecked, or partly checked, by some test types for one reason.
#[derive(Debug, PartialEq)]
pub struct Finding<'a> {
    pub function: &'a JudgedFunction,
    pub verdict: Verdict,
    /// Empty for what only a gate makes a finding, such as a function that no test runs.
    pub test_types: Vec<&'a str>,
    /// "tests pass with an empty body", or "checked by unit tests".
    pub reason: String,
}

/// Reports list what is open, and give the other groups as counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// No test checks it, or one of its two answers; or it fails `--deny-new`.
    Open,
    /// A test notices one replacement. The other is often just the value that the test expects.
    Partly,
    /// Another type of test checks it.
    Elsewhere,
    Accepted,
}

impl Group {
    pub const FOLDED: [Group; 3] = [Group::Partly, Group::Elsewhere, Group::Accepted];

    /// The words that follow a count.
    pub fn phrase(self) -> &'static str {
        match self {
            Group::Open => "more",
            Group::Partly => "partly checked",
            Group::Elsewhere => "that another type of test checks",
            Group::Accepted => "accepted",
        }
    }
}

impl<'a> Finding<'a> {
    pub fn group(&self) -> Group {
        let function = self.function;
        match (self.verdict, function.verdict(ALL)) {
            (Verdict::PartlyChecked, Verdict::Checked) => Group::Elsewhere,
            (Verdict::PartlyChecked, _) if only_answer(function).is_none() => Group::Partly,
            (Verdict::PartlyChecked, _) => Group::Open,
            _ if function.is_new_gap => Group::Open,
            _ if is_accepted(function, ALL) => Group::Accepted,
            (_, of_all) if of_all.is_checked() => Group::Elsewhere,
            _ => Group::Open,
        }
    }

    /// `all` if that has the same verdict, or else the first type that has.
    pub fn test_type(&self) -> &'a str {
        match self.test_types.first() {
            Some(first) if self.function.verdict(ALL) != self.verdict => first,
            _ => ALL,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.function.is_accepted(ALL)
            || self
                .test_types
                .iter()
                .all(|name| self.function.is_accepted(name))
    }

    /// Whether only doctests miss it, and none of them is its own example. Examples need not check what they pass through.
    fn is_only_of_examples(&self, verdicts: &Verdicts) -> bool {
        let function = self.function;

        let mut examples = function
            .reached_by
            .get(DOC)
            .into_iter()
            .flatten()
            .filter_map(|test| verdicts.test(*test));
        self.test_types == [DOC]
            && function.verdict(ALL) != self.verdict
            && !function.is_new_gap
            && !examples.any(|test| is_own_example(test, function))
    }

    fn is_worth_explaining(&self, verdicts: &Verdicts) -> bool {
        self.verdict == Verdict::Unchecked
            && !self.is_accepted()
            && !self.is_only_of_examples(verdicts)
    }

    /// A key that sorts the most important finding first.
    pub fn rank(&self) -> impl Ord + use<> {
        let function = self.function;
        let damage = function.damage.map_or(Effect::None, |damage| damage.effect);
        // The more code there is behind a finding, the more can break unseen, and a public function has more callers.
        let lines = function
            .end_line
            .saturating_sub(function.line)
            .saturating_add(1);
        let weight = lines.saturating_mul(if function.is_public { 2 } else { 1 });
        (
            self.group(),
            !function.is_new_gap,
            damage,
            function.minor.is_some(),
            !self.is_gap(),
            self.verdict,
            Reverse(weight),
        )
    }

    /// Whether no test of any type checks the function.
    pub fn is_gap(&self) -> bool {
        self.function.verdict(ALL) == Verdict::Unchecked
    }
}

/// For a predicate that tests assert only one way: the answer that they pass with.
pub fn only_answer(function: &JudgedFunction) -> Option<&str> {
    if function.verdict(ALL) != Verdict::PartlyChecked || !function.is_predicate() {
        return None;
    }
    values_with(function, ALL, TrialResult::Passed).pop()
}

/// Under `all`, a function that is accepted for any type counts, as it does in the file of accepted findings. But such an
/// entry does not excuse losing the last test that checks it.
pub fn is_accepted(function: &JudgedFunction, test_type: &str) -> bool {
    if test_type == ALL && function.verdict(ALL) != Verdict::Unchecked {
        return function
            .accepted
            .iter()
            .any(|name| function.is_accepted(name));
    }
    function.is_accepted(test_type)
}

/// Whether the doctest is in the function's own documentation.
fn is_own_example(test: &TestRecord, function: &JudgedFunction) -> bool {
    let name = function.name.rsplit("::").next().unwrap_or_default();
    test.name.contains(&format!("{name} (line "))
        && test
            .place
            .as_ref()
            .is_some_and(|at| at.file == function.file && at.line < function.line)
}

/// The most important first, and otherwise in the order of the source.
pub fn findings(verdicts: &Verdicts) -> Vec<Finding<'_>> {
    let mut findings: Vec<Finding> = Vec::new();
    for function in &verdicts.functions {
        let first = findings.len();
        for test_type in verdicts.own_types() {
            let verdict = function.verdict(test_type);
            let checkers: Vec<&str> = verdicts
                .own_types()
                .filter(|other| function.verdict(other).is_checked())
                .collect();
            let reason = match verdict {
                Verdict::Unchecked if !checkers.is_empty() => {
                    format!("checked by {} tests", listed(&checkers))
                }
                Verdict::Unchecked | Verdict::PartlyChecked => passing_values(function, test_type),
                _ => continue,
            };
            match findings[first..]
                .iter_mut()
                .find(|known| known.verdict == verdict && known.reason == reason)
            {
                Some(known) => known.test_types.push(test_type),
                None => findings.push(Finding {
                    function,
                    verdict,
                    test_types: vec![test_type],
                    reason,
                }),
            }
        }
    }
    findings.sort_by_key(Finding::rank);
    findings
}

/// "tests pass with 0 and 1".
pub fn passing_values(function: &JudgedFunction, test_type: &str) -> String {
    match values_with(function, test_type, TrialResult::Passed) {
        passed if passed.is_empty() => {
            format!(
                "no evidence for {}",
                listed(&values_with(function, test_type, TrialResult::NoEvidence))
            )
        }
        passed => format!(
            "tests pass with {}",
            elided(&listed(&passed), LONGEST_VALUES)
        ),
    }
}

fn values_with<'a>(
    function: &'a JudgedFunction,
    test_type: &str,
    result: TrialResult,
) -> Vec<&'a str> {
    function
        .replacements
        .iter()
        .filter(|each| each.result(test_type) == Some(result))
        .map(|each| each.phrase())
        .collect()
}

/// The findings that `explain` looks into. With `prefers_open`, those that another type of test checks are left out,
/// unless there are no others.
pub fn worth_explaining(verdicts: &Verdicts, prefers_open: bool) -> Vec<Finding<'_>> {
    let mut worth = findings(verdicts);
    worth.retain(|it| it.is_worth_explaining(verdicts));
    if prefers_open && worth.iter().any(|it| it.group() == Group::Open) {
        worth.retain(|it| it.group() == Group::Open);
    }
    worth
}

/// The functions that have an explanation, the most important first.
pub fn explained(verdicts: &Verdicts) -> Vec<&JudgedFunction> {
    let mut seen = std::collections::HashSet::new();
    let functions = findings(verdicts)
        .into_iter()
        .map(|finding| finding.function);
    functions
        .filter(|function| function.explanation.is_some() && seen.insert(&function.key))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::percentage;

    #[test]
    fn a_percentage_is_whole_only_when_it_is() {
        let shown = [(0, 0), (0, 3), (5, 8), (1, 5000), (4999, 5000), (2, 2)]
            .map(|(part, whole)| percentage(part, whole));
        assert_eq!(shown, ["n/a", "0.0%", "62.5%", "0.1%", "99.9%", "100.0%"]);
        assert_eq!(
            [listed(&["a"]), listed(&["a", "b", "c"])],
            ["a", "a, b and c"]
        );
    }
}
