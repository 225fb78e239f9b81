//! All the questions, and the order of the work on them. Pure.
//!
//! The question that has had the least time, counting what its next run should take, goes first. So every function gets
//! its likeliest test before any gets its hundredth, and a run that is cut short has the most to show.

mod figures;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::company::{Company, Showing};
use super::confirm::{Need, chance};
use super::limits::Needs;
use super::question::Question;
use super::roster::{Reaching, Roster};
use super::seen::{self, Seen};
use super::tuning::*;
use super::work::{Step, Work};
use super::{Goal, Notice, Subject, TestId};
use crate::exec::{Isolation, Run, Switch, TestStatus, Value};
use crate::source::{SkipReason, TestType};

pub struct Table<'r, 'a> {
    pub roster: &'r mut Roster<'a>,
    subjects: &'r mut [Subject],
    /// For each subject and type of test: the first value's, and then the second's.
    questions: Vec<Question>,
    of_subject: Vec<Range<usize>>,
    queue: BTreeSet<(Priority, Item)>,
    queued: HashMap<Item, Priority>,
    /// The questions that wait for a pass of each test, and how many of its controls are running.
    waiting: HashMap<TestId, BTreeSet<usize>>,
    controls: HashMap<TestId, u32>,
    /// The subjects that `take_findings` has named.
    announced: BTreeSet<usize>,
    /// The processor time so far that an optimised build could have saved a part of.
    pub work_done: Duration,
}

/// The least goes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// Whether a run that is going on may make it needless. It then only gets a processor that would be idle.
    is_speculative: bool,
    time: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Item {
    Question(usize),
    Control(TestId),
}

impl<'r, 'a> Table<'r, 'a> {
    pub fn new(subjects: &'r mut [Subject], roster: &'r mut Roster<'a>) -> Self {
        let (mut questions, mut of_subject) = (Vec::new(), Vec::new());
        for (at, subject) in subjects.iter().enumerate() {
            let reaching = roster
                .reaching(subject.slot)
                .iter()
                .filter(|_| subject.goal != Goal::Nothing);
            let types: BTreeSet<&TestType> = reaching
                .map(|(test, _)| &roster.tests[test.index()].test_type)
                .collect();
            let start = questions.len();
            for test_type in types {
                questions.extend(
                    [0, 1].map(|choice| Question::new(at, subject, test_type, choice, roster)),
                );
            }
            of_subject.push(start..questions.len());
        }
        let (queue, queued, waiting, controls, announced, work_done) = Default::default();
        let mut table = Table {
            roster,
            subjects,
            questions,
            of_subject,
            queue,
            queued,
            waiting,
            controls,
            announced,
            work_done,
        };
        table.review_all();
        table
    }

    /// The most urgent work. With nothing running, `None` is the end.
    pub fn next(&mut self, has_free_processor: bool) -> Option<Work> {
        let &(priority, item) = self
            .queue
            .first()
            .filter(|(it, _)| has_free_processor || !it.is_speculative)?;
        let at = match item {
            Item::Question(at) => at,
            Item::Control(test) => {
                *self.controls.entry(test).or_default() += 1;
                self.queue_control(test, priority.time);
                return Some(Work::new(
                    None,
                    Step::Control,
                    [(test, 0)].into(),
                    Switch::default(),
                    Isolation::Any,
                    self.roster,
                ));
            }
        };
        let Some((step, _)) = self.plan(at) else {
            // Since it was queued, the passes of other runs have made this one needless.
            self.review(self.questions[at].subject);
            return self.next(has_free_processor);
        };
        let question = &mut self.questions[at];
        let (mut switch, mut least) = (question.switch.clone(), Isolation::Any);
        let tests: Arc<[Reaching]> = match step {
            Step::Patient { .. } => {
                question
                    .stopped
                    .sort_by_key(|(test, _)| self.roster.baseline(*test).duration);
                question.is_waiting = true;
                [question.stopped.remove(0)].into()
            }
            Step::Repeat { .. } => {
                // Without footprints, we do not know which tests share a port or a file.
                if !self.roster.support.is_watched {
                    least = Isolation::Alone;
                }
                [question.suspects[0].test].into()
            }
            Step::Replay => {
                switch = Switch::default();
                question.suspects[0].shortcut.take()?
            }
            Step::Company => {
                let company = question.due_company()?;
                if !company.needs_replacement() {
                    switch = Switch::default();
                }
                Arc::clone(&company.tests)
            }
            Step::Search | Step::Control => question.take_untried(self.roster).into(),
        };
        question.running += 1;
        // After a hang the next test is likely to hang too, and is not worth much time.
        let (subject, may_hang) = (question.subject, !question.stopped.is_empty());
        self.review(subject);
        let work = Work::new(Some(at), step, tests, switch, least, self.roster);
        let was_too_slow = [at, at ^ 1]
            .iter()
            .any(|at| self.questions[*at].count_unheard(SkipReason::TooSlow) > 0);
        Some(if step == Step::Search && (was_too_slow || !may_hang) {
            work.only_chance(was_too_slow, self.roster)
        } else {
            work
        })
    }

    pub fn record(&mut self, work: &Work, run: &Run) {
        let seen = seen::read(work, run, self.roster);
        self.work_done += run.usage.processor_time.saturating_sub(START_UP);
        let mut has_lost_trust =
            !matches!(work.step, Step::Replay | Step::Company) && self.learn(work, &seen);
        if let Some(at) = work.question {
            let question = &mut self.questions[at];
            match work.step {
                Step::Replay => self.record_replay(at, work, &seen),
                Step::Company => match question.record_company(run, &seen, self.roster) {
                    Showing::Undecided | Showing::Nothing => {}
                    Showing::Notice(_) | Showing::Unfinished(_) => {
                        self.subjects[question.subject].rests_on_company = true
                    }
                    Showing::Unsteady(test) => {
                        self.roster[test].keeps_apart = true;
                        has_lost_trust = true;
                    }
                },
                _ => question.record(work, run, seen, self.roster),
            }
            self.review(self.questions[at].subject);
        }
        if has_lost_trust {
            self.review_all();
        }
        for (test, _) in work.tests.iter() {
            for at in self.waiting.remove(test).unwrap_or_default() {
                self.review(self.questions[at].subject);
            }
            if !self.waiting.contains_key(test) {
                self.queue_control(*test, Duration::ZERO);
            }
        }
    }

    /// Notes what a run shows of its tests themselves. Says whether one has lost trust.
    fn learn(&mut self, work: &Work, seen: &[Seen]) -> bool {
        let first = work.tests[0].0;
        for ((test, _), seen) in work.tests.iter().zip(seen) {
            self.roster[*test].passes += u32::from(matches!(seen, Seen::Passed | Seen::Missed));
        }
        if work.step == Step::Control {
            self.controls.entry(first).and_modify(|count| *count -= 1);
            self.roster[first].owed_runs = self.roster[first].owed_runs.saturating_sub(1);
        }
        let suspect = work.question.and_then(|at| {
            self.questions[at]
                .suspects
                .iter()
                .find(|it| it.test.0 == first)
        });
        match &seen[0] {
            Seen::FailedUnchanged if work.is_shortcut => self.roster[first].keeps_apart = true,
            Seen::FailedUnchanged if work.conditions.isolation == Isolation::Alone => {
                self.roster.mark_flaky(first);
                return true;
            }
            Seen::FailedUnchanged => {
                (
                    self.roster[first].has_collided,
                    self.roster[first].is_doubted,
                ) = (true, false);
                return self.roster.doubt(first);
            }
            Seen::Passed if suspect.is_some_and(|it| it.failures > 0 && it.shortcut.is_none()) => {
                return self.roster.doubt(first);
            }
            _ => {}
        }
        false
    }

    /// If the suspect fails in the shortcut without the replacement too, that failure showed nothing. If it passes, it may
    /// notice only in that company.
    fn record_replay(&mut self, at: usize, work: &Work, seen: &[Seen]) {
        let question = &mut self.questions[at];
        question.running -= 1;
        for ((test, _), _) in work
            .tests
            .iter()
            .zip(seen)
            .filter(|(_, seen)| **seen != Seen::Passed)
        {
            self.roster[*test].keeps_apart = true;
            if let Some(suspect) = question
                .suspects
                .first_mut()
                .filter(|it| it.test.0 == *test)
            {
                suspect.failures = 0;
            }
        }
        let is_still_suspect = question.suspects.first().is_some_and(|it| it.failures > 0);
        if is_still_suspect && work.tests.len() > 1 {
            question
                .companies
                .push(Company::new(Arc::clone(&work.tests), true));
        }
    }

    /// Takes back each notice that rests on more trust than its test has now, and plans afresh.
    pub fn review_all(&mut self) {
        for question in &mut self.questions {
            let roster = &*self.roster;
            let is_stale = |it: &mut Notice| {
                let is_convincing = it.cause.is_limit()
                    || chance(it.failures, 0, roster[it.test].passes) <= roster.bar(it.test);
                let is_questioned = roster.bar(it.test) < USUAL_BAR;
                let is_of_company = question
                    .companies
                    .iter()
                    .any(|company| company.suspect() == Some(it.test));
                roster.status(it.test) != TestStatus::Sound
                    || is_of_company && roster[it.test].keeps_apart
                    || roster[it.test].owed_runs > 0
                    || is_questioned && !is_convincing
            };
            let stale: Vec<Notice> = question.outcome.notices.extract_if(.., is_stale).collect();
            for reaching in roster.reaching(self.subjects[question.subject].slot) {
                if stale.iter().any(|notice| notice.test == reaching.0) {
                    question.single_out(*reaching);
                }
            }
        }
        (0..self.subjects.len()).for_each(|subject| self.review(subject));
    }

    /// Draws the conclusions that the subject's questions allow, and queues what they need next.
    fn review(&mut self, subject: usize) {
        for at in self.of_subject[subject].clone() {
            let noticers: Vec<TestId> = self.questions[at ^ 1]
                .outcome
                .notices
                .iter()
                .map(|notice| notice.test)
                .collect();
            let question = &mut self.questions[at];
            for suspect in &mut question.suspects {
                let is_same = |(choice, notice): &(u8, Notice)| {
                    (*choice, notice.test) == (question.switch.choice, suspect.test.0)
                        && suspect
                            .failure
                            .as_ref()
                            .is_some_and(|(cause, _)| *cause == notice.cause)
                };
                // The other replacement has shown that the test looks at this function.
                suspect.is_proven = noticers.contains(&suspect.test.0)
                    || self.subjects[subject].proven.iter().any(is_same);
            }
            let was_noticed = question.is_noticed();
            question.conclude(self.roster);
            if let Some(test) = question
                .outcome
                .notices
                .first()
                .map(|notice| notice.test)
                .filter(|_| !was_noticed)
            {
                self.questions[at ^ 1].ask_first(test);
            }
        }
        for at in self.of_subject[subject].clone() {
            self.set_priority(
                Item::Question(at),
                self.plan(at).map(|(_, priority)| priority),
            );
            let question = &self.questions[at];
            if let Some(suspect) = question.suspects.first()
                && self.is_open(at)
                && suspect.need(self.roster) == Need::Pass
            {
                let (test, time) = (
                    suspect.test.0,
                    question.spent + CONTROL_DELAY.of(self.roster.cost(suspect.test.0)),
                );
                self.waiting.entry(test).or_default().insert(at);
                self.queue_control(test, time);
            }
        }
    }

    /// The question's next run, if it can have one now.
    fn plan(&self, at: usize) -> Option<(Step, Priority)> {
        let (question, other) = (&self.questions[at], &self.questions[at ^ 1]);
        if !self.is_open(at) {
            return None;
        }
        let is_decisive = !other.is_noticed();
        let is_idle = question.running == 0;
        // The test that notices the first value is the likeliest to notice the second, so the second waits for it.
        let is_early = at % 2 == 1 && self.is_open(at - 1) && other.stopped.is_empty();
        let is_speculative = !is_idle
            || is_early
                && (self.subjects[question.subject].goal == Goal::Verdicts
                    || !other.suspects.is_empty());
        let (step, cost) = if question.due_company().is_some() {
            is_idle.then_some((Step::Company, Duration::ZERO))?
        } else if let Some(suspect) = question.suspects.first() {
            match suspect.need(self.roster) {
                Need::Repeat if is_idle => (Step::Repeat { is_decisive }, suspect.duration),
                Need::Replay if is_idle => (Step::Replay, suspect.duration),
                _ => return None,
            }
        } else if question.is_due(is_decisive) {
            // A hang costs less once the other value is noticed.
            if !is_idle || self.is_open(at ^ 1) && (other.is_waiting || !other.suspects.is_empty())
            {
                return None;
            }
            let needs = Needs::of(self.roster.baseline(question.stopped[0].0), 0);
            return Some((
                Step::Patient { is_decisive },
                Priority {
                    is_speculative: false,
                    time: question.spent + needs.least_time(is_decisive),
                },
            ));
        } else {
            let (test, _) = *question.untried.front()?;
            if question.is_waiting
                || is_speculative
                    && (self.roster.takes_turns(test) || is_early && !other.suspects.is_empty())
            {
                return None;
            }
            return Some((
                Step::Search,
                Priority {
                    is_speculative,
                    time: question.spent + self.roster.cost(test),
                },
            ));
        };
        Some((
            step,
            Priority {
                is_speculative: false,
                time: question.spent + cost,
            },
        ))
    }

    fn queue_control(&mut self, test: TestId, time: Duration) {
        let item = Item::Control(test);
        let running = self.controls.get(&test).copied().unwrap_or(0);
        let is_needed = self.waiting.contains_key(&test) || self.roster[test].owed_runs > 0;
        let most = if self.roster.takes_turns(test) || self.roster[test].passes > MOST_CONTROLS {
            1
        } else {
            MOST_CONTROLS
        };
        let time = self
            .queued
            .get(&item)
            .map_or(time, |earlier| earlier.time.min(time));
        self.set_priority(
            item,
            (is_needed && running < most).then_some(Priority {
                is_speculative: running > 0,
                time,
            }),
        );
    }

    fn set_priority(&mut self, item: Item, priority: Option<Priority>) {
        if let Some(earlier) = self.queued.remove(&item) {
            self.queue.remove(&(earlier, item));
        }
        if let Some(priority) = priority {
            self.queued.insert(item, priority);
            self.queue.insert((priority, item));
        }
    }

    fn is_open(&self, at: usize) -> bool {
        self.exists(at) && !self.questions[at].is_answered(self.roster) && !self.is_needless(at)
    }

    /// A second value exists as far as the first has shown.
    fn exists(&self, at: usize) -> bool {
        let (first, subject) = (
            &self.questions[at & !1],
            &self.subjects[self.questions[at].subject],
        );
        let may_vary = match first.value {
            Value::Built { may_vary, .. } => may_vary,
            // An earlier run has answered it, and only trying tells whether there is a second value.
            _ => first.has_had_a_value() || self.questions[at | 1].has_had_a_value(),
        };
        at.is_multiple_of(2)
            || may_vary
                && !subject.has_one_value
                && !subject.lacks_second.contains(&first.test_type)
    }

    /// Whether the subject's goal is met without it.
    fn is_needless(&self, at: usize) -> bool {
        let question = &self.questions[at];
        let Goal::OneNotice(gated) = &self.subjects[question.subject].goal else {
            return false;
        };
        let any_will_do = !gated.contains(&question.test_type);
        let mut others = self.questions[self.of_subject[question.subject].clone()].iter();
        others.any(|other| {
            other.is_noticed() && (any_will_do || other.test_type == question.test_type)
        })
    }

    /// Gives the subjects their outcomes.
    pub fn hand_in(self) {
        for first in (0..self.questions.len()).step_by(2) {
            let is_settled = !self.is_open(first) && !self.is_open(first + 1);
            let is_one_value = matches!(
                self.questions[first].value,
                Value::Built {
                    may_vary: false,
                    ..
                }
            ) || self.questions[first + 1].lacks_value();
            let second = &self.questions[first + 1];
            let has_second = self.exists(first + 1)
                && !is_one_value
                && (second.is_answered(self.roster) || !self.is_needless(first));
            let (at, test_type) = (second.subject, second.test_type.clone());
            let asked = &self.questions[first..=first + usize::from(has_second)];
            let mut outcomes = Vec::with_capacity(asked.len());
            for question in asked {
                if let Value::Built { description, .. } = &question.value {
                    self.subjects[at].values[outcomes.len()]
                        .get_or_insert_with(|| description.clone());
                }
                outcomes.push(question.outcome.clone());
            }
            let subject = &mut self.subjects[at];
            subject
                .lacks_second
                .extend(is_one_value.then(|| test_type.clone()));
            subject.outcomes.remove(&test_type);
            subject.begun.remove(&test_type);
            if is_settled {
                &mut subject.outcomes
            } else {
                &mut subject.begun
            }
            .insert(test_type, outcomes);
        }
    }
}
