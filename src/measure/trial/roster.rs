//! The tests, and what the trials learn about each. A test can lose trust during a run, but never gain it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::shrinking::Shrinkers;
use super::tuning::*;
use super::{Slot, TestId};
use crate::build::cargo::Optimising;
use crate::exec::{Launch, RunSupport, Test, TestStatus};
use crate::measure::baseline::Baseline;
use crate::measure::{Baselines, Search};
use crate::source::scan::Inventory;

/// A test, and how often it gets to the switch unchanged.
pub type Reaching = (TestId, u32);

pub struct Roster<'a> {
    pub tests: &'a [Test],
    pub baselines: &'a Baselines,
    pub support: RunSupport,
    pub(super) search: Search,
    pub(super) inventory: &'a Inventory,
    standings: Vec<Standing>,
    has_seen_flakiness: bool,
}

#[derive(Default)]
pub struct Standing {
    /// How often it has passed, with any replacement or none.
    pub passes: u32,
    /// It has failed unchanged beside other tests, so it takes turns.
    pub has_collided: bool,
    pub(super) is_flaky: bool,
    /// It has given two results for the same code.
    pub(super) is_doubted: bool,
    /// The unchanged runs that must still show whether it is flaky.
    pub(super) owed_runs: u32,
    /// It fails unchanged in a shared process, or on the optimised build.
    pub(super) keeps_apart: bool,
    /// The least time that any test of the same executable took, which is about what a process costs.
    pub(super) start_up: Duration,
    /// Whether it is a property test that has failed once it panics.
    pub(super) shrinks: bool,
    pub(super) optimised: Option<Optimised>,
}

/// A test that passes on the optimised build too, and reaches the same code there.
pub struct Optimised {
    pub launch: Arc<Launch>,
    pub duration: Duration,
}

impl<'a> Roster<'a> {
    pub fn new(
        tests: &'a [Test],
        baselines: &'a Baselines,
        support: RunSupport,
        search: Search,
        inventory: &'a Inventory,
    ) -> Self {
        let mut start_ups = HashMap::new();
        // A test that need not run has no duration.
        for (test, baseline) in tests
            .iter()
            .zip(&baselines.by_test)
            .filter(|(_, it)| !it.duration.is_zero())
        {
            let least = start_ups
                .entry(Arc::as_ptr(&test.launch))
                .or_insert(baseline.duration);
            *least = baseline.duration.min(*least);
        }
        let shrinkers = Shrinkers::of(inventory, tests);
        let standing = |(test, baseline): (&Test, &Baseline)| Standing {
            shrinks: !baseline.has_panicked && shrinkers.has(test),
            start_up: start_ups
                .get(&Arc::as_ptr(&test.launch))
                .copied()
                .unwrap_or_default(),
            passes: baseline.passes,
            ..Standing::default()
        };
        let standings = tests.iter().zip(&baselines.by_test).map(standing).collect();
        Roster {
            tests,
            baselines,
            support,
            search,
            inventory,
            standings,
            has_seen_flakiness: false,
        }
    }

    pub fn baseline(&self, test: TestId) -> &'a Baseline {
        &self.baselines.by_test[test.index()]
    }

    pub fn reaching(&self, slot: Slot) -> &'a [Reaching] {
        self.baselines.reach.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub fn status(&self, test: TestId) -> TestStatus {
        if self[test].is_flaky {
            TestStatus::Flaky
        } else {
            self.baseline(test).status.plain()
        }
    }

    pub fn mark_flaky(&mut self, test: TestId) {
        (self[test].is_flaky, self[test].owed_runs) = (true, 0);
        self.has_seen_flakiness = true;
    }

    /// Says whether that is news.
    pub(super) fn doubt(&mut self, test: TestId) -> bool {
        let was_doubted = std::mem::replace(&mut self[test].is_doubted, true);
        if !was_doubted {
            self[test].owed_runs = RUNS_TO_CLEAR;
        }
        !was_doubted
    }

    /// How unlikely the test's failures must be by chance, before we believe them.
    pub(super) fn bar(&self, test: TestId) -> f64 {
        if self.has_seen_flakiness || self[test].is_doubted || self[test].has_collided {
            STRICT_BAR
        } else {
            USUAL_BAR
        }
    }

    /// What a first run of the test is likely to take.
    pub(super) fn cost(&self, test: TestId) -> Duration {
        self.shortcut(test)
            .map_or(self.baseline(test).duration, |optimised| optimised.duration)
    }

    pub(super) fn shortcut(&self, test: TestId) -> Option<&Optimised> {
        self[test]
            .optimised
            .as_ref()
            .filter(|_| !self[test].keeps_apart)
    }

    /// The processor time of one run that such a build could save a part of.
    pub(super) fn own_work(&self, test: TestId, optimising: Optimising) -> Duration {
        let baseline = self.baseline(test);
        let mut time = baseline.processor_time.saturating_sub(START_UP);
        if let (Optimising::Members, Some(calls)) = (optimising, baseline.work) {
            time = time.min(TIME_OF_A_CALL * calls);
        }
        time.mul_f64(self.share_on_shortcut(test))
    }

    /// How much of its usual time a first run of the test takes.
    pub(super) fn share_on_shortcut(&self, test: TestId) -> f64 {
        self.cost(test)
            .div_duration_f64(self.baseline(test).duration)
            .min(1.0)
    }

    /// Whether only one run of it can go on at a time.
    pub(super) fn takes_turns(&self, id: TestId) -> bool {
        let test = &self.tests[id.index()];
        self[id].has_collided
            || test.uses_services
            || test.room.is_copy()
            || !test.permits.is_empty()
    }

    /// Whether it saves time to run `other` in the process of `first`.
    pub(super) fn can_share(&self, first: TestId, other: TestId) -> bool {
        let is_quick = self.cost(other) <= self[first].start_up * SLOW_TEST;
        self.fits_with(first, other) && (is_quick || self.baseline(other).is_of_group)
    }

    /// Whether `other` is cheap enough for a company with `first`. A verdict rests on this, so a test that only seemed
    /// slow on a busy machine must count.
    pub(super) fn can_accompany(&self, first: TestId, other: TestId) -> bool {
        let baseline = self.baseline(other);
        let is_light = baseline.processor_time <= LIGHT_TEST.0 && baseline.duration <= LIGHT_TEST.1;
        // A test that was not run on this build has no duration.
        !baseline.duration.is_zero()
            && (self.can_share(first, other) || is_light && self.fits_with(first, other))
    }

    /// Whether `other` may run in the process of `first`, as it does under `cargo test`.
    fn fits_with(&self, first: TestId, other: TestId) -> bool {
        let (a, b, baseline) = (
            &self.tests[first.index()],
            &self.tests[other.index()],
            self.baseline(other),
        );
        a.shares_executable(b)
            && (&a.permits, a.room, a.pass_rule) == (&b.permits, b.room, baseline.pass_rule)
            && !(b.uses_services || self[other].keeps_apart || self[other].has_collided)
            && self.shortcut(first).is_some() == self.shortcut(other).is_some()
            && self.status(other) == TestStatus::Sound
    }
}

impl std::ops::Index<TestId> for Roster<'_> {
    type Output = Standing;

    fn index(&self, test: TestId) -> &Standing {
        &self.standings[test.index()]
    }
}

impl std::ops::IndexMut<TestId> for Roster<'_> {
    fn index_mut(&mut self, test: TestId) -> &mut Standing {
        &mut self.standings[test.index()]
    }
}
