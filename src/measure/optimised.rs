//! A second build at `opt-level = 1`, on which a test can show more cheaply that it passes.

use crate::exec::Runner;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Baselines;
use super::trial::{Optimised, Optimiser};
use crate::build::Builder;
use crate::build::cargo::{Artifacts, Build, Optimising};
use crate::build::instrument::Plan;
use crate::exec::executor::Worker;
use crate::exec::{Isolation, Launch, Room, Slot, Test, TestId, reading};
use crate::parallel;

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
    fn cost_of(&self, optimising: Optimising) -> Duration {
        let is_kept = self.first.optimised(optimising).output().exists();
        let own = self.artifacts.compile_time * COST_FACTOR;
        match optimising {
            _ if is_kept && self.artifacts.was_fresh => Duration::ZERO,
            Optimising::Everything if !is_kept => {
                own + COST_OF_A_DEPENDENCY * self.artifacts.dependencies
            }
            _ => own,
        }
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
        let [members, everything] =
            [Optimising::Members, Optimising::Everything].map(|it| (it, self.cost_of(it)));
        if self.artifacts.is_optimised {
            Vec::new()
        } else if everything.1 <= members.1 {
            vec![everything]
        } else {
            vec![members, everything]
        }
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
        let launches = self.builder.launches_of(
            &self.first.optimised(optimising),
            self.plan,
            None,
            workers,
        )?;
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
