//! Our two stand-ins for the user's workspace, which we never write to.
//!
//! The compiler reads the [`overlay`]: the instrumented files among links to everything else. A test that must write,
//! and can have no private view, runs in the [`Copy`], which is unchanged source. Both stand for the whole file system,
//! so that paths which leave the workspace still resolve.

mod copy;
mod home;
mod link;

mod tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::files;

pub use copy::Copy;
pub use home::Home;
pub use link::link;
pub use tree::{Entry, Tree};

/// Where an absolute path is inside the mirror at `base`.
pub fn mirrored(base: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let mut inside = base.to_owned();
    for part in path.components() {
        match part {
            Utf8Component::RootDir => {}
            Utf8Component::Prefix(drive) => {
                inside.push(drive.as_str().replace([':', '\\', '?'], ""))
            }
            other => inside.push(other),
        }
    }
    inside
}

/// Removes every link under `folder`.
pub fn unlink_all(folder: &std::path::Path) {
    for link in walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(walkdir::DirEntry::path_is_symlink)
    {
        let _ = files::remove(link.path());
    }
}

/// Makes `inside` hold a link to each entry of `folder`, but those that `is_own` claims.
/// `redirect` can send a link elsewhere. Without links, only what is under `top` is shown.
pub fn link_entries(
    inside: &Utf8Path,
    (folder, top): (&Utf8Path, &Utf8Path),
    is_own: impl Fn(&Utf8Path) -> bool,
    redirect: impl Fn(&Utf8Path) -> Option<Utf8PathBuf>,
) -> Result<()> {
    files::make_folder(inside)?;
    if !link::HAS_LINKS && !folder.starts_with(top) {
        return Ok(());
    }
    let mut wanted: BTreeMap<OsString, Option<PathBuf>> = BTreeMap::new();
    // A folder above the workspace may be closed to us, and that matters only if a path needs it.
    for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
        let target = redirect(entry.path()).unwrap_or_else(|| entry.path().to_owned());
        wanted.insert(
            entry.file_name().into(),
            (!is_own(entry.path())).then(|| target.into()),
        );
    }
    for entry in fs_err::read_dir(inside)?.flatten() {
        let name = entry.file_name();
        let is_right = match wanted.get(&name) {
            // A copy is brought up to date below.
            Some(Some(_)) if !link::HAS_LINKS => continue,
            Some(Some(target)) => entry.path().read_link().is_ok_and(|now| now == *target),
            _ => name.to_str().is_some_and(|name| is_own(&folder.join(name))),
        };
        if is_right {
            wanted.remove(&name);
        } else {
            files::remove(&entry.path())?;
        }
    }
    for (name, target) in wanted {
        if let Some(target) = target {
            link(&target, &inside.as_std_path().join(name))?;
        }
    }
    Ok(())
}
