//! Suite -> Baselines: runs each test unchanged, to learn what it reaches and whether it can give evidence.

mod examine;
mod in_order;
pub mod reading;
mod shared_set_up;
mod written;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::executor::{Executor, Worker};
use crate::model::{
    Confinement, Ending, Events, Facilities, Isolation, PassRule, Run, Runner, Slot, Test, TestId, TestKey, TestStatus,
    counted,
};
use crate::parallel;
use crate::scan::Inventory;
use examine::Examiner;

#[derive(Debug)]
pub struct Baselines {
    pub by_test: Vec<Baseline>,
    /// The tests that reach each slot, and how often.
    pub reach: HashMap<Slot, Vec<(TestId, u32)>>,
}

#[derive(Debug, Clone, Default)]
pub struct Baseline {
    pub status: BaselineStatus,
    /// The test's own, unless it ends the process itself.
    pub pass_rule: PassRule,
    /// Whether this, and its reach, are those of all the tests that share its set-up.
    pub is_of_group: bool,
    pub duration: Duration,
    pub processor_time: Duration,
    pub peak_memory: u64,
    /// How many slots it reaches.
    pub breadth: usize,
    pub has_panicked: bool,
    pub shows_refusal: bool,
    /// The lines of its output that do.
    pub refusal_lines: String,
    pub passes: u32,
    /// It failed beside other tests, and passes alone.
    pub collided: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum BaselineStatus {
    #[default]
    Sound,
    Flaky,
    /// It needs what an earlier test leaves behind.
    NeedsEarlierTest,
    /// It passes only outside the sandbox. With the folders that it may need, as far as we saw.
    NeedsWrites(Vec<Utf8PathBuf>),
    /// It leaves files in a shared temporary folder, where the next trial would find them.
    LittersSharedTemp,
    /// With its output.
    Failing(String),
    /// It fails only in our build. With its output.
    Disturbed(String),
}

type Hits = Vec<(Slot, u32)>;

/// Whether tests that share a slow set-up may be measured as one.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    WhereItPays,
    Never,
}

/// Makes the copy, and gives the tests their launches for it. It is called at most once.
pub type PrepareCopy<'a> = &'a mut dyn FnMut(&mut [Test], &mut Worker) -> Result<()>;

/// Also gives each test the smallest room that it passes in.
pub fn measure(
    tests: &mut [Test],
    executor: &Executor,
    workers: &mut [Worker],
    inventory: &Inventory,
    grouping: Grouping,
    prepare_copy: PrepareCopy,
    events: Events,
) -> Result<Baselines> {
    events.start("Running", format!("{} unchanged", counted(tests.len(), "test")), tests.len());
    let measured = first_runs(tests, &executor.facilities, workers, grouping, events)?;
    let worker = workers.first_mut().context("there is no worker")?;
    let mut examiner =
        Examiner { tests, measured, executor, worker, inventory, prepare_copy: Some(prepare_copy), events };
    examiner.examine()?;

    let (by_test, hits): (Vec<Baseline>, Vec<Hits>) = examiner.measured.into_iter().unzip();
    let mut reach: HashMap<Slot, Vec<(TestId, u32)>> = HashMap::new();
    for (id, hits) in TestId::over(hits) {
        hits.into_iter().for_each(|(slot, count)| reach.entry(slot).or_default().push((id, count)));
    }
    Ok(Baselines { by_test, reach })
}

fn first_runs(
    tests: &[Test],
    facilities: &Facilities,
    workers: &mut [Worker],
    grouping: Grouping,
    events: Events,
) -> Result<Vec<(Baseline, Hits)>> {
    let run_alone = |worker: &mut Worker, at: &usize| {
        let run = worker.run(&tests[*at], &facilities.unchanged(Isolation::Any, Confinement::Usual))?;
        events.advance();
        Ok((*at, Baseline::of(&tests[*at], run)))
    };
    let groups = if grouping == Grouping::WhereItPays { shared_set_up::groups(tests) } else { Vec::new() };
    let samples: Vec<usize> = groups.iter().flat_map(|group| shared_set_up::sample(group)).collect();
    let mut measured: BTreeMap<usize, (Baseline, Hits)> =
        parallel::map(workers, &samples, run_alone).into_iter().collect::<Result<_>>()?;
    let shared = parallel::map(workers, &groups, |worker, group| {
        shared_set_up::measure(
            tests,
            group,
            shared_set_up::sample(group).map(|at| &measured[&at].0),
            facilities,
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
    let rest: Vec<usize> = (0..tests.len()).filter(|at| !measured.contains_key(at)).collect();
    measured.extend(parallel::map(workers, &rest, run_alone).into_iter().collect::<Result<Vec<_>>>()?);
    Ok(measured.into_values().collect())
}

/// Whether the test passes with no right to anything that another could use.
pub fn is_private(facilities: &Facilities, runner: &mut dyn Runner, test: &Test, baseline: &Baseline) -> Result<bool> {
    let mut conditions = facilities.unchanged(Isolation::Any, Confinement::Strict);
    // A client can wait for ever for a server that was refused its port.
    conditions.limits.time = 3 * baseline.duration + Duration::from_secs(1);
    let run = runner.run(test, &conditions)?;
    // A test that expects a panic, or only logs an error, can pass on the refusal itself.
    Ok(reading::passed(baseline.pass_rule, &run) && !reading::shows_refusal(&run.output))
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
    let run = runner.run(test, &facilities.unchanged(Isolation::Alone, Confinement::Usual))?;
    Ok(Baseline::of(test, run).0.status == BaselineStatus::Sound)
}

impl BaselineStatus {
    pub fn plain(&self) -> TestStatus {
        match self {
            BaselineStatus::Sound => TestStatus::Sound,
            BaselineStatus::Flaky => TestStatus::Flaky,
            BaselineStatus::NeedsEarlierTest => TestStatus::NeedsEarlierTest,
            BaselineStatus::NeedsWrites(_) | BaselineStatus::LittersSharedTemp => TestStatus::Sandbox,
            BaselineStatus::Failing(_) => TestStatus::Failing,
            BaselineStatus::Disturbed(_) => TestStatus::Disturbed,
        }
    }
}

impl Baseline {
    /// How often its output has these words of a refusal even so.
    pub fn refusals(&self, words: &str) -> usize {
        self.refusal_lines.matches(words).count()
    }

    fn is_sound(&self) -> bool {
        self.status == BaselineStatus::Sound
    }

    fn is_failing(&self) -> bool {
        matches!(self.status, BaselineStatus::Failing(_))
    }

    fn of(test: &Test, run: Run) -> (Baseline, Hits) {
        // Under cargo, a test that calls `exit(0)` passes.
        let ends_itself = test.pass_rule == PassRule::Summary
            && run.ending == Ending::Exited(0)
            && !run.output.contains("test result: ");
        let pass_rule = if ends_itself { PassRule::Succeeds } else { test.pass_rule };
        let passed = reading::passed(pass_rule, &run);
        let refusal_lines: String = run.output.lines().filter(|line| reading::shows_refusal(line)).collect();
        let shows_refusal = !refusal_lines.is_empty();
        let has_panicked = run.output.contains(" panicked at ");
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
                is_of_group: false,
                duration,
                processor_time: run.usage.processor_time,
                peak_memory,
                breadth,
                has_panicked,
                shows_refusal,
                refusal_lines,
                passes: passed.into(),
                collided: false,
            },
            run.hits,
        )
    }
}
