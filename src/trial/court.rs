//! What the workers learn about the tests as they go, and how that shapes each run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Result;

use super::confirm::{self, CALM, Judgement, Seen, WARY, Witness};
use super::limits;
use crate::coverage::{self, Baseline, Coverage, Habit, Standing, reading};
use crate::lab::{Company, Conditions, Confinement, Lab, Lane};
use crate::model::{Place, Test, TestId};
use crate::parallel::held;
use crate::process::{Ending, Limits, Run, Switch, Value};
use crate::scan::Inventory;

pub struct Court<'a> {
    pub lab: &'a Lab,
    pub tests: &'a [Test],
    pub coverage: &'a Coverage,
    inventory: &'a Inventory,
    refusal_words: Vec<&'static str>,
    records: Vec<Record>,
    /// Tests that share something run side by side until any test has been seen to collide.
    has_seen_collision: AtomicBool,
    has_seen_flakiness: AtomicBool,
}

struct Record {
    habit: Mutex<Option<Habit>>,
    passes: AtomicU32,
    is_doubted: AtomicBool,
    is_flaky: AtomicBool,
}

/// How far a test is trusted. It only ever sinks, and what was found under more trust is found again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Full,
    TakesTurns,
    None,
}

impl<'a> Court<'a> {
    pub fn new(lab: &'a Lab, tests: &'a [Test], coverage: &'a Coverage, inventory: &'a Inventory) -> Self {
        let record = |baseline: &Baseline| Record {
            habit: Mutex::new(baseline.habit),
            passes: baseline.passes.into(),
            is_doubted: baseline.collided.into(),
            is_flaky: (baseline.standing == Standing::Flaky).into(),
        };
        let any = |holds: fn(&Baseline) -> bool| coverage.baselines.iter().any(holds).into();
        Court {
            lab,
            tests,
            coverage,
            inventory,
            refusal_words: reading::refusal_words(inventory.files.iter().map(|file| file.text.as_str())),
            records: coverage.baselines.iter().map(record).collect(),
            has_seen_collision: any(|baseline| baseline.collided),
            has_seen_flakiness: any(|baseline| baseline.standing == Standing::Flaky),
        }
    }

    pub fn trust(&self, test: TestId) -> Trust {
        let record = &self.records[test.index()];
        if record.is_flaky.load(SeqCst) {
            return Trust::None;
        }
        let takes_turns = match *held(record.habit.lock()) {
            Some(Habit::Litters) => true,
            Some(Habit::Shares) => self.has_seen_collision.load(SeqCst),
            Some(Habit::Private) | None => false,
        };
        if takes_turns || record.is_doubted.load(SeqCst) { Trust::TakesTurns } else { Trust::Full }
    }

    pub fn condemn(&self, test: TestId) {
        self.records[test.index()].is_flaky.store(true, SeqCst);
        self.has_seen_flakiness.store(true, SeqCst);
    }

    /// Whether so many failures are enough, by all that is known now.
    pub fn is_convinced(&self, test: TestId, failures: u32) -> bool {
        confirm::chance(failures, self.records[test.index()].passes.load(SeqCst)) <= self.bar(test)
    }

    fn bar(&self, test: TestId) -> f64 {
        let is_wary = self.has_seen_flakiness.load(SeqCst) || self.records[test.index()].is_doubted.load(SeqCst);
        if is_wary { WARY } else { CALM }
    }

    /// Finds out, the first time, what the test shares with others.
    pub fn habit(&self, lane: &mut Lane, test: TestId) -> Result<Habit> {
        let (record, baseline) = (&self.records[test.index()], &self.coverage.baselines[test.index()]);
        if let Some(habit) = *held(record.habit.lock()) {
            return Ok(habit);
        }
        let is_private = coverage::is_private(self.lab, lane, &self.tests[test.index()], baseline)?;
        record.passes.fetch_add(is_private.into(), SeqCst);
        // Where we cannot ask, and it left no trace, only a contradiction will tell.
        let is_private = is_private || !self.lab.can_be_strict();
        Ok(*held(record.habit.lock()).get_or_insert(if is_private { Habit::Private } else { Habit::Shares }))
    }

    /// Prepares to run one test with one replacement. `hits` is how often it gets there unchanged.
    pub fn hearing<'h>(&'h self, lane: &'h mut Lane, test: TestId, switch: Switch, hits: u32) -> Result<Hearing<'h>> {
        let habit = self.habit(lane, test)?;
        let baseline = &self.coverage.baselines[test.index()];
        Ok(Hearing {
            court: self,
            lane,
            test,
            baseline,
            habit,
            switch,
            hits,
            time: baseline.duration,
            value: Value::NotAskedFor,
        })
    }

    fn source_line(&self, place: &Place) -> Option<&str> {
        let file = self.inventory.files.binary_search_by(|file| file.name.cmp(&place.file)).ok()?;
        self.inventory.files[file].text.lines().nth(place.line.checked_sub(1)?)
    }
}

pub struct Hearing<'a> {
    court: &'a Court<'a>,
    lane: &'a mut Lane,
    test: TestId,
    baseline: &'a Baseline,
    habit: Habit,
    switch: Switch,
    hits: u32,
    /// The longest that it has taken unchanged.
    time: Duration,
    /// What stood in for the body.
    pub value: Value,
}

impl Hearing<'_> {
    /// `is_checked` says that the function's other replacement was noticed.
    pub fn first_run(&mut self, is_checked: bool) -> Result<Seen> {
        let (seen, run) = self.replaced(limits::tight(self.baseline, self.hits, &self.court.lab.settings), false)?;
        Ok(if matches!(seen, Seen::Failed(..)) && limits::is_plainly_endless(&run, self.hits, is_checked) {
            Seen::Endless
        } else {
            seen
        })
    }

    /// A first run that waits for no limit.
    pub fn glance(&mut self) -> Result<Seen> {
        Ok(self.replaced(limits::hasty(self.baseline, self.hits, &self.court.lab.settings), false)?.0)
    }

    pub fn judge(&mut self, first: Seen) -> Result<Judgement> {
        confirm::judge(first, self)
    }

    fn wide_limits(&self) -> Limits {
        limits::wide(self.baseline, self.hits, self.time, &self.court.lab.settings)
    }

    fn record(&self) -> &Record {
        &self.court.records[self.test.index()]
    }

    fn run(&mut self, switch: Option<Switch>, limits: Limits, alone: bool) -> Result<(Run, bool)> {
        let usual = if self.court.trust(self.test) == Trust::Full { Company::Any } else { Company::InTurn };
        let company = if alone { Company::Alone } else { usual };
        let patience = 3 * self.time + Duration::from_millis(300);
        let conditions = Conditions { switch, limits, patience, company, confinement: Confinement::Usual };
        let (run, _) = self.court.lab.run(self.lane, &self.court.tests[self.test.index()], conditions)?;
        if let Ending::NotStarted(why) = &run.ending {
            anyhow::bail!("{why}");
        }
        let passed = reading::passed(self.baseline.judge, &run);
        self.record().passes.fetch_add(passed.into(), SeqCst);
        Ok((run, passed))
    }

    fn replaced(&mut self, limits: Limits, alone: bool) -> Result<(Seen, Run)> {
        let (run, passed) = self.run(Some(self.switch), limits, alone)?;
        let is_refused = self.court.lab.has_sandbox()
            && !self.baseline.shows_refusal
            && self.court.refusal_words.iter().any(|words| run.output.contains(words));
        let seen = match (&run.value, passed) {
            (Value::Missing, _) => Seen::NoValue,
            (_, true) if run.hits.is_empty() => Seen::Missed,
            (_, true) => Seen::Passed,
            _ if run.hits.is_empty() => Seen::FailedEarly,
            _ if is_refused => Seen::Refused,
            _ => {
                let (cause, place) = reading::failure(self.baseline.judge, &run, |place| self.court.source_line(place));
                // A place in std or in rustdoc's own files tells the user nothing.
                let is_known = |place: &Place| self.court.source_line(place).is_some();
                Seen::Failed(cause, place.filter(is_known))
            }
        };
        if matches!(run.value, Value::Built { .. }) {
            self.value = run.value.clone();
        }
        Ok((seen, run))
    }
}

impl Witness for Hearing<'_> {
    fn control(&mut self, alone: bool) -> Result<bool> {
        // A switch that matches no slot changes nothing, and spares counting every hit.
        let nothing = Switch { slot: crate::model::Slot(u32::MAX - 1), choice: 0 };
        let (run, passed) = self.run(Some(nothing), self.wide_limits(), alone)?;
        self.time = if passed { self.time.max(run.duration) } else { self.time };
        Ok(passed)
    }

    fn repeat(&mut self, alone: bool) -> Result<Seen> {
        Ok(self.replaced(self.wide_limits(), alone)?.0)
    }

    fn passes(&self) -> u32 {
        self.record().passes.load(SeqCst)
    }

    fn bar(&self) -> f64 {
        self.court.bar(self.test)
    }

    fn may_collide(&self) -> bool {
        (self.habit == Habit::Shares || !self.court.lab.sees_ports) && self.court.trust(self.test) == Trust::Full
    }

    fn doubt(&mut self) -> bool {
        self.court.has_seen_collision.store(true, SeqCst);
        self.record().is_doubted.swap(true, SeqCst)
    }

    fn condemn(&mut self) {
        self.court.condemn(self.test);
    }
}
