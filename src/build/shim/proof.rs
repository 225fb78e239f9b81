//! What a crate was compiled from.
//!
//! Cargo goes by the times of the user's files, and so does not see that our plan for one has changed. Each crate
//! therefore has a proof, which cargo takes for one of its inputs. Before a build we delete each proof that no longer
//! holds, so that cargo compiles that crate again. After it, every crate must have one that holds.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use filetime::FileTime;
use serde::{Deserialize, Serialize};

use crate::exec::Slot;
use crate::files;
use crate::hash::stable_hash;

/// Starts a note that names a crate's proof. Cargo keeps a crate's notes and repeats them while the crate is fresh.
pub const PROOF_NOTE: &str = "cargo-discover proof: ";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Proof {
    /// A hash of the shims' settings.
    pub settings: u64,
    /// Each file that the compiler says it read, with a hash of its content.
    pub inputs: BTreeMap<Utf8PathBuf, Option<u64>>,
    /// A hash of the compiler's arguments, and of the variables that it read.
    pub flags: u64,
    /// The sites that were compiled.
    pub slots: Vec<Slot>,
    pub expansions: Vec<crate::build::instrument::Expanded>,
    /// Whether a path in the workspace was compiled in.
    pub knows_its_path: bool,
    /// How long the compiler took.
    pub time: Duration,
}

/// Reads each file once.
#[derive(Default)]
pub struct Hashes(HashMap<Utf8PathBuf, Option<u64>>);

impl Hashes {
    pub fn of(&mut self, path: &Utf8Path) -> Option<u64> {
        *self
            .0
            .entry(path.to_owned())
            .or_insert_with(|| std::fs::read(path).ok().map(stable_hash))
    }
}

impl Proof {
    /// The first input that is not as it was compiled.
    pub fn changed_input(&self, hashes: &mut Hashes) -> Option<&Utf8Path> {
        self.inputs
            .iter()
            .find(|(path, hash)| hashes.of(path) != **hash)
            .map(|(path, _)| path.as_path())
    }

    pub fn write(&self, path: &Utf8Path) -> Result<()> {
        files::keep(path, self)?;
        // Cargo compiles again if an input is newer than the start of the last build.
        Ok(filetime::set_file_mtime(
            path,
            FileTime::from_unix_time(1_000_000_000, 0),
        )?)
    }
}

/// Deletes the proofs in `folder` that do not hold for these settings and today's files.
pub fn discard_stale(folder: &Utf8Path, settings: u64) -> Result<()> {
    files::make_folder(folder)?;
    let mut hashes = Hashes::default();
    for path in folder
        .read_dir_utf8()?
        .flatten()
        .map(|entry| entry.into_path())
    {
        if !files::recall::<Proof>(&path)
            .is_some_and(|it| it.settings == settings && it.changed_input(&mut hashes).is_none())
        {
            files::remove(&path)?;
        }
    }
    Ok(())
}
