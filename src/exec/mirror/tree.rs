//! A tree of ours that tests may change, and how to put it back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use filetime::FileTime;
use walkdir::WalkDir;

use super::link::{copy_file, link};
use crate::files;
use crate::hash::hash_of;

#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Folder,
    /// A copy of this file.
    File(PathBuf),
    Link(PathBuf),
}

#[derive(Debug, Default)]
pub struct Tree {
    /// With the stamp that each had when we made it. A folder sorts before what it holds.
    entries: BTreeMap<PathBuf, (Entry, Option<u64>)>,
}

impl Tree {
    pub fn add(&mut self, path: PathBuf, entry: Entry) {
        self.entries.insert(path, (entry, None));
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.entries.get(path).map(|(entry, _)| entry)
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(path)
    }

    /// Adds all that is in `from`, at `to`.
    pub fn add_all(&mut self, from: &Path, to: &Path) {
        for found in WalkDir::new(from)
            .follow_root_links(false)
            .into_iter()
            .flatten()
        {
            let within = found.path().strip_prefix(from).unwrap_or(found.path());
            if let Some(entry) = Entry::like(found.path()) {
                self.add(to.components().chain(within.components()).collect(), entry);
            }
        }
    }

    /// Records the current files as the state to restore.
    pub fn adopt(&mut self) {
        self.entries
            .iter_mut()
            .for_each(|(path, (_, made))| *made = stamp(path));
    }

    /// Makes what is missing, changed or too much as it should be. Says whether anything was.
    pub fn restore(&mut self) -> Result<bool> {
        let mut touched = Vec::new();
        let mut strangers = Vec::new();
        for (path, (entry, made)) in &self.entries {
            if made.is_some() && stamp(path) == *made {
                continue;
            }
            match entry {
                // The folder itself stays, since a sandbox knows it by its inode.
                Entry::Folder => {
                    files::make_folder(path.as_path().try_into()?)?;
                    files::unlock_folder(path);
                    strangers.extend(
                        fs_err::read_dir(path)?
                            .flatten()
                            .map(|it| it.path())
                            .filter(|it| !self.has(it)),
                    );
                }
                Entry::File(source) => copy_file(source, path)?,
                Entry::Link(destination) => link(destination, path)?,
            }
            touched.extend(
                [Some(path.as_path()), path.parent()]
                    .into_iter()
                    .flatten()
                    .map(Path::to_owned),
            );
        }
        strangers.iter().try_for_each(files::remove)?;
        for path in &touched {
            let Some((entry, made)) = self.entries.get_mut(path) else {
                continue;
            };
            if *entry == Entry::Folder {
                // The clock is too coarse to show a change that follows ours at once.
                filetime::set_file_mtime(path, FileTime::from_unix_time(1_000_000_000, 0))?;
            }
            *made = stamp(path);
        }
        Ok(!touched.is_empty())
    }
}

impl Entry {
    /// `None` for a socket or the like.
    pub fn like(source: &Path) -> Option<Entry> {
        let kind = source.symlink_metadata().ok()?;
        match (kind.is_dir(), kind.is_file()) {
            (true, _) => Some(Entry::Folder),
            (_, true) => Some(Entry::File(source.to_owned())),
            _ => source.read_link().ok().map(Entry::Link),
        }
    }
}

/// Changes whenever the content does. A test can set a file's time back, but not its `ctime`; where there is none, we
/// read the file. What we could not copy has a stamp too.
fn stamp(path: &Path) -> Option<u64> {
    let Ok(found) = path.symlink_metadata() else {
        return Some(0);
    };
    #[cfg(unix)]
    let witness = {
        use std::os::unix::fs::MetadataExt;
        (found.ino(), found.ctime(), found.ctime_nsec())
    };
    #[cfg(not(unix))]
    let witness = std::fs::read(path).ok().map(crate::hash::stable_hash);
    Some(hash_of(&(
        found.len(),
        FileTime::from_last_modification_time(&found).to_string(),
        witness,
    )))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_change_is_seen_and_undone_even_with_the_same_size_and_time() {
        let folder = tempfile::tempdir().unwrap();
        let (from, to) = (folder.path().join("from"), folder.path().join("to"));
        fs::create_dir_all(from.join("inner")).unwrap();
        fs::write(from.join("inner/a"), "one").unwrap();
        let mut tree = Tree::default();
        tree.add_all(&from, &to);
        let file = to.join("inner/a");
        let forge = || {
            let time = FileTime::from_last_modification_time(&file.metadata().unwrap());
            std::thread::sleep(std::time::Duration::from_millis(20));
            fs::write(&file, "two").and_then(|()| filetime::set_file_mtime(&file, time))
        };
        let changes: [&dyn Fn() -> std::io::Result<()>; 4] = [
            &|| Ok(()),
            &forge,
            &|| fs::write(to.join("inner/b"), ""),
            &|| fs::remove_dir_all(to.join("inner")),
        ];
        for change in changes {
            change().unwrap();
            assert_eq!(
                [tree.restore().unwrap(), tree.restore().unwrap()],
                [true, false]
            );
            assert_eq!(
                (
                    fs::read_to_string(&file).unwrap().as_str(),
                    to.join("inner").read_dir().unwrap().count()
                ),
                ("one", 1)
            );
        }
    }
}
