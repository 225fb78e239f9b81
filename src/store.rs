//! The folder `target/discover`: its lock, its layout, and writes that are whole or absent.

use std::fs::{File, TryLockError};
use std::io::Write;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::Events;

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

#[derive(Debug, Clone)]
pub struct Store {
    folder: Utf8PathBuf,
}

impl Store {
    pub fn at(target_dir: &Utf8Path) -> Store {
        Store { folder: target_dir.join("discover") }
    }

    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.folder.join(name)
    }

    pub fn report(&self) -> Utf8PathBuf {
        self.path("report.json")
    }

    /// Waits for any other run in this workspace. The lock lasts as long as the file is open.
    pub fn lock(&self, events: Events) -> Result<File> {
        let advice =
            || format!("cannot use `{}`; make room there, or choose another place with `--target-dir`", self.folder);
        if let Some(target_dir) = self.folder.parent().filter(|folder| !folder.exists()) {
            // Cargo tags only a folder that it made itself, and backup tools go by the tag.
            write(&target_dir.join("CACHEDIR.TAG"), CACHE_TAG).with_context(advice)?;
        }
        make_folder(&self.folder).with_context(advice)?;
        if self.path("lock").is_dir() {
            remove(&self.path("lock"))?;
        }
        let lock = File::options().create(true).append(true).open(self.path("lock")).with_context(advice)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => events.status("Blocking", "waiting for another run in this workspace"),
            other => other.with_context(advice)?,
        }
        lock.lock().with_context(advice)?;
        Ok(lock)
    }

    /// Removes all that a run can make again.
    pub fn clear(&self) -> Result<()> {
        for entry in self.folder.read_dir_utf8()?.flatten() {
            if !["lock", "report.json"].contains(&entry.file_name()) {
                remove(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Something that only saves time, so a missing or damaged file means a fresh start.
pub fn recall<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub fn keep(path: &Utf8Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_vec(value)?)
}

/// Replaces a file in one step, so that a failure leaves the old one.
pub fn write(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let attempt = || -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_str().is_empty()).unwrap_or(Utf8Path::new("."));
        fs_err::create_dir_all(folder)?;
        // `make` leaves the permissions to the umask, as for any other file.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(content.as_ref())?;
        file.persist(path).map_err(|error| error.error)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write `{path}`"))
}

/// Leaves a file that already has this content alone, so that builds stay fresh.
pub fn write_if_changed(path: &Utf8Path, content: &str) -> Result<()> {
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    if is_file && std::fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        return Ok(());
    }
    remove(path)?;
    Ok(fs_err::write(path, content)?)
}

/// Makes a real folder, in place of a file or link if need be.
pub fn make_folder(path: &Utf8Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove(path)?;
        fs_err::create_dir_all(path)?;
    }
    Ok(())
}

/// Makes an empty folder.
pub fn renew_folder(path: &Utf8Path) -> Result<()> {
    remove(path)?;
    make_folder(path)
}

/// Removes a file, folder or link, if there is one. Never follows a link.
pub fn remove(path: &(impl AsRef<std::path::Path> + ?Sized)) -> Result<()> {
    let path = path.as_ref();
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    let removed = match found.is_dir() || cfg!(windows) && path.is_dir() {
        true => std::fs::remove_dir_all(path).or_else(|_| {
            crate::process::unlock_folders(path);
            fs_err::remove_dir_all(path)
        }),
        false => fs_err::remove_file(path),
    };
    match removed {
        // A test that is still running has removed it itself.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => Ok(other?),
    }
}

/// Gives a file a second name, in place of whatever had it.
pub fn link_or_copy(from: &(impl AsRef<std::path::Path> + ?Sized), to: &Utf8Path) -> Result<()> {
    remove(to)?;
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    if std::fs::hard_link(from, to).is_err() {
        fs_err::copy(from, to)?;
    }
    Ok(())
}
