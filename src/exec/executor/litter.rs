//! Litter in the temporary folders that other programs use too, for tests that have no private view of them.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::files;

const FIXED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub fn temporary_folders() -> Vec<Utf8PathBuf> {
    FIXED_FOLDERS
        .map(Utf8PathBuf::from)
        .into_iter()
        .chain(Utf8PathBuf::try_from(std::env::temp_dir()))
        .collect()
}

/// What is right in those folders, but for `own`, and when each last changed.
pub fn listing(own: &Utf8Path) -> BTreeSet<(std::path::PathBuf, Option<SystemTime>)> {
    let entries = temporary_folders()
        .into_iter()
        .flat_map(|folder| folder.read_dir())
        .flatten()
        .flatten();
    let dated = entries.map(|entry| {
        (
            entry.path(),
            entry.metadata().and_then(|found| found.modified()).ok(),
        )
    });
    dated.filter(|(path, _)| path != own).collect()
}

/// Other programs use those folders too. So we remove only a plain file, only if the workspace's source spells
/// out its path, and only if it was not there when we began.
#[derive(Debug, Default)]
pub struct Strays {
    paths: BTreeSet<Utf8PathBuf>,
}

impl Strays {
    pub fn named_in<'a>(sources: impl Iterator<Item = &'a str>) -> Strays {
        Strays {
            paths: sources
                .flat_map(fixed_paths)
                .filter(|path| path.symlink_metadata().is_err())
                .collect(),
        }
    }

    /// Says whether there were any.
    pub fn remove(&self) -> Result<bool> {
        let present: Vec<_> = self
            .paths
            .iter()
            .filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()))
            .collect();
        present.iter().try_for_each(files::remove)?;
        Ok(!present.is_empty())
    }
}

/// The string literals that are whole paths right in a temporary folder. A deeper one is in a folder
/// that somebody else has made.
fn fixed_paths(source: &str) -> Vec<Utf8PathBuf> {
    let literals = FIXED_FOLDERS.iter().flat_map(|folder| {
        let starts: Vec<usize> = source
            .match_indices(&format!("\"{folder}/"))
            .map(|(at, _)| at + 1)
            .collect();
        let is_direct = |path: &&str| {
            path.get(folder.len() + 1..)
                .is_some_and(|name| !name.contains('/'))
        };
        starts
            .into_iter()
            .filter_map(|start| source[start..].split('"').next())
            .filter(is_direct)
    });
    let is_plain = |path: &&str| {
        path.chars()
            .all(|c| c.is_alphanumeric() || "/-_.".contains(c))
            && !path.contains("..")
            && !path.ends_with(['.', '/'])
    };
    literals.filter(is_plain).map(Utf8PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_literal_paths_count() {
        let source = r#"f("/tmp/app.lock", "/tmp/", "/tmp/{id}", "/tmp/../etc", "/tmp/.", "/var/tmp/a", "/tmp/a/b", "/x")"#;
        assert_eq!(super::fixed_paths(source), ["/tmp/app.lock", "/var/tmp/a"]);
    }
}
