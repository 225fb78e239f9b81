//! Where tests run: gives each run a clean place, a sandbox, and only the company it can bear.

mod environment;
mod litter;
mod permits;
mod seats;

use std::sync::{Mutex, RwLock};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::mirror::Copy;
use crate::model::{Launch, Test};
use crate::parallel::held;
use crate::process::{Launcher, Limits, Request, Run, Sandbox, Setup, Switch};
use crate::store;
pub use litter::Strays;
use permits::Permits;
use seats::Seats;

/// How long an unchanged test may take when the user sets no limit. Only a hang should meet it.
const LONGEST_UNCHANGED_RUN: Duration = Duration::from_secs(600);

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

pub struct Lab {
    pub settings: Settings,
    copy: Copy,
    strays: Strays,
    environment: environment::Environment,
    /// Holds each lane's temporary folder. It is not under `target`, since a socket's path must be short.
    scratch: tempfile::TempDir,
    /// Shared by every run, but held alone by one that must be alone.
    floor: RwLock<()>,
    turn: Mutex<()>,
    permits: Permits,
    seats: Seats,
    can_be_strict: bool,
    /// Whether passing the strict sandbox also rules out a fixed port.
    pub sees_ports: bool,
}

/// One worker's launchers and temporary folder.
pub struct Lane {
    temporary: Utf8PathBuf,
    launchers: [Option<Launcher>; 3],
}

/// What else may run meanwhile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    Any,
    /// No other test that takes turns. What it leaves behind is cleared.
    InTurn,
    /// Nothing, and it starts from a clean copy.
    Alone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    /// Only its own temporary folder, and no fixed port. A test that passes so shares nothing.
    Strict,
    Usual,
    /// As under `cargo test`. Only ever for unchanged code.
    None,
}

#[derive(Debug, Clone, Copy)]
pub struct Conditions {
    pub switch: Option<Switch>,
    pub limits: Limits,
    /// After this long it most likely hangs.
    pub patience: Duration,
    pub company: Company,
    pub confinement: Confinement,
}

impl Lab {
    pub fn new(settings: Settings, copy: Copy, root: &Utf8Path, strays: Strays) -> Result<Lab> {
        store::renew_folder(&settings.boards)?;
        let scratch =
            tempfile::Builder::new().prefix("discover-").tempdir().context("cannot make a temporary folder")?;
        let environment = environment::Environment::new(root, &copy);
        let (floor, turn, permits) = Default::default();
        Ok(Lab {
            seats: Seats::new(settings.jobs),
            settings,
            copy,
            strays,
            environment,
            scratch,
            floor,
            turn,
            permits,
            can_be_strict: crate::process::has_sandbox(),
            sees_ports: crate::process::can_deny_ports(),
        })
    }

    pub fn lanes(&self, count: usize) -> Result<Vec<Lane>> {
        let scratch = <&Utf8Path>::try_from(self.scratch.path())?;
        let lane = |at: usize| Lane { temporary: scratch.join(at.to_string()), launchers: Default::default() };
        (0..count).map(lane).map(|lane| store::make_folder(&lane.temporary).map(|()| lane)).collect()
    }

    pub fn has_sandbox(&self) -> bool {
        self.settings.writable.is_some()
    }

    /// Whether [`Confinement::Strict`] works. It only ever asks a question, so it needs no consent.
    pub fn can_be_strict(&self) -> bool {
        self.can_be_strict
    }

    /// For a run of the unchanged code, of which we know nothing yet.
    pub fn unchanged(&self, company: Company, confinement: Confinement) -> Conditions {
        let limits = Limits {
            time: self.settings.timeout.unwrap_or(LONGEST_UNCHANGED_RUN),
            memory: self.settings.memory_limit,
            hits: None,
            is_hasty: false,
        };
        Conditions { switch: None, limits, patience: limits.time, company, confinement }
    }

    /// Starts an executable to hear what it has to say, all of it.
    pub fn ask(&self, lane: &mut Lane, launch: &Launch, arguments: &[&str]) -> Result<Run> {
        let arguments: Vec<String> = arguments.iter().map(|word| (*word).to_owned()).collect();
        let run = self.start(lane, launch, &arguments, self.unchanged(Company::Any, Confinement::Usual), true);
        lane.sweep().and(run)
    }

    /// Runs a test. Also says whether it left a trace in the copy, unless it had any company.
    pub fn run(&self, lane: &mut Lane, test: &Test, conditions: Conditions) -> Result<(Run, bool)> {
        let _permits = self.permits.take(&test.permits);
        let _turn = (conditions.company == Company::InTurn).then(|| held(self.turn.lock()));
        let _floor = match conditions.company {
            Company::Alone => (None, Some(held(self.floor.write()))),
            _ => (Some(held(self.floor.read())), None),
        };
        if conditions.company == Company::Alone {
            self.clear_litter()?;
        }
        let _seat = self.seats.take(conditions.patience);
        let run = self.start(lane, &test.launch, &test.arguments, conditions, false)?;
        lane.sweep()?;
        Ok((run, conditions.company != Company::Any && self.clear_litter()?))
    }

    /// Runs executables one after another, as `cargo test` does: each finds what the last one left.
    pub fn run_in_sequence(&self, lane: &mut Lane, steps: &[(&Launch, Vec<String>)]) -> Result<Vec<Run>> {
        let _floor = held(self.floor.write());
        self.clear_litter()?;
        let conditions = self.unchanged(Company::Alone, Confinement::None);
        let runs =
            steps.iter().map(|(launch, arguments)| self.start(lane, launch, arguments, conditions, true)).collect();
        lane.sweep()?;
        self.clear_litter().and(runs)
    }

    /// Says whether there was any.
    pub fn clear_litter(&self) -> Result<bool> {
        Ok(self.copy.restore()? | self.strays.remove()?)
    }

    fn start(
        &self,
        lane: &mut Lane,
        launch: &Launch,
        arguments: &[String],
        conditions: Conditions,
        keeps_all_output: bool,
    ) -> Result<Run> {
        let mut launch = launch.clone();
        launch.command.extend_from_slice(arguments);
        self.environment.apply(&mut launch, &lane.temporary);
        let confinement = match conditions.confinement {
            Confinement::Usual if !self.has_sandbox() => Confinement::None,
            asked => asked,
        };
        let launcher = match &mut lane.launchers[confinement as usize] {
            Some(launcher) => launcher,
            vacant => vacant.insert(Launcher::start(&self.setup(confinement, &lane.temporary))?),
        };
        launcher.run(&Request { launch, switch: conditions.switch, limits: conditions.limits, keeps_all_output })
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

impl Lane {
    /// Empties the temporary folder.
    fn sweep(&mut self) -> Result<()> {
        let Ok(entries) = self.temporary.read_dir() else {
            // The test removed the folder itself, and the sandboxes knew it by its inode.
            self.launchers = Default::default();
            return store::renew_folder(&self.temporary);
        };
        entries.flatten().try_for_each(|entry| store::remove(&entry.path()))
    }
}
