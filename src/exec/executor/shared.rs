//! What the workers of one build share.

use std::sync::{Arc, RwLock};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::environment::Environment;
use super::job_slots::JobSlots;
use super::permits::Permits;
use super::places::Places;
use super::settings::Settings;
use crate::exec::{Footprint, Room, RunSupport, Way};
use crate::source::workspace::Workspace;

pub struct Executor {
    pub settings: Settings,
    pub support: RunSupport,
    pub places: Arc<Places>,
    /// How many switches the build has.
    pub(super) slots: usize,
    /// Where the user's binaries would be, each with ours.
    pub(super) binaries: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub(super) environment: Environment,
    /// Shared by every run, but held alone by one that must be alone.
    pub(super) running: RwLock<()>,
    pub(super) permits: Permits,
    pub(super) job_slots: JobSlots,
}

impl Drop for Executor {
    fn drop(&mut self) {
        let _ = self.places.clear();
    }
}

impl Executor {
    pub fn new(
        settings: Settings,
        slots: usize,
        binaries: Vec<(Utf8PathBuf, Utf8PathBuf)>,
        places: Arc<Places>,
        workspace: &Workspace,
    ) -> Result<Executor> {
        if settings.support.way == Way::Copy {
            places.make_copy(&binaries)?;
        }
        if let Some(reset) = &settings.reset {
            reset.make_due();
            reset.run_if_due()?;
        }
        Ok(Executor {
            support: settings.support,
            environment: Environment::new(workspace, &places.copy),
            job_slots: JobSlots::new(settings.jobs),
            running: RwLock::default(),
            permits: Permits::default(),
            settings,
            slots,
            binaries,
            places,
        })
    }

    /// Makes the copy ready for tests, with the binaries of this build or of the one that has the copy's paths.
    pub fn make_copy(&self, binaries: Option<&[(Utf8PathBuf, Utf8PathBuf)]>) -> Result<()> {
        self.places.make_copy(binaries.unwrap_or(&self.binaries))
    }

    /// A room that has more of what this run of a test has missed, if there is one. Nothing may be running in the copy.
    pub fn wider_room(&self, room: Room, footprint: &Footprint) -> Result<Option<Room>> {
        let mut wider = room;
        // In place, the user's own binary is there, which has no probes.
        let seeks_a_binary = self
            .binaries
            .iter()
            .any(|(theirs, _)| footprint.ran.contains(theirs) || footprint.read.contains(theirs));
        if self.support.way == Way::InPlace && seeks_a_binary {
            wider = wider.max(Room::Copy);
        }
        let mut has_more_of_home = false;
        for path in footprint.refused_writes() {
            if self
                .places
                .users_own
                .iter()
                .any(|folder| path.starts_with(folder))
            {
                wider = wider.max(Room::Copy);
            } else if let Some(is_news) = self.places.copy_from_home(path)? {
                wider = Room::CopyWithHome;
                has_more_of_home |= is_news;
            }
        }
        Ok((wider > room || has_more_of_home).then_some(wider))
    }
}
