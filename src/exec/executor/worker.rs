//! One worker: its temporary folder, and a launcher for each room that it has needed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::services::Reset;
use super::shared::Executor;
use crate::exec::process::{Keep, Launcher, Order};
use crate::exec::{
    Conditions, Ending, Footprint, Isolation, Launch, Permit, Refusal, Room, Run, Runner, Switch,
    Test, Way, reading,
};
use crate::files;
use crate::parallel::unpoisoned;

/// The names of the permits that are ours. A claim is a path or an address, so none can be mistaken for these.
const THE_COPY: &str = "the copy";
const THE_SERVICES: &str = "the services";
const A_TURN: &str = "a turn";
/// Each new room can show a further place that a trial writes to.
const MOST_WIDENINGS: usize = 3;
/// The first unchanged run after a trial may fail on what that has left, and still tidy it away.
const TIDYING_RUNS: usize = 2;

pub struct Worker {
    number: usize,
    temporary: Utf8PathBuf,
    /// By room, and by the `OUT_DIR` that is open.
    launchers: HashMap<(Room, Option<Utf8PathBuf>), Launcher>,
    // After the launchers, so that they end before its folders go.
    executor: Arc<Executor>,
}

impl Runner for Worker {
    /// A replacement can make a test write where it does not unchanged. It then runs again in a room that allows that.
    fn run(&mut self, test: &Test, conditions: &Conditions) -> Result<Run> {
        let mut room = test.room;
        let mut run = self.run_one(test, room, conditions, Keep::Ends)?;
        for _ in 0..MOST_WIDENINGS {
            if conditions.switch.is_none() || run.footprint.refused_writes().next().is_none() {
                break;
            }
            let Some(wider) = self.widen(room, &run.footprint)? else {
                break;
            };
            room = wider;
            run = self.run_one(test, room, conditions, Keep::Ends)?;
        }
        Ok(run)
    }

    fn has_free_processor(&self) -> bool {
        self.executor.job_slots.has_a_free_one()
    }
}

impl Worker {
    pub fn several(executor: &Arc<Executor>, count: usize) -> Result<Vec<Worker>> {
        let mut workers = Vec::new();
        for number in 0..count {
            let temporary = executor.places.scratch.join(number.to_string());
            files::make_folder(&temporary)?;
            workers.push(Worker {
                number,
                temporary,
                launchers: HashMap::new(),
                executor: Arc::clone(executor),
            });
        }
        Ok(workers)
    }

    /// A view may not show the files that were built after it was made.
    pub fn refresh(&mut self) {
        self.launchers.clear();
    }

    /// Starts an executable to hear what it has to say, all of it.
    pub fn ask(&mut self, launch: &Launch, arguments: Vec<String>) -> Result<Run> {
        let question = Test {
            launch: Arc::new(launch.clone()),
            arguments,
            ..Test::default()
        };
        self.run_one(
            &question,
            Room::Usual,
            &self.executor.support.unchanged(Isolation::Any),
            Keep::All,
        )
    }

    pub fn run_one(
        &mut self,
        test: &Test,
        room: Room,
        conditions: &Conditions,
        output: Keep,
    ) -> Result<Run> {
        let mut run = self
            .run_in_order(&[test], room, conditions, output)?
            .swap_remove(0);
        if !test.uses_services && self.has_missed_a_service(&run) {
            let in_turn = Test {
                uses_services: true,
                ..test.clone()
            };
            return self.run_one(&in_turn, room, conditions, output);
        }
        if matches!(run.ending, Ending::OverBudget(_)) && conditions.isolation != Isolation::Alone {
            let alone = Conditions {
                isolation: Isolation::Alone,
                ..conditions.clone()
            };
            run = self
                .run_in_order(&[test], room, &alone, output)?
                .swap_remove(0);
        }
        // It is too much for this machine even by itself.
        if let Ending::OverBudget(kind) = run.ending {
            run.ending = Ending::Limit(kind);
        }
        Ok(run)
    }

    /// A replacement can lead a test to an allowed server that it does not use otherwise. Without its turn, it is refused.
    fn has_missed_a_service(&self, run: &Run) -> bool {
        let allowed = &self.executor.settings.services;
        let mut refusals = run.footprint.refusals.iter();
        refusals.any(|it| matches!(it, Refusal::Connection(service) if allowed.allows(service)))
    }

    /// Gives a run for each test. As under `cargo test`, each finds the files that the one before it left.
    pub fn run_in_order(
        &mut self,
        tests: &[&Test],
        room: Room,
        conditions: &Conditions,
        output: Keep,
    ) -> Result<Vec<Run>> {
        let executor = Arc::clone(&self.executor);
        let is_alone = conditions.isolation == Isolation::Alone;
        let uses_services = tests.iter().any(|test| test.uses_services);
        let permits = permits(tests, room, conditions.isolation, executor.support.way);
        let _permits = executor.permits.take(&permits);
        let _alone = is_alone.then(|| unpoisoned(executor.running.write()));
        let _beside_others = (!is_alone).then(|| unpoisoned(executor.running.read()));
        if is_alone && executor.support.way == Way::Copy {
            executor.places.clear()?;
        }
        let reset = executor.settings.reset.as_deref();
        if let Some(reset) = reset
            && (uses_services || is_alone)
        {
            reset.run_if_due()?;
        }

        let runs = self.run_and_clear(tests, room, conditions, output);
        // A run that was cut short has no footprint to say what it reached.
        let mut runs = runs.inspect_err(|_| reset.into_iter().for_each(Reset::make_due))?;
        let reached = runs
            .iter()
            .find_map(|run| run.footprint.services.first())
            .cloned();
        let is_trial = conditions
            .switch
            .as_ref()
            .is_some_and(|switch| switch.slot.is_some());
        if uses_services || reached.is_some() {
            if let Some(reset) = reset {
                reset.make_due();
            } else if is_trial
                && !self.tidy_services(tests, room)?
                && let Some(service) = reached
            {
                for run in &mut runs {
                    run.footprint
                        .refusals
                        .insert(Refusal::SpoiledService(service.clone()));
                }
            }
        }
        Ok(runs)
    }

    /// Without a `reset` line, the unchanged test is all that can tidy up after a trial. Says whether it passes again.
    fn tidy_services(&mut self, tests: &[&Test], room: Room) -> Result<bool> {
        let conditions = Conditions {
            switch: Some(Switch::default()),
            ..self.executor.support.unchanged(Isolation::Any)
        };
        for _ in 0..TIDYING_RUNS {
            let runs = self.run_and_clear(tests, room, &conditions, Keep::Ends)?;
            if tests
                .iter()
                .zip(&runs)
                .all(|(test, run)| reading::succeeded(test.pass_rule, run))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn run_and_clear(
        &mut self,
        tests: &[&Test],
        room: Room,
        conditions: &Conditions,
        output: Keep,
    ) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for (at, test) in tests.iter().enumerate() {
            let order = Order {
                launch: self.launch(test, room),
                switch: conditions.switch.clone(),
                limits: conditions.limits,
                output,
                clears_up: at + 1 == tests.len(),
                has_services: tests.iter().any(|test| test.uses_services),
            };
            let executor = Arc::clone(&self.executor);
            let mut slot = Some(executor.job_slots.take());
            runs.push(
                self.launcher(room, &order.launch)?
                    .run(&order, || drop(slot.take()))?,
            );
        }
        // A view is thrown away with its launcher, and a launcher that ends removes what its tests have made.
        if tests.len() > 1 || runs.iter().any(|run| run.has_littered) {
            self.launchers.retain(|(own, _), _| *own != room);
        }
        let has_the_copy = room != Room::Usual
            || self.executor.support.way == Way::Copy && conditions.isolation != Isolation::Any;
        if has_the_copy && self.executor.places.clear()? {
            runs.iter_mut().for_each(|run| run.has_littered = true);
        }
        self.sweep().map(|()| runs)
    }

    fn widen(&self, room: Room, footprint: &Footprint) -> Result<Option<Room>> {
        let the_copy = [Permit::exclusive(THE_COPY)];
        let _permit = self.executor.permits.take(&the_copy);
        let wider = self.executor.wider_room(room, footprint)?;
        if wider.is_some() && !self.executor.places.has_copy() {
            self.executor.make_copy(None)?;
        }
        Ok(wider)
    }

    fn launch(&self, test: &Test, room: Room) -> Launch {
        let Executor {
            places,
            environment,
            support,
            ..
        } = &*self.executor;
        let is_in_copy = room.is_copy() || support.way == Way::Copy;
        let mut launch = if is_in_copy {
            places.copy.move_in(Launch::clone(
                test.launch_in_copy.as_ref().unwrap_or(&test.launch),
            ))
        } else {
            Launch::clone(&test.launch)
        };
        if let (Room::CopyWithHome, Some(home)) = (room, &places.home) {
            home.move_in(&mut launch);
        }
        launch.command.extend_from_slice(&test.arguments);
        environment.apply(&mut launch, is_in_copy, &self.temporary);
        launch
    }

    fn launcher(&mut self, room: Room, launch: &Launch) -> Result<&mut Launcher> {
        let Executor {
            places,
            settings,
            support,
            slots,
            binaries,
            ..
        } = &*self.executor;
        let mut out_dir = None;
        if (room != Room::Usual || support.way == Way::Copy)
            && let Some(Some(folder)) = launch.env.get("OUT_DIR")
        {
            places.protect(folder.as_ref())?;
            out_dir = Some(Utf8PathBuf::from(folder));
        }
        Ok(match self.launchers.entry((room, out_dir.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let sandbox = places.sandbox(
                    settings,
                    room,
                    &self.temporary,
                    out_dir.as_deref(),
                    binaries,
                );
                let launcher =
                    Launcher::start(&places.setup(sandbox, *slots, self.number, &self.temporary));
                vacant.insert(
                    launcher
                        .context("cannot set up the sandbox; `--no-sandbox` runs without it")?,
                )
            }
        })
    }

    /// Empties the temporary folder.
    fn sweep(&mut self) -> Result<()> {
        let Ok(entries) = self.temporary.read_dir() else {
            // The test removed the folder itself, and the sandboxes knew it by its inode.
            self.launchers.clear();
            return files::renew_folder(&self.temporary);
        };
        entries
            .flatten()
            .try_for_each(|entry| files::remove(&entry.path()))
    }
}

fn permits(tests: &[&Test], room: Room, isolation: Isolation, way: Way) -> Vec<Permit> {
    let mut permits = match tests {
        [only] => only.permits.clone(),
        _ => Vec::new(),
    };
    if room.is_copy() || way == Way::Copy && isolation == Isolation::InTurn {
        permits.push(Permit::exclusive(THE_COPY));
    }
    if isolation == Isolation::InTurn {
        permits.push(Permit::exclusive(A_TURN));
    }
    if tests.iter().any(|test| test.uses_services) {
        permits.push(Permit::exclusive(THE_SERVICES));
    }
    permits
}
