//! Holds a running test against its limits.

use std::time::Duration;

use crate::exec::{FailureKind, Limits};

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
    /// It runs, or sleeps for a set time, or we cannot tell.
    #[default]
    No,
}

/// A signal or a timer could still wake it, so even a deadlock gets this share of the limit on stillness.
const DEADLOCK_SHARE: u32 = 8;

#[derive(Default)]
pub struct Watchdog {
    pub peak_memory: u64,
    pub peak_stored: u64,
    /// Since when it has been waiting, and its wake-ups then.
    still_since: Option<(Duration, u64)>,
}

impl Watchdog {
    /// The limit that it is past, if any. `hits` are those of its busiest switch.
    pub fn check(
        &mut self,
        limits: &Limits,
        elapsed: Duration,
        hits: u32,
        reading: Reading,
    ) -> Option<FailureKind> {
        self.peak_memory = self.peak_memory.max(reading.resident_bytes);
        self.peak_stored = self.peak_stored.max(reading.stored_bytes);
        let unwoken = self
            .still_since
            .filter(|(_, wake_ups)| *wake_ups == reading.wake_ups);
        self.still_since = (reading.waiting != Waiting::No)
            .then(|| unwoken.unwrap_or((elapsed, reading.wake_ups)));
        let weight = if reading.waiting == Waiting::ForEachOther {
            DEADLOCK_SHARE
        } else {
            1
        };
        let still_for = self
            .still_since
            .map_or(Duration::ZERO, |(since, _)| (elapsed - since) * weight);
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
            (
                FailureKind::HitLimit,
                limits
                    .hits
                    .is_some_and(|(most, grace)| hits > most && elapsed > grace),
            ),
            (
                FailureKind::Timeout,
                limits
                    .processor_time
                    .is_some_and(|most| reading.processor_time > most),
            ),
            (
                FailureKind::Timeout,
                limits.stillness.is_some_and(|most| still_for > most),
            ),
            (FailureKind::Timeout, elapsed > limits.time),
        ];
        exceeded
            .into_iter()
            .find_map(|(cause, is_exceeded)| is_exceeded.then_some(cause))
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
            stillness: Some(2 * second),
            ..Limits::default()
        };
        let mut watchdog = Watchdog::default();
        (0..)
            .find(|tick| {
                watchdog
                    .check(&limits, second * *tick / 10, 0, reading(*tick))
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
