//! Asks the tests about one replacement: the likeliest alone, then many to a process.

use std::time::Duration;

use anyhow::Result;

use super::attempt::Attempt;
use super::confirm::{self, Conclusion, Repeatable, Seen};
use super::history::{self, Reaching};
use super::limits::{self, Impact, Needs};
use super::question::{Question, Suspect};
use super::{Search, TestHistory};
use crate::exec::reading::{self, Together};
use crate::exec::{FailureKind, Isolation, MOST_NAME_BYTES, Runner, TestId, Value};
use crate::results::{Detour, Notice};
use crate::source::SkipReason;

/// How many tests get a process of their own, before the rest may share one.
const FIRST_ALONE: usize = 2;
/// A test gains little from sharing a process if it takes this many times as long as starting one.
const SLOW_TEST: u32 = 8;
/// After a crash or a limit: how many more processes to try for an ordinary failure, and how many of them may end so too.
const FURTHER_PROCESSES: usize = 8;
const MOST_PUT_OFF: usize = 4;
pub const VERY_SLOW: Duration = Duration::from_secs(1);

pub struct Searcher<'a> {
    pub history: &'a TestHistory<'a>,
    pub search: Search,
}

impl Searcher<'_> {
    /// Whether the tests that were put off are all that is worth asking now.
    pub fn is_due(&self, question: &Question) -> bool {
        question.put_off.first().is_some_and(|first| {
            question.waiting.is_empty()
                || question.put_off.len() >= MOST_PUT_OFF
                || question.processes >= first.processes + FURTHER_PROCESSES
        })
    }

    /// Whether there is a test to ask without passing `horizon`.
    pub fn can_advance(&self, question: &Question, horizon: Duration) -> bool {
        let is_within = |(test, _): &Reaching| {
            question.spent + self.history.baseline(*test).duration <= horizon
        };
        question.failure.is_none()
            && !self.is_due(question)
            && question.waiting.front().is_some_and(is_within)
    }

    pub fn advance(
        &self,
        question: &mut Question,
        horizon: Duration,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        while self.can_advance(question, horizon) {
            let batch = self.batch(question, horizon);
            if batch.len() > 1 {
                self.ask_together(question, &batch, runner)?;
            } else {
                self.ask_alone(question, question.waiting[0], runner)?;
                question.waiting.pop_front();
                question.singled_out = question.singled_out.saturating_sub(1);
            }
        }
        Ok(())
    }

    pub fn ask_alone(
        &self,
        question: &mut Question,
        test: Reaching,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        let history = self.history;
        if let Some(reason) = history.status(test.0).silence() {
            question.outcome.unheard.push((test.0, reason));
            return Ok(());
        }
        let (isolation, mut attempt) = (
            history.isolation(test.0),
            Attempt::new(history, runner, test, question.switch()),
        );
        let seen = attempt.hasty_run()?;
        question.note_value(&attempt.value);
        question.outcome.add_detour(attempt.detour());
        question.spent += history.baseline(test.0).duration;
        question.processes += 1;
        let (duration, passes, processes) =
            (attempt.duration, history.passes(test.0), question.processes);
        let failure = Suspect {
            test,
            seen,
            isolation,
            duration,
            passes,
            processes,
            impact: Impact::TheRatio,
        };
        match failure.seen {
            Seen::Failed(cause, _) if cause.is_crash_or_limit() => question.put_off.push(failure),
            // On a busy machine, a hasty limit can end a test before it gets to the function.
            Seen::FailedEarly => question.put_off.push(failure),
            Seen::Failed(..) => question.failure = Some(failure),
            _ => self.confirm(question, failure, runner)?,
        }
        Ok(())
    }

    /// The positions of the waiting tests to run in one process with the first.
    fn batch(&self, question: &Question, horizon: Duration) -> Vec<usize> {
        let history = self.history;
        let first = question.waiting[0].0;
        let is_of_group = history.baseline(first).is_of_group;
        if question.singled_out > 0 || question.processes < FIRST_ALONE && !is_of_group {
            return Vec::new();
        }
        let start_up = history.start_up(first);
        // A batch goes on after a failure, so it may cost only as much as all that came before it.
        let allowance = horizon
            .saturating_sub(question.spent)
            .min(question.spent.max(4 * start_up));
        let (mut batch, mut cost, mut bytes) = (Vec::new(), start_up, 0);
        for (at, (id, _)) in question.waiting.iter().enumerate() {
            let (test, baseline) = (&history.tests[id.index()], history.baseline(*id));
            let can_join = test.shares_executable(&history.tests[first.index()])
                && test.permits == history.tests[first.index()].permits
                && !test.uses_services
                && test.room == history.tests[first.index()].room
                && (baseline.pass_rule, history.isolation(*id)) == (test.pass_rule, Isolation::Any)
                && history.status(*id).silence().is_none()
                && (is_of_group || baseline.duration <= start_up * SLOW_TEST);
            if !can_join && at == 0
                || bytes > MOST_NAME_BYTES - 1_000
                || cost > allowance && !is_of_group
            {
                break;
            }
            if can_join {
                // The least of many timings is lower than a typical one.
                cost += baseline.duration.saturating_sub(start_up * 3 / 2) + start_up / 20;
                bytes += test.name.len() + 1;
                batch.push(at);
            }
        }
        batch
    }

    /// As under `cargo test`. A test that fails there is then asked alone.
    fn ask_together(
        &self,
        question: &mut Question,
        batch: &[usize],
        runner: &mut dyn Runner,
    ) -> Result<()> {
        let history = self.history;
        let tests: Vec<Reaching> = batch.iter().map(|at| question.waiting[*at]).collect();
        let names: Vec<&str> = tests
            .iter()
            .map(|(test, _)| history.tests[test.index()].name.as_str())
            .collect();
        let (first, is_of_group) = (
            &history.tests[tests[0].0.index()],
            history.baseline(tests[0].0).is_of_group,
        );
        let counted = tests.iter().take(if is_of_group { 1 } else { tests.len() });
        let needs = counted
            .map(|(test, hits)| Needs::of(history.baseline(*test), *hits))
            .reduce(Needs::and)
            .unwrap_or_default();
        let limits = limits::hasty(needs, &history.support);
        let run = history::start(
            runner,
            &first.together(names.iter().copied()),
            question.switch(),
            limits,
            Isolation::Any,
            needs.busy,
        )?;
        question.note_value(&run.value);
        question.outcome.add_detour(Detour {
            tests: tests.iter().map(|it| it.0).collect(),
            slots: run.entered.clone(),
        });
        question.spent += run.duration;
        question.processes += 1;

        let (suspects, others_passed) = match reading::together(&names, &run) {
            _ if !run.footprint.refusals.is_empty() => ((0..tests.len()).collect(), false),
            Together::Finished(_)
                if run.hits.is_empty() && matches!(question.value, Value::NotAskedFor) =>
            {
                (vec![0], false)
            }
            Together::Finished(failed) if !run.hits.is_empty() || is_of_group => (failed, true),
            Together::Finished(_) => ((0..tests.len()).collect(), false),
            Together::BrokeOff(at) => (vec![at], false),
        };
        let mut is_taken = vec![false; question.waiting.len()];
        for (at, (test, _)) in tests.iter().enumerate() {
            let passed = others_passed && suspects.binary_search(&at).is_err();
            is_taken[batch[at]] = passed || suspects.binary_search(&at).is_ok();
            question
                .outcome
                .passed
                .extend(passed.then_some((*test, Isolation::Any)));
            if passed && !is_of_group {
                history.count_passes(*test, 1);
            }
        }
        let mut is_taken = is_taken.into_iter();
        question.waiting.retain(|_| is_taken.next() == Some(false));
        suspects
            .iter()
            .rev()
            .for_each(|at| question.waiting.push_front(tests[*at]));
        question.singled_out = suspects.len();
        Ok(())
    }

    /// Waits for the first of the tests that were put off.
    pub fn wait_out(
        &self,
        question: &mut Question,
        impact: Impact,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        let mut failure = Suspect {
            impact,
            ..question.put_off[0].clone()
        };
        // The hasty run counts, unless one with the usual limits is likely to settle it more cheaply.
        if matches!(
            failure.seen,
            Seen::Failed(FailureKind::HitLimit, _) | Seen::FailedEarly
        ) {
            failure.isolation = self.history.isolation(failure.test.0);
            let mut attempt = Attempt::new(self.history, runner, failure.test, question.switch());
            failure.seen = attempt.patient_run(impact)?;
            failure.passes = attempt.passes();
            question.note_value(&attempt.value);
            question.outcome.add_detour(attempt.detour());
        }
        self.confirm(question, failure, runner)?;
        question.put_off.drain(..question.put_off.len().min(1));
        Ok(())
    }

    pub fn confirm(
        &self,
        question: &mut Question,
        failure: Suspect,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        let Suspect {
            test: (test, _),
            isolation,
            ..
        } = failure;
        let mut attempt = Attempt::new(self.history, runner, failure.test, question.switch());
        (attempt.duration, attempt.impact) = (failure.duration, failure.impact);
        let _turn = matches!(failure.seen, Seen::Failed(cause, _) if !cause.is_limit())
            .then(|| self.history.turn(test));
        let conclusion = match self.history.status(test).silence() {
            Some(reason) => Conclusion::Unheard(reason),
            None => match (
                failure.seen,
                question.proven.iter().find(|notice| notice.test == test),
            ) {
                (Seen::Failed(cause, place), Some(earlier)) if cause == earlier.cause => {
                    Conclusion::Noticed {
                        cause,
                        place,
                        failures: earlier.failures,
                    }
                }
                (seen, _) => confirm::confirm(seen, failure.passes, &mut attempt)?,
            },
        };
        question.note_value(&attempt.value);
        question.outcome.add_detour(attempt.detour());
        match conclusion {
            Conclusion::Noticed {
                cause,
                place,
                failures,
            } => {
                question.outcome.notices.push(Notice {
                    test,
                    cause,
                    place,
                    failures,
                    isolation,
                });
                question.outcome.notices.sort_by_key(|notice| notice.cause);
            }
            Conclusion::Refused(refusal) => {
                question.outcome.unheard.push((test, refusal.skip_reason()));
                question.outcome.obstacles.push((test, refusal.to_string()));
            }
            Conclusion::Passed => question.outcome.passed.push((test, isolation)),
            Conclusion::Unheard(reason) => question.outcome.unheard.push((test, reason)),
        }
        if self.is_enough(question) {
            question.close();
        }
        Ok(())
    }

    /// For a value whose function is checked either way: asks no very slow test, unless it has noticed the other value.
    pub fn spare_slow_tests(&self, question: &mut Question, noticers: &[TestId]) {
        let is_spared = |(test, _): &Reaching| {
            self.history.baseline(*test).duration >= VERY_SLOW && !noticers.contains(test)
        };
        if self.search == Search::Pooled && question.singled_out == 0 {
            let spared = question
                .waiting
                .iter()
                .chain(&question.for_pool)
                .filter(|it| is_spared(it));
            question
                .outcome
                .unheard
                .extend(spared.map(|(test, _)| (*test, SkipReason::UnheardTests)));
            question.waiting.retain(|it| !is_spared(it));
            question.for_pool.retain(|it| !is_spared(it));
        }
    }

    pub fn is_enough(&self, question: &Question) -> bool {
        question.lacks_value() || question.is_noticed() && self.search != Search::All
    }
}
