//! The order of the trials: the cheap answers first.
//!
//! The work goes in rounds, each with a *horizon*: how much test time one question may have had by its end. So every
//! function gets its likeliest test before any gets its hundredth, and a run that is cut short has the most to show.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::dispatch::{self, TaskSource};
use super::job::Job;
use super::pool::Pool;
use super::question::{Held, Question};
use super::search::Searcher;
use super::task::{Performer, Step, Task};
use super::{Goal, Search, Subject, TestHistory};
use crate::events::Events;
use crate::exec::{Runner, Value};
use crate::failure::Failure;
use crate::parallel::locked;

const FIRST_HORIZON: Duration = Duration::from_millis(60);
/// From here on, hangs are waited for and pools are used.
const LATE_HORIZON: Duration = Duration::from_millis(240);
const ESTIMATE_EVERY: Duration = Duration::from_millis(500);

struct Schedule<'a> {
    performer: &'a Performer<'a>,
    jobs: Vec<Job>,
    horizon: Duration,
    /// How many tests run at once.
    width: usize,
    last_estimate: Instant,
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
        let jobs: Vec<Job> = subjects
            .iter()
            .enumerate()
            .flat_map(|(at, subject)| Job::all_of(at, subject, &searcher))
            .collect();
        if jobs.is_empty() {
            return Ok(());
        }
        let (verb, what) = heading.take().unwrap_or((
            "Repeating",
            "the trials that a doubtful test had a part in".to_owned(),
        ));
        events.start(verb, what, jobs.len());
        let performer = Performer::new(subjects, searcher);
        let mut schedule = Schedule {
            performer: &performer,
            jobs,
            horizon: FIRST_HORIZON,
            width,
            last_estimate: Instant::now(),
            events,
        };
        let result = dispatch::work(&mut schedule, runners, width, |task, runner| {
            performer.perform(task, runner)
        });
        let jobs = schedule.jobs;
        events.estimate(jobs.len(), Duration::ZERO);
        jobs.into_iter().for_each(|job| job.hand_in(subjects));
        subjects
            .iter_mut()
            .for_each(|subject| reopen_stale(subject, history));
        match result {
            Err(error) if Failure::is_interrupt(&error) => return Ok(()),
            other => other?,
        }
    }
}

fn reopen_stale(subject: &mut Subject, history: &TestHistory) {
    subject.proven.clear();
    let mut was_any_stale = false;
    for (test_type, mut outcomes) in std::mem::take(&mut subject.outcomes) {
        let stale = outcomes
            .iter_mut()
            .map(|outcome| history.drop_stale(outcome))
            .filter(|was_stale| *was_stale)
            .count();
        was_any_stale |= stale > 0;
        if stale > 0 {
            &mut subject.begun
        } else {
            &mut subject.outcomes
        }
        .insert(test_type, outcomes);
    }
    // The other types may have been cut short on the word of that notice.
    if was_any_stale && subject.goal != Goal::Verdicts {
        subject.reopen();
    }
}

impl TaskSource for Schedule<'_> {
    type Task = Task;

    fn next_batch(&mut self) -> Vec<Task> {
        self.follow_up();
        while !self
            .jobs
            .iter()
            .filter(|job| job.is_free())
            .all(Job::is_done)
        {
            let batch = self.most_urgent();
            if !batch.is_empty() {
                self.hold(&batch);
                return batch;
            }
            self.horizon = self.horizon.saturating_mul(4);
        }
        Vec::new()
    }

    fn finish(&mut self, task: Task, parts: &[Task]) {
        self.hold(parts);
        task.jobs()
            .into_iter()
            .for_each(|job| self.jobs[job].tasks -= 1);
        if self.last_estimate.elapsed() >= ESTIMATE_EVERY {
            self.estimate();
        }
    }
}

impl Schedule<'_> {
    fn hold(&mut self, tasks: &[Task]) {
        tasks
            .iter()
            .flat_map(Task::jobs)
            .for_each(|job| self.jobs[job].tasks += 1);
    }

    /// The most urgent kind of work that there is, for every free question that has it.
    fn most_urgent(&self) -> Vec<Task> {
        let (searcher, horizon) = (&self.performer.searcher, self.horizon);
        let is_late = horizon >= LATE_HORIZON;
        if is_late && searcher.search == Search::Pooled {
            for held in self.free(|it| !it.waiting.is_empty()) {
                self.performer
                    .pools
                    .set_aside(&mut locked(&held.question), searcher.history);
            }
        }
        let alone = |step: Step, chosen: Vec<Held>| {
            chosen
                .into_iter()
                .map(|held| Task::Alone(held, step))
                .collect()
        };
        // Confirming comes after a whole round of failures, so that one unchanged run of a test serves them all.
        let confirm = || alone(Step::Confirm, self.free(|it| it.failure.is_some()));
        let advance = || {
            let task = |held: Held| {
                let reach = self.reach(&locked(&held.question));
                Task::Alone(held, Step::Advance(reach))
            };
            self.free(|it| searcher.can_advance(it, horizon))
                .into_iter()
                .map(task)
                .collect()
        };
        // One value at a time, since the second hang matters less once the first is confirmed.
        let wait_out = |choice| {
            alone(
                Step::WaitOut,
                self.free(|it| it.choice == choice && searcher.is_due(it)),
            )
        };
        let pool = |choice| {
            let ready = self
                .free(|it| it.choice == choice && it.put_off.is_empty() && !it.for_pool.is_empty());
            Pool::all_of(&ready, horizon, searcher.history)
                .into_iter()
                .map(Task::Pool)
                .collect()
        };
        let kinds: [&dyn Fn() -> Vec<Task>; 6] = [
            &confirm,
            &advance,
            &|| wait_out(0),
            &|| wait_out(1),
            &|| pool(0),
            &|| pool(1),
        ];
        let kinds = if is_late { &kinds[..] } else { &kinds[..2] };
        kinds
            .iter()
            .map(|kind| kind())
            .find(|batch| !batch.is_empty())
            .unwrap_or_default()
    }

    /// How far a question may go now. Until its value is known it cannot join a pool, so it stops after one test.
    fn reach(&self, question: &Question) -> Duration {
        let searcher = &self.performer.searcher;
        let next = question
            .waiting
            .front()
            .map_or(Duration::ZERO, |(test, _)| {
                searcher.history.baseline(*test).duration
            });
        let could_pool = searcher.search == Search::Pooled && question.value == Value::NotAskedFor;
        if could_pool {
            self.horizon.min(question.spent + next.max(FIRST_HORIZON))
        } else {
            self.horizon
        }
    }

    /// The chosen questions among those of the jobs that no task holds.
    fn free(&self, is_chosen: impl Fn(&Question) -> bool) -> Vec<Held> {
        let jobs = self
            .jobs
            .iter()
            .enumerate()
            .filter(|(_, job)| job.is_free());
        jobs.flat_map(|(at, job)| job.questions().map(move |question| (at, question)))
            .filter(|(_, question)| is_chosen(&locked(question)))
            .map(|(job, question)| Held {
                job,
                question: Arc::clone(question),
            })
            .collect()
    }

    /// Opens the questions about second values, and tells of each finding.
    fn follow_up(&mut self) {
        let performer = self.performer;
        let close = |job: &Job| {
            job.questions()
                .filter(|it| performer.close_if_needless(&mut locked(it)))
                .count()
        };
        // Once for all first, since a notice in a later job can make an earlier one needless.
        self.jobs
            .iter()
            .filter(|job| job.is_free())
            .for_each(|job| _ = close(job));
        for job in self.jobs.iter_mut().filter(|job| job.is_free()) {
            job.is_needless = close(job) > 0;
            job.open_second(performer.subjects, &performer.searcher);
            job.spare_slow_tests(&performer.searcher);
            if job.is_done() && !std::mem::replace(&mut job.is_announced, true) && job.is_finding()
            {
                let first = locked(&job.first);
                if let Some(label) = &performer.subjects[first.subject].label {
                    self.events.status(
                        "Unchecked",
                        format!("{label}, by {} tests", first.test_type),
                    );
                }
            }
        }
    }

    /// The time left, if no further test notices anything and each hang must be waited for.
    fn estimate(&mut self) {
        let (history, gain) = (
            self.performer.searcher.history,
            self.performer.pools.gain().max(1.0),
        );
        let each: Vec<Duration> = self
            .jobs
            .iter_mut()
            .map(|job| job.time_left(history, gain))
            .collect();
        let done = each.iter().filter(|left| left.is_zero()).count();
        self.events.estimate(
            done.min(self.jobs.len() - 1),
            each.iter().sum::<Duration>() / self.width as u32,
        );
        self.last_estimate = Instant::now();
    }
}
