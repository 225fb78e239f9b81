//! Finds the tests that fail alone, but pass when the chosen tests run as `cargo test` runs them.

use std::collections::HashMap;

use anyhow::Result;

use super::BaselineStatus;
use super::examine::Examiner;
use super::record::Hits;
use crate::exec::process::Keep;
use crate::exec::{Isolation, MOST_NAME_BYTES, ONE_THREAD, PassRule, Run, Test, reading};
use crate::runtime::protocol::MOST_COUNTED;
use crate::source::DOC;

#[derive(Clone, Copy, PartialEq)]
enum Threads {
    One,
    Many,
}

impl Examiner<'_, '_> {
    pub(super) fn find_dependent_tests(&mut self) -> Result<()> {
        // In the order of their names first, and then all at once.
        for threads in [Threads::One, Threads::Many] {
            let failing = self.failing();
            let Some(&last) = failing.last() else { break };
            let chosen: Vec<usize> = (0..self.tests.len())
                .filter(|at| *at <= last || self.is_with(*at, last))
                .collect();
            let (steps, runs) = self.run_steps(&chosen, threads)?;
            for at in failing {
                let Some(step) = steps.iter().position(|step| step.contains(&at)) else {
                    continue;
                };
                let (test, run) = (&self.tests[at], &runs[step]);
                let passed = match test.pass_rule {
                    PassRule::Summary => reading::passed_among_others(&test.name, &run.output),
                    rule => reading::passed(rule, run),
                };
                if passed {
                    let others: Vec<usize> = steps[..=step]
                        .iter()
                        .flatten()
                        .copied()
                        .filter(|other| *other != at)
                        .collect();
                    let without = if steps[step].len() > 1 {
                        self.run_steps(&others, threads)?.1.pop()
                    } else {
                        None
                    };
                    let (baseline, hits) = &mut self.measured[at];
                    (baseline.status, *hits) =
                        (BaselineStatus::NeedsEarlierTest, added_hits(run, without));
                }
            }
        }
        Ok(())
    }

    /// Whether two tests can run in one process.
    fn is_with(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.tests[a], &self.tests[b]);
        a.pass_rule == PassRule::Summary && a.launch.command == b.launch.command
    }

    /// Runs these tests by name, so that none that was left out is started. Gives the tests of each process, and its run.
    fn run_steps(
        &mut self,
        chosen: &[usize],
        threads: Threads,
    ) -> Result<(Vec<Vec<usize>>, Vec<Run>)> {
        let is_needed =
            |at: &usize| self.tests[*at].target != DOC || self.measured[*at].0.is_failing();
        let (mut steps, mut bytes) = (Vec::<Vec<usize>>::new(), 0);
        for at in chosen.iter().copied().filter(is_needed) {
            bytes += self.tests[at].name.len() + 1;
            match steps.last_mut() {
                Some(step) if bytes < MOST_NAME_BYTES && self.is_with(step[0], at) => step.push(at),
                _ => {
                    steps.push(vec![at]);
                    bytes = 0;
                }
            }
        }
        let process = |step: &Vec<usize>| {
            let mut test = self.tests[step[0]].clone();
            if test.pass_rule == PassRule::Summary {
                test = test.together(step.iter().map(|at| self.tests[*at].name.as_str()));
                test.arguments
                    .retain(|word| word != ONE_THREAD || threads == Threads::One);
            }
            test
        };
        let processes: Vec<Test> = steps.iter().map(process).collect();
        let support = self.executor.support;
        let room = chosen.iter().map(|at| self.tests[*at].room).max();
        let conditions = support.unchanged(Isolation::Alone);
        let processes: Vec<&Test> = processes.iter().collect();
        Ok((
            steps,
            self.worker.run_in_order(
                &processes,
                room.unwrap_or_default(),
                &conditions,
                Keep::All,
            )?,
        ))
    }
}

/// What one test reaches, from the runs of its process with it and without it.
fn added_hits(with: &Run, without: Option<Run>) -> Hits {
    let others: HashMap<_, _> = without.into_iter().flat_map(|run| run.hits).collect();
    with.hits
        .iter()
        .copied()
        .filter(|(slot, count)| others.get(slot) != Some(count) || *count >= MOST_COUNTED)
        .collect()
}
