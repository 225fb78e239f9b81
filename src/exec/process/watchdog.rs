//! Holds a running test against its limits.

use std::time::Duration;

use super::board::Progress;

use crate::exec::{Ending, FailureKind, Limits};

/// What the system says of a test and all that it has started.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reading {
    pub resident_bytes: u64,
    /// The resident bytes of the build tools, if those are counted apart.
    pub spared_bytes: u64,
    pub stored_bytes: u64,
    pub tasks: u64,
    pub processor_time: Duration,
    pub waiting: Waiting,
    /// How often its threads have been given a processor.
    pub wake_ups: u64,
}

/// What its threads are doing, by the busiest of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Waiting {
    /// For a lock or a child, with no time-out. Only another of its threads could end that.
    ForEachOther,
    /// For a pipe or a socket, with no time-out.
    ForInput,
    /// For a time-out or a timer, or in a call that we do not know.
    ForTime,
    /// It runs, or we cannot tell.
    #[default]
    No,
}

/// How long all threads must wait for each other, with none woken, before we call it a deadlock.
const DEADLOCK_AFTER: Duration = Duration::from_millis(250);
/// The same where one waits for input, which a program outside the test might still send.
const STARVED_AFTER: Duration = Duration::from_secs(2);
/// A test that has one part in this many of its limit, and still grows, is taken to be filling the memory.
const FILLING_SHARE: u64 = 16;
/// What a test may use of a processor between two readings, and still count as asleep.
const SLEEPERS_TIME: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Watchdog {
    pub peak_memory: u64,
    pub peak_stored: u64,
    /// Since when it has been waiting, and its wake-ups then.
    still_since: Option<(Duration, u64)>,
    last: Reading,
    pub is_asleep: bool,
}

impl Watchdog {
    pub fn processor_time(&self) -> Duration {
        self.last.processor_time
    }

    /// Why it must be ended, if it must.
    pub fn check(
        &mut self,
        limits: &Limits,
        elapsed: Duration,
        progress: Progress,
        reading: Reading,
    ) -> Option<Ending> {
        self.peak_memory = self.peak_memory.max(reading.resident_bytes);
        self.peak_stored = self.peak_stored.max(reading.stored_bytes);
        let last = std::mem::replace(&mut self.last, reading);
        self.is_asleep = last.waiting.max(reading.waiting) != Waiting::No
            && reading.processor_time <= last.processor_time + SLEEPERS_TIME;
        if self.is_deadlocked(elapsed, &reading) && limits.ends_at_deadlock {
            return Some(Ending::Deadlock);
        }
        let has_run_away = limits.runaway.is_some_and(|runaway| {
            let is_past = runaway.hits.is_some_and(|most| progress.hits > most)
                || runaway.work.is_some_and(|most| progress.work > most);
            // Only Linux tells us how much a running test has worked.
            let is_busy = !cfg!(target_os = "linux") || reading.processor_time > runaway.after / 4;
            is_past
                && elapsed
                    > if is_busy {
                        runaway.after
                    } else {
                        runaway.after_sleeping
                    }
        });
        // A test that fills the memory is about to meet a limit that counts, so it is worth the wait.
        let is_filling = limits.runaway.is_some()
            && reading.resident_bytes > last.resident_bytes
            && limits
                .memory
                .is_some_and(|most| reading.resident_bytes > most / FILLING_SHARE);
        let exceeded = [
            (
                FailureKind::WriteLimit,
                limits
                    .stored
                    .is_some_and(|most| reading.stored_bytes > most),
            ),
            (
                FailureKind::TaskLimit,
                limits.tasks.is_some_and(|most| reading.tasks > most),
            ),
            (
                FailureKind::MemoryLimit,
                limits.memory.is_some_and(|most| self.peak_memory > most),
            ),
            (FailureKind::HitLimit, has_run_away),
            (
                FailureKind::Timeout,
                limits
                    .processor_time
                    .is_some_and(|most| reading.processor_time > most && !is_filling),
            ),
            (FailureKind::Timeout, elapsed > limits.time),
        ];
        exceeded
            .into_iter()
            .find_map(|(cause, is_exceeded)| is_exceeded.then_some(Ending::Limit(cause)))
    }

    fn is_deadlocked(&mut self, elapsed: Duration, reading: &Reading) -> bool {
        let unwoken = self
            .still_since
            .filter(|(_, wake_ups)| *wake_ups == reading.wake_ups);
        self.still_since = (reading.waiting < Waiting::ForTime)
            .then(|| unwoken.unwrap_or((elapsed, reading.wake_ups)));
        let longest = if reading.waiting == Waiting::ForEachOther {
            DEADLOCK_AFTER
        } else {
            STARVED_AFTER
        };
        self.still_since
            .is_some_and(|(since, _)| elapsed - since > longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first tenth of a second in which a limit is met.
    fn ends_at(reading: impl Fn(u32) -> Reading) -> u32 {
        let second = Duration::from_secs(1);
        let limits = Limits {
            time: 5 * second,
            processor_time: Some(second),
            ends_at_deadlock: true,
            ..Limits::default()
        };
        let mut watchdog = Watchdog::default();
        (0..)
            .find(|tick| {
                watchdog
                    .check(
                        &limits,
                        second * *tick / 10,
                        Progress::default(),
                        reading(*tick),
                    )
                    .is_some()
            })
            .unwrap()
    }

    #[test]
    fn a_spin_or_a_deadlock_ends_long_before_the_clock_and_a_sleep_does_not() {
        let waiting = |waiting| {
            move |_| Reading {
                waiting,
                ..Reading::default()
            }
        };
        assert_eq!(
            [Waiting::ForEachOther, Waiting::ForInput, Waiting::No]
                .map(|how| ends_at(waiting(how))),
            [3, 21, 51]
        );
        assert_eq!(
            ends_at(|tick| Reading {
                processor_time: Duration::from_millis(100) * tick,
                ..Reading::default()
            }),
            11
        );
        assert_eq!(
            ends_at(|tick| Reading {
                wake_ups: tick.into(),
                ..waiting(Waiting::ForEachOther)(tick)
            }),
            51
        );
    }
}
