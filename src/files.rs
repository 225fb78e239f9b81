//! Writes that are whole or absent, and removals that never follow a link.

use std::fs::File;
use std::io::{self, BufWriter, IntoInnerError, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Something that only saves time, so a missing or damaged file means a fresh start.
pub fn recall<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub fn keep(path: &Utf8Path, value: &impl Serialize) -> Result<()> {
    replace(path, |file| Ok(serde_json::to_writer(file, value)?))
}

pub fn write(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| file.write_all(content.as_ref()))
}

/// Replaces a file in one step, so that a failure leaves the old one.
fn replace(
    path: &Utf8Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let attempt = || -> Result<()> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_str().is_empty())
            .unwrap_or(Utf8Path::new("."));
        fs_err::create_dir_all(folder)?;
        // `make` leaves the permissions to the umask, as for any other file.
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(file.as_file());
        fill(&mut writer)?;
        writer.into_inner().map_err(IntoInnerError::into_error)?;
        file.persist(path).map_err(|error| error.error)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write `{path}`"))
}

/// For a path that the user chose: a link, a FIFO or a device stays what it is, and is written through.
pub fn deliver(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => {
            std::fs::write(path, content).with_context(|| format!("cannot write `{path}`"))
        }
        _ => write(path, content),
    }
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
pub fn remove(path: &(impl AsRef<Path> + ?Sized)) -> Result<()> {
    let path = path.as_ref();
    let Ok(found) = path.symlink_metadata() else {
        return Ok(());
    };
    let removed = match found.is_dir() || cfg!(windows) && path.is_dir() {
        true => std::fs::remove_dir_all(path).or_else(|_| {
            unlock_folders(path);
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
pub fn link_or_copy(from: &(impl AsRef<Path> + ?Sized), to: &Utf8Path) -> Result<()> {
    remove(to)?;
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    if std::fs::hard_link(from, to).is_err() {
        fs_err::copy(from, to)?;
    }
    Ok(())
}

/// Gives us back the rights to a folder of ours, which a test may have taken away.
pub fn unlock_folder(path: &Path) {
    #[cfg(unix)]
    let _ = std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755));
    #[cfg(not(unix))]
    let _ = path;
}

fn unlock_folders(path: &Path) {
    // The walk reads a folder before it yields it, so a locked one needs another round.
    let walk = || walkdir::WalkDir::new(path).into_iter();
    for _ in 0..64 {
        walk()
            .flatten()
            .filter(|entry| entry.file_type().is_dir())
            .for_each(|entry| unlock_folder(entry.path()));
        if walk().all(|entry| entry.is_ok()) {
            return;
        }
    }
}

/// The absolute path, with symbolic links resolved.
pub fn real_path(path: &Utf8Path) -> Result<Utf8PathBuf> {
    let real = dunce::canonicalize(path).with_context(|| format!("cannot find `{path}`"))?;
    Ok(Utf8PathBuf::try_from(real)?)
}

/// When a file last changed, if it is there.
pub fn modified(path: &(impl AsRef<Path> + ?Sized)) -> Option<SystemTime> {
    path.as_ref()
        .metadata()
        .and_then(|found| found.modified())
        .ok()
}

/// Closes a folder to other users.
pub fn make_private(folder: &Utf8Path) -> Result<()> {
    #[cfg(unix)]
    fs_err::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    #[cfg(not(unix))]
    let _ = folder;
    Ok(())
}
