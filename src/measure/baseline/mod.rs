//! Runs each test unchanged, to learn what it reaches and whether it can give evidence.

mod examine;
mod in_order;
mod record;
mod shared_set_up;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use crate::build::cargo::Build;
use crate::build::instrument::Plan;
use crate::build::{Builder, Built};
use crate::events::Events;
use crate::exec::executor::{Executor, Worker};
use crate::exec::{Isolation, RunSupport, Runner, Slot, Test, TestId};
use crate::failure::Failure;
use crate::parallel::{self, locked};
use crate::source::scan::SourceFile;
use crate::words::counted;
use examine::{Examiner, PrepareCopy};

pub use record::{Baseline, BaselineStatus, Baselines, Hits};

/// Whether tests that share a slow set-up may be measured as one.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    WhereItPays,
    Never,
}

/// Runs each test of a build unchanged, but for those whose run is `known`. `built` is what `build` made of the plan.
pub fn run_unchanged(
    builder: &Builder,
    build: &Build,
    plan: &Plan,
    built: &mut Built,
    grouping: Grouping,
    known: BTreeMap<usize, (Baseline, Hits)>,
) -> Result<Baselines> {
    builder.events.enter("baseline");
    let Built {
        suite,
        executor,
        workers,
        artifacts,
    } = built;
    let inventory = &builder.project.inventory;
    // Rustdoc does not say which variables a doctest reads.
    let knows_its_path =
        artifacts.knows_its_path || inventory.files.iter().any(SourceFile::names_package_folder);
    let mut prepare_copy = |tests: &mut [Test], worker: &mut Worker| {
        if knows_its_path && !build.is_for_copy {
            builder.build_for_copy(build, plan, executor, tests, worker)
        } else {
            executor.make_copy(None)
        }
    };
    let count = suite.tests.len() - known.len();
    if count > 0 {
        let what = format!("{} unchanged", counted(count, "test"));
        builder.events.start("Running", what, count);
    }
    let measured = first_runs(
        &suite.tests,
        known,
        &executor.support,
        workers,
        grouping,
        builder.events,
    )?;
    let baselines = examined(
        &mut suite.tests,
        measured,
        executor,
        workers,
        &mut prepare_copy,
        builder.events,
    )?;
    let runner = &builder.toolchain.runner;
    if baselines.reach.is_empty() && !artifacts.compiled.is_empty() && !runner.is_empty() {
        let text = format!(
            "the tests that ran through the runner `{}` left no record of what they ran\n\
             help: they write it to a file under `target/discover`, so the tests must run on this machine and see that folder",
            runner.join(" ")
        );
        return Err(Failure::NothingMeasured(text).into());
    }
    Ok(baselines)
}

/// Also gives each test the room and the turns that its footprint calls for.
fn examined(
    tests: &mut [Test],
    measured: Vec<(Baseline, Hits)>,
    executor: &Executor,
    workers: &mut [Worker],
    prepare_copy: PrepareCopy,
    events: Events,
) -> Result<Baselines> {
    let worker = workers.first_mut().context("there is no worker")?;
    let mut examiner = Examiner {
        tests,
        measured,
        executor,
        worker,
        prepare_copy: Some(prepare_copy),
        events,
    };
    examiner.examine()?;

    let (by_test, hits): (Vec<Baseline>, Vec<Hits>) = examiner.measured.into_iter().unzip();
    let mut reach: HashMap<Slot, Vec<(TestId, u32)>> = HashMap::new();
    for (id, hits) in TestId::over(hits) {
        hits.into_iter()
            .for_each(|(slot, count)| reach.entry(slot).or_default().push((id, count)));
    }
    Ok(Baselines { by_test, reach })
}

fn first_runs(
    tests: &[Test],
    mut measured: BTreeMap<usize, (Baseline, Hits)>,
    support: &RunSupport,
    workers: &mut [Worker],
    grouping: Grouping,
    events: Events,
) -> Result<Vec<(Baseline, Hits)>> {
    // Most tests of one executable have the same footprint, and it is the largest thing that we keep of each.
    let footprints = Mutex::new(HashSet::new());
    let run_alone = |worker: &mut Worker, at: &usize| {
        let run = worker.run(&tests[*at], &support.unchanged(Isolation::Any))?;
        events.advance();
        let (mut baseline, hits) = Baseline::of(&tests[*at], run);
        let mut footprints = locked(&footprints);
        baseline.footprint = footprints
            .get(&baseline.footprint)
            .cloned()
            .unwrap_or(baseline.footprint);
        footprints.insert(Arc::clone(&baseline.footprint));
        Ok((*at, (baseline, hits)))
    };
    let mut groups = if grouping == Grouping::WhereItPays {
        shared_set_up::groups(tests)
    } else {
        Vec::new()
    };
    groups.retain(|group| group.iter().all(|at| !measured.contains_key(at)));
    let samples: Vec<usize> = groups
        .iter()
        .flat_map(|group| shared_set_up::sample(group))
        .collect();
    measured.extend(
        parallel::map(workers, &samples, run_alone)
            .into_iter()
            .collect::<Result<Vec<_>>>()?,
    );
    let shared = parallel::map(workers, &groups, |worker, group| {
        shared_set_up::measure(
            tests,
            group,
            shared_set_up::sample(group).map(|at| &measured[&at].0),
            support,
            worker,
        )
    });
    for (group, shared) in groups.iter().zip(shared) {
        let Some(shared) = shared? else { continue };
        for at in group {
            if measured.insert(*at, shared.clone()).is_none() {
                events.advance();
            }
        }
    }
    let rest: Vec<usize> = (0..tests.len())
        .filter(|at| !measured.contains_key(at))
        .collect();
    measured.extend(
        parallel::map(workers, &rest, run_alone)
            .into_iter()
            .collect::<Result<Vec<_>>>()?,
    );
    Ok(measured.into_values().collect())
}

/// Whether the test passes in a single run.
pub fn passes(support: &RunSupport, runner: &mut dyn Runner, test: &Test) -> Result<bool> {
    let run = runner.run(test, &support.unchanged(Isolation::Alone))?;
    Ok(Baseline::of(test, run).0.status == BaselineStatus::Sound)
}
