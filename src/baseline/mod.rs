//! Suite -> Baselines: runs each test unchanged, to learn what it reaches and whether it can give evidence.

mod in_order;
pub mod reading;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;

use crate::executor::{Executor, Worker};
use crate::model::{
    Confinement, Ending, Events, Facilities, Isolation, PassRule, Run, Runner, Slot, Test, TestId, TestKey, TestStatus,
    counted,
};
use crate::parallel;
use crate::suite::TestArguments;

/// How often a test that failed is run alone before we say what is wrong with it.
const RUNS_ALONE: usize = 4;

#[derive(Debug)]
pub struct Baselines {
    pub by_test: Vec<Baseline>,
    /// The tests that reach each slot, and how often.
    pub reach: HashMap<Slot, Vec<(TestId, u32)>>,
}

#[derive(Debug, Clone)]
pub struct Baseline {
    pub status: BaselineStatus,
    /// The test's own, unless it ends the process itself.
    pub pass_rule: PassRule,
    pub duration: Duration,
    pub peak_memory: u64,
    /// How many slots it reaches.
    pub breadth: usize,
    pub shows_refusal: bool,
    pub passes: u32,
    /// Known only if some test left files behind.
    pub sharing: Option<Sharing>,
    /// It failed beside other tests, and passes alone.
    pub collided: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum BaselineStatus {
    Sound,
    Flaky,
    /// It needs what an earlier test leaves behind.
    NeedsEarlierTest,
    /// It writes where the sandbox does not let it. With its output.
    NeedsWrites(String),
    /// With its output.
    Failing(String),
    /// It fails only in our build. With its output.
    Disturbed(String),
}

/// What a test has in common with others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Private,
    /// A port, or a file outside the copy.
    Shares,
    /// It writes to the copy.
    Litters,
}

type Hits = Vec<(Slot, u32)>;

pub fn measure(
    tests: &[Test],
    arguments: &TestArguments,
    executor: &Executor,
    workers: &mut [Worker],
    events: Events,
) -> Result<Baselines> {
    events.start("Running", format!("{} unchanged", counted(tests.len(), "test")), tests.len());
    executor.clear_litter()?;
    let first = parallel::map(workers, tests, |worker, test| {
        let run = worker.run(test, executor.facilities.unchanged(Isolation::Any, Confinement::Usual))?;
        events.advance();
        Ok(Baseline::of(test, run))
    });
    let mut measured: Vec<(Baseline, Hits)> = first.into_iter().collect::<Result<_>>()?;

    // A test may have passed only on another's litter, and we must know whose litter it is.
    if executor.clear_litter()? {
        let passing: Vec<usize> = (0..tests.len())
            .filter(|at| measured[*at].0.status == BaselineStatus::Sound && !measured[*at].1.is_empty())
            .collect();
        let privacy = parallel::map(workers, &passing, |worker, at| {
            is_private(&executor.facilities, worker, &tests[*at], &measured[*at].0)
        });
        for (at, is_private) in passing.into_iter().zip(privacy) {
            let (baseline, _) = &mut measured[at];
            baseline.sharing = Some(if is_private? { Sharing::Private } else { Sharing::Shares });
        }
    }
    let Some(worker) = workers.first_mut() else { anyhow::bail!("there is no worker") };
    for (test, (baseline, hits)) in tests.iter().zip(&mut measured) {
        if baseline.status != BaselineStatus::Sound || baseline.sharing == Some(Sharing::Shares) {
            examine_alone(executor, worker, test, baseline, hits)?;
        }
    }
    let (mut baselines, hits): (Vec<Baseline>, Vec<Hits>) = measured.into_iter().unzip();
    in_order::find_dependent_tests(tests, &mut baselines, arguments, executor, worker)?;

    let mut reach: HashMap<Slot, Vec<(TestId, u32)>> = HashMap::new();
    for (id, hits) in TestId::over(hits) {
        hits.into_iter().for_each(|(slot, count)| reach.entry(slot).or_default().push((id, count)));
    }
    Ok(Baselines { by_test: baselines, reach })
}

/// Whether the test passes with no right to anything that another could use.
pub fn is_private(facilities: &Facilities, worker: &mut dyn Runner, test: &Test, baseline: &Baseline) -> Result<bool> {
    let mut conditions = facilities.unchanged(Isolation::Any, Confinement::Strict);
    // A client can wait for ever for a server that was refused its port.
    conditions.limits.time = 3 * baseline.duration + Duration::from_secs(1);
    Ok(facilities.can_be_strict && {
        let run = worker.run(test, conditions)?;
        // A test that expects a panic, or only logs an error, can pass on the refusal itself.
        reading::passed(baseline.pass_rule, &run) && !reading::shows_refusal(&run.output)
    })
}

fn examine_alone(
    executor: &Executor,
    worker: &mut Worker,
    test: &Test,
    baseline: &mut Baseline,
    hits: &mut Hits,
) -> Result<()> {
    let failed_before = baseline.status != BaselineStatus::Sound;
    let mut results: Vec<(Baseline, Hits)> = Vec::new();
    let mut litters = false;
    let passes =
        |results: &[(Baseline, Hits)]| results.iter().filter(|(each, _)| each.status == BaselineStatus::Sound).count();
    while results.len() < RUNS_ALONE {
        let run = worker.run(test, executor.facilities.unchanged(Isolation::Alone, Confinement::Usual))?;
        let met_limit = matches!(run.ending, Ending::Limit(_));
        litters |= run.left_files;
        results.push(Baseline::of(test, run));
        let is_mixed = (1..results.len()).contains(&passes(&results));
        if met_limit || is_mixed || !failed_before && passes(&results) > 0 {
            break;
        }
    }
    let (runs, passes) = (results.len(), passes(&results));
    let telling = results.into_iter().max_by_key(|(each, _)| each.status == BaselineStatus::Sound);
    (*baseline, *hits) = telling.unwrap_or_else(|| (baseline.clone(), hits.clone()));
    if passes == runs {
        let sharing = Some(if litters { Sharing::Litters } else { Sharing::Shares });
        *baseline = Baseline { sharing, collided: failed_before, passes: passes as u32, ..baseline.clone() };
    } else if passes > 0 {
        baseline.status = BaselineStatus::Flaky;
    } else if let (BaselineStatus::Failing(output), true) = (baseline.status.clone(), executor.facilities.has_sandbox) {
        let (free, free_hits) =
            Baseline::of(test, worker.run(test, executor.facilities.unchanged(Isolation::Alone, Confinement::None))?);
        if free.status == BaselineStatus::Sound {
            (baseline.status, *hits) = (BaselineStatus::NeedsWrites(output), free_hits);
        }
    }
    Ok(())
}

impl Baselines {
    /// Marks the failing tests that are known to pass in another build. The others fail whatever the code does, and
    /// so can notice nothing: what they reach does not count.
    pub fn blame_our_build(&mut self, tests: &[Test], passing: &HashSet<TestKey>) {
        for (test, baseline) in tests.iter().zip(&mut self.by_test) {
            if let BaselineStatus::Failing(output) = &baseline.status
                && passing.contains(&test.key())
            {
                baseline.status = BaselineStatus::Disturbed(output.clone());
            }
        }
        for reaching in self.reach.values_mut() {
            reaching.retain(|(test, _)| !matches!(self.by_test[test.index()].status, BaselineStatus::Failing(_)));
        }
    }
}

/// Whether the test passes in a single run.
pub fn passes(facilities: &Facilities, runner: &mut dyn Runner, test: &Test) -> Result<bool> {
    let run = runner.run(test, facilities.unchanged(Isolation::Alone, Confinement::Usual))?;
    Ok(Baseline::of(test, run).0.status == BaselineStatus::Sound)
}

impl BaselineStatus {
    pub fn plain(&self) -> TestStatus {
        match self {
            BaselineStatus::Sound => TestStatus::Sound,
            BaselineStatus::Flaky => TestStatus::Flaky,
            BaselineStatus::NeedsEarlierTest => TestStatus::NeedsEarlierTest,
            BaselineStatus::NeedsWrites(_) => TestStatus::Sandbox,
            BaselineStatus::Failing(_) => TestStatus::Failing,
            BaselineStatus::Disturbed(_) => TestStatus::Disturbed,
        }
    }
}

impl Baseline {
    fn of(test: &Test, run: Run) -> (Baseline, Hits) {
        // Under cargo, a test that calls `exit(0)` passes.
        let ends_itself = test.pass_rule == PassRule::Summary
            && run.ending == Ending::Exited(0)
            && !run.output.contains("test result: ");
        let pass_rule = if ends_itself { PassRule::Succeeds } else { test.pass_rule };
        let passed = reading::passed(pass_rule, &run);
        let shows_refusal = reading::shows_refusal(&run.output);
        let status = match &run.ending {
            _ if passed => BaselineStatus::Sound,
            Ending::Limit(cause) => BaselineStatus::Failing(format!(
                "{}\nended by {}; see `--timeout` and `--memory-limit`",
                run.output,
                cause.phrase()
            )),
            _ => BaselineStatus::Failing(run.output),
        };
        let (duration, peak_memory, breadth) = (run.duration, run.usage.peak_memory, run.hits.len());
        (
            Baseline {
                status,
                pass_rule,
                duration,
                peak_memory,
                breadth,
                shows_refusal,
                passes: passed.into(),
                sharing: None,
                collided: false,
            },
            run.hits,
        )
    }
}
