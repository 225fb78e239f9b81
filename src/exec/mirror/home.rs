//! A stand-in for the home folder, for tests that write there where no view can be had.
//!
//! It starts as nothing. What a test needs to write is copied in, and all that lies beside that is linked.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::copy::is_small_and_no_repository;
use super::tree::{Entry, Tree};
use crate::exec::Launch;
use crate::files::real_path;

/// The variables that lead into the home folder, and should lead into the stand-in.
const VARIABLES: [&str; 5] = [
    "HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

pub struct Home {
    pub real: Utf8PathBuf,
    pub copy: Utf8PathBuf,
}

impl Home {
    pub fn find(copy: Utf8PathBuf) -> Option<Home> {
        let real = real_path(std::env::home_dir()?.as_path().try_into().ok()?).ok()?;
        // Some service accounts have the root as their home.
        real.parent().is_some().then_some(Home { real, copy })
    }

    /// Lets a test write to the counterpart of `path`. Says whether it could not before.
    pub fn add(&self, path: &Utf8Path, tree: &mut Tree) -> Result<bool> {
        let mut is_news = false;
        let folders: Vec<&Utf8Path> = path
            .ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(&self.real))
            .collect();
        for folder in folders.into_iter().rev() {
            if tree.get(self.inside(folder).as_std_path()) != Some(&Entry::Folder) {
                is_news = true;
                tree.add(self.inside(folder).into(), Entry::Folder);
                for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                    tree.add(
                        self.inside(entry.path()).into(),
                        Entry::Link(entry.path().into()),
                    );
                }
            }
        }
        // A test that writes one file of a program's own folder most likely writes the others too.
        let folder = path
            .parent()
            .filter(|folder| folder.parent().is_some_and(|it| it.starts_with(&self.real)));
        if let Some(whole) = folder
            .into_iter()
            .chain([path])
            .find(|it| is_small_and_no_repository(it.as_std_path()))
        {
            is_news |= matches!(
                tree.get(self.inside(path).as_std_path()),
                Some(Entry::Link(_))
            ) && !path.is_symlink();
            tree.add_all(whole.as_std_path(), self.inside(whole).as_std_path());
        }
        tree.restore().map(|_| is_news)
    }

    /// Has a launch find the stand-in.
    pub fn move_in(&self, launch: &mut Launch) {
        for name in VARIABLES {
            let value = launch
                .env
                .get(name)
                .cloned()
                .unwrap_or_else(|| std::env::var(name).ok());
            if let Some(real) = value
                .and_then(|value| real_path(value.as_ref()).ok())
                .filter(|it| it.starts_with(&self.real))
            {
                launch
                    .env
                    .insert(name.to_owned(), Some(self.inside(&real).into_string()));
            }
        }
    }

    fn inside(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.copy
            .iter()
            .chain(path.strip_prefix(&self.real).unwrap_or(path))
            .collect()
    }
}
