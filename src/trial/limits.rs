//! The limits of a trial, from what the same test needed unchanged.

use std::time::Duration;

use crate::coverage::Baseline;
use crate::lab::Settings;
use crate::process::Limits;

const MIB: u64 = 1 << 20;

/// For a first run. They are tight, so that a runaway costs little. `hits` is the unchanged count.
pub fn tight(baseline: &Baseline, hits: u32, user: &Settings) -> Limits {
    let time = baseline.duration;
    Limits {
        time: user.timeout.unwrap_or(3 * time + Duration::from_secs(1)),
        memory: Some(user.memory_limit.unwrap_or(2 * baseline.peak_memory + 256 * MIB)),
        // A chunk size of 1 multiplies the hits too, and may still pass: so time must also have gone by.
        hits: Some((hits.saturating_mul(100).saturating_add(1_000), (10 * time).max(Duration::from_millis(50)))),
    }
}

/// For the run that confirms. `time` is the longest that the test has just taken unchanged, so the
/// limits grow with the machine's load.
pub fn wide(baseline: &Baseline, hits: u32, time: Duration, user: &Settings) -> Limits {
    Limits {
        time: user.timeout.unwrap_or(10 * time + Duration::from_secs(5)),
        memory: Some(user.memory_limit.unwrap_or(4 * baseline.peak_memory + 1024 * MIB)),
        hits: Some((hits.saturating_mul(10_000).saturating_add(100_000), (30 * time).max(Duration::from_millis(250)))),
    }
}
