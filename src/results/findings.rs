//! What is worth telling about a report, in words that every format shares.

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
    pub test_types: Vec<&'a str>,
    /// "tests pass with an empty body", or "checked by unit tests".
    pub reason: String,
}

impl Finding<'_> {
    pub fn is_accepted(&self) -> bool {
        self.function.is_accepted(ALL)
            || self
                .test_types
                .iter()
                .all(|name| self.function.is_accepted(name))
    }

    /// Whether only doctests miss it, and none of them is its own example. Examples need not check what they pass through.
    pub fn is_only_of_examples(&self, verdicts: &Verdicts) -> bool {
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

    pub fn is_worth_explaining(&self, verdicts: &Verdicts) -> bool {
        self.verdict == Verdict::Unchecked
            && !self.is_accepted()
            && !self.is_only_of_examples(verdicts)
    }

    /// Whether it is a public predicate that no test asserts both ways.
    pub fn is_one_sided(&self) -> bool {
        let function = self.function;
        function.verdict(ALL) == Verdict::PartlyChecked
            && function.is_public
            && function.returns == "bool"
    }

    /// A key that sorts the most useful finding first.
    pub fn rank(&self) -> impl Ord + use<> {
        let function = self.function;
        let kind = [
            self.is_gap(),
            self.verdict == Verdict::Unchecked || self.is_one_sided(),
        ]
        .map(|holds| !holds);
        let damage = function.damage.map_or(Effect::None, |damage| damage.effect);
        (
            self.is_accepted(),
            !function.is_new_gap,
            damage,
            function.minor.is_some(),
            kind,
            self.verdict,
            !function.is_public,
        )
    }

    /// Whether no test of any type checks the function.
    pub fn is_gap(&self) -> bool {
        self.function.verdict(ALL) == Verdict::Unchecked
    }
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

/// The most useful first, and otherwise in the order of the source.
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

/// The functions that have an explanation, the most useful first.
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
