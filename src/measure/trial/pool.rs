//! Asks one test about many replacements at once, where the tests are many or slow.
//!
//! A pool can only clear a replacement, never convict one: on a failure it is halved, until one fails the test alone.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;

use super::TestHistory;
use super::history::Reaching;
use super::limits::{self, Needs};
use super::question::{Held, Question};
use super::search::Searcher;
use crate::exec::{Isolation, Runner, Switch, TestId, Value};
use crate::parallel::locked;
use crate::runtime::protocol::{MOST_COUNTED, MOST_SWITCHES};

/// A replacement that another hides from one test is likely to show in some other, but only if there are many.
const LONG_LIST: usize = 30;
/// What the rest of a long list must cost, beyond the starting of processes, for a pool to be worth its doubt.
const COSTLY_LIST: Duration = Duration::from_millis(400);
/// Such a test is worth it even in a short list.
const SLOW_TEST: Duration = Duration::from_millis(200);
/// How many runs pools get, before they must have saved more than they took.
const RUNS_ON_TRUST: usize = 200;

/// One test, and the questions to ask it together. They have one `choice`.
pub struct Pool {
    test: TestId,
    pub members: Vec<Member>,
}

/// A question, and how often the test gets to its switch unchanged.
type Member = (Held, u32);

impl Pool {
    /// For each test that was set aside, and that takes no longer than `horizon`.
    pub fn all_of(questions: &[Held], horizon: Duration, history: &TestHistory) -> Vec<Pool> {
        let duration = |test: &TestId| history.baseline(*test).duration;
        let mut by_test: BTreeMap<TestId, Vec<Member>> = BTreeMap::new();
        for held in questions {
            for (test, hits) in locked(&held.question)
                .for_pool
                .iter()
                .filter(|(test, _)| duration(test) <= horizon)
            {
                by_test
                    .entry(*test)
                    .or_default()
                    .push((held.clone(), *hits));
            }
        }
        let mut by_test: Vec<_> = by_test.into_iter().collect();
        // Neighbours in the list tend to test the same thing, so a stride finds each noticing test sooner.
        by_test.sort_by_key(|(test, _)| {
            (
                (duration(test).as_millis() / 16).checked_ilog(4),
                test.0.reverse_bits(),
            )
        });
        by_test
            .iter()
            .flat_map(|(test, members)| Pool::parts(*test, members, MOST_SWITCHES))
            .collect()
    }

    fn parts(test: TestId, members: &[Member], size: usize) -> Vec<Pool> {
        members
            .chunks(size)
            .map(|part| Pool {
                test,
                members: part.to_vec(),
            })
            .collect()
    }
}

#[derive(Default)]
pub struct Pools {
    runs: AtomicUsize,
    answers: AtomicUsize,
}

impl Pools {
    /// How many answers a run has given so far.
    pub fn gain(&self) -> f64 {
        (self.answers.load(Relaxed) + 1) as f64 / (self.runs.load(Relaxed) + 1) as f64
    }

    fn pay(&self) -> bool {
        self.runs.load(Relaxed) < RUNS_ON_TRUST || self.gain() > 1.2
    }

    /// Sets aside the waiting tests that are better asked in a pool. The value must be known by then, since only a
    /// replacement that runs alone describes it.
    pub fn set_aside(&self, question: &mut Question, history: &TestHistory) {
        if !matches!(question.value, Value::Built { .. })
            || question.singled_out > 0
            || !question.put_off.is_empty()
            || !self.pay()
        {
            return;
        }
        let duration = |(test, _): &Reaching| history.baseline(*test).duration;
        let cost: Duration = question
            .waiting
            .iter()
            .map(|it| duration(it).saturating_sub(2 * history.start_up(it.0)))
            .sum();
        let takes_all = question.waiting.len() >= LONG_LIST && cost >= COSTLY_LIST;
        let is_taken = |it: &Reaching| {
            let is_slow =
                duration(it) >= SLOW_TEST || takes_all && duration(it) > 2 * history.start_up(it.0);
            is_slow
                && history.status(it.0).silence().is_none()
                && !history.baseline(it.0).is_of_group
        };
        question
            .for_pool
            .extend(question.waiting.iter().copied().filter(is_taken));
        question.waiting.retain(|it| !is_taken(it));
    }

    /// Gives the smaller pools that must be asked next.
    pub fn ask(
        &self,
        pool: &Pool,
        searcher: &Searcher,
        runner: &mut dyn Runner,
    ) -> Result<Vec<Pool>> {
        let test = pool.test;
        let is_open = |(held, _): &&Member| {
            let question = locked(&held.question);
            question.put_off.is_empty()
                && question
                    .for_pool
                    .iter()
                    .any(|(waiting, _)| *waiting == test)
        };
        let pool: Vec<Member> = pool.members.iter().filter(is_open).cloned().collect();
        if let [member] = &pool[..] {
            return self
                .ask_alone(test, member, searcher, runner)
                .map(|()| Vec::new());
        }
        if pool.is_empty() || !self.pay() {
            return Ok(Pool::parts(test, &pool, 1));
        }
        let history = searcher.history;
        let switches: Vec<Switch> = pool
            .iter()
            .map(|(held, _)| locked(&held.question).switch())
            .collect();
        let switch = Switch {
            slots: switches.iter().map(|switch| switch.slots[0]).collect(),
            choice: switches[0].choice,
        };
        let needs = Needs::of(
            history.baseline(test),
            pool.iter().map(|(_, hits)| *hits).max().unwrap_or(0),
        );
        let isolation = history.isolation(test);
        let (run, passed) = history.run(
            runner,
            test,
            switch.clone(),
            limits::hasty(needs, &history.support),
            Isolation::Any,
        )?;
        self.runs.fetch_add(1, Relaxed);

        let (detour, mut rest) = (history.detour(test, &run), Vec::new());
        for (member @ (held, unchanged), slot) in pool.iter().zip(switch.slots) {
            // With other hits than it has unchanged, some replacement may have kept the test from a part of it.
            let hits = run
                .hits
                .iter()
                .find(|(hit, _)| *hit == slot)
                .map_or(0, |(_, hits)| *hits);
            if passed
                && run.footprint.refusals.is_empty()
                && hits.min(MOST_COUNTED) == (*unchanged).min(MOST_COUNTED)
            {
                let question = &mut *locked(&held.question);
                question.for_pool.retain(|(waiting, _)| *waiting != test);
                question.outcome.passed.push((test, isolation));
                question.outcome.pooled.push(test);
                question.outcome.add_detour(detour.clone());
                self.answers.fetch_add(1, Relaxed);
            } else {
                rest.push(member.clone());
            }
        }
        let parts = if rest.len() == pool.len() { 2 } else { 1 };
        Ok(Pool::parts(test, &rest, rest.len().div_ceil(parts).max(1)))
    }

    /// Works on a question of its own, so that other workers need not wait for the run.
    fn ask_alone(
        &self,
        test: TestId,
        (
            Held {
                question: shared, ..
            },
            hits,
        ): &Member,
        searcher: &Searcher,
        runner: &mut dyn Runner,
    ) -> Result<()> {
        let mut own = locked(shared).blank();
        searcher.ask_alone(&mut own, (test, *hits), runner)?;
        if let Some(failure) = own.failure.take() {
            searcher.confirm(&mut own, failure, runner)?;
        }
        self.runs.fetch_add(1, Relaxed);
        self.answers.fetch_add(1, Relaxed);
        let question = &mut *locked(shared);
        if !searcher.is_enough(question) {
            question.for_pool.retain(|(waiting, _)| *waiting != test);
            question.outcome.add(own.outcome);
            question.put_off.extend(own.put_off);
        }
        if searcher.is_enough(question) {
            question.close();
        }
        Ok(())
    }
}
