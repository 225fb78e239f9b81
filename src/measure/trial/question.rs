//! Whether the tests of one type notice one replacement, and how far we are in finding out.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::confirm::Seen;
use super::history::Reaching;
use super::limits::{self, Impact, Needs};
use super::{Subject, TestHistory};
use crate::exec::{FailureKind, Isolation, Slot, Switch, TestId, Value};
use crate::results::{Notice, Outcome};
use crate::source::{SkipReason, TestType};

#[derive(Debug)]
pub struct Question {
    /// A position among the subjects.
    pub subject: usize,
    pub test_type: TestType,
    pub slot: Slot,
    pub choice: u8,
    /// The tests not asked yet, the likeliest to notice first.
    pub waiting: VecDeque<Reaching>,
    /// How many of the first of those must have a process of their own.
    pub singled_out: usize,
    /// The tests that will be asked in a pool.
    pub for_pool: Vec<Reaching>,
    /// An ordinary failure that is not confirmed yet.
    pub failure: Option<Suspect>,
    /// The tests that crashed or met a hasty limit. Confirming that is slow, so others are asked first.
    pub put_off: Vec<Suspect>,
    /// What an earlier run confirmed, on the same inputs. One more failure is enough for those.
    pub proven: Vec<Notice>,
    pub outcome: Outcome,
    pub value: Value,
    /// The time that its tests have taken so far, by their unchanged runs.
    pub spent: Duration,
    pub processes: usize,
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub test: Reaching,
    pub seen: Seen,
    pub isolation: Isolation,
    pub duration: Duration,
    /// How often the test had passed by then.
    pub passes: u32,
    /// How many processes the question had had by then.
    pub processes: usize,
    pub impact: Impact,
}

impl Question {
    /// `known` is what the tests have already said. `likely` are those to ask first.
    pub fn new(
        at: usize,
        subject: &Subject,
        test_type: &TestType,
        choice: u8,
        known: Outcome,
        likely: &[TestId],
        history: &TestHistory,
    ) -> Question {
        let noticed = known.notices.iter().map(|notice| notice.test);
        let asked: HashSet<TestId> = noticed
            .chain(known.passed.iter().map(|it| it.0))
            .chain(known.unheard.iter().map(|it| it.0))
            .collect();
        let mut waiting: Vec<Reaching> = history.reaching(subject.slot).to_vec();
        waiting.retain(|(id, _)| {
            history.tests[id.index()].test_type == *test_type && !asked.contains(id)
        });
        waiting.sort_by_cached_key(|(id, _)| {
            let (test, baseline) = (&history.tests[id.index()], history.baseline(*id));
            let rank = likely
                .iter()
                .position(|other| other == id)
                .unwrap_or(likely.len());
            // In steps of eight times, so that noise in the timing does not change who is asked.
            let slowness = (baseline.duration.as_millis() / 16).checked_ilog(8);
            (
                rank,
                slowness,
                !test.name.contains(&subject.identifier),
                baseline.breadth,
            )
        });
        Question {
            subject: at,
            test_type: test_type.clone(),
            slot: subject.slot,
            choice,
            waiting: waiting.into(),
            singled_out: 0,
            for_pool: Vec::new(),
            failure: None,
            put_off: Vec::new(),
            proven: subject
                .proven
                .iter()
                .filter(|it| it.0 == choice)
                .map(|it| it.1.clone())
                .collect(),
            outcome: known,
            value: Value::NotAskedFor,
            spent: Duration::ZERO,
            processes: 0,
        }
    }

    /// The same question, with no test waiting and none heard.
    pub fn blank(&self) -> Question {
        let (waiting, for_pool, failure, put_off, outcome) = Default::default();
        Question {
            test_type: self.test_type.clone(),
            value: self.value.clone(),
            proven: self.proven.clone(),
            waiting,
            for_pool,
            failure,
            put_off,
            outcome,
            ..*self
        }
    }

    pub fn switch(&self) -> Switch {
        Switch {
            slots: vec![self.slot],
            choice: self.choice,
        }
    }

    pub fn is_noticed(&self) -> bool {
        !self.outcome.notices.is_empty()
    }

    pub fn lacks_value(&self) -> bool {
        !matches!(self.value, Value::Built { .. })
            && self
                .outcome
                .unheard
                .iter()
                .any(|(_, why)| *why == SkipReason::NoValue)
    }

    pub fn is_answered(&self) -> bool {
        self.waiting.is_empty()
            && self.for_pool.is_empty()
            && self.failure.is_none()
            && self.put_off.is_empty()
    }

    /// If no further test notices. `gain` is how many answers one run of a pool gives.
    pub fn time_left(&self, history: &TestHistory, gain: f64) -> Duration {
        let duration = |(test, _): &Reaching| history.baseline(*test).duration;
        let to_confirm = |failure: &Suspect| {
            let needs = Needs::of(history.baseline(failure.test.0), failure.test.1);
            let is_hang = matches!(failure.seen, Seen::Failed(FailureKind::Timeout, _));
            let limit = limits::wide(needs, &history.support)
                .processor_time
                .filter(|_| is_hang);
            needs.time + limit.unwrap_or(failure.duration)
        };
        self.waiting.iter().map(duration).sum::<Duration>()
            + self
                .for_pool
                .iter()
                .map(duration)
                .sum::<Duration>()
                .div_f64(gain)
            + self
                .failure
                .iter()
                .chain(self.put_off.first())
                .map(to_confirm)
                .sum::<Duration>()
    }

    /// No other test needs to be asked.
    pub fn close(&mut self) {
        (self.waiting, self.for_pool, self.failure, self.put_off) = Default::default();
    }

    pub fn note_value(&mut self, value: &Value) {
        if matches!(value, Value::Built { .. }) {
            self.value = value.clone();
        }
    }
}

/// A question, and the position of its job.
#[derive(Clone)]
pub struct Held {
    pub job: usize,
    pub question: Arc<Mutex<Question>>,
}
