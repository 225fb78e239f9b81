//! The copy of the workspace that tests run in, and how to put it back as it was.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use filetime::FileTime;
use serde::{Deserialize, Serialize};

use super::{link_entries, mirrored};
use crate::files;
use crate::files::real_path;
use crate::model::Launch;
use crate::process;
use crate::store::Store;
use crate::workspace::Workspace;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Copy {
    pub base: Utf8PathBuf,
    /// What tests know as `CARGO_TARGET_TMPDIR`.
    pub target_tmp: Utf8PathBuf,
    /// The workspace's folder, and those of members outside it.
    roots: Vec<Utf8PathBuf>,
    /// Build output, which is not copied.
    outputs: Vec<Utf8PathBuf>,
    /// Our own build output, which tests may look for as `target/<profile>`.
    pub binaries: Option<Utf8PathBuf>,
}

impl Copy {
    pub fn new(workspace: &Workspace, store: &Store) -> Copy {
        Copy {
            base: store.path("copy"),
            target_tmp: store.path("tmp"),
            roots: workspace.roots(),
            outputs: workspace.outputs(),
            binaries: None,
        }
    }

    /// The copy's counterpart of a path in the workspace.
    pub fn counterpart(&self, path: &str) -> Option<Utf8PathBuf> {
        let real = Some(Utf8Path::new(path)).filter(|path| path.is_absolute()).and_then(|path| real_path(path).ok())?;
        let within = |folders: &[Utf8PathBuf]| {
            folders.iter().filter(|folder| real.starts_with(folder)).map(|f| f.as_str().len()).max()
        };
        (within(&self.roots) > within(&self.outputs)).then(|| mirrored(&self.base, &real))
    }

    /// The same launch, with its folder and the paths in its environment moved to the copy.
    pub fn move_in(&self, mut launch: Launch) -> Launch {
        launch.folder = self.counterpart(launch.folder.as_str()).unwrap_or(launch.folder);
        for value in launch.env.values_mut().flatten() {
            if self.roots.iter().any(|root| value.contains(root.file_name().unwrap_or_default()))
                && let Some(moved) = self.counterpart(value)
            {
                *value = moved.into_string();
            }
        }
        launch.env.insert("PWD".to_owned(), Some(launch.folder.to_string()));
        launch
    }

    /// Makes or updates the copy, and links it to what surrounds the workspace.
    pub fn prepare(&self) -> Result<()> {
        let above: BTreeSet<&Utf8Path> = self.roots.iter().flat_map(|root| root.ancestors().skip(1)).collect();
        let is_own = |path: &Utf8Path| above.contains(path) || self.roots.iter().any(|root| root == path);
        for folder in above.iter().filter(|folder| !self.roots.iter().any(|root| folder.starts_with(root))) {
            link_entries(&self.base, folder, is_own, |_| None)?;
        }
        self.restore().map(drop)
    }

    /// Undoes what tests did to the copy, and says whether they did anything. A file that was made
    /// and removed again counts, by the time of its folder.
    pub fn restore(&self) -> Result<bool> {
        let mut changed = reset_scratch(&self.target_tmp, &[])?;
        for root in &self.roots {
            changed |= self.sync(root.as_std_path(), mirrored(&self.base, root).as_std_path())?;
        }
        Ok(changed)
    }

    fn sync(&self, from: &Path, to: &Path) -> Result<bool> {
        let Ok(original) = from.metadata() else { return Ok(false) };
        let mut changed = !to.symlink_metadata().is_ok_and(|now| now.is_dir() && is_alike(&now, &original));
        if changed {
            make_writable_folder(to)?;
        }
        let mut present: HashMap<OsString, Metadata> = fs_err::read_dir(to)?
            .flatten()
            .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
            .collect();
        for entry in from.read_dir().into_iter().flatten().flatten() {
            let (source, target) = (entry.path(), to.join(entry.file_name()));
            let (Ok(found), now) = (entry.metadata(), present.remove(&entry.file_name())) else { continue };
            changed |= if self.outputs.iter().any(|output| source == output.as_std_path()) {
                self.stand_in_for_output(&target)?
            } else if let Some(destination) = self.link_for(&source, &found)? {
                relink(&destination, &target)?
            } else if found.is_dir() {
                self.sync(&source, &target)?
            } else if found.is_file() {
                !now.is_some_and(|now| now.is_file() && is_alike(&now, &found)) && copy_file(&source, &target, &found)?
            } else {
                false
            };
        }
        for name in present.into_keys() {
            files::remove(&to.join(name))?;
            changed = true;
        }
        if changed {
            filetime::set_file_mtime(to, FileTime::from_last_modification_time(&original))?;
        }
        Ok(changed)
    }

    /// Where the copy of an entry should point, if it is to be a link.
    fn link_for(&self, source: &Path, found: &Metadata) -> Result<Option<PathBuf>> {
        if found.is_symlink() {
            let destination = fs_err::read_link(source)?;
            return Ok(Some(
                destination.to_str().and_then(|path| self.counterpart(path)).map_or(destination, Into::into),
            ));
        }
        let is_bulk = found.is_dir() && (source.ends_with(".git") || source.join("CACHEDIR.TAG").exists());
        Ok(is_bulk.then(|| source.to_owned()))
    }

    /// Tests write to `target/` and look for binaries there.
    fn stand_in_for_output(&self, target: &Path) -> Result<bool> {
        let built = self.binaries.iter().flat_map(|folder| folder.read_dir_utf8()).flatten().flatten();
        let profiles: Vec<Utf8PathBuf> =
            built.map(|entry| entry.into_path()).filter(|path| path.is_dir() && !path.ends_with("tmp")).collect();
        reset_scratch(<&Utf8Path>::try_from(target)?, &profiles)
    }
}

/// Leaves `folder` with only links to `linked`, and says whether it was touched since last time.
fn reset_scratch(folder: &Utf8Path, linked: &[Utf8PathBuf]) -> Result<bool> {
    let untouched = FileTime::from_unix_time(1_000_000_000, 0);
    let is_untouched =
        folder.symlink_metadata().is_ok_and(|now| FileTime::from_last_modification_time(&now) == untouched);
    if is_untouched && folder.read_dir().is_ok_and(|entries| entries.count() == linked.len()) {
        return Ok(false);
    }
    // The folder itself stays, since a sandbox knows it by its inode.
    make_writable_folder(folder.as_std_path())?;
    fs_err::read_dir(folder)?.flatten().try_for_each(|entry| files::remove(&entry.path()))?;
    for path in linked {
        process::symlink(path.as_std_path(), folder.join(path.file_name().unwrap_or_default()).as_std_path())?;
    }
    filetime::set_file_mtime(folder, untouched)?;
    Ok(true)
}

fn make_writable_folder(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        files::remove(path)?;
        fs_err::create_dir_all(path)?;
    }
    files::unlock_folder(path);
    Ok(())
}

fn is_alike(copy: &Metadata, original: &Metadata) -> bool {
    copy.modified().ok() == original.modified().ok()
        && (copy.is_dir() || copy.len() == original.len() && copy.permissions() == original.permissions())
}

fn relink(destination: &Path, link: &Path) -> Result<bool> {
    if link.read_link().is_ok_and(|now| now == destination) {
        return Ok(false);
    }
    files::remove(link)?;
    process::symlink(destination, link)?;
    Ok(true)
}

fn copy_file(source: &Path, target: &Path, found: &Metadata) -> Result<bool> {
    files::remove(target)?;
    match fs_err::copy(source, target) {
        // A file that we may not read, or that has just gone, is no use to a test either.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => return Ok(false),
        copied => copied?,
    };
    filetime::set_file_mtime(target, FileTime::from_last_modification_time(found))?;
    Ok(true)
}
