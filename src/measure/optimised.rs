//! A second build at `opt-level = 1`, on which a test can show more cheaply that it passes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Baselines;
use super::trial::{Optimised, Optimiser, WORTH_OPTIMISING};
use crate::build::Builder;
use crate::build::cargo::{Artifacts, Build, Optimising};
use crate::build::instrument::Plan;
use crate::exec::executor::Worker;
use crate::exec::{Isolation, Launch, Room, Runner, Slot, Test, TestId, reading};
use crate::failure::Failure;
use crate::parallel;
use crate::source::DOC;
use crate::source::workspace::{CargoFlags, Targets};

/// How many times as long the workspace's own crates take to compile.
const COST_FACTOR: u32 = 3;
/// The processor time of a typical dependency.
const COST_OF_A_DEPENDENCY: Duration = Duration::from_millis(1_500);

pub struct SecondBuild<'a> {
    pub builder: &'a Builder<'a>,
    pub first: &'a Build<'a>,
    pub plan: &'a Plan,
    pub artifacts: &'a Artifacts,
    pub tests: &'a [Test],
    pub baselines: &'a Baselines,
}

impl SecondBuild<'_> {
    /// The time that it took to compile this target, if a build can leave it out.
    fn time_of_integration(&self, target: &str) -> Option<Duration> {
        let name = target.strip_prefix("test/")?.replace('-', "_");
        self.artifacts.compile_times.get(&name).copied()
    }

    /// Of a build with only the integration tests that `is_built` picks.
    fn cost_of(&self, optimising: Optimising, is_built: impl Fn(&str) -> bool) -> Duration {
        let targets: HashSet<&str> = self.tests.iter().map(|test| &*test.target).collect();
        let left_out = targets.into_iter().filter(|target| !is_built(target));
        let saved = left_out
            .filter_map(|target| self.time_of_integration(target))
            .sum();
        let whole: Duration = self.artifacts.compile_times.values().sum();
        let own = whole.saturating_sub(saved) * COST_FACTOR;
        let is_kept = self.first.optimised(optimising).output().exists();
        match optimising {
            _ if is_kept && self.artifacts.was_fresh => Duration::ZERO,
            Optimising::Everything if !is_kept => {
                own + COST_OF_A_DEPENDENCY * self.artifacts.dependency_count
            }
            _ => own,
        }
    }

    /// The run's flags, with only the targets that hold these tests.
    fn flags_for(&self, tests: &[TestId]) -> CargoFlags {
        let labels = tests
            .iter()
            .map(|id| &*self.tests[id.index()].target)
            .filter(|target| *target != DOC);
        let mut flags = self.first.flags.clone();
        // A command comes only with a run that names no target.
        if !self.first.with_binaries {
            flags.targets = Targets::of_labels(labels);
        }
        flags
    }

    /// `None` unless the test passes on the optimised build, sooner, and reaches the same code.
    fn try_there(
        &self,
        id: TestId,
        launch: &Arc<Launch>,
        worker: &mut Worker,
    ) -> Result<Option<Optimised>> {
        let baseline = &self.baselines.by_test[id.index()];
        let test = Test {
            launch: Arc::clone(launch),
            ..self.tests[id.index()].clone()
        };
        let mut conditions = self.builder.running.support.unchanged(Isolation::Any);
        conditions.limits.time = 2 * baseline.duration + Duration::from_secs(1);
        let run = worker.run(&test, &conditions)?;
        let was_reached = |(slot, _): &(Slot, u32)| self.baselines.reaches(id, *slot);
        let is_fit = reading::passed(baseline.pass_rule, &run)
            && run.hits.len() == baseline.breadth
            && run.hits.iter().all(was_reached);
        Ok(is_fit.then(|| Optimised {
            launch: test.launch,
            duration: run.duration.min(baseline.duration),
        }))
    }
}

impl Optimiser<Worker> for SecondBuild<'_> {
    /// The workspace's own crates come first. They cost less, and often that is where the time goes.
    fn offers(&self) -> Vec<(Optimising, Duration)> {
        let [members, everything] = [Optimising::Members, Optimising::Everything]
            .map(|it| (it, self.cost_of(it, |_| false)));
        if self.artifacts.is_optimised {
            Vec::new()
        } else if everything.1 <= members.1 {
            vec![everything]
        } else {
            vec![members, everything]
        }
    }

    /// A crate may have hundreds of executables, with its slow tests in a few.
    fn narrow(&self, optimising: Optimising, left: &mut HashMap<TestId, Duration>) -> Duration {
        let target = |id: &TestId| &*self.tests[id.index()].target;
        let mut by_target = HashMap::<&str, Duration>::new();
        for (id, time) in left.iter() {
            *by_target.entry(target(id)).or_default() += *time;
        }
        by_target.retain(|target, time| {
            let cost = self.time_of_integration(target).unwrap_or_default() * COST_FACTOR;
            self.first.with_binaries || *time > cost * WORTH_OPTIMISING
        });
        left.retain(|id, _| by_target.contains_key(target(id)));
        self.cost_of(optimising, |target| by_target.contains_key(target))
    }

    fn build(
        &self,
        optimising: Optimising,
        tests: &[TestId],
        workers: &mut [Worker],
    ) -> Result<HashMap<TestId, Optimised>> {
        self.builder.events.enter("optimise");
        self.builder.events.status(
            "Optimising",
            match optimising {
                Optimising::Members => "your own crates, so that the remaining tests run faster",
                Optimising::Everything => "all crates, so that the remaining tests run faster",
            },
        );
        let flags = self.flags_for(tests);
        let build = Build {
            flags: &flags,
            ..self.first.optimised(optimising)
        };
        let launches = match self.builder.launches_of(&build, self.plan, None, workers) {
            // Cargo may refuse a target by name that it passes over otherwise. The run can do without this build.
            Err(error) if !Failure::is_interrupt(&error) => HashMap::new(),
            other => other?,
        };
        let is_plain = |id: &&TestId| {
            let (test, baseline) = (&self.tests[id.index()], &self.baselines.by_test[id.index()]);
            test.room == Room::Usual && !test.uses_services && !baseline.is_of_group
        };
        let chosen = tests
            .iter()
            .filter(is_plain)
            .filter_map(|id| Some((*id, launches.get(&self.tests[id.index()].key())?)));
        let tried = parallel::map(workers, &Vec::from_iter(chosen), |worker, (id, launch)| {
            Ok(self
                .try_there(*id, launch, worker)?
                .map(|optimised| (*id, optimised)))
        });
        self.builder.events.enter("trials");
        tried.into_iter().filter_map(Result::transpose).collect()
    }
}
