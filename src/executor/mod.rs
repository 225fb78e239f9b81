//! Runs one test at a time: gives each run a clean place, a sandbox, and the isolation that it needs.

mod environment;
mod job_slots;
mod litter;
mod permits;

use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::files;
use crate::mirror::Copy;
use crate::model::{Conditions, Confinement, Facilities, Isolation, Launch, Run, Runner, Test};
use crate::parallel::unpoisoned;
use crate::process::{Keep, Launcher, Request, Sandbox, Setup};
use job_slots::JobSlots;
pub use litter::Strays;
use permits::Permits;

pub struct Settings {
    pub boards: Utf8PathBuf,
    pub slots: usize,
    /// How many tests may be at work at once.
    pub jobs: usize,
    /// What tests may write to, besides our folders and the temporary ones. `None` for no sandbox.
    pub writable: Option<Vec<Utf8PathBuf>>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
}

pub struct Executor {
    pub settings: Settings,
    copy: Copy,
    strays: Strays,
    environment: environment::Environment,
    /// Holds each worker's temporary folder. It is not under `target`, since a socket's path must be short.
    scratch: tempfile::TempDir,
    /// Shared by every run, but held alone by one that must be alone.
    running: RwLock<()>,
    turn: Mutex<()>,
    permits: Permits,
    job_slots: JobSlots,
    pub facilities: Facilities,
}

/// One worker's launchers and temporary folder.
pub struct Worker {
    temporary: Utf8PathBuf,
    launchers: [Option<Launcher>; 3],
    // After the launchers, so that they end before its folders go.
    executor: Arc<Executor>,
}

impl Executor {
    pub fn new(settings: Settings, copy: Copy, root: &Utf8Path, strays: Strays) -> Result<Executor> {
        files::renew_folder(&settings.boards)?;
        let scratch =
            tempfile::Builder::new().prefix("discover-").tempdir().context("cannot make a temporary folder")?;
        let environment = environment::Environment::new(root, &copy);
        let (running, turn, permits) = Default::default();
        let facilities = Facilities {
            has_sandbox: settings.writable.is_some(),
            can_be_strict: crate::process::has_sandbox(),
            sees_ports: crate::process::can_deny_ports(),
            timeout: settings.timeout,
            memory_limit: settings.memory_limit,
        };
        Ok(Executor {
            job_slots: JobSlots::new(settings.jobs),
            settings,
            copy,
            strays,
            environment,
            scratch,
            running,
            turn,
            permits,
            facilities,
        })
    }

    pub fn workers(self: &Arc<Self>, count: usize) -> Result<Vec<Worker>> {
        let scratch = <&Utf8Path>::try_from(self.scratch.path())?;
        let worker = |at: usize| Worker {
            temporary: scratch.join(at.to_string()),
            launchers: Default::default(),
            executor: Arc::clone(self),
        };
        (0..count).map(worker).map(|worker| files::make_folder(&worker.temporary).map(|()| worker)).collect()
    }

    /// Starts an executable to hear what it has to say, all of it.
    pub fn ask(&self, worker: &mut Worker, launch: &Launch, arguments: &[&str]) -> Result<Run> {
        let arguments: Vec<String> = arguments.iter().map(|word| (*word).to_owned()).collect();
        let run = self.start(
            worker,
            launch,
            &arguments,
            self.facilities.unchanged(Isolation::Any, Confinement::Usual),
            Keep::All,
        );
        worker.sweep().and(run)
    }

    fn run(&self, worker: &mut Worker, test: &Test, conditions: Conditions) -> Result<Run> {
        let _permits = self.permits.take(&test.permits);
        let _turn = (conditions.isolation == Isolation::InTurn).then(|| unpoisoned(self.turn.lock()));
        let _running = match conditions.isolation {
            Isolation::Alone => (None, Some(unpoisoned(self.running.write()))),
            _ => (Some(unpoisoned(self.running.read())), None),
        };
        if conditions.isolation == Isolation::Alone {
            self.clear_litter()?;
        }
        let _slot = self.job_slots.take(conditions.patience);
        let run = self.start(worker, &test.launch, &test.arguments, conditions, Keep::Ends)?;
        worker.sweep()?;
        Ok(Run { left_files: conditions.isolation != Isolation::Any && self.clear_litter()?, ..run })
    }

    /// Runs executables one after another, as `cargo test` does: each finds what the last one left.
    pub fn run_in_sequence(&self, worker: &mut Worker, steps: &[(&Launch, Vec<String>)]) -> Result<Vec<Run>> {
        let _running = unpoisoned(self.running.write());
        self.clear_litter()?;
        let conditions = self.facilities.unchanged(Isolation::Alone, Confinement::None);
        let runs = steps
            .iter()
            .map(|(launch, arguments)| self.start(worker, launch, arguments, conditions, Keep::All))
            .collect();
        worker.sweep()?;
        self.clear_litter().and(runs)
    }

    /// Says whether there was any.
    pub fn clear_litter(&self) -> Result<bool> {
        Ok(self.copy.restore()? | self.strays.remove()?)
    }

    fn start(
        &self,
        worker: &mut Worker,
        launch: &Launch,
        arguments: &[String],
        conditions: Conditions,
        output: Keep,
    ) -> Result<Run> {
        let mut launch = launch.clone();
        launch.command.extend_from_slice(arguments);
        self.environment.apply(&mut launch, &worker.temporary);
        let confinement = match conditions.confinement {
            Confinement::Usual if !self.facilities.has_sandbox => Confinement::None,
            asked => asked,
        };
        let launcher = match &mut worker.launchers[confinement as usize] {
            Some(launcher) => launcher,
            vacant => vacant.insert(Launcher::start(&self.setup(confinement, &worker.temporary))?),
        };
        launcher.run(&Request { launch, switch: conditions.switch, limits: conditions.limits, output })
    }

    fn setup(&self, confinement: Confinement, temporary: &Utf8Path) -> Setup {
        let mut writable = vec![temporary.to_owned(), self.settings.boards.clone()];
        if confinement == Confinement::Usual {
            writable.extend([self.copy.base.clone(), self.copy.target_tmp.clone()]);
            writable.extend(
                litter::temporary_folders().into_iter().chain(self.settings.writable.iter().flatten().cloned()),
            );
        }
        let sandbox = Sandbox { writable, allows_fixed_ports: confinement == Confinement::Usual };
        Setup {
            boards: self.settings.boards.clone(),
            slots: self.settings.slots,
            sandbox: (confinement != Confinement::None).then_some(sandbox),
        }
    }
}

impl Runner for Worker {
    fn run(&mut self, test: &Test, conditions: Conditions) -> Result<Run> {
        Arc::clone(&self.executor).run(self, test, conditions)
    }
}

impl Worker {
    /// Empties the temporary folder.
    fn sweep(&mut self) -> Result<()> {
        let Ok(entries) = self.temporary.read_dir() else {
            // The test removed the folder itself, and the sandboxes knew it by its inode.
            self.launchers = Default::default();
            return files::renew_folder(&self.temporary);
        };
        entries.flatten().try_for_each(|entry| files::remove(&entry.path()))
    }
}
