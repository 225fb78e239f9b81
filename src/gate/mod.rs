//! Report -> what fails a gate, in words. Pure.

pub mod accepted;

use crate::config::Thresholds;
use crate::model::{ALL, SkipReason, counted};
use crate::report::Report;
use crate::report::findings::percentage;
use crate::report::model::{Function, Verdict};
use crate::report::show::advice;
use accepted::Accepted;

/// `--fail-under`.
pub fn low_ratios(report: &Report, thresholds: &Thresholds) -> Vec<String> {
    let shortfall = |(name, least): (&String, &f64)| {
        let summary = report.summary_of(name);
        let doubtful = report.functions.iter().filter(|function| function.is_in_doubt(name)).count();
        let more = lacking(summary.checked, summary.covered + doubtful + report.unfinished.len(), *least);
        if more > 0 && !report.unfinished.is_empty() {
            return Some(format!(
                "{name}: {least}% is not proven, with {} unfinished",
                counted(report.unfinished.len(), "function")
            ));
        }
        if more > 0 && lacking(summary.checked, summary.covered, *least) == 0 {
            let doubtful = counted(doubtful, "function");
            return Some(format!(
                "{name}: {least}% is not proven, since the tests that could check {doubtful} give no evidence"
            ));
        }
        if summary.covered == 0 && report.scope.narrowing_flags().is_empty() {
            return Some(format!("{name}: nothing is covered, so there is no ratio to hold against {least}%"));
        }
        (more > 0).then(|| {
            let (ratio, more) = (percentage(summary.checked, summary.covered), counted(more, "more function"));
            format!(
                "{name}: {}/{} = {ratio} is under {least}%; checking {more} would meet it",
                summary.checked, summary.covered
            )
        })
    };
    thresholds.iter().filter_map(shortfall).collect()
}

/// `--deep-fail-under`.
pub fn low_scores(report: &Report, thresholds: &Thresholds) -> Vec<String> {
    let shortfall = |(name, least): (&String, &f64)| {
        let depth = report.deep.as_ref().and_then(|by_type| by_type.get(name)).copied().unwrap_or_default();
        let tried = depth.killed + depth.survived;
        if report.partial {
            return Some(format!("{name}: a score of {least}% is not proven, since the run did not finish"));
        }
        if tried == 0 && report.part().is_none() {
            return Some(format!("{name}: no small change was tried, so there is no score to hold against {least}%"));
        }
        let (score, more) = (percentage(depth.killed, tried), lacking(depth.killed, tried, *least));
        (more > 0).then(|| {
            format!(
                "{name}: the score {}/{tried} = {score} is under {least}%; killing {more} more would meet it",
                depth.killed
            )
        })
    };
    thresholds.iter().filter_map(shortfall).collect()
}

/// How many more of `whole` it takes to reach a percentage.
fn lacking(part: usize, whole: usize, percent: f64) -> usize {
    // Without the margin, 57% of 100 could come to a hair over 57.
    ((percent * whole as f64 / 100.0 - 1e-9).ceil() as usize).saturating_sub(part)
}

pub fn has_no_evidence(report: &Report) -> bool {
    let lacks_evidence = |function: &Function| function.skip_reason.is_some_and(SkipReason::is_lack_of_evidence);
    report.summary_of(ALL).covered == 0 && report.functions.iter().any(lacks_evidence)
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
    pub fn mark(&self, report: &mut Report) {
        report.functions.iter_mut().for_each(|function| function.is_new_gap = self.new_gap(function).is_some());
    }

    pub fn failures(&self, report: &Report) -> Vec<String> {
        let failure = |function: &Function| {
            let (how, next) =
                (self.new_gap(function)?, advice(report, function).map(|it| format!("\n        next: {it}")));
            Some(format!(
                "{}: {} is {how}, and not accepted{}",
                function.place(),
                function.name,
                next.unwrap_or_default()
            ))
        };
        let mut failures: Vec<String> = report.functions.iter().filter_map(failure).collect();
        if let open @ 1.. = report.unfinished.iter().filter(|id| !self.excuses(id)).count() {
            failures
                .push(format!("it is not proven that nothing is new, with {} unfinished", counted(open, "function")));
        }
        if has_no_evidence(report) {
            failures.push("no test gave any evidence, so nothing was measured".to_owned());
        }
        failures
    }

    /// Whether the function passes, whatever its verdicts.
    pub fn excuses(&self, id: &str) -> bool {
        self.accepted.entries.get(id).is_some_and(|entry| {
            entry.not_covered
                || entry.unchecked.contains(ALL) && self.test_types.iter().all(|name| entry.unchecked.contains(name))
        })
    }

    /// The names of the functions that would fail, if the file of accepted findings were not older than our way to measure them.
    pub fn spared<'r>(&self, report: &'r Report) -> impl Iterator<Item = &'r String> {
        report.functions.iter().filter(|it| self.accepted.predates(it) && self.gap(it).is_some()).map(|it| &it.name)
    }

    fn new_gap(&self, function: &Function) -> Option<String> {
        self.gap(function).filter(|_| !self.accepted.predates(function))
    }

    fn gap(&self, function: &Function) -> Option<String> {
        let entry = self.accepted.entries.get(&function.id).cloned().unwrap_or_default();
        // An entry for one type's finding does not excuse losing the last test that checks it.
        let is_held = entry.not_covered || entry.unchecked.contains(ALL);
        if !is_held && function.verdict(ALL) == Verdict::Unchecked {
            return Some("unchecked".to_owned());
        }
        if !is_held && function.is_in_doubt(ALL) {
            return Some("not shown to be checked, since a test gives no evidence".to_owned());
        }
        if !is_held && !self.allows_uncovered && accepted::lacks_a_test(function) {
            return Some("not covered".to_owned());
        }
        // A first test for an accepted function is progress, even if it checks nothing.
        let is_new = |name: &&String| {
            *name != ALL
                && (function.verdict(name) == Verdict::Unchecked || function.is_in_doubt(name))
                && !entry.not_covered
                && !entry.unchecked.contains(*name)
        };
        let types: Vec<&str> = self.test_types.iter().filter(is_new).map(String::as_str).collect();
        (!types.is_empty()).then(|| format!("unchecked by {} tests", types.join(" and ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::tests::sample;

    #[test]
    fn a_ratio_gate_counts_the_functions_that_would_meet_it() {
        assert_eq!(
            [lacking(57, 100, 57.0), lacking(5, 8, 62.5), lacking(5, 8, 70.0), lacking(0, 3, 100.0)],
            [0, 0, 1, 3]
        );
        let gate = |report: &Report, text| low_ratios(report, &crate::config::parse_thresholds(text).unwrap());
        let mut report = sample();
        assert_eq!(
            gate(&report, "unit=70,integration=60"),
            ["unit: 5/8 = 62.5% is under 70%; checking 1 more function would meet it"]
        );
        assert!(gate(&report, "doc=0")[0].contains("nothing is covered"));
        report.scope.function_filters.push("--file a.rs".to_owned());
        assert!(gate(&report, "doc=50").is_empty());
    }

    #[test]
    fn a_function_that_only_a_silent_test_could_check_passes_no_gate_until_it_is_accepted() {
        let mut analysis = crate::analysis::tests::sample();
        analysis.functions.retain(|function| ["Cart::record", "shipping"].contains(&&*function.name));
        analysis.tests.iter_mut().find(|test| test.name == "checkout").unwrap().status =
            crate::model::TestStatus::Flaky;
        let report = crate::verdict::report(&analysis);
        assert_eq!(report.summary_of(ALL).ratio, Some(1.0));
        assert!(low_ratios(&report, &[(ALL.to_owned(), 90.0)].into())[0].contains("not proven"));
        let none = Accepted::default();
        let accepted = none.updated(&report, &|_| true);
        let failures = |accepted| DenyNew { accepted, test_types: &[], allows_uncovered: false }.failures(&report);
        assert!(failures(&accepted).is_empty());
        assert!(failures(&none)[0].contains("Cart::record is not shown to be checked"));
    }

    #[test]
    fn only_what_was_not_accepted_fails_deny_new() {
        let (none, types) = (Accepted::default(), ["unit".to_owned()]);
        let new_gap = |accepted, test_types, allows_uncovered, report: &mut Report| {
            DenyNew { accepted, test_types, allows_uncovered }.mark(report);
            report
                .functions
                .iter()
                .filter(|function| function.is_new_gap)
                .map(|function| function.name.clone())
                .collect::<Vec<_>>()
        };
        let mut report = sample();
        assert_eq!(new_gap(&none, &[], false, &mut report), ["Cart::record", "Cart::clear", "text::banner"]);
        assert_eq!(new_gap(&none, &types, true, &mut report), ["Cart::record", "text::money", "text::banner"]);
        let all = none.updated(&report, &|_| true);
        assert!(new_gap(&all, &types, false, &mut report).is_empty());
        let shipping = report.functions.iter_mut().find(|function| function.name == "shipping").unwrap();
        shipping.verdicts.values_mut().for_each(|verdict| *verdict = Verdict::Unchecked);
        assert_eq!(new_gap(&all, &[], false, &mut report), ["shipping"]);
    }
}
