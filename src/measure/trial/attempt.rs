//! One test and one replacement: the first run, and the runs that confirm a failure.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::TestHistory;
use super::confirm::{Repeatable, Seen};
use super::history::Reaching;
use super::limits::{self, Impact, Needs};
use crate::exec::{Isolation, Limits, Run, Runner, Slot, Switch, TestId, Value, reading};
use crate::measure::baseline::Baseline;
use crate::results::Detour;

/// Threads or random inputs can take a test past the function on one run and not on the next.
const TRIES_TO_REACH: usize = 4;

pub struct Attempt<'a> {
    history: &'a TestHistory<'a>,
    runner: &'a mut dyn Runner,
    test: TestId,
    baseline: &'a Baseline,
    switch: Switch,
    /// With the longest that it has taken unchanged, so that the limits grow with the machine's load.
    needs: Needs,
    /// Of its last run with the replacement.
    pub duration: Duration,
    /// What stood in for the body.
    pub value: Value,
    pub impact: Impact,
    detours: BTreeSet<Slot>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        history: &'a TestHistory<'a>,
        runner: &'a mut dyn Runner,
        (test, hits): Reaching,
        switch: Switch,
    ) -> Self {
        let baseline = history.baseline(test);
        let needs = Needs::of(baseline, hits);
        let (duration, value, detours) = (Duration::ZERO, Value::NotAskedFor, BTreeSet::new());
        Attempt {
            history,
            runner,
            test,
            baseline,
            switch,
            needs,
            duration,
            value,
            impact: Impact::TheRatio,
            detours,
        }
    }

    pub fn detour(&self) -> Detour {
        Detour {
            tests: vec![self.test],
            slots: self.detours.iter().copied().collect(),
        }
    }

    /// A run that waits for no hang.
    pub fn hasty_run(&mut self) -> Result<Seen> {
        Ok(self
            .until_reached(limits::hasty(self.needs, &self.history.support))?
            .0)
    }

    /// A run whose limits count as a first failure.
    pub fn patient_run(&mut self, impact: Impact) -> Result<Seen> {
        let (seen, run) = self.until_reached(limits::tight(self.needs, &self.history.support))?;
        let is_endless = matches!(seen, Seen::Failed(..))
            && limits::is_plainly_endless(&run, self.needs, impact);
        Ok(if is_endless { Seen::Endless } else { seen })
    }

    fn until_reached(&mut self, limits: Limits) -> Result<(Seen, Run)> {
        let mut last = self.replaced(limits, Isolation::Any)?;
        for _ in 1..TRIES_TO_REACH {
            if last.0 == Seen::Missed {
                last = self.replaced(limits, Isolation::Any)?;
            }
        }
        Ok(last)
    }

    fn replaced(&mut self, limits: Limits, least: Isolation) -> Result<(Seen, Run)> {
        let (run, passed) =
            self.history
                .run(self.runner, self.test, self.switch.clone(), limits, least)?;
        let refusal = run.footprint.new_refusal(&self.baseline.footprint).cloned();
        let seen = match (&run.value, passed) {
            (Value::Missing, _) => Seen::NoValue,
            _ if refusal.is_some() => refusal.map_or(Seen::Missed, Seen::Refused),
            // Of such a test, we know only that it or another of its group gets there.
            (_, true) if run.hits.is_empty() && !self.baseline.is_of_group => Seen::Missed,
            (_, true) => Seen::Passed,
            _ if run.hits.is_empty() => Seen::FailedEarly,

            _ => {
                let (cause, place) = reading::failure(self.baseline.pass_rule, &run, |place| {
                    self.history.locate(self.test, place)
                });
                Seen::Failed(cause, place)
            }
        };
        if matches!(run.value, Value::Built { .. }) {
            self.value = run.value.clone();
        }
        self.duration = run.duration;
        self.detours
            .extend(self.history.detour(self.test, &run).slots);
        Ok((seen, run))
    }
}

impl Repeatable for Attempt<'_> {
    fn control(&mut self, least: Isolation) -> Result<bool> {
        let limits = limits::wide(self.needs, &self.history.support);
        let (run, passed) =
            self.history
                .run(self.runner, self.test, Switch::default(), limits, least)?;
        if passed {
            self.needs.time = self.needs.time.max(run.duration);
            self.needs.processor_time = self.needs.processor_time.max(run.usage.processor_time);
        }
        Ok(passed)
    }

    fn repeat(&mut self, least: Isolation) -> Result<Seen> {
        Ok(self
            .replaced(
                limits::confirming(self.needs, &self.history.support, self.impact),
                least,
            )?
            .0)
    }

    fn passes(&self) -> u32 {
        self.history.passes(self.test)
    }

    fn repeat_cost(&self) -> f64 {
        (self.duration.as_secs_f64() + 1e-3) / (self.baseline.duration.as_secs_f64() + 1e-3)
    }

    fn bar(&self) -> f64 {
        self.history.bar(self.test)
    }

    fn may_collide(&mut self) -> Result<bool> {
        let may_share = !self.history.support.is_watched;
        Ok(may_share && self.history.isolation(self.test) == Isolation::Any)
    }

    fn mark_collided(&mut self) -> bool {
        self.history.mark_collided(self.test)
    }

    fn mark_flaky(&mut self) {
        self.history.mark_flaky(self.test);
    }
}
