//! The tree that the compiler reads. Only the folders on the way to a source file are real.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::exec::mirror::{link_entries, mirrored};
use crate::files::{self, real_path};

/// Lays out `folders` and their ancestors, and writes `files`. A file that is unchanged keeps its
/// time, so the build stays fresh.
///
/// `..` leaves a linked folder for the user's own tree, so every folder that holds a module must
/// be among `folders`.
pub fn lay(
    base: &Utf8Path,
    top: &Utf8Path,
    folders: &BTreeSet<&Utf8Path>,
    files: &[(&Utf8Path, &str)],
) -> Result<()> {
    let folders: BTreeSet<&Utf8Path> = folders
        .iter()
        .flat_map(|folder| folder.ancestors())
        .collect();
    let own: HashSet<&Utf8Path> = folders
        .iter()
        .copied()
        .chain(files.iter().map(|(path, _)| *path))
        .collect();
    // Parents sort first, so nothing is ever written through a link into the user's tree.
    for folder in &folders {
        link_entries(
            &mirrored(base, folder),
            (folder, top),
            |path| own.contains(path),
            |link| redirect(link, base, &own),
        )?;
    }
    for (path, text) in files {
        files::write_if_changed(&mirrored(base, path), text)?;
    }
    Ok(())
}

/// Where a symbolic link must lead instead, if its target is one of the overlay's `own` files or folders.
fn redirect(link: &Utf8Path, base: &Utf8Path, own: &HashSet<&Utf8Path>) -> Option<Utf8PathBuf> {
    if !link.is_symlink() {
        return None;
    }
    let real = real_path(link).ok()?;
    own.contains(real.as_path()).then(|| mirrored(base, &real))
}
