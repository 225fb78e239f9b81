//! Runs one test at a time: gives each run a clean place, a sandbox, and the isolation that it needs.

mod environment;
mod job_slots;
mod litter;
mod permits;
mod places;
mod settings;
mod worker;

use std::sync::{Arc, Mutex, RwLock};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::events::Events;
use crate::exec::process::{self, Launcher, Sandbox, Setup, View};
use crate::exec::{Confinement, Room, RunSupport, Way};
use crate::failure::Failure;
use crate::files::real_path;
use crate::source::workspace::Workspace;
use environment::Environment;
use job_slots::JobSlots;
use permits::Permits;

pub use litter::Strays;
pub use places::Places;
pub use worker::Worker;

pub use settings::{RunChoice, Settings};

pub struct Executor {
    settings: Settings,
    /// How many switches the build has.
    slots: usize,
    /// Where the user's binaries would be, each with ours.
    binaries: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub places: Arc<Places>,
    environment: Environment,
    /// Shared by every run, but held alone by one that must be alone.
    running: RwLock<()>,
    turn: Mutex<()>,
    permits: Permits,
    job_slots: JobSlots,
    pub support: RunSupport,
    /// Whether opening the shared temporary folders opens the workspace too.
    pub is_under_temp: bool,
}

impl Drop for Executor {
    fn drop(&mut self) {
        let _ = self.clear_litter(self.support.way.first_room());
    }
}

impl Executor {
    /// Finds the best way that this machine allows, and says which it is.
    pub fn new(
        settings: Settings,
        slots: usize,
        binaries: Vec<(Utf8PathBuf, Utf8PathBuf)>,
        places: Arc<Places>,
        workspace: &Workspace,
        events: Events,
    ) -> Result<Executor> {
        let (running, turn, permits) = Default::default();
        let temporary: Vec<_> = litter::temporary_folders()
            .iter()
            .filter_map(|folder| real_path(folder).ok())
            .collect();
        let mut executor = Executor {
            support: RunSupport {
                way: Way::View,
                sees_ports: settings.wants_sandbox && process::can_deny_ports(),
                timeout: settings.timeout,
                memory_limit: settings.memory_limit,
            },
            environment: Environment::new(workspace, &places.copy),
            job_slots: JobSlots::new(settings.jobs),
            is_under_temp: temporary
                .iter()
                .any(|folder| workspace.root.starts_with(folder)),
            settings,
            slots,
            binaries,
            places,
            running,
            turn,
            permits,
        };
        let (way, words) = executor.choose_way()?;
        events.status("Sandbox", words);
        executor.support.way = way;
        if way == Way::Copy {
            executor.places.make_copy(&executor.binaries)?;
        }
        Ok(executor)
    }

    fn choose_way(&self) -> Result<(Way, String)> {
        if !self.settings.wants_sandbox {
            return Ok((
                Way::Copy,
                "none: tests run in a copy of the workspace, and can write wherever you can"
                    .to_owned(),
            ));
        }
        match Launcher::start(&self.setup(
            Room::View,
            Confinement::Usual,
            &self.places.scratch,
            None,
        )?) {
            Ok(_) => Ok((
                Way::View,
                "a private view: tests see the real paths, and what they write is thrown away"
                    .to_owned(),
            )),
            Err(error) if Failure::is_interrupt(&error) => Err(error),
            Err(why) => Ok((
                Way::InPlace,
                format!(
                    "in place and read-only, with a copy for tests that must write, since {why}"
                ),
            )),
        }
    }

    pub fn has_binaries(&self) -> bool {
        !self.binaries.is_empty()
    }

    /// Makes the copy ready for tests, with the binaries of this build or of the one that has the copy's paths.
    pub fn make_copy(&self, binaries: Option<&[(Utf8PathBuf, Utf8PathBuf)]>) -> Result<()> {
        self.places.make_copy(binaries.unwrap_or(&self.binaries))
    }

    /// Undoes what tests have left where they share files, and says whether there was anything.
    pub fn clear_litter(&self, room: Room) -> Result<bool> {
        let has_temp = room.has_shared_temp() || !self.support.way.has_sandbox();
        Ok(self.places.clear()? | (has_temp && self.places.clear_strays()?))
    }

    /// `temporary` is the test's own folder.
    fn setup(
        &self,
        room: Room,
        confinement: Confinement,
        temporary: &Utf8Path,
        out_dir: Option<&Utf8Path>,
    ) -> Result<Setup> {
        let (places, is_strict) = (&self.places, confinement == Confinement::Strict);
        let mut writable = vec![temporary.to_owned(), real_path(&places.boards)?];
        if !is_strict {
            writable.extend(self.settings.writable.iter().cloned());
        }
        if room.needs_turns() {
            writable.extend(
                [places.target_tmp.clone()]
                    .into_iter()
                    .chain(out_dir.map(Utf8Path::to_owned)),
            );
        }
        if room.is_copy() {
            writable.extend(places.copy.folders());
        }
        if room.has_shared_temp() {
            writable.extend(litter::temporary_folders());
        }
        let view = (room == Room::View).then(|| View {
            folders: places.viewed.clone(),
            links: self.binaries.clone(),
            mount_point: places.mount_point(),
        });
        let is_confined = confinement != Confinement::None && self.support.way.has_sandbox();
        let sandbox = is_confined.then_some(Sandbox {
            writable,
            view,
            allows_fixed_ports: !is_strict,
        });
        Ok(Setup {
            boards: places.boards.clone(),
            slots: self.slots,
            sandbox,
        })
    }
}
