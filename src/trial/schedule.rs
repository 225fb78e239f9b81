//! The order of the trials: the cheap answers first.
//!
//! The work goes in rounds, each with a *horizon*: how much test time one question may have had by its end. So every
//! function gets its likeliest test before any gets its hundredth, and a run that is cut short has the most to show.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::limits::Stakes;
use super::pool::Pools;
use super::question::Question;
use super::search::Searcher;
use super::{Search, Subject, TestHistory};
use crate::failure::Failure;
use crate::model::{Events, Outcome, Runner, TestType, Value};
use crate::parallel::{self, locked, unpoisoned};

const FIRST_HORIZON: Duration = Duration::from_millis(60);
/// From here on, hangs are waited for and pools are used.
const LATE_HORIZON: Duration = Duration::from_millis(240);
const ESTIMATE_EVERY: Duration = Duration::from_millis(500);

/// One subject under the tests of one type.
struct Job {
    first: Mutex<Question>,
    second: Option<Mutex<Question>>,
    /// What an earlier run had found for the second value.
    second_known: Outcome,
    has_one_value: bool,
    is_announced: bool,
}

struct Schedule<'a> {
    subjects: &'a [Subject],
    jobs: Vec<Job>,
    searcher: Searcher<'a>,
    pools: Pools,
    /// How many tests run at once.
    width: usize,
    last_estimate: Mutex<Instant>,
    events: Events<'a>,
}

/// Settles each type of test that reaches each subject. An interrupt is no error here: it leaves some only begun.
/// `what` names the subjects, and `width` is how many tests run at once.
pub fn run<R: Runner>(
    subjects: &mut [Subject],
    search: Search,
    history: &TestHistory,
    runners: &mut [R],
    width: usize,
    what: String,
    events: Events,
) -> Result<()> {
    let mut heading = Some(("Trying", what));
    loop {
        let searcher = Searcher { history, search };
        let jobs: Vec<Job> =
            subjects.iter().enumerate().flat_map(|(at, subject)| Job::all_of(at, subject, &searcher)).collect();
        if jobs.is_empty() {
            return Ok(());
        }
        let (verb, what) =
            heading.take().unwrap_or(("Repeating", "the trials that a doubtful test had a part in".to_owned()));
        events.start(verb, what, jobs.len());
        let last_estimate = Mutex::new(Instant::now());
        let mut schedule = Schedule { subjects, jobs, searcher, pools: Pools::default(), width, last_estimate, events };
        let result = schedule.work(runners).and_then(|()| {
            let examined =
                parallel::map(runners, &history.unexamined(), |runner, test| history.shares(runner, *test).map(drop));
            examined.into_iter().collect()
        });
        schedule.jobs.into_iter().for_each(|job| job.hand_in(subjects));
        subjects.iter_mut().for_each(|subject| reopen_stale(subject, history));
        match result {
            Err(error) if Failure::is_interrupt(&error) => return Ok(()),
            other => other?,
        }
    }
}

fn reopen_stale(subject: &mut Subject, history: &TestHistory) {
    for (test_type, mut outcomes) in std::mem::take(&mut subject.outcomes) {
        let stale =
            outcomes.iter_mut().map(|outcome| history.drop_stale(outcome)).filter(|was_stale| *was_stale).count();
        if stale > 0 { &mut subject.begun } else { &mut subject.outcomes }.insert(test_type, outcomes);
    }
}

impl Schedule<'_> {
    fn work<R: Runner>(&mut self, runners: &mut [R]) -> Result<()> {
        let mut horizon = FIRST_HORIZON;
        while !self.jobs.iter().all(Job::is_done) {
            while self.step(horizon, runners)? {
                self.follow_up();
            }
            self.follow_up();
            horizon = horizon.saturating_mul(4);
        }
        self.events.estimate(self.jobs.len(), Duration::ZERO);
        Ok(())
    }

    /// Does the most urgent kind of work that there is, for every question that has it. Says whether there was any.
    fn step<R: Runner>(&self, horizon: Duration, runners: &mut [R]) -> Result<bool> {
        let (searcher, is_late) = (&self.searcher, horizon >= LATE_HORIZON);
        if is_late && searcher.search == Search::Pooled {
            for question in self.questions() {
                self.pools.set_aside(&mut locked(question), searcher.history);
            }
        }
        // Confirming comes after a whole round of failures, so that one unchanged run of a test serves them all.
        let confirm = |question: &mut Question, runner: &mut R| {
            // It stays until it is settled, so that an interrupt leaves the question open.
            question.failure.clone().map_or(Ok(()), |failure| searcher.confirm(question, failure, runner))?;
            question.failure = None;
            Ok(())
        };
        if self.for_each(|it| it.failure.is_some(), runners, confirm)?
            || self.for_each(
                |it| searcher.can_advance(it, horizon),
                runners,
                |it, runner| searcher.advance(it, self.reach(it, horizon), runner),
            )?
        {
            return Ok(true);
        }
        if !is_late {
            return Ok(false);
        }
        let noticed: BTreeSet<(usize, TestType)> = self
            .questions()
            .map(|it| locked(it))
            .filter(|it| it.is_noticed())
            .map(|it| (it.subject, it.test_type.clone()))
            .collect();
        let wait_out = |question: &mut Question, runner: &mut R| {
            let is_checked = noticed.contains(&(question.subject, question.test_type.clone()));
            searcher.wait_out(question, if is_checked { Stakes::CheckedEitherWay } else { Stakes::TheRatio }, runner)
        };
        if self.for_each(|it| searcher.is_due(it), runners, wait_out)? {
            return Ok(true);
        }
        for choice in 0..2 {
            let is_ready = |question: &&Mutex<Question>| {
                let it = locked(question);
                it.choice == choice
                    && it.put_off.is_empty()
                    && it.for_pool.iter().any(|(test, _)| searcher.history.baseline(*test).duration <= horizon)
            };
            let ready: Vec<&Mutex<Question>> = self.questions().filter(is_ready).collect();
            if !ready.is_empty() {
                return self.pools.sweep(&ready, horizon, searcher, runners, &|| self.estimate()).map(|()| true);
            }
        }
        Ok(false)
    }

    /// How far a question may go now. Until its value is known it cannot join a pool, so it stops after one test.
    fn reach(&self, question: &Question, horizon: Duration) -> Duration {
        let next =
            question.waiting.front().map_or(Duration::ZERO, |(test, _)| self.searcher.history.baseline(*test).duration);
        let could_pool = self.searcher.search == Search::Pooled && question.value == Value::NotAskedFor;
        if could_pool { horizon.min(question.spent + next.max(FIRST_HORIZON)) } else { horizon }
    }

    fn questions(&self) -> impl Iterator<Item = &Mutex<Question>> {
        self.jobs.iter().flat_map(Job::questions)
    }

    /// Says whether any question was chosen.
    fn for_each<R: Runner>(
        &self,
        is_chosen: impl Fn(&Question) -> bool,
        runners: &mut [R],
        work: impl Fn(&mut Question, &mut R) -> Result<()> + Sync,
    ) -> Result<bool> {
        let chosen: Vec<&Mutex<Question>> = self.questions().filter(|it| is_chosen(&locked(it))).collect();
        let results = parallel::map(runners, &chosen, |runner, question| {
            crate::process::interrupt::check()?;
            work(&mut locked(question), runner)?;
            self.estimate();
            Ok(())
        });
        results.into_iter().collect::<Result<()>>().map(|()| !chosen.is_empty())
    }

    /// Opens the questions about second values, and tells of each finding.
    fn follow_up(&mut self) {
        for job in &mut self.jobs {
            job.open_second(self.subjects, &self.searcher);
            if job.is_done() && !std::mem::replace(&mut job.is_announced, true) {
                let is_missed = |question: &Mutex<Question>| {
                    let it = locked(question);
                    !it.is_noticed() && (it.outcome.unheard.is_empty() || it.choice == 1 && it.lacks_value())
                };
                let is_finding = job.questions().all(is_missed);
                let first = locked(&job.first);
                if is_finding && let Some(label) = &self.subjects[first.subject].label {
                    self.events.status("Unchecked", format!("{label}, by {} tests", first.test_type));
                }
            }
        }
    }

    /// The time left, if no further test notices anything. A question that a worker holds is left out.
    fn estimate(&self) {
        let Ok(mut last) = self.last_estimate.try_lock() else { return };
        if last.elapsed() < ESTIMATE_EVERY {
            return;
        }
        let history = self.searcher.history;
        let (mut done, mut left) = (0, Duration::ZERO);
        for job in &self.jobs {
            let costs = job.questions().filter_map(|question| question.try_lock().ok()).map(|it| {
                let duration = |(test, _): &(crate::model::TestId, u32)| history.baseline(*test).duration;
                let pooled: Duration = it.for_pool.iter().map(duration).sum();
                it.waiting.iter().map(duration).sum::<Duration>() + pooled.div_f64(self.pools.gain().max(1.0))
            });
            let cost: Duration = costs.sum();
            done += usize::from(cost.is_zero());
            left += if job.second.is_some() { cost } else { 2 * cost };
        }
        self.events.estimate(done.min(self.jobs.len() - 1), left / self.width as u32);
        *last = Instant::now();
    }
}

impl Job {
    fn all_of(at: usize, subject: &Subject, searcher: &Searcher) -> Vec<Job> {
        let history = searcher.history;
        let types: BTreeSet<&TestType> =
            history.reaching(subject.slot).iter().map(|(test, _)| &history.tests[test.index()].test_type).collect();
        let job = |test_type: &TestType| {
            let known =
                |choice: usize| subject.begun.get(test_type).and_then(|it| it.get(choice)).cloned().unwrap_or_default();
            let mut first = Question::new(at, subject, test_type, 0, known(0), &subject.noticed_before, history);
            if searcher.is_enough(&first) {
                first.close();
            }
            Job {
                first: Mutex::new(first),
                second: None,
                second_known: known(1),
                has_one_value: subject.has_one_value,
                is_announced: false,
            }
        };
        types.into_iter().filter(|test_type| !subject.outcomes.contains_key(test_type)).map(job).collect()
    }

    fn questions(&self) -> impl Iterator<Item = &Mutex<Question>> {
        [&self.first].into_iter().chain(&self.second)
    }

    fn may_have_second(first: &Question) -> bool {
        match first.value {
            Value::Built { may_vary, .. } => may_vary,
            // An earlier run has answered it, and only trying tells whether there is a second value.
            _ => first.is_noticed() || !first.outcome.passed.is_empty(),
        }
    }

    /// Once the first value is settled, or hangs: the second may be noticed more cheaply.
    fn open_second(&mut self, subjects: &[Subject], searcher: &Searcher) {
        let first = unpoisoned(self.first.get_mut());
        if self.second.is_none()
            && (first.is_answered() || searcher.is_due(first))
            && !self.has_one_value
            && Job::may_have_second(first)
        {
            let subject = &subjects[first.subject];
            // The test that noticed one value is the likeliest to notice the other.
            let noticed = first.outcome.notices.iter().map(|notice| notice.test);
            let likely: Vec<_> = noticed.chain(subject.noticed_before.iter().copied()).collect();
            let known = std::mem::take(&mut self.second_known);
            let mut second =
                Question::new(first.subject, subject, &first.test_type, 1, known, &likely, searcher.history);
            if searcher.is_enough(&second) {
                second.close();
            }
            self.second = Some(Mutex::new(second));
        }
    }

    fn is_done(&self) -> bool {
        self.questions().all(|question| locked(question).is_answered())
            && (self.second.is_some() || self.has_one_value || !Job::may_have_second(&locked(&self.first)))
    }

    fn hand_in(self, subjects: &mut [Subject]) {
        let is_done = self.is_done();
        let first = unpoisoned(self.first.into_inner());
        let second = self.second.map(|it| unpoisoned(it.into_inner())).filter(|it| !it.lacks_value());
        let (subject, test_type) = (&mut subjects[first.subject], first.test_type.clone());
        let mut outcomes = Vec::new();
        for question in [first].into_iter().chain(second) {
            if let Value::Built { description, .. } = question.value {
                subject.values[usize::from(question.choice)].get_or_insert(description);
            }
            outcomes.push(question.outcome);
        }
        subject.begun.remove(&test_type);
        if is_done { &mut subject.outcomes } else { &mut subject.begun }.insert(test_type, outcomes);
    }
}
