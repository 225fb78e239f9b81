//! One worker: its temporary folder, and a launcher for each kind of sandbox that it has needed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Executor, litter};
use crate::exec::process::{Keep, Launcher, Order};
use crate::exec::{Conditions, Confinement, Isolation, Launch, Litter, Room, Run, Runner, Test};
use crate::files;
use crate::parallel::unpoisoned;

pub struct Worker {
    temporary: Utf8PathBuf,
    /// By room, confinement, and the `OUT_DIR` that is open.
    launchers: HashMap<(Room, Confinement, Option<Utf8PathBuf>), Launcher>,
    // After the launchers, so that they end before its folders go.
    executor: Arc<Executor>,
}

impl Runner for Worker {
    fn run(&mut self, test: &Test, conditions: &Conditions) -> Result<Run> {
        Ok(self
            .run_in_order(&[test], test.room, conditions, Keep::Ends)?
            .swap_remove(0))
    }
}

impl Worker {
    pub fn several(executor: &Arc<Executor>, count: usize) -> Result<Vec<Worker>> {
        (0..count)
            .map(|at| {
                Worker::new(
                    Arc::clone(executor),
                    executor.places.scratch.join(at.to_string()),
                )
            })
            .collect()
    }

    fn new(executor: Arc<Executor>, temporary: Utf8PathBuf) -> Result<Worker> {
        files::make_folder(&temporary)?;
        Ok(Worker {
            temporary,
            launchers: HashMap::new(),
            executor,
        })
    }

    /// A view may not show the files that were built after it was made.
    pub fn refresh(&mut self) {
        self.launchers.clear();
    }

    /// Starts an executable to hear what it has to say, all of it.
    pub fn ask(&mut self, launch: &Launch, arguments: Vec<String>) -> Result<Run> {
        let support = self.executor.support;
        let question = Test {
            launch: Arc::new(launch.clone()),
            arguments,
            ..Test::default()
        };
        let conditions = support.unchanged(Isolation::Any, Confinement::Usual);
        Ok(self
            .run_in_order(
                &[&question],
                support.way.first_room(),
                &conditions,
                Keep::All,
            )?
            .swap_remove(0))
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
        let isolation = conditions.isolation.max(if room.needs_turns() {
            Isolation::InTurn
        } else {
            Isolation::Any
        });
        let _permits = executor.permits.take(if let [only] = tests {
            &only.permits
        } else {
            &[]
        });
        let _turn = (isolation == Isolation::InTurn).then(|| unpoisoned(executor.turn.lock()));
        let _running = match isolation {
            Isolation::Alone => (None, Some(unpoisoned(executor.running.write()))),
            _ => (Some(unpoisoned(executor.running.read())), None),
        };
        let is_cleared = room.needs_turns()
            || conditions.confinement == Confinement::None
            || room == Room::SharedCopy && isolation != Isolation::Any;
        if isolation == Isolation::Alone && room == Room::SharedCopy {
            executor.clear_litter(room)?;
        }
        let listing = || {
            (room.has_shared_temp() && conditions.switch.is_none())
                .then(|| litter::listing(&executor.places.scratch))
        };
        let before = listing();
        let slot = executor.job_slots.take(conditions.patience);
        let runs: Result<Vec<Run>> = tests
            .iter()
            .map(|test| self.start(test, room, conditions, output))
            .collect();
        drop(slot);
        let was_littered = is_cleared && executor.clear_litter(room)?;
        let mut runs = runs?;
        // A view is thrown away with its launcher.
        if runs.iter().any(|run| run.litter != Litter::None) {
            self.launchers.retain(|(own, confinement, _), _| {
                (*own, *confinement) != (room, conditions.confinement)
            });
        }
        self.sweep()?;
        for run in &mut runs {
            run.litter = match (&before, listing()) {
                (Some(before), Some(after)) if !after.is_subset(before) => Litter::Remains,
                _ if was_littered => Litter::Cleared,
                _ => run.litter,
            };
        }
        Ok(runs)
    }

    fn start(
        &mut self,
        test: &Test,
        room: Room,
        conditions: &Conditions,
        output: Keep,
    ) -> Result<Run> {
        let executor = &self.executor;
        let mut launch = match room.is_copy() {
            true => executor.places.copy.move_in(Launch::clone(
                test.launch_in_copy.as_ref().unwrap_or(&test.launch),
            )),
            false => Launch::clone(&test.launch),
        };
        launch.command.extend_from_slice(&test.arguments);
        executor
            .environment
            .apply(&mut launch, room, &self.temporary);
        let can_write = room.needs_turns()
            || room == Room::SharedCopy
            || conditions.confinement == Confinement::None;
        let out_dir = if can_write {
            launch
                .env
                .get("OUT_DIR")
                .cloned()
                .flatten()
                .map(Utf8PathBuf::from)
        } else {
            None
        };
        out_dir
            .iter()
            .try_for_each(|folder| executor.places.protect(folder))?;
        let launcher = match self
            .launchers
            .entry((room, conditions.confinement, out_dir.clone()))
        {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let setup = executor.setup(
                    room,
                    conditions.confinement,
                    &self.temporary,
                    out_dir.as_deref(),
                )?;
                vacant.insert(
                    Launcher::start(&setup)
                        .context("cannot set up the sandbox; `--no-sandbox` runs without it")?,
                )
            }
        };
        launcher.run(&Order {
            launch,
            switch: conditions.switch.clone(),
            limits: conditions.limits,
            output,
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
