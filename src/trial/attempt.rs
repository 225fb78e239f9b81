//! One test and one replacement: the first run, and the runs that confirm a failure.

use std::time::Duration;

use anyhow::Result;

use super::confirm::{self, Conclusion, Repeatable, Seen};
use super::{TestHistory, limits};
use crate::baseline::{Baseline, reading};
use crate::model::{Conditions, Confinement, Ending, Isolation, Limits, Place, Run, Runner, Switch, TestId, Value};

/// Threads or random inputs can take a test past the function on one run and not on the next.
const TRIES_TO_REACH: usize = 4;

pub struct Attempt<'a> {
    history: &'a TestHistory<'a>,
    runner: &'a mut dyn Runner,
    test: TestId,
    baseline: &'a Baseline,
    shares: bool,
    switch: Switch,
    hits: u32,
    /// The longest that it has taken unchanged.
    time: Duration,
    /// What its first run had.
    pub isolation: Isolation,
    /// What stood in for the body.
    pub value: Value,
}

impl<'a> Attempt<'a> {
    /// `hits` is how often the test gets to the switch unchanged.
    pub fn new(
        history: &'a TestHistory<'a>,
        runner: &'a mut dyn Runner,
        test: TestId,
        switch: Switch,
        hits: u32,
    ) -> Result<Self> {
        let (shares, baseline) = (history.shares(runner, test)?, history.baseline(test));
        let (time, isolation) = (baseline.duration, history.isolation(test));
        Ok(Attempt {
            history,
            runner,
            test,
            baseline,
            shares,
            switch,
            hits,
            time,
            isolation,
            value: Value::NotAskedFor,
        })
    }

    /// `is_checked` says that the function's other replacement was noticed.
    pub fn first_run(&mut self, is_checked: bool) -> Result<Seen> {
        let limits = limits::tight(self.baseline, self.hits, &self.history.facilities);
        let (mut seen, mut run) = self.replaced(limits, Isolation::Any)?;
        for _ in 1..TRIES_TO_REACH {
            if seen == Seen::Missed {
                (seen, run) = self.replaced(limits, Isolation::Any)?;
            }
        }
        Ok(if matches!(seen, Seen::Failed(..)) && limits::is_plainly_endless(&run, self.hits, is_checked) {
            Seen::Endless
        } else {
            seen
        })
    }

    /// A first run that waits for no limit.
    pub fn quick_run(&mut self) -> Result<Seen> {
        Ok(self.replaced(limits::hasty(self.baseline, self.hits, &self.history.facilities), Isolation::Any)?.0)
    }

    pub fn confirm(&mut self, first: Seen) -> Result<Conclusion> {
        confirm::confirm(first, self)
    }

    fn wide_limits(&self) -> Limits {
        limits::wide(self.baseline, self.hits, self.time, &self.history.facilities)
    }

    /// `least` is the isolation that this run needs, whatever the test's own.
    fn run(&mut self, switch: Option<Switch>, limits: Limits, least: Isolation) -> Result<(Run, bool)> {
        let isolation = least.max(self.history.isolation(self.test));
        let patience = 3 * self.time + Duration::from_millis(300);
        let conditions = Conditions { switch, limits, patience, isolation, confinement: Confinement::Usual };
        let run = self.runner.run(&self.history.tests[self.test.index()], conditions)?;
        if let Ending::NotStarted(why) = &run.ending {
            anyhow::bail!("{why}");
        }
        let passed = reading::passed(self.baseline.pass_rule, &run);
        if passed {
            self.history.count_pass(self.test);
        }
        Ok((run, passed))
    }

    fn replaced(&mut self, limits: Limits, least: Isolation) -> Result<(Seen, Run)> {
        let (run, passed) = self.run(Some(self.switch), limits, least)?;
        let is_refused = self.history.facilities.way.has_sandbox()
            && self
                .history
                .refusal_words
                .iter()
                .any(|words| run.output.matches(words).count() > self.baseline.refusals(words));
        let seen = match (&run.value, passed) {
            (Value::Missing, _) => Seen::NoValue,
            (_, true) if run.hits.is_empty() => Seen::Missed,
            (_, true) => Seen::Passed,
            _ if run.hits.is_empty() => Seen::FailedEarly,
            _ if is_refused => Seen::Refused,
            _ => {
                let (cause, place) =
                    reading::failure(self.baseline.pass_rule, &run, |place| self.history.source_line(place));
                // A place in std or in rustdoc's own files tells the user nothing.
                let is_known = |place: &Place| self.history.source_line(place).is_some();
                Seen::Failed(cause, place.filter(is_known))
            }
        };
        if matches!(run.value, Value::Built { .. }) {
            self.value = run.value.clone();
        }
        Ok((seen, run))
    }
}

impl Repeatable for Attempt<'_> {
    fn control(&mut self, least: Isolation) -> Result<bool> {
        // A switch that matches no slot changes nothing, and spares counting every hit.
        let nothing = Switch { slot: crate::model::Slot(u32::MAX - 1), choice: 0 };
        let (run, passed) = self.run(Some(nothing), self.wide_limits(), least)?;
        self.time = if passed { self.time.max(run.duration) } else { self.time };
        Ok(passed)
    }

    fn repeat(&mut self, least: Isolation) -> Result<Seen> {
        Ok(self.replaced(self.wide_limits(), least)?.0)
    }

    fn passes(&self) -> u32 {
        self.history.passes(self.test)
    }

    fn bar(&self) -> f64 {
        self.history.bar(self.test)
    }

    fn may_collide(&self) -> bool {
        (self.shares || !self.history.facilities.sees_ports) && self.history.isolation(self.test) == Isolation::Any
    }

    fn mark_collided(&mut self) -> bool {
        self.history.mark_collided(self.test)
    }

    fn mark_flaky(&mut self) {
        self.history.mark_flaky(self.test);
    }
}
