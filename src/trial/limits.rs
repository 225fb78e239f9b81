//! The limits of a trial, from what the same test needed unchanged.

use std::time::Duration;

use crate::baseline::Baseline;
use crate::model::Cause;
use crate::model::Facilities;
use crate::model::{Ending, Limits, Run, Value};

const MIB: u64 = 1 << 20;

/// For a first run. They are tight, so that a runaway costs little. `hits` is the unchanged count.
pub fn tight(baseline: &Baseline, hits: u32, user: &Facilities) -> Limits {
    let time = baseline.duration;
    if user.timeout.is_some() {
        return wide(baseline, hits, time, user);
    }
    Limits {
        time: 3 * time + Duration::from_secs(1),
        memory: Some(user.memory_limit.unwrap_or(2 * baseline.peak_memory + 256 * MIB)),
        // A chunk size of 1 multiplies the hits too, and may still pass: so time must also have gone by.
        hits: Some((hits.saturating_mul(100).saturating_add(1_000), (10 * time).max(Duration::from_millis(50)))),
        is_hasty: false,
    }
}

/// For the run that confirms. `time` is the longest that the test has just taken unchanged, so the
/// limits grow with the machine's load.
pub fn wide(baseline: &Baseline, hits: u32, time: Duration, user: &Facilities) -> Limits {
    let most_hits = hits.saturating_mul(10_000).min(1_000_000).max(hits.saturating_mul(200)).saturating_add(100_000);
    Limits {
        time: user.timeout.unwrap_or(10 * time + Duration::from_secs(5)),
        memory: Some(user.memory_limit.unwrap_or(4 * baseline.peak_memory + 1024 * MIB)),
        // A user who sets the clock has said how long a test may go on.
        hits: user.timeout.is_none().then(|| (most_hits, (30 * time).max(Duration::from_millis(250)))),
        is_hasty: false,
    }
}

/// For a run in which only a prompt and ordinary failure would be news.
pub fn hasty(baseline: &Baseline, hits: u32, user: &Facilities) -> Limits {
    Limits { time: 3 * baseline.duration + Duration::from_millis(100), is_hasty: true, ..tight(baseline, hits, user) }
}

/// Whether a run that met the hit limit is so far past it that a wider one would tell no more. Meeting it
/// is enough if the function counts as checked either way.
///
/// Not if the value could be a small step size, and not if the test was kept waiting for
/// a processor, since another of its threads may have been too.
pub fn is_plainly_endless(run: &Run, hits: u32, is_checked: bool) -> bool {
    let is_number =
        matches!(&run.value, Value::Built { description, .. } if description == "0" || description.contains('1'));
    run.ending == Ending::Limit(Cause::HitLimit)
        && (is_checked || run.hits.iter().any(|(_, count)| *count > hits.saturating_mul(1_000).saturating_add(10_000)))
        && run.usage.processor_time > run.duration * 2 / 3
        && matches!(run.value, Value::Built { .. })
        && !is_number
}
