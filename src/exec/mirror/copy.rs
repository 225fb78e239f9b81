//! The copy of the workspace, for tests that must write where no view can be had.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::link_entries;
use super::tree::{Entry, Tree};
use crate::exec::Launch;
use crate::files::real_path;
use crate::source::workspace::{Workspace, unignored};

/// What git ignores is copied up to this size, for each such file or folder. A larger one is only linked.
const MOST_IGNORED_FILES: usize = 1_000;
const MOST_IGNORED_BYTES: u64 = 20 << 20;
/// Stands for each folder above the repository, since a socket's path must be short.
const SHORT_NAME: &str = "_";

/// Where the copy is, whether or not it has been made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Copy {
    base: Utf8PathBuf,
    /// The highest folder that keeps its name.
    pub top: Utf8PathBuf,
    roots: Vec<Utf8PathBuf>,
    /// Build output, which is not copied.
    outputs: Vec<Utf8PathBuf>,
}

impl Copy {
    pub fn new(workspace: &Workspace, base: Utf8PathBuf) -> Copy {
        let roots = workspace.roots();
        let start = workspace.repository().unwrap_or(&workspace.root);
        let top = start
            .ancestors()
            .find(|above| roots.iter().all(|root| root.starts_with(above)))
            .unwrap_or(start);
        Copy {
            base,
            top: top.to_owned(),
            roots,
            outputs: workspace.outputs(),
        }
    }

    /// The copies of the workspace's folder and of the members outside it.
    pub fn folders(&self) -> Vec<Utf8PathBuf> {
        self.roots.iter().map(|root| self.inside(root)).collect()
    }

    fn inside(&self, path: &Utf8Path) -> Utf8PathBuf {
        let above = self.top.parent().unwrap_or(&self.top);
        let (shortened, named) = path
            .strip_prefix(above)
            .map_or((path, Utf8Path::new("")), |rest| (above, rest));
        let short_names = shortened.ancestors().skip(1).map(|_| SHORT_NAME);
        self.base.iter().chain(short_names).chain(named).collect()
    }

    /// The copy's counterpart of a path in the workspace.
    pub fn counterpart(&self, path: &str) -> Option<Utf8PathBuf> {
        let real = Some(Utf8Path::new(path))
            .filter(|path| path.is_absolute())
            .and_then(|path| real_path(path).ok())?;
        let within = |folders: &[Utf8PathBuf]| {
            folders
                .iter()
                .filter(|folder| real.starts_with(folder))
                .map(|folder| folder.as_str().len())
                .max()
        };
        (within(&self.roots) > within(&self.outputs)).then(|| self.inside(&real))
    }

    /// The same launch, with its folder and the paths in its environment moved to the copy.
    pub fn move_in(&self, mut launch: Launch) -> Launch {
        launch.folder = self
            .counterpart(launch.folder.as_str())
            .unwrap_or(launch.folder);
        for value in launch.env.values_mut().flatten() {
            if self
                .roots
                .iter()
                .any(|root| value.contains(root.file_name().unwrap_or_default()))
                && let Some(moved) = self.counterpart(value)
            {
                *value = moved.into_string();
            }
        }
        launch
            .env
            .insert("PWD".to_owned(), Some(launch.folder.to_string()));
        launch
    }

    /// Makes the copy, among links to what surrounds the workspace.
    pub fn make(&self) -> Result<Tree> {
        let above: BTreeSet<&Utf8Path> = self
            .roots
            .iter()
            .flat_map(|root| root.ancestors().skip(1))
            .collect();
        let is_on_the_way =
            |path: &Utf8Path| above.contains(path) || self.roots.iter().any(|root| root == path);
        for folder in above
            .iter()
            .filter(|folder| !self.roots.iter().any(|root| folder.starts_with(root)))
        {
            let keeps_its_name =
                |path: &Utf8Path| is_on_the_way(path) && path.starts_with(&self.top);
            link_entries(
                &self.inside(folder),
                (folder, &self.top),
                keeps_its_name,
                |path| is_on_the_way(path).then(|| self.inside(path)),
            )?;
        }
        let mut tree = Tree::default();
        self.roots
            .iter()
            .for_each(|root| self.add_root(&mut tree, root));
        tree.restore().map(|_| tree)
    }

    fn add_root(&self, tree: &mut Tree, root: &Utf8Path) {
        let inside =
            |path: &Path| Some(self.inside(Utf8Path::from_path(path)?).into_std_path_buf());
        let mut folders = Vec::new();
        for found in unignored(root, self.outputs.clone()).flatten() {
            let entry = Entry::like(found.path());
            let (Some(path), Some(entry)) = (inside(found.path()), entry) else {
                continue;
            };
            folders.extend((entry == Entry::Folder).then(|| found.into_path()));
            let moved = |destination: PathBuf| {
                destination
                    .to_str()
                    .and_then(|it| self.counterpart(it))
                    .map_or(destination, Into::into)
            };
            tree.add(
                path,
                if let Entry::Link(destination) = entry {
                    Entry::Link(moved(destination))
                } else {
                    entry
                },
            );
        }
        for ignored in folders
            .iter()
            .flat_map(|folder| folder.read_dir())
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            let Some(path) = inside(&ignored).filter(|path| !tree.has(path)) else {
                continue;
            };
            if self.outputs.iter().any(|output| *output == ignored) {
                tree.add(path, Entry::Folder);
            } else if is_small_and_no_repository(&ignored) {
                tree.add_all(&ignored, &path);
            } else {
                tree.add(path, Entry::Link(ignored));
            }
        }
    }

    /// Shows our binaries where tests look for the user's, in the copy's own `target`.
    pub fn add_links(&self, tree: &mut Tree, links: &[(Utf8PathBuf, Utf8PathBuf)]) -> Result<()> {
        for (link, destination) in links
            .iter()
            .filter(|(link, _)| self.roots.iter().any(|root| link.starts_with(root)))
        {
            let link = self.inside(link).into_std_path_buf();
            let missing: Vec<&Path> = link
                .ancestors()
                .skip(1)
                .take_while(|folder| !tree.has(folder))
                .collect();
            missing
                .into_iter()
                .for_each(|folder| tree.add(folder.to_owned(), Entry::Folder));
            tree.add(link, Entry::Link(destination.into()));
        }
        tree.restore().map(drop)
    }
}

pub fn is_small_and_no_repository(path: &Path) -> bool {
    let mut bytes = 0;
    WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten()
        .enumerate()
        .all(|(count, entry)| {
            bytes += entry.metadata().map_or(0, |found| found.len());
            count < MOST_IGNORED_FILES && bytes <= MOST_IGNORED_BYTES && entry.file_name() != ".git"
        })
}
