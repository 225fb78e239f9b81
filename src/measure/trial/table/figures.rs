//! What the table says of a run that is going on: its progress, its findings so far, and what the rest would cost.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use super::Table;
use crate::build::cargo::Optimising;
use crate::exec::TestId;
use crate::ratio::RatioRange;

impl Table<'_, '_> {
    /// Whether the type of test of this pair checks its subject. `None` while that is open.
    fn is_checked(&self, first: usize) -> Option<bool> {
        let is_noticed =
            self.questions[first].is_noticed() || self.questions[first + 1].is_noticed();
        (is_noticed || !self.is_open(first) && !self.is_open(first + 1)).then_some(is_noticed)
    }

    /// Whether every test of this pair has passed with each value.
    fn is_unchecked(&self, first: usize) -> bool {
        let second = &self.questions[first + 1];
        self.is_checked(first) == Some(false)
            && !self.is_needless(first)
            && self.questions[first].outcome.unheard.is_empty()
            && (second.outcome.unheard.is_empty() || second.lacks_value())
    }

    /// How many subjects are done, and the range of each ratio that is being worked out in full.
    pub fn progress(&self) -> (usize, Vec<(String, RatioRange)>) {
        let done = self
            .of_subject
            .iter()
            .filter(|own| !own.is_empty() && !Range::clone(own).any(|at| self.is_open(at)))
            .count();
        let mut ranges = BTreeMap::<String, RatioRange>::new();
        for first in (0..self.questions.len()).step_by(2) {
            let question = &self.questions[first];
            let is_checked = self.is_checked(first);
            if self.subjects[question.subject].label.is_some()
                && (is_checked != Some(false) || self.is_unchecked(first))
            {
                ranges
                    .entry(question.test_type.to_string())
                    .or_default()
                    .add(is_checked);
            }
        }
        (done, ranges.into_iter().rev().collect())
    }

    /// The functions that no type of test checks, and that have not been named yet.
    pub fn take_findings(&mut self) -> Vec<String> {
        let mut findings = Vec::new();
        for (subject, own) in self.of_subject.iter().enumerate() {
            let pairs = || own.clone().step_by(2);
            if let Some(label) = &self.subjects[subject].label
                && !own.is_empty()
                && pairs().all(|first| self.is_unchecked(first))
                && self.announced.insert(subject)
            {
                let types: Vec<String> = pairs()
                    .map(|first| self.questions[first].test_type.to_string())
                    .collect();
                findings.push(format!("{label}, by {} tests", types.join(" or ")));
            }
        }
        findings
    }

    /// The processor time that each test would take if no further one noticed anything.
    pub fn work_left(&self, optimising: Optimising) -> HashMap<TestId, Duration> {
        let mut left = HashMap::new();
        for at in (0..self.questions.len()).filter(|at| self.is_open(*at)) {
            for (test, _) in &self.questions[at].untried {
                *left.entry(*test).or_default() += self.roster.own_work(*test, optimising);
            }
        }
        left
    }

    /// The least test time that the answers so far need: one failing run for a notice, and otherwise each test once.
    pub fn evidence(&self) -> Duration {
        let mut total = Duration::ZERO;
        for question in self
            .questions
            .iter()
            .filter(|question| question.spent > Duration::ZERO)
        {
            let noticer = question.outcome.notices.first().map(|notice| notice.test);
            let tests = noticer.map_or_else(|| question.outcome.passed.clone(), |test| vec![test]);
            total += tests
                .first()
                .map(|test| self.roster[*test].start_up)
                .unwrap_or_default();
            for test in tests {
                total += self.roster.baseline(test).duration - self.roster[test].start_up;
            }
        }
        total
    }
}
