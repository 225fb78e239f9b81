//! What fails a gate, in words. Pure.

use super::accepted::{self, Accepted};
use crate::results::advice::advice;
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};
use crate::source::ALL;
use crate::source::config::Thresholds;
use crate::words::{counted, percentage};

/// `--fail-under`.
pub fn low_ratios(verdicts: &Verdicts, thresholds: &Thresholds) -> Vec<String> {
    thresholds
        .iter()
        .filter_map(|(name, least)| low_ratio(verdicts, name, *least))
        .collect()
}

fn low_ratio(verdicts: &Verdicts, name: &str, least: f64) -> Option<String> {
    let summary = verdicts.summary_of(name);
    let doubtful = verdicts
        .functions
        .iter()
        .filter(|function| function.is_in_doubt(name))
        .count();
    let more = lacking(
        summary.checked,
        summary.covered + doubtful + verdicts.unfinished.len(),
        least,
    );
    if more > 0 && !verdicts.unfinished.is_empty() {
        return Some(format!(
            "{name}: {least}% is not proven, with {} unfinished",
            counted(verdicts.unfinished.len(), "function")
        ));
    }
    if more > 0 && lacking(summary.checked, summary.covered, least) == 0 {
        let doubtful = counted(doubtful, "function");
        return Some(format!(
            "{name}: {least}% is not proven, since the tests that could check {doubtful} give no evidence"
        ));
    }
    if summary.covered == 0 && !(verdicts.scope.is_a_share() && has_tests(verdicts, name)) {
        return Some(format!(
            "{name}: nothing is covered, so there is no ratio to hold against {least}%"
        ));
    }
    (more > 0).then(|| {
        let ratio = percentage(summary.checked, summary.covered);
        let more = counted(more, "more function");
        format!(
            "{name}: {}/{} = {ratio} is under {least}%; checking {more} would meet it",
            summary.checked, summary.covered
        )
    })
}

/// `--deep-fail-under`.
pub fn low_scores(verdicts: &Verdicts, thresholds: &Thresholds) -> Vec<String> {
    thresholds
        .iter()
        .filter_map(|(name, least)| low_score(verdicts, name, *least))
        .collect()
}

fn low_score(verdicts: &Verdicts, name: &str, least: f64) -> Option<String> {
    let depth = verdicts
        .deep
        .as_ref()
        .and_then(|by_type| by_type.get(name))
        .copied()
        .unwrap_or_default();
    let changes = verdicts
        .functions
        .iter()
        .flat_map(|function| &function.changes);
    let doubtful = changes.filter(|it| it.lacks_evidence(name)).count();
    let tried = depth.counted(&verdicts.scope) + doubtful;
    if verdicts.is_partial {
        return Some(format!(
            "{name}: a score of {least}% is not proven, since the run did not finish"
        ));
    }
    let is_a_share = verdicts.scope.changed_lines || verdicts.scope.is_a_share();
    if tried == 0 && !(is_a_share && has_tests(verdicts, name)) {
        return Some(format!(
            "{name}: no small change was tried, so there is no score to hold against {least}%"
        ));
    }
    let score = percentage(depth.killed, tried);
    let more = lacking(depth.killed, tried, least);
    let mut text = format!(
        "{name}: the score {}/{tried} = {score} is under {least}%; killing {more} more would meet it",
        depth.killed
    );
    if doubtful > 0 {
        text += &format!("; for {doubtful} of them, the tests give no evidence");
    }
    for (function, change) in verdicts
        .survivors(name)
        .into_iter()
        .filter(|_| verdicts.scope.changed_lines)
    {
        text += &format!(
            "\n        {}:{}: {}",
            function.file,
            change.line,
            change.gap(name)
        );
    }
    (more > 0).then_some(text)
}

/// A diff or a shard can leave nothing to measure, but that is no excuse for a type that has no test. A run that had no
/// function lists no tests, so it cannot tell.
fn has_tests(verdicts: &Verdicts, test_type: &str) -> bool {
    verdicts.tests.is_empty() || verdicts.tested_types().any(|it| it == test_type)
}

/// How many more of `whole` it takes to reach a percentage.
fn lacking(part: usize, whole: usize, percent: f64) -> usize {
    // Without the margin, 57% of 100 could come to a hair over 57.
    ((percent * whole as f64 / 100.0 - 1e-9).ceil() as usize).saturating_sub(part)
}

/// `--deny-new`.
pub struct DenyNew<'a> {
    pub accepted: &'a Accepted,
    /// Those whose own findings count, besides `all`.
    pub test_types: &'a [String],
    pub allows_uncovered: bool,
}

impl DenyNew<'_> {
    /// Marks the functions that fail the gate.
    pub fn mark(&self, verdicts: &mut Verdicts) {
        for function in &mut verdicts.functions {
            function.is_new_gap = self.new_gap(function).is_some();
        }
    }

    pub fn failures(&self, verdicts: &Verdicts) -> Vec<String> {
        let mut failures: Vec<String> = verdicts
            .functions
            .iter()
            .filter_map(|function| self.failure(verdicts, function))
            .collect();
        if let open @ 1.. = verdicts
            .unfinished
            .iter()
            .filter(|id| !self.excuses(id))
            .count()
        {
            failures.push(format!(
                "it is not proven that nothing is new, with {} unfinished",
                counted(open, "function")
            ));
        }

        failures
    }

    fn failure(&self, verdicts: &Verdicts, function: &JudgedFunction) -> Option<String> {
        let how = self.new_gap(function)?;
        let next = advice(verdicts, function).map(|it| format!("\n        next: {it}"));
        let before = function
            .former_noticer
            .as_ref()
            .filter(|_| !function.verdict(ALL).is_checked());
        let before = before
            .map(|test| format!("\n        before: `{test}` used to check it"))
            .unwrap_or_default();
        Some(format!(
            "{}: {} is {how}, and not accepted{before}{}",
            function.place(),
            function.name,
            next.unwrap_or_default()
        ))
    }

    /// Whether the function passes, whatever its verdicts.
    pub fn excuses(&self, id: &str) -> bool {
        self.accepted.entries.get(id).is_some_and(|entry| {
            entry.not_covered
                || entry.unchecked.contains(ALL)
                    && self
                        .test_types
                        .iter()
                        .all(|name| entry.unchecked.contains(name.as_str()))
        })
    }

    fn new_gap(&self, function: &JudgedFunction) -> Option<String> {
        let entry = self
            .accepted
            .entries
            .get(&function.key)
            .cloned()
            .unwrap_or_default();
        // An entry for one type's finding does not excuse losing the last test that checks it.
        let is_held = entry.not_covered || entry.unchecked.contains(ALL);
        if !is_held && function.verdict(ALL) == Verdict::Unchecked {
            return Some("unchecked".to_owned());
        }
        if !is_held && function.is_in_doubt(ALL) {
            return Some("not shown to be checked, since a test gives no evidence".to_owned());
        }
        if !is_held && !self.allows_uncovered && accepted::lacks_a_test(function) {
            return Some(if function.is_unobserved() {
                "not shown to be covered, since we cannot instrument it".to_owned()
            } else {
                "not covered".to_owned()
            });
        }
        // A first test for an accepted function is progress, even if it checks nothing.
        if entry.not_covered {
            return None;
        }
        let mut types = Vec::new();
        for name in self.test_types.iter().map(String::as_str) {
            let is_gap = function.verdict(name) == Verdict::Unchecked || function.is_in_doubt(name);
            if name != ALL && is_gap && !entry.unchecked.contains(name) {
                types.push(name);
            }
        }
        (!types.is_empty()).then(|| format!("unchecked by {} tests", types.join(" and ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::json::tests::sample;
    use crate::results::verdicts::judge;

    #[test]
    fn a_ratio_gate_counts_the_functions_that_would_meet_it() {
        assert_eq!(
            [
                lacking(57, 100, 57.0),
                lacking(5, 8, 62.5),
                lacking(5, 8, 70.0),
                lacking(0, 3, 100.0)
            ],
            [0, 0, 1, 3]
        );
        let gate = |verdicts: &Verdicts, text| {
            low_ratios(
                verdicts,
                &crate::source::config::parse_thresholds(text).unwrap(),
            )
        };
        let mut verdicts = sample();
        assert_eq!(
            gate(&verdicts, "unit=70,integration=60"),
            ["unit: 5/8 = 62.5% is under 70%; checking 1 more function would meet it"]
        );
        assert!(gate(&verdicts, "doc=0")[0].contains("nothing is covered"));
        verdicts
            .scope
            .function_filters
            .push("--file a.rs".to_owned());
        assert!(gate(&verdicts, "doc=50")[0].contains("nothing is covered"));
        verdicts.functions.clear();
        verdicts.summarise();
        assert!(gate(&verdicts, "unit=50")[0].contains("nothing is covered"));
        verdicts.scope.function_filters = vec!["--since main".to_owned()];
        assert!(gate(&verdicts, "unit=50,all=50").is_empty());
        assert!(gate(&verdicts, "doc=50")[0].contains("nothing is covered"));
    }

    #[test]
    fn a_function_that_only_a_silent_test_could_check_passes_no_gate_until_it_is_accepted() {
        let mut analysis = crate::results::analysis::tests::sample();
        analysis
            .functions
            .retain(|function| ["Cart::record", "shipping"].contains(&&*function.name));
        analysis
            .tests
            .iter_mut()
            .find(|test| test.name == "checkout")
            .unwrap()
            .status = crate::exec::TestStatus::Flaky;
        let verdicts = judge(&analysis);
        assert_eq!(verdicts.summary_of(ALL).ratio, Some(1.0));
        assert!(low_ratios(&verdicts, &[(ALL.to_owned(), 90.0)].into())[0].contains("not proven"));
        let none = Accepted::default();
        let accepted = none.updated(&verdicts, &|_| true);
        let failures = |accepted| {
            DenyNew {
                accepted,
                test_types: &[],
                allows_uncovered: false,
            }
            .failures(&verdicts)
        };
        assert!(failures(&accepted).is_empty());
        assert!(failures(&none)[0].contains("Cart::record is not shown to be checked"));
    }

    #[test]
    fn a_crash_on_a_made_up_value_does_not_hide_a_test_that_gives_no_evidence() {
        use crate::source::SkipReason::{NoValue, OutsideService};
        for [unit, integration] in [[NoValue, OutsideService], [OutsideService, NoValue]] {
            let mut analysis = crate::results::analysis::tests::sample();
            analysis.functions.retain(|it| it.name == "Cart::record");
            for (name, outcomes) in &mut analysis.functions[0].evidence.outcomes {
                let reason = if *name == "unit" { unit } else { integration };
                for outcome in outcomes {
                    outcome.unheard = outcome
                        .passed
                        .drain(..)
                        .map(|test| (test, reason))
                        .collect();
                }
            }
            let function = &judge(&analysis).functions[0];
            assert_eq!(function.skip_reason, Some(OutsideService));
            assert!(function.is_in_doubt(ALL));
        }
    }

    #[test]
    fn only_what_was_not_accepted_fails_deny_new() {
        let (none, types) = (Accepted::default(), ["unit".to_owned()]);
        let new_gap = |accepted, test_types, allows_uncovered, verdicts: &mut Verdicts| {
            DenyNew {
                accepted,
                test_types,
                allows_uncovered,
            }
            .mark(verdicts);
            verdicts
                .functions
                .iter()
                .filter(|function| function.is_new_gap)
                .map(|function| function.name.clone())
                .collect::<Vec<_>>()
        };
        let mut verdicts = sample();
        assert_eq!(
            new_gap(&none, &[], false, &mut verdicts),
            ["Cart::record", "Cart::clear", "text::banner"]
        );
        assert_eq!(
            new_gap(&none, &types, true, &mut verdicts),
            ["Cart::record", "text::money", "text::banner"]
        );
        let all = none.updated(&verdicts, &|_| true);
        assert!(new_gap(&all, &types, false, &mut verdicts).is_empty());
        let shipping = verdicts
            .functions
            .iter_mut()
            .find(|function| function.name == "shipping")
            .unwrap();
        shipping
            .verdicts
            .iter_mut()
            .for_each(|(_, verdict)| *verdict = Verdict::Unchecked);
        assert_eq!(new_gap(&all, &[], false, &mut verdicts), ["shipping"]);
    }
}
