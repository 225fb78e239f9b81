//! Notes what the workspace's files hold, to tell later whether any has changed.

use std::collections::BTreeMap;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use same_file::Handle;

use super::Workspace;
use crate::files::real_path;
use crate::hash::{hash_of, stable_hash};

/// A larger file is known by its size and time.
const LARGEST_READ: u64 = 4 << 20;

impl Workspace {
    /// The workspace's folder, and those of members outside it.
    pub fn roots(&self) -> Vec<Utf8PathBuf> {
        let outside = self
            .packages
            .iter()
            .map(|package| &package.folder)
            .filter(|it| !it.starts_with(&self.root));
        [&self.root].into_iter().chain(outside).cloned().collect()
    }

    /// The folders of build output, with and without symbolic links resolved.
    pub fn outputs(&self) -> Vec<Utf8PathBuf> {
        let written = [&self.target_dir, &self.build_dir];
        written
            .into_iter()
            .flat_map(|path| [Some(path.clone()), real_path(path).ok()])
            .flatten()
            .collect()
    }

    /// A hash of each file, but for build output, what git ignores, and where our own output goes.
    pub fn snapshot(&self) -> BTreeMap<String, u64> {
        let is_own_output = own_output();
        let entries = self
            .roots()
            .into_iter()
            .flat_map(|root| unignored(&root, self.outputs()))
            .flatten();
        let hashes = entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| {
                let file = Handle::from_path(entry.path())
                    .ok()
                    .filter(|file| !is_own_output(file))?;
                Some((
                    self.relative(Utf8Path::from_path(entry.path())?),
                    hash(file.as_file())?,
                ))
            });
        hashes.collect()
    }
}

fn own_output() -> impl Fn(&Handle) -> bool {
    let outputs = [Handle::stdout(), Handle::stderr()];
    move |file| outputs.iter().flatten().any(|output| output == file)
}

fn is_bulk(folder: &Path, outputs: &[Utf8PathBuf]) -> bool {
    outputs.iter().any(|output| output == folder) || folder.join("CACHEDIR.TAG").exists()
}

fn size_and_time(file: &std::fs::Metadata) -> u64 {
    hash_of(&(
        file.len(),
        filetime::FileTime::from_last_modification_time(file).to_string(),
    ))
}

/// Walks a tree without entering what git ignores, `.git`, or any build's output.
pub fn unignored(root: &Utf8Path, outputs: Vec<Utf8PathBuf>) -> ignore::Walk {
    let mut walk = ignore::WalkBuilder::new(root);
    // With a repository, no `.gitignore` above its top applies.
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    walk.hidden(false)
        .ignore(false)
        .require_git(is_in_repository)
        .parents(is_in_repository);
    walk.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git" && !(is_folder && is_bulk(entry.path(), &outputs))
    });
    walk.build()
}

fn hash(mut file: &std::fs::File) -> Option<u64> {
    let found = file.metadata().ok()?;
    if found.len() > LARGEST_READ {
        return Some(size_and_time(&found));
    }
    let mut content = Vec::new();
    std::io::Read::read_to_end(&mut file, &mut content).ok()?;
    Some(stable_hash(content))
}
