//! The order of the trials: the cheap answers first.
//!
//! The work goes in rounds, each with a *horizon*: how much test time one question may have had by its end. So every
//! function gets its likeliest test before any gets its hundredth, and a run that is cut short has the most to show.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::job::Job;
use super::limits::Stakes;
use super::pool::Pools;
use super::question::Question;
use super::search::Searcher;
use super::{Goal, Search, Subject, TestHistory};
use crate::failure::Failure;
use crate::model::{Events, Runner, TestType, Value};
use crate::parallel::{self, locked};

const FIRST_HORIZON: Duration = Duration::from_millis(60);
/// From here on, hangs are waited for and pools are used.
const LATE_HORIZON: Duration = Duration::from_millis(240);
const ESTIMATE_EVERY: Duration = Duration::from_millis(500);

struct Schedule<'a> {
    subjects: &'a [Subject],
    jobs: Vec<Job>,
    searcher: Searcher<'a>,
    pools: Pools,
    /// For each subject, the types of test that have noticed either value.
    noticed: Vec<Mutex<BTreeSet<TestType>>>,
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
        let noticed = subjects.iter().map(|it| Mutex::new(noticing_types(it))).collect();
        let mut schedule =
            Schedule { subjects, jobs, searcher, noticed, pools: Pools::default(), width, last_estimate, events };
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

fn noticing_types(subject: &Subject) -> BTreeSet<TestType> {
    let known = subject.outcomes.iter().chain(&subject.begun);
    known.filter(|(_, each)| each.iter().any(|it| !it.notices.is_empty())).map(|(name, _)| name.clone()).collect()
}

fn reopen_stale(subject: &mut Subject, history: &TestHistory) {
    subject.proven.clear();
    let mut was_any_stale = false;
    for (test_type, mut outcomes) in std::mem::take(&mut subject.outcomes) {
        let stale =
            outcomes.iter_mut().map(|outcome| history.drop_stale(outcome)).filter(|was_stale| *was_stale).count();
        was_any_stale |= stale > 0;
        if stale > 0 { &mut subject.begun } else { &mut subject.outcomes }.insert(test_type, outcomes);
    }
    // The other types may have been cut short on the word of that notice.
    if was_any_stale && subject.goal != Goal::Verdicts {
        subject.reopen();
    }
}

impl Schedule<'_> {
    fn work<R: Runner>(&mut self, runners: &mut [R]) -> Result<()> {
        let mut horizon = FIRST_HORIZON;
        self.follow_up();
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
        let wait_out = |question: &mut Question, runner: &mut R| {
            let is_checked = locked(&self.noticed[question.subject]).contains(&question.test_type);
            searcher.wait_out(question, if is_checked { Stakes::CheckedEitherWay } else { Stakes::TheRatio }, runner)
        };
        // One value at a time, since the second hang matters less once the first is confirmed.
        for choice in 0..2 {
            if self.for_each(|it| it.choice == choice && searcher.is_due(it), runners, wait_out)? {
                return Ok(true);
            }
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
            if !self.close_if_needless(&mut locked(question)) {
                work(&mut locked(question), runner)?;
                self.close_if_needless(&mut locked(question));
            }
            self.estimate();
            Ok(())
        });
        results.into_iter().collect::<Result<()>>().map(|()| !chosen.is_empty())
    }

    /// Notes a notice. Closes the question if the subject's goal needs no more of it, and says whether it does not.
    fn close_if_needless(&self, question: &mut Question) -> bool {
        let noticed = &mut *locked(&self.noticed[question.subject]);
        noticed.extend(question.is_noticed().then(|| question.test_type.clone()));
        let is_needless = match &self.subjects[question.subject].goal {
            Goal::OneNotice(each) if each.contains(&question.test_type) => noticed.contains(&question.test_type),
            Goal::OneNotice(_) => !noticed.is_empty(),
            _ => false,
        };
        if is_needless {
            question.close();
        }
        is_needless
    }

    /// Opens the questions about second values, and tells of each finding.
    fn follow_up(&mut self) {
        self.questions().for_each(|question| _ = self.close_if_needless(&mut locked(question)));
        for at in 0..self.jobs.len() {
            let closed = self.jobs[at].questions().filter(|it| self.close_if_needless(&mut locked(it))).count();
            let job = &mut self.jobs[at];
            job.is_needless = closed > 0;
            job.open_second(self.subjects, &self.searcher);
            job.spare_slow_tests(&self.searcher);
            if job.is_done() && !std::mem::replace(&mut job.is_announced, true) {
                let is_missed = |question: &Mutex<Question>| {
                    let it = locked(question);
                    !it.is_noticed() && (it.outcome.unheard.is_empty() || it.choice == 1 && it.lacks_value())
                };
                let is_finding = !job.is_needless && job.questions().all(is_missed);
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
