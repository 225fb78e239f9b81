//! The sandbox on a system where we cannot see what tests touch. The launcher binds itself, and its tests inherit that.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::Result;
use camino::Utf8Path;

use crate::exec::Footprint;
use crate::exec::process::{Amounts, Sandbox, ServiceAccess};

/// We know of no limit here, so only each test's own limits hold.
pub fn free_resources(_: &Utf8Path) -> Amounts {
    [u64::MAX; 3]
}

pub fn has_mount_inside(_: &Utf8Path) -> bool {
    false
}

pub struct Fence {
    #[cfg(windows)]
    connections: super::connections::Connections,
}

impl Fence {
    pub fn new(sandbox: &Sandbox, _: &Utf8Path, _board: &Utf8Path) -> Result<Fence> {
        anyhow::ensure!(
            !sandbox.is_watched,
            "this system does not let us watch tests"
        );
        if sandbox.is_confined {
            super::system::confine(sandbox)?;
        }
        Ok(Fence {
            #[cfg(windows)]
            connections: super::connections::Connections::new(&sandbox.services, _board),
        })
    }

    pub fn spawn(&self, mut command: Command, _access: ServiceAccess) -> io::Result<Child> {
        #[cfg(windows)]
        self.connections.prepare(_access)?;
        command.spawn()
    }

    pub fn take_footprint(&self) -> (Footprint, Option<u64>) {
        #[cfg(windows)]
        return (self.connections.footprint(), None);
        #[cfg(not(windows))]
        Default::default()
    }

    pub fn keep_written_files(&self, _: bool) {}

    pub fn clear_up(&self) -> Result<()> {
        Ok(())
    }

    pub fn written_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub fn has_changed_view(&self) -> bool {
        false
    }

    pub fn view_bytes(&self) -> u64 {
        0
    }
}
