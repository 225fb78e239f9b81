//! Spots the executables whose tests share a slow set-up, which `cargo test` pays once and a process for each test
//! would pay every time. Their tests are run together, so all that is known is what they reach between them.

use std::time::Duration;

use anyhow::Result;

use super::Baseline;
use super::record::Hits;
use crate::exec::reading::{self, Together};
use crate::exec::{Isolation, MOST_NAME_BYTES, Run, RunSupport, Runner, Test};

/// With fewer tests, or less time lost to the set-up in all, knowing what each test reaches is worth its cost.
const FEWEST_TESTS: usize = 12;
const SLOW_SET_UP: Duration = Duration::from_millis(150);
/// A set-up this brief still adds up over many tests. It is processor time, since on a busy machine any process can take
/// this long by the clock.
const BRIEF_SET_UP: Duration = Duration::from_millis(40);

/// The positions of the tests that could run together: those of one executable and one type.
pub fn groups(tests: &[Test]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, test) in tests.iter().enumerate() {
        let fits = |group: &&mut Vec<usize>| {
            tests[group[0]].shares_executable(test) && tests[group[0]].test_type == test.test_type
        };
        match groups.iter_mut().rev().take(8).find(fits) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    let fits_a_line = |group: &[usize]| {
        group
            .iter()
            .map(|at| tests[*at].name.len() + 1)
            .sum::<usize>()
            < MOST_NAME_BYTES
    };
    groups
        .into_iter()
        .filter(|group| group.len() >= FEWEST_TESTS && fits_a_line(group))
        .collect()
}

/// The tests to run alone first.
pub fn sample(group: &[usize]) -> [usize; 3] {
    [0, group.len() / 2, group.len() - 1].map(|at| group[at])
}

/// The baseline of every test in the group, if the sample's own show a shared set-up and all pass together.
pub fn measure(
    tests: &[Test],
    group: &[usize],
    alone: [&Baseline; 3],
    support: &RunSupport,
    runner: &mut dyn Runner,
) -> Result<Option<(Baseline, Hits)>> {
    let Some(longest) = longest_together(alone, group.len()) else {
        return Ok(None);
    };
    let mut run_together = |chosen: &[usize]| -> Result<Option<Run>> {
        let names: Vec<&str> = chosen.iter().map(|at| tests[*at].name.as_str()).collect();
        let run = runner.run(
            &tests[group[0]].together(names.iter().copied()),
            &support.unchanged(Isolation::Any),
        )?;
        Ok((reading::together(&names, &run) == Together::Finished(Vec::new())).then_some(run))
    };
    if run_together(&sample(group))?.is_none_or(|run| run.duration > time_apart(alone) / 2) {
        return Ok(None);
    }
    let whole = run_together(group)?.filter(|run| run.duration <= longest);
    Ok(whole.map(|run| {
        let (duration, processor_time, peak_memory) = (
            run.duration,
            run.usage.processor_time,
            run.usage.peak_memory,
        );
        let whole = Baseline {
            duration,
            processor_time,
            peak_memory,
            breadth: run.hits.len(),
            passes: 0,
            work: None,
            is_of_group: true,
            footprint: run.footprint.into(),
            peak_stored: run.usage.peak_stored,
            tasks: run.usage.tasks,
            has_panicked: true,
            ..alone[0].clone()
        };
        (whole, run.hits)
    }))
}

/// How long a group of `count` tests may take together, and still be worth keeping together. `None` if the sample's own
/// runs rule out a set-up that is worth sharing.
fn longest_together(alone: [&Baseline; 3], count: usize) -> Option<Duration> {
    if !alone.iter().all(|it| it.is_sound()) {
        return None;
    }
    if alone.iter().all(|it| it.duration >= SLOW_SET_UP) {
        return Some(Duration::MAX);
    }
    let set_up = alone.iter().map(|it| it.processor_time).min()?;
    let adds_up = set_up.mul_f64(count as f64) >= SLOW_SET_UP.mul_f64(FEWEST_TESTS as f64);
    // Every trial may run the whole group, so a brief set-up pays only if the tests do little else.
    (set_up >= BRIEF_SET_UP && adds_up).then(|| time_apart(alone))
}

fn time_apart(alone: [&Baseline; 3]) -> Duration {
    alone.iter().map(|baseline| baseline.duration).sum()
}

#[cfg(test)]
#[test]
fn a_brief_set_up_is_shared_only_if_it_adds_up_and_the_group_is_quick() {
    let of = |clock, processor, count| {
        let baseline = Baseline {
            duration: Duration::from_millis(clock),
            processor_time: Duration::from_millis(processor),
            ..Baseline::default()
        };
        longest_together([&baseline; 3], count)
    };
    assert_eq!(of(150, 1, 12), Some(Duration::MAX));
    assert_eq!(of(110, 100, 60), Some(Duration::from_millis(330)));
    assert_eq!(of(110, 100, 12), None);
    assert_eq!(of(110, 2, 5_000), None);
}
