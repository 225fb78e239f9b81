//! What the workers learn about the tests as they go.

use std::collections::HashMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::confirm::{self, STRICT_BAR, USUAL_BAR};
use super::limits::Needs;
use super::shrinking::Shrinkers;
use crate::exec::{
    Conditions, Ending, Isolation, Limits, Run, RunSupport, Runner, Slot, Switch, Test, TestId,
    TestStatus, reading,
};
use crate::measure::baseline::{Baseline, Baselines};
use crate::results::{Detour, Notice, Outcome};
use crate::source::scan::Inventory;
use crate::source::{DOC, Place};

/// A test can lose trust during a run, but never gain it. So a trial only has to be repeated a few times.
pub struct TestHistory<'a> {
    pub tests: &'a [Test],
    pub baselines: &'a Baselines,
    pub support: RunSupport,
    inventory: &'a Inventory,

    records: Vec<Record>,

    has_seen_flakiness: AtomicBool,
}

struct Record {
    start_up: Duration,
    /// Whether it is a property test that has failed once it panics.
    shrinks: bool,
    /// Held while a failure is confirmed, so that the next one finds those unchanged runs done.
    turn: Mutex<()>,
    passes: AtomicU32,
    has_collided: AtomicBool,
    is_flaky: AtomicBool,
}

impl<'a> TestHistory<'a> {
    pub fn new(
        tests: &'a [Test],
        baselines: &'a Baselines,
        support: RunSupport,
        inventory: &'a Inventory,
    ) -> Self {
        let mut start_ups = HashMap::new();
        for (test, baseline) in tests.iter().zip(&baselines.by_test) {
            let least = start_ups
                .entry(Arc::as_ptr(&test.launch))
                .or_insert(baseline.duration);
            *least = baseline.duration.min(*least);
        }
        let shrinkers = Shrinkers::of(inventory, tests);
        let record = |(test, baseline): (&Test, &Baseline)| Record {
            shrinks: !baseline.has_panicked && shrinkers.has(test),
            start_up: start_ups[&Arc::as_ptr(&test.launch)],

            turn: Mutex::new(()),
            passes: baseline.passes.into(),
            has_collided: false.into(),
            is_flaky: false.into(),
        };
        TestHistory {
            tests,
            baselines,
            support,
            inventory,
            records: tests.iter().zip(&baselines.by_test).map(record).collect(),

            has_seen_flakiness: false.into(),
        }
    }

    pub fn baseline(&self, test: TestId) -> &'a Baseline {
        &self.baselines.by_test[test.index()]
    }

    pub fn reaching(&self, slot: Slot) -> &'a [Reaching] {
        self.baselines.reach.get(&slot).map_or(&[], Vec::as_slice)
    }

    /// Runs one test, and says whether it passed. `least` is the isolation that this run needs, whatever the test's own.
    pub fn run(
        &self,
        runner: &mut dyn Runner,
        test: TestId,
        switch: Switch,
        limits: Limits,
        least: Isolation,
    ) -> Result<(Run, bool)> {
        let baseline = self.baseline(test);
        let isolation = least.max(self.isolation(test));
        let limits = Limits {
            ends_at_panics: self.record(test).shrinks && !switch.slots.is_empty(),
            ..limits
        };
        let run = start(
            runner,
            &self.tests[test.index()],
            switch,
            limits,
            isolation,
            Needs::of(baseline, 0).busy,
        )?;
        let passed = reading::passed(baseline.pass_rule, &run);
        if passed {
            self.count_passes(test, 1);
        }
        Ok((run, passed))
    }

    /// What this run of the test entered, though its unchanged run did not.
    pub fn detour(&self, test: TestId, run: &Run) -> Detour {
        let is_new = |slot: &Slot| {
            self.reaching(*slot)
                .binary_search_by_key(&test, |(test, _)| *test)
                .is_err()
        };
        Detour {
            tests: vec![test],
            slots: run.entered.iter().copied().filter(is_new).collect(),
        }
    }

    /// The least time that any test of the same executable took, which is about what a process costs.
    pub fn start_up(&self, test: TestId) -> Duration {
        self.record(test).start_up
    }

    fn record(&self, test: TestId) -> &Record {
        &self.records[test.index()]
    }

    /// Only for a test whose unchanged run costs enough to be worth waiting for.
    pub fn turn(&self, test: TestId) -> Option<MutexGuard<'_, ()>> {
        (self.baseline(test).duration >= Duration::from_millis(50))
            .then(|| crate::parallel::locked(&self.record(test).turn))
    }

    pub fn status(&self, test: TestId) -> TestStatus {
        if self.record(test).is_flaky.load(SeqCst) {
            TestStatus::Flaky
        } else {
            self.baseline(test).status.plain()
        }
    }

    pub fn mark_flaky(&self, test: TestId) {
        self.record(test).is_flaky.store(true, SeqCst);
        self.has_seen_flakiness.store(true, SeqCst);
    }

    pub fn has_collided(&self, test: TestId) -> bool {
        self.record(test).has_collided.load(SeqCst)
    }

    /// Notes that the test gave two results for the same code. Says whether it has before.
    pub fn mark_collided(&self, test: TestId) -> bool {
        self.record(test).has_collided.swap(true, SeqCst)
    }

    /// How often it has passed in this run, with any replacement or none.
    pub fn passes(&self, test: TestId) -> u32 {
        self.record(test).passes.load(SeqCst)
    }

    pub fn count_passes(&self, test: TestId, count: u32) {
        self.record(test).passes.fetch_add(count, SeqCst);
    }

    /// How unlikely a run of failures must be by chance, before we believe it.
    pub fn bar(&self, test: TestId) -> f64 {
        if self.has_seen_flakiness.load(SeqCst) || self.has_collided(test) {
            STRICT_BAR
        } else {
            USUAL_BAR
        }
    }

    /// What the test needs, by all that is known now.
    pub fn isolation(&self, test: TestId) -> Isolation {
        if self.has_collided(test) {
            Isolation::InTurn
        } else {
            Isolation::Any
        }
    }

    /// Takes out what rests on more trust than its tests have now, and says whether there was any.
    pub fn drop_stale(&self, outcome: &mut Outcome) -> bool {
        let is_sound = |test| self.status(test) == TestStatus::Sound;
        let lacked_isolation = |test, isolation| is_sound(test) && isolation < self.isolation(test);
        let is_convincing = |it: &Notice| {
            it.cause.is_limit()
                || confirm::chance(it.failures, self.passes(it.test)) <= self.bar(it.test)
        };
        let before = outcome.passed.len() + outcome.notices.len();
        outcome
            .passed
            .retain(|(test, isolation)| !lacked_isolation(*test, *isolation));
        outcome.notices.retain(|it| {
            is_sound(it.test) && !lacked_isolation(it.test, it.isolation) && is_convincing(it)
        });
        outcome.passed.len() + outcome.notices.len() < before
    }

    /// The real place of a panic, and its line. A place in `std` tells the user nothing, so it has none.
    pub(super) fn locate(&self, test: TestId, mut place: Place) -> Option<(Place, &str)> {
        let test = &self.tests[test.index()];
        if let Some(own) = test.place.as_ref().filter(|_| test.target == DOC)
            && (own.file == place.file || place.file.contains("doctest"))
        {
            place = in_doctest(
                own,
                &self.inventory.file(&own.file)?.text,
                test.lines,
                place.line,
            );
        }
        let line = self
            .inventory
            .file(&place.file)?
            .text
            .lines()
            .nth(place.line.checked_sub(1)?)?;
        Some((place, line))
    }
}

/// Rustdoc counts lines in the program that it made of the example, which starts with a few of its own. So this gives
/// the one assertion that fits, or else the example's first line.
fn in_doctest(fence: &Place, text: &str, length: usize, reported: usize) -> Place {
    let lines = (1..).zip(text.lines().skip(fence.line).take(length));
    let all: Vec<usize> = lines
        .filter(|(_, line)| line.contains("assert"))
        .map(|(at, _)| at)
        .collect();
    let near: Vec<usize> = all
        .iter()
        .copied()
        .filter(|at| (at + 2..=at + 3).contains(&reported))
        .collect();
    let only = [all, near].into_iter().find(|found| found.len() == 1);
    Place {
        file: fence.file.clone(),
        line: fence.line + only.map_or(0, |found| found[0]),
    }
}

/// `patience` is how long it may keep other tests from a processor.
pub fn start(
    runner: &mut dyn Runner,
    test: &Test,
    switch: Switch,
    limits: Limits,
    isolation: Isolation,
    patience: Duration,
) -> Result<Run> {
    let run = runner.run(
        test,
        &Conditions {
            switch: Some(switch),
            limits,
            patience,
            isolation,
        },
    )?;
    match &run.ending {
        Ending::NotStarted(why) => anyhow::bail!("{why}"),
        _ => Ok(run),
    }
}

/// A test, and how often it gets to the switch unchanged.
pub type Reaching = (TestId, u32);
