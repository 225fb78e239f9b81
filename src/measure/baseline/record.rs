//! What the unchanged runs have shown of each test.

use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use crate::exec::libtest::Transcript;
use crate::exec::{
    Ending, Footprint, PassRule, Refusal, Run, Service, Slot, Test, TestId, TestStatus, reading,
};
use crate::runtime::protocol::MOST_COUNTED;
use crate::source::TestKey;

#[derive(Debug)]
pub struct Baselines {
    pub by_test: Vec<Baseline>,
    /// The tests that reach each slot, and how often.
    pub reach: HashMap<Slot, Vec<(TestId, u32)>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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
    /// The hits of all slots together. `None` if there were too many to count.
    pub work: Option<u32>,
    pub has_panicked: bool,
    pub footprint: Arc<Footprint>,
    /// The most bytes that its files took up.
    pub peak_stored: u64,
    /// How many threads and processes it started, where that is known.
    pub tasks: Option<u64>,
    pub passes: u32,
    /// It failed beside other tests, and passes alone.
    pub collided: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum BaselineStatus {
    #[default]
    Sound,
    Flaky,
    /// It needs what an earlier test leaves behind.
    NeedsEarlierTest,
    /// It passes only outside the sandbox. With what we refused it, as far as we saw.
    NeedsMoreRights(Vec<Refusal>),
    /// It reaches these outside services, and replaced code may not.
    ReachesServices(Vec<Service>),
    /// With its output.
    Failing(String),
    /// It fails only in our build. With its output.
    Disturbed(String),
}

pub type Hits = Vec<(Slot, u32)>;

impl Baselines {
    pub fn reaches(&self, test: TestId, slot: Slot) -> bool {
        self.reach
            .get(&slot)
            .is_some_and(|tests| tests.binary_search_by_key(&test, |it| it.0).is_ok())
    }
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
            reaching.retain(|(test, _)| {
                !matches!(
                    self.by_test[test.index()].status,
                    BaselineStatus::Failing(_)
                )
            });
        }
    }
}

impl BaselineStatus {
    /// What stops the test, if it is the sandbox.
    pub fn obstacle(&self) -> Option<Refusal> {
        match self {
            BaselineStatus::NeedsMoreRights(refusals) => refusals.first().cloned(),
            BaselineStatus::ReachesServices(services) => {
                services.first().cloned().map(Refusal::Connection)
            }
            _ => None,
        }
    }
    pub fn plain(&self) -> TestStatus {
        match self {
            BaselineStatus::Sound => TestStatus::Sound,
            BaselineStatus::Flaky => TestStatus::Flaky,
            BaselineStatus::NeedsEarlierTest => TestStatus::NeedsEarlierTest,
            BaselineStatus::NeedsMoreRights(_) => TestStatus::Sandbox,
            BaselineStatus::ReachesServices(_) => TestStatus::OutsideService,
            BaselineStatus::Failing(_) => TestStatus::Failing,
            BaselineStatus::Disturbed(_) => TestStatus::Disturbed,
        }
    }
}

impl Baseline {
    pub(super) fn is_sound(&self) -> bool {
        self.status == BaselineStatus::Sound
    }

    pub(super) fn is_failing(&self) -> bool {
        matches!(self.status, BaselineStatus::Failing(_))
    }

    pub(super) fn of(test: &Test, run: Run) -> (Baseline, Hits) {
        // Under cargo, a test that calls `exit(0)` passes.
        let ends_itself = test.pass_rule == PassRule::Summary
            && run.ending == Ending::Exited(0)
            && !Transcript(&run.output).has_ended();
        let pass_rule = if ends_itself {
            PassRule::Succeeds
        } else {
            test.pass_rule
        };
        let was_not_found = test.arguments.iter().any(|word| word == "--exact")
            && Transcript(&run.output).has_found_no_test();
        let passed = reading::passed(pass_rule, &run) && !was_not_found;
        let has_panicked = Transcript(&run.output).has_panic();
        let status = match &run.ending {
            _ if passed => BaselineStatus::Sound,
            _ if was_not_found => BaselineStatus::Failing(
                "its harness lists it, but runs nothing when it is asked for by name".to_owned(),
            ),
            Ending::Limit(cause) => BaselineStatus::Failing(format!(
                "{}\nended by {}; see `--timeout` and `--memory-limit`",
                run.output,
                cause.phrase()
            )),
            _ => BaselineStatus::Failing(run.output),
        };
        let (duration, peak_memory, breadth) =
            (run.duration, run.usage.peak_memory, run.hits.len());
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
                work: run
                    .hits
                    .iter()
                    .map(|(_, count)| (*count < MOST_COUNTED).then_some(*count))
                    .sum(),
                footprint: Arc::new(run.footprint),
                peak_stored: run.usage.peak_stored,
                tasks: run.usage.tasks,
                passes: passed.into(),
                collided: false,
            },
            run.hits,
        )
    }
}
