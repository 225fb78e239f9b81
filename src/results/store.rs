//! The folder `target/discover`: its lock, and the analyses that are kept in it.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use crate::events::Events;
use crate::files::{self, make_folder, real_path, remove, write};
use crate::hash::stable_hash;

/// Of the stored analysis. Any change in its form or meaning that serde's defaults do not cover needs the next number.
const VERSION: u32 = 3;
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

#[derive(Debug, Clone)]
pub struct Store {
    folder: Utf8PathBuf,
    /// Several workspaces can share a target folder. This is the way from there to ours, which stays the same
    /// when a checkout is moved with its `target`.
    workspace: String,
}

/// What is known of one workspace.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Runs {
    /// The last whole run, updated with each later one.
    pub whole: Analysis,
    /// The last run, unless that is `whole`.
    pub narrowed: Option<Analysis>,
}

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    version: u32,
    workspace: String,
    runs: R,
}

/// Which workspace wrote `report.json`, as long as that has this hash.
#[derive(PartialEq, Serialize, Deserialize)]
struct Signature {
    workspace: String,
    report: u64,
}

/// Where `report.json` comes from.
#[derive(Debug, PartialEq)]
pub enum ReportOrigin {
    ThisWorkspace,
    AnotherWorkspace,
    /// An earlier release wrote it, or the user put it there.
    Unknown,
}

impl Runs {
    pub fn last(&self) -> &Analysis {
        self.narrowed.as_ref().unwrap_or(&self.whole)
    }
}

impl Store {
    pub fn new(target_dir: &Utf8Path, root: &Utf8Path) -> Store {
        // The folder may not exist yet, so we resolve its nearest ancestor that does.
        let way = target_dir
            .ancestors()
            .find_map(|above| {
                Some(
                    real_path(above)
                        .ok()?
                        .join(target_dir.strip_prefix(above).ok()?),
                )
            })
            .and_then(|target| pathdiff::diff_utf8_paths(root, target));
        let workspace = way.as_deref().unwrap_or(root).as_str().replace('\\', "/");
        Store {
            folder: target_dir.join("discover"),
            workspace,
        }
    }

    /// A file that belongs to this workspace alone.
    pub fn own_path(&self, name: &str) -> Utf8PathBuf {
        self.path("runs")
            .join(format!("{:016x}", stable_hash(&self.workspace)))
            .join(name)
    }

    /// A file that cannot be used is set aside, with a warning.
    pub fn load(&self, events: Events) -> Option<Runs> {
        let path = self.own_path("analysis.json");
        let bytes = std::fs::read(&path).ok()?;
        let fault = match serde_json::from_slice::<Stored<Runs>>(&bytes) {
            Ok(stored) if stored.version == VERSION && stored.workspace == self.workspace => {
                return Some(stored.runs);
            }
            _ => match serde_json::from_slice::<serde_json::Value>(&bytes)
                .ok()
                .and_then(|it| it["version"].as_u64())
            {
                Some(version) if version > VERSION.into() => {
                    "is from a later release of cargo-discover"
                }
                Some(version) if version < VERSION.into() => {
                    "is from an earlier release of cargo-discover"
                }
                _ => "is damaged",
            },
        };
        let aside = self.own_path("analysis.set-aside.json");
        let _ = std::fs::rename(&path, &aside);
        events.warn(format!(
            "the stored analysis {fault}, so it is set aside as `{aside}`; report.json is kept"
        ));
        None
    }

    /// `report` is the JSON report of the last run.
    pub fn save(&self, runs: &Runs, report: &str) -> Result<()> {
        let workspace = self.workspace.clone();
        files::keep(
            &self.own_path("analysis.json"),
            &Stored {
                version: VERSION,
                workspace: workspace.clone(),
                runs,
            },
        )?;
        write(&self.report(), report)?;
        files::keep(
            &self.path("runs/last.json"),
            &Signature {
                workspace,
                report: stable_hash(report),
            },
        )
    }

    pub fn origin_of(&self, report: &str) -> ReportOrigin {
        match files::recall::<Signature>(&self.path("runs/last.json"))
            .filter(|it| it.report == stable_hash(report))
        {
            Some(signature) if signature.workspace == self.workspace => ReportOrigin::ThisWorkspace,
            Some(_) => ReportOrigin::AnotherWorkspace,
            None => ReportOrigin::Unknown,
        }
    }

    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.folder.join(name)
    }

    pub fn report(&self) -> Utf8PathBuf {
        self.path("report.json")
    }

    /// Waits for any other run in this workspace. The lock lasts as long as the file is open.
    pub fn lock(&self, events: Events) -> Result<File> {
        if let Some(target_dir) = self.folder.parent().filter(|folder| !folder.exists()) {
            // Cargo tags only a folder that it made itself, and backup tools go by the tag.
            write(&target_dir.join("CACHEDIR.TAG"), CACHE_TAG).with_context(|| self.advice())?;
        }
        make_folder(&self.folder).with_context(|| self.advice())?;
        if self.path("lock").is_dir() {
            remove(&self.path("lock"))?;
        }
        let lock = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(self.path("lock"))
            .with_context(|| self.advice())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                events.status("Blocking", "waiting for another run in this workspace");
                lock.lock().with_context(|| self.advice())?;
            }
            other => other.with_context(|| self.advice())?,
        }
        Ok(lock)
    }

    fn advice(&self) -> String {
        format!(
            "cannot use `{}`; make room there, or choose another place with `--target-dir`",
            self.folder
        )
    }

    /// Removes all that a run can make again.
    pub fn clear(&self) -> Result<()> {
        for entry in self.folder.read_dir_utf8()?.flatten() {
            if !["lock", "report.json", "runs"].contains(&entry.file_name()) {
                remove(entry.path())?;
            }
        }
        Ok(())
    }
}
