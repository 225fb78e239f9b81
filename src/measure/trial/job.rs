//! The questions about one subject and one type of test: the first value, and then the second.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::question::Question;
use super::search::{Searcher, VERY_SLOW};
use super::{Goal, Subject, TestHistory};
use crate::exec::Value;
use crate::parallel::locked;
use crate::results::Outcome;
use crate::source::TestType;

pub struct Job {
    pub first: Arc<Mutex<Question>>,
    second: Option<Arc<Mutex<Question>>>,
    /// How many tasks hold one of its questions.
    pub tasks: usize,
    /// When its questions could last be read.
    time_left: Duration,
    /// What an earlier run had found for the second value.
    second_known: Outcome,
    has_one_value: bool,
    /// The subject's goal is met without it.
    pub is_needless: bool,
    pub is_announced: bool,
}

impl Job {
    pub fn all_of(at: usize, subject: &Subject, searcher: &Searcher) -> Vec<Job> {
        let history = searcher.history;
        let types: BTreeSet<&TestType> = history
            .reaching(subject.slot)
            .iter()
            .map(|(test, _)| &history.tests[test.index()].test_type)
            .collect();
        let job = |test_type: &TestType| {
            let known = |choice: usize| {
                subject
                    .begun
                    .get(test_type)
                    .and_then(|it| it.get(choice))
                    .cloned()
                    .unwrap_or_default()
            };
            let mut first = Question::new(
                at,
                subject,
                test_type,
                0,
                known(0),
                &subject.noticed_before,
                history,
            );
            if searcher.is_enough(&first) {
                first.close();
            }
            Job {
                time_left: 2 * first.time_left(history, 1.0),
                first: Arc::new(Mutex::new(first)),
                tasks: 0,
                second: None,
                second_known: known(1),
                has_one_value: subject.has_one_value || subject.lacks_second.contains(test_type),
                is_needless: false,
                is_announced: false,
            }
        };
        let is_open = |test_type: &&TestType| {
            subject.goal != Goal::Nothing && !subject.outcomes.contains_key(*test_type)
        };
        types.into_iter().filter(is_open).map(job).collect()
    }

    pub fn questions(&self) -> impl Iterator<Item = &Arc<Mutex<Question>>> {
        [&self.first].into_iter().chain(&self.second)
    }

    pub fn is_free(&self) -> bool {
        self.tasks == 0
    }

    /// `gain` is how many answers one run of a pool gives.
    pub fn time_left(&mut self, history: &TestHistory, gain: f64) -> Duration {
        let each = self.questions().map(|question| {
            question
                .try_lock()
                .ok()
                .map(|it| it.time_left(history, gain))
        });
        if let Some(sum) = each.sum::<Option<Duration>>() {
            self.time_left = if self.second.is_some() || self.has_one_value {
                sum
            } else {
                2 * sum
            };
        }
        self.time_left
    }

    /// Whether every test was heard, and passed with each value.
    pub fn is_finding(&self) -> bool {
        let is_missed = |it: &Question| {
            !it.is_noticed()
                && (it.outcome.unheard.is_empty() || it.choice == 1 && it.lacks_value())
        };
        !self.is_needless
            && self
                .questions()
                .all(|question| is_missed(&locked(question)))
    }

    fn may_have_second(first: &Question) -> bool {
        match first.value {
            Value::Built { may_vary, .. } => may_vary,
            // An earlier run has answered it, and only trying tells whether there is a second value.
            _ => first.is_noticed() || !first.outcome.passed.is_empty(),
        }
    }

    /// Once the first value is settled, or hangs: the second may be noticed more cheaply. Sooner if either will do.
    pub fn open_second(&mut self, subjects: &[Subject], searcher: &Searcher) {
        let first = &*locked(&self.first);
        let subject = &subjects[first.subject];
        let mut left = first.waiting.iter().chain(&first.for_pool);
        let is_only_slow_left =
            left.all(|(test, _)| searcher.history.baseline(*test).duration >= VERY_SLOW);
        let is_time = first.is_answered()
            || searcher.is_due(first)
            || (subject.goal != Goal::Verdicts || is_only_slow_left) && first.failure.is_none();
        if self.second.is_none()
            && is_time
            && !self.has_one_value
            && !self.is_needless
            && Job::may_have_second(first)
        {
            // The test that noticed one value is the likeliest to notice the other.
            let noticed = first.outcome.notices.iter().map(|notice| notice.test);
            let likely: Vec<_> = noticed
                .chain(subject.noticed_before.iter().copied())
                .collect();
            let known = std::mem::take(&mut self.second_known);
            let mut second = Question::new(
                first.subject,
                subject,
                &first.test_type,
                1,
                known,
                &likely,
                searcher.history,
            );
            if searcher.is_enough(&second) {
                second.close();
            }
            self.second = Some(Arc::new(Mutex::new(second)));
        }
    }

    pub fn spare_slow_tests(&self, searcher: &Searcher) {
        let noticers: Vec<_> = self
            .questions()
            .flat_map(|it| locked(it).outcome.notices.first().map(|notice| notice.test))
            .collect();
        if !noticers.is_empty() {
            self.questions()
                .for_each(|question| searcher.spare_slow_tests(&mut locked(question), &noticers));
        }
    }

    pub fn is_done(&self) -> bool {
        self.questions()
            .all(|question| locked(question).is_answered())
            && (self.second.is_some()
                || self.has_one_value
                || self.is_needless
                || !Job::may_have_second(&locked(&self.first)))
    }

    pub fn hand_in(self, subjects: &mut [Subject]) {
        let is_done = self.is_done();
        let (first, second) = (locked(&self.first), self.second.as_deref().map(locked));
        let (subject, test_type) = (&mut subjects[first.subject], first.test_type.clone());
        if matches!(
            first.value,
            Value::Built {
                may_vary: false,
                ..
            }
        ) || second.as_deref().is_some_and(Question::lacks_value)
        {
            subject.lacks_second.insert(test_type.clone());
        }
        let second = second.filter(|it| !it.lacks_value());
        let mut outcomes = Vec::new();
        for mut question in [first].into_iter().chain(second) {
            if let Value::Built { description, .. } = &question.value {
                subject.values[usize::from(question.choice)]
                    .get_or_insert_with(|| description.clone());
            }
            outcomes.push(std::mem::take(&mut question.outcome));
        }
        subject.begun.remove(&test_type);
        if is_done {
            &mut subject.outcomes
        } else {
            &mut subject.begun
        }
        .insert(test_type, outcomes);
    }
}
