//! Carries work from the table to the workers, and their results back.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::roster::{Optimised, Roster};
use super::table::Table;
use super::tuning::*;
use super::{Goal, Subject, TestId};
use crate::build::cargo::Optimising;
use crate::events::Events;
use crate::exec::process::interrupt;
use crate::exec::{Ending, Run, Runner};
use crate::failure::Failure;
use crate::parallel::{self, locked, unpoisoned};

/// Can make further builds, which are optimised.
pub trait Optimiser<R>: Sync {
    /// The builds that can be had, in the order to try them, each with the least processor time that it can take.
    fn offers(&self) -> Vec<(Optimising, Duration)>;

    /// Takes out of `left` the tests whose executables are not worth building, and gives the cost of building the rest.
    /// `left` has the time that each test may still take.
    fn narrow(&self, optimising: Optimising, left: &mut HashMap<TestId, Duration>) -> Duration;

    /// Builds, and gives those of `tests` that are fit to run there.
    fn build(
        &self,
        optimising: Optimising,
        tests: &[TestId],
        runners: &mut [R],
    ) -> Result<HashMap<TestId, Optimised>>;
}

struct Coordinator<'r, 'a> {
    table: Table<'r, 'a>,
    running: usize,
    /// How many processes have ended, and how long they took together.
    processes: usize,
    test_time: Duration,
    /// The optimised builds that we might still make.
    offers: Vec<(Optimising, Duration)>,
    last_progress: Instant,
    stop: Option<Result<Stop>>,
}

enum Stop {
    Done,
    ToOptimise(Optimising),
}

/// Settles each type of test that reaches each subject. An interrupt is no error here: it leaves some only begun.
/// `what` names the subjects.
pub fn run<R: Runner>(
    subjects: &mut [Subject],
    roster: &mut Roster,
    runners: &mut [R],
    optimiser: &dyn Optimiser<R>,
    what: String,
    events: Events,
) -> Result<()> {
    let count = subjects
        .iter()
        .filter(|it| it.goal != Goal::Nothing && !roster.reaching(it.slot).is_empty())
        .count();
    events.start("Trying", what, count);
    let offers = if roster.search.is_exact {
        Vec::new()
    } else {
        optimiser.offers()
    };
    let table = Table::new(subjects, roster);
    let mut coordinator = Coordinator {
        table,
        running: 0,
        processes: 0,
        test_time: Duration::ZERO,
        offers,
        last_progress: Instant::now(),
        stop: None,
    };
    let mut result = coordinator.work(runners, optimiser, events);
    while let Ok(Stop::ToOptimise(optimising)) = result {
        result = coordinator
            .optimise(optimiser, optimising, runners)
            .and_then(|()| coordinator.work(runners, optimiser, events));
    }
    events.detail(format!(
        "trials: {} processes, {:.2} s of test time, {:.2} s of evidence",
        coordinator.processes,
        coordinator.test_time.as_secs_f64(),
        coordinator.table.evidence().as_secs_f64(),
    ));
    coordinator.show_progress(events);
    coordinator.table.hand_in();
    match result {
        Err(error) if !Failure::is_interrupt(&error) => Err(error),
        _ => Ok(()),
    }
}

impl Coordinator<'_, '_> {
    fn work<R: Runner>(
        &mut self,
        runners: &mut [R],
        optimiser: &dyn Optimiser<R>,
        events: Events,
    ) -> Result<Stop> {
        let (shared, news) = (Mutex::new(&mut *self), Condvar::new());
        parallel::map(runners, &vec![(); runners.len()], |runner, ()| {
            let mut state = locked(&shared);
            while state.stop.is_none() && !shared.is_poisoned() {
                let Some(work) = state.table.next(runner.has_free_processor()) else {
                    if state.running == 0 {
                        state.stop = Some(Ok(Stop::Done));
                    } else {
                        state = unpoisoned(news.wait_timeout(state, IDLE_CHECK_EVERY)).0;
                    }
                    continue;
                };
                state.running += 1;
                drop(state);
                news.notify_one();
                let run =
                    interrupt::check().and_then(|()| runner.run(&work.process, &work.conditions));
                state = locked(&shared);
                state.running -= 1;
                match run {
                    Ok(Run {
                        ending: Ending::NotStarted(why),
                        ..
                    }) => state.stop = Some(Err(anyhow!(why))),
                    Ok(run) => {
                        state.processes += 1;
                        state.test_time += run.duration;
                        state.table.record(&work, &run);
                    }
                    Err(error) => state.stop = Some(Err(error)),
                }
                if state.last_progress.elapsed() >= PROGRESS_EVERY {
                    state.show_progress(events);
                    if let Some(optimising) = state.paying_build(optimiser) {
                        state.stop.get_or_insert(Ok(Stop::ToOptimise(optimising)));
                    }
                }
            }
            news.notify_all();
        });
        self.stop.take().unwrap_or(Ok(Stop::Done))
    }

    fn show_progress(&mut self, events: Events) {
        for finding in self.table.take_findings() {
            events.status("Unchecked", finding);
        }
        let (done, ranges) = self.table.progress();
        events.narrow(done, ranges);
        self.last_progress = Instant::now();
    }

    /// Most questions end with an early failure. So we first spend half a build's cost on them, and then look at the rest.
    fn paying_build<R>(&self, optimiser: &dyn Optimiser<R>) -> Option<Optimising> {
        let pays = |&&(optimising, least): &&(Optimising, Duration)| {
            if self.table.work_done < least / 2 {
                return false;
            }
            let mut left = self.table.work_left(optimising);
            let cost = optimiser.narrow(optimising, &mut left);
            self.table.work_done >= cost / 2
                && left.values().sum::<Duration>() > cost * WORTH_OPTIMISING
        };
        self.offers
            .iter()
            .find(pays)
            .map(|(optimising, _)| *optimising)
    }

    fn optimise<R>(
        &mut self,
        optimiser: &dyn Optimiser<R>,
        optimising: Optimising,
        runners: &mut [R],
    ) -> Result<()> {
        match optimising {
            Optimising::Members => self.offers.retain(|(other, _)| *other != optimising),
            Optimising::Everything => self.offers.clear(),
        }
        let mut left = self.table.work_left(optimising);
        optimiser.narrow(optimising, &mut left);
        // Each costs one run to try there.
        left.retain(|test, time| *time > self.table.roster.own_work(*test, optimising));
        if left.is_empty() {
            return Ok(());
        }
        for (test, optimised) in
            optimiser.build(optimising, &Vec::from_iter(left.into_keys()), runners)?
        {
            self.table.roster[test].optimised = Some(optimised);
        }
        self.table.work_done = Duration::ZERO;
        self.table.review_all();
        Ok(())
    }
}
