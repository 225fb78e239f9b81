//! Shows a file or a folder at a second place. Windows gives links only to some users, so there we copy.

use std::path::Path;

use anyhow::Result;
use filetime::FileTime;

use crate::files;

pub const HAS_LINKS: bool = cfg!(unix);
/// A folder with more than this in it is left out of a copy.
const MOST_COPIED: usize = 20_000;

pub fn link(destination: &Path, at: &Path) -> Result<()> {
    #[cfg(unix)]
    return files::remove(at).and_then(|()| Ok(fs_err::os::unix::fs::symlink(destination, at)?));
    #[cfg(not(unix))]
    copy_instead(&at.with_file_name(destination), at)
}

/// Copies what differs in size or time, and removes what has gone. Leaves out repositories and build output.
#[cfg_attr(unix, allow(dead_code))]
fn copy_instead(from: &Path, to: &Path) -> Result<()> {
    let stamp = |path: &Path| {
        path.metadata()
            .ok()
            .map(|it| (it.len(), FileTime::from_last_modification_time(&it)))
    };
    if !from.is_dir() {
        return if stamp(from) == stamp(to) {
            Ok(())
        } else {
            copy_file(from, to)
        };
    }
    let is_bulk =
        from.ends_with(".git") || from.join("CACHEDIR.TAG").exists() || to.starts_with(from);
    if is_bulk
        || walkdir::WalkDir::new(from)
            .into_iter()
            .nth(MOST_COPIED)
            .is_some()
    {
        return files::remove(to);
    }
    files::make_folder(to.try_into()?)?;
    for gone in fs_err::read_dir(to)?
        .flatten()
        .filter(|entry| !from.join(entry.file_name()).exists())
    {
        files::remove(&gone.path())?;
    }
    // A link to a folder could lead in a circle.
    let mut entries = fs_err::read_dir(from)?
        .flatten()
        .filter(|it| !(it.path().is_symlink() && it.path().is_dir()));
    entries.try_for_each(|entry| copy_instead(&entry.path(), &to.join(entry.file_name())))
}

/// With its time.
pub fn copy_file(source: &Path, target: &Path) -> Result<()> {
    use std::io::ErrorKind::{NotFound, PermissionDenied};
    files::remove(target)?;
    match fs_err::copy(source, target) {
        // A file that we may not read, or that has just gone, is no use to a test either.
        Err(error) if matches!(error.kind(), PermissionDenied | NotFound) => Ok(()),
        Err(error) => Err(error.into()),
        Ok(_) => Ok(filetime::set_file_mtime(
            target,
            FileTime::from_last_modification_time(&source.metadata()?),
        )?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_follows_its_original_and_leaves_out_build_output() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| camino::Utf8PathBuf::try_from(folder.path().join(name)).unwrap();
        let copied = || {
            copy_instead(path("from").as_ref(), path("to").as_ref()).unwrap();
            ["a/b", "c", "target/CACHEDIR.TAG"]
                .map(|name| std::fs::read_to_string(path("to").join(name)).unwrap_or_default())
        };
        ["a/b", "c", "target/CACHEDIR.TAG"]
            .iter()
            .for_each(|name| files::write(&path("from").join(name), "one").unwrap());
        assert_eq!(copied(), ["one", "one", ""]);
        files::write(&path("from/a/b"), "longer")
            .and_then(|()| files::remove(&path("from/c")))
            .unwrap();
        assert_eq!(copied(), ["longer", "", ""]);
    }
}
