//! The limits of a trial, from what the same test needed unchanged.

use std::time::Duration;

use super::tuning::*;
use crate::exec::{Limits, RunSupport, Runaway};
use crate::measure::baseline::Baseline;
use crate::runtime::protocol::MOST_COUNTED;

/// What one or more tests needed unchanged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub time: Duration,
    processor_time: Duration,
    memory: u64,
    stored: u64,
    tasks: Option<u64>,
    /// Of the switch, and of all slots. `None` if there were too many to count.
    hits: Option<u32>,
    work: Option<u32>,
}

impl Needs {
    pub fn of(baseline: &Baseline, hits: u32) -> Needs {
        Needs {
            time: baseline.duration,
            processor_time: baseline.processor_time,
            memory: baseline.peak_memory,
            stored: baseline.peak_stored,
            tasks: baseline.tasks,
            hits: (hits < MOST_COUNTED).then_some(hits),
            work: baseline.work,
        }
    }

    /// For both, in one process.
    pub fn and(self, other: Needs) -> Needs {
        Needs {
            time: self.time + other.time,
            processor_time: self.processor_time + other.processor_time,
            memory: self.memory.max(other.memory),
            stored: self.stored + other.stored,
            tasks: self.tasks.max(other.tasks),
            hits: self.hits.zip(other.hits).map(|(a, b)| a.saturating_add(b)),
            work: None,
        }
    }

    /// On a build where the test takes this share of its time.
    pub fn scaled(self, share: f64) -> Needs {
        Needs {
            time: self.time.mul_f64(share),
            processor_time: self.processor_time.mul_f64(share),
            ..self
        }
    }

    /// Whether the test does so much that neither its calls nor the clock can show a thousand times that.
    pub fn is_beyond_proof(self) -> bool {
        self.work.is_none() && self.endless_time(true).is_none()
    }

    /// For the search, where only a prompt result is news.
    pub fn hasty(self, user: &RunSupport) -> Limits {
        let patient = self.patient(user, true);
        Limits {
            time: patient.time.min(HASTY_TIME.of(self.time)),
            // By the clock, since a test that spins until a deadline takes as much of a processor as it can get.
            processor_time: Some(HASTY_PROCESSOR_TIME.of(self.processor_time.max(self.time))),
            memory: patient.memory.min(Some(HASTY_BYTES.of(self.memory))),
            stored: Some(HASTY_BYTES.of(self.stored)),
            hits: self
                .hits
                .and_then(|hits| HASTY_HITS.of(hits.into()).try_into().ok()),
            runaway: None,
            ..patient
        }
    }

    /// For a run whose limits may count. `is_decisive` says whether a ratio rests on it.
    pub fn patient(self, user: &RunSupport, is_decisive: bool) -> Limits {
        let memory = Some(user.memory_limit.unwrap_or(ENDLESS_BYTES.of(self.memory)));
        let limits = Limits {
            memory,
            ends_at_deadlock: true,
            ..Limits::default()
        };
        // A user who sets the clock has said what failing means.
        if let Some(time) = user.timeout {
            return Limits { time, ..limits };
        }
        let after = self.least_time(is_decisive);
        let [hits, work] = [self.hits, self.work].map(|count| count?.checked_mul(ENDLESS_FACTOR));
        // With a margin, so that a count which is past its limit ends the run before this does.
        let mut processor_time = self
            .endless_time(is_decisive)
            .unwrap_or_default()
            .max(after + after / 8);
        if [hits, work] == [None, None] && self.is_beyond_proof() {
            processor_time = processor_time.min(self.slow_time());
        }
        Limits {
            time: PATIENT_TIME.of(self.time) + processor_time,
            processor_time: Some(processor_time),
            stored: Some(ENDLESS_BYTES.of(self.stored)),
            tasks: self.tasks.map(|tasks| ENDLESS_TASKS.of(tasks)),
            runaway: Some(Runaway {
                after,
                after_sleeping: if is_decisive {
                    PATIENT_TIME.of(self.time)
                } else {
                    after
                },
                hits,
                work,
            }),
            ..limits
        }
    }

    /// The processor time after which we stop waiting for a test that cannot be shown to be endless.
    pub fn slow_time(self) -> Duration {
        SLOW_TIME
            .of(self.processor_time.max(self.time))
            .min(self.least_time(true).max(self.processor_time * 2))
    }

    pub fn least_time(self, is_decisive: bool) -> Duration {
        let Allowance(factor, least) = if is_decisive {
            ENDLESS_TIME
        } else {
            ENDLESS_TIME_OF_SECOND
        };
        least.max(self.time * factor)
    }

    /// The processor time after which the test counts as endless. `None` if we would not wait so long.
    pub fn endless_time(self, is_decisive: bool) -> Option<Duration> {
        let time = self.processor_time.saturating_sub(START_UP) * ENDLESS_FACTOR;
        (time <= LONGEST_PROOF).then(|| time.max(self.least_time(is_decisive)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(milliseconds: u64, work: Option<u32>) -> Needs {
        let time = Duration::from_millis(milliseconds);
        let baseline = Baseline {
            duration: time,
            processor_time: time,
            peak_memory: 1 << 20,
            work,
            ..Baseline::default()
        };
        Needs::of(&baseline, work.unwrap_or(MOST_COUNTED))
    }

    #[test]
    fn a_search_is_limited_by_what_its_tests_needed_together() {
        let limits = needs(10, Some(2))
            .and(needs(30, Some(3)))
            .scaled(0.5)
            .hasty(&RunSupport::default());
        assert_eq!(
            (limits.time, limits.processor_time),
            (Duration::from_millis(460), Some(Duration::from_millis(60)))
        );
        assert_eq!((limits.hits, limits.memory), (Some(1_500), Some(258 << 20)));
    }

    #[test]
    fn a_long_test_that_cannot_be_shown_to_be_endless_is_not_waited_for_ten_times_over() {
        let allowed = |work| {
            needs(2_000, work)
                .patient(&RunSupport::default(), true)
                .processor_time
                .unwrap()
        };
        assert_eq!(allowed(None), Duration::from_secs(9));
        assert!(allowed(Some(5)) > Duration::from_secs(20));
        assert!(!needs(5, None).is_beyond_proof());
    }
}
