//! Spots the executables whose tests share a slow set-up, which `cargo test` pays once and a process for each test
//! would pay every time. Their tests are run together, so all that is known is what they reach between them.

use std::time::Duration;

use anyhow::Result;

use super::Baseline;
use super::record::Hits;
use crate::exec::reading::{self, Together};
use crate::exec::{Isolation, MOST_NAME_BYTES, Run, RunSupport, Runner, Test};

/// With fewer tests or a quicker set-up, knowing what each test reaches is worth its cost.
const FEWEST_TESTS: usize = 12;
const SLOW_SET_UP: Duration = Duration::from_millis(150);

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
    if !alone
        .iter()
        .all(|baseline| baseline.is_sound() && baseline.duration >= SLOW_SET_UP)
    {
        return Ok(None);
    }
    let mut run_together = |chosen: &[usize]| -> Result<Option<Run>> {
        let names: Vec<&str> = chosen.iter().map(|at| tests[*at].name.as_str()).collect();
        let run = runner.run(
            &tests[group[0]].together(names.iter().copied()),
            &support.unchanged(Isolation::Any),
        )?;
        Ok((reading::together(&names, &run) == Together::Finished(Vec::new())).then_some(run))
    };
    let apart: Duration = alone.iter().map(|baseline| baseline.duration).sum();
    if run_together(&sample(group))?.is_none_or(|run| run.duration > apart / 2) {
        return Ok(None);
    }
    Ok(run_together(group)?.map(|run| {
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
