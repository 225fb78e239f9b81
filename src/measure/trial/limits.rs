//! The limits of a trial, from what the same test needed unchanged.

use std::time::Duration;

use crate::exec::{Ending, FailureKind, Limits, Run, RunSupport, Value};
use crate::measure::baseline::Baseline;
use crate::runtime::protocol::MOST_COUNTED;

const MIB: u64 = 1 << 20;

/// What one or more tests needed unchanged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub time: Duration,
    pub processor_time: Duration,
    /// How long it may keep other tests from a processor. Past that it sleeps, or most likely hangs.
    pub busy: Duration,
    pub memory: u64,
    pub stored: u64,
    pub tasks: Option<u64>,
    /// Of the switch. `None` if there were too many to count.
    pub hits: Option<u32>,
}

impl Needs {
    pub fn of(baseline: &Baseline, hits: u32) -> Needs {
        let sleeps = !baseline.processor_time.is_zero()
            && baseline.duration > 4 * baseline.processor_time + ms(50);
        Needs {
            busy: if sleeps {
                2 * baseline.processor_time
            } else {
                3 * baseline.duration + ms(300)
            },
            time: baseline.duration,
            // A test that spins until a deadline uses more of the processor when it can get more.
            processor_time: baseline.processor_time.max(baseline.duration),
            memory: baseline.peak_memory,
            stored: baseline.peak_stored,
            tasks: baseline.tasks,
            hits: (hits < MOST_COUNTED).then_some(hits),
        }
    }

    /// For both, in one process.
    pub fn and(self, other: Needs) -> Needs {
        Needs {
            time: self.time + other.time,
            busy: self.busy + other.busy,
            processor_time: self.processor_time + other.processor_time,
            memory: self.memory.max(other.memory),
            stored: self.stored + other.stored,
            tasks: self.tasks.max(other.tasks),
            hits: self.hits.zip(other.hits).map(|(a, b)| a.saturating_add(b)),
        }
    }
}

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// For the search, where only a prompt and ordinary failure is news. A test that meets these is put off, not judged.
pub fn hasty(needs: Needs, user: &RunSupport) -> Limits {
    let tight = tight(needs, user);
    Limits {
        time: tight.time.min(3 * needs.time + ms(300)),
        processor_time: Some(2 * needs.processor_time + ms(20)),
        stillness: Some(3 * needs.time + ms(100)),
        hits: tight.hits.map(|(most, _)| (most, Duration::ZERO)),
        ..tight
    }
}

/// For a first run that counts. They are tight, so that a runaway costs little.
pub fn tight(needs: Needs, user: &RunSupport) -> Limits {
    if user.timeout.is_some() {
        return wide(needs, user);
    }
    Limits {
        time: 3 * needs.time + ms(1_000),
        processor_time: Some(3 * needs.processor_time + ms(200)),
        stillness: Some(3 * needs.time + ms(300)),
        memory: Some(user.memory_limit.unwrap_or(2 * needs.memory + 256 * MIB)),
        // A chunk size of 1 multiplies the hits too, and may still pass: so time must also have gone by.
        hits: needs.hits.map(|hits| {
            (
                hits.saturating_mul(100).saturating_add(1_000),
                (10 * needs.time).max(ms(50)),
            )
        }),
        stored: Some(2 * needs.stored + 256 * MIB),
        tasks: needs.tasks.map(|tasks| 2 * tasks + 200),
        ..Limits::default()
    }
}

/// For the run that confirms.
pub fn wide(needs: Needs, user: &RunSupport) -> Limits {
    let memory = Some(user.memory_limit.unwrap_or(4 * needs.memory + 1024 * MIB));
    // A user who sets the clock has said how long a test may go on.
    if let Some(time) = user.timeout {
        return Limits {
            time,
            memory,
            ..Limits::default()
        };
    }
    let most = |hits: u32| {
        hits.saturating_mul(10_000)
            .min(1_000_000)
            .max(hits.saturating_mul(200))
            .saturating_add(100_000)
    };
    Limits {
        time: 10 * needs.time + ms(5_000),
        processor_time: Some(10 * needs.processor_time + ms(1_000)),
        stillness: Some(10 * needs.time + ms(2_000)),
        memory,
        hits: needs
            .hits
            .map(|hits| (most(hits), (30 * needs.time).max(ms(250)))),
        stored: Some(4 * needs.stored + 1024 * MIB),
        tasks: needs.tasks.map(|tasks| 4 * tasks + 400),
        ..Limits::default()
    }
}

/// For the run that confirms a hang. If only `checked` or `partly-checked` hangs on it, it gets less time to spin.
pub fn confirming(needs: Needs, user: &RunSupport, impact: Impact) -> Limits {
    match impact {
        Impact::TheRatio => wide(needs, user),
        Impact::CheckedEitherWay => Limits {
            processor_time: tight(needs, user).processor_time,
            ..wide(needs, user)
        },
    }
}

/// Whether a run that met the hit limit is so far past it that a wider one would tell no more. Meeting it is enough
/// if the function counts as checked either way.
///
/// Not if the value could be a small step size, and not if the test was kept waiting for a processor, since another
/// of its threads may have been too.
pub fn is_plainly_endless(run: &Run, needs: Needs, impact: Impact) -> bool {
    let is_number = matches!(&run.value, Value::Built { description, .. } if description == "0" || description.contains('1'));
    let is_far_past = |hits: u32| {
        run.hits
            .iter()
            .any(|(_, count)| *count > hits.saturating_mul(1_000).saturating_add(10_000))
    };
    run.ending == Ending::Limit(FailureKind::HitLimit)
        && (impact == Impact::CheckedEitherWay || needs.hits.is_some_and(is_far_past))
        && run.usage.processor_time > run.duration * 2 / 3
        && matches!(run.value, Value::Built { .. })
        && !is_number
}

/// What hangs on one replacement.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Impact {
    TheRatio,
    /// The function's other replacement was noticed.
    CheckedEitherWay,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_widen_from_the_search_to_the_confirmation_unless_the_user_sets_the_clock() {
        let baseline = Baseline {
            duration: ms(100),
            processor_time: ms(80),
            peak_memory: MIB,
            ..Baseline::default()
        };
        let needs = Needs::of(&baseline, 2).and(Needs::of(&baseline, 3));
        assert_eq!(
            (needs.time, needs.memory, needs.hits),
            (ms(200), MIB, Some(5))
        );
        assert_eq!(Needs::of(&baseline, MOST_COUNTED).hits, None);
        let times = |user: &RunSupport| [hasty, tight, wide].map(|limits| limits(needs, user).time);
        assert_eq!(
            times(&RunSupport::default()),
            [ms(900), ms(1_600), ms(7_000)]
        );
        let user = RunSupport {
            timeout: Some(ms(60_000)),
            ..RunSupport::default()
        };
        assert_eq!(
            (times(&user), tight(needs, &user).hits),
            ([ms(900), ms(60_000), ms(60_000)], None)
        );
    }
}
