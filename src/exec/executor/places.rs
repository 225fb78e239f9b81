//! The folders that tests may write to, and what clears them.

use std::sync::Mutex;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::exec::mirror::{Copy, Entry, Home, Tree};
use crate::exec::process::{self, Amounts, Sandbox, Setup, Share};
use crate::files::{self, real_path};
use crate::hash::stable_hash;
use crate::parallel::unpoisoned;
use crate::source::workspace::Workspace;

/// Lists the `OUT_DIR` that each numbered folder beside it is a backup of.
const BACKUP_LIST: &str = "list.json";
const SHARED_TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// They last for a whole run, through each of its builds.
pub struct Places {
    pub copy: Copy,
    /// What tests know as `CARGO_TARGET_TMPDIR`.
    pub target_tmp: Utf8PathBuf,
    pub boards: Utf8PathBuf,
    /// Holds the copy and each worker's temporary folder. It is not under `target`, where cargo and git would take the
    /// copy for a part of the project, and where a socket's path would be too long.
    pub scratch: Utf8PathBuf,
    /// What a private view covers.
    pub(super) viewed: Vec<Utf8PathBuf>,
    /// A folder that a view would have to cover, and cannot.
    pub(super) unviewable: Option<Utf8PathBuf>,
    /// The workspace and its build folders.
    pub(super) users_own: Vec<Utf8PathBuf>,
    /// The temporary folders that other programs use too.
    pub(super) shared_temporary: Vec<Utf8PathBuf>,
    pub(super) home: Option<Home>,
    pub(super) real_boards: Utf8PathBuf,
    budget: Amounts,
    backups: Utf8PathBuf,
    state: Mutex<State>,
    _scratch: tempfile::TempDir,
}

#[derive(Default)]
struct State {
    copy: Option<Tree>,
    home: Tree,
    build_folders: Tree,
    out_dirs: Vec<Utf8PathBuf>,
}

impl Places {
    /// `folder` is `target/discover`, whose lock the caller holds.
    pub fn new(workspace: &Workspace, folder: &Utf8Path) -> Result<Places> {
        // The same name in each run, since a build can have the copy's path compiled in.
        let name = format!("discover-{:08x}", stable_hash(folder.as_str()) as u32);
        let _ = files::remove(&std::env::temp_dir().join(&name));
        let made = tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .tempdir();
        let guard = made
            .or_else(|_| tempfile::tempdir())
            .context("cannot make a temporary folder")?;
        let scratch = real_path(guard.path().try_into()?)?;
        // The copy holds whatever secrets the workspace does.
        files::make_private(&scratch)?;
        let boards = folder.join("boards");
        files::renew_folder(&boards)?;
        let users_own = real_paths(workspace.roots().into_iter().chain(workspace.outputs()));
        let temporary = SHARED_TEMPORARY
            .map(Utf8PathBuf::from)
            .into_iter()
            .chain(Utf8PathBuf::try_from(std::env::temp_dir()));
        let shared_temporary = real_paths(temporary);
        let home = Home::find(scratch.join("home"));
        let mut viewed = [users_own.as_slice(), &shared_temporary].concat();
        let unviewable = viewed
            .iter()
            .find(|folder| process::has_mount_inside(folder))
            .cloned();
        viewed.extend(
            home.iter()
                .map(|home| home.real.clone())
                .filter(|folder| !process::has_mount_inside(folder)),
        );
        viewed.sort();
        viewed.dedup_by(|inner, outer| inner.starts_with(outer));
        let places = Places {
            copy: Copy::new(workspace, scratch.join("_")),
            target_tmp: folder.join("tmp"),
            real_boards: real_path(&boards)?,
            backups: folder.join("backups"),
            budget: process::free_resources(&scratch),
            state: Mutex::default(),
            _scratch: guard,
            boards,
            scratch,
            viewed,
            unviewable,
            users_own,
            shared_temporary,
            home,
        };
        places.recover_out_dirs()?;
        files::make_folder(&places.mount_point())?;
        unpoisoned(places.state.lock())
            .build_folders
            .add(places.target_tmp.clone().into(), Entry::Folder);
        places.clear().map(|_| places)
    }

    /// What a launcher is told first. `row` is its worker's number.
    pub(super) fn setup(
        &self,
        sandbox: Sandbox,
        slots: usize,
        row: usize,
        temporary: &Utf8Path,
    ) -> Setup {
        let share = Share {
            ledger: self.scratch.join("ledger"),
            row,
            budget: self.budget,
        };
        Setup {
            boards: self.boards.clone(),
            slots,
            temporary: temporary.to_owned(),
            sandbox,
            share,
        }
    }

    /// Adds what a test needs to write to this path to the copy of the home folder, and says whether that is more than it
    /// had. `None` if the path is not in the home folder.
    pub(super) fn copy_from_home(&self, path: &Utf8Path) -> Result<Option<bool>> {
        let is_elsewhere = self.shared_temporary.iter().any(|folder| {
            path.starts_with(folder)
                && self
                    .home
                    .as_ref()
                    .is_none_or(|home| !home.real.starts_with(folder))
        });
        match &self.home {
            Some(home) if path.starts_with(&home.real) && !is_elsewhere => home
                .add(path, &mut unpoisoned(self.state.lock()).home)
                .map(Some),
            _ => Ok(None),
        }
    }

    /// Each launcher has a mount of its own here, which no other process sees.
    pub fn mount_point(&self) -> Utf8PathBuf {
        self.scratch.join("view")
    }

    /// A run that was killed may have left an `OUT_DIR` as replaced code had made it.
    fn recover_out_dirs(&self) -> Result<()> {
        let mut tree = Tree::default();
        for (at, out_dir) in files::recall::<Vec<Utf8PathBuf>>(&self.backups.join(BACKUP_LIST))
            .iter()
            .flatten()
            .enumerate()
        {
            if out_dir.exists() {
                tree.add_all(
                    self.backups.join(at.to_string()).as_std_path(),
                    out_dir.as_std_path(),
                );
            }
        }
        tree.restore().and_then(|_| files::remove(&self.backups))
    }

    /// Keeps a backup, before the first test that may write there.
    pub fn protect(&self, out_dir: &Utf8Path) -> Result<()> {
        let state = &mut *unpoisoned(self.state.lock());
        if state.out_dirs.iter().all(|known| known != out_dir) {
            let (backup, mut tree) = (
                self.backups.join(state.out_dirs.len().to_string()),
                Tree::default(),
            );
            files::make_folder(&self.backups)?;
            files::make_private(&self.backups)?;
            tree.add_all(out_dir.as_std_path(), backup.as_std_path());
            tree.restore()?;
            state.build_folders.restore()?;
            state
                .build_folders
                .add_all(backup.as_std_path(), out_dir.as_std_path());
            state.build_folders.adopt();
            state.out_dirs.push(out_dir.to_owned());
            files::keep(&self.backups.join(BACKUP_LIST), &state.out_dirs)?;
        }
        Ok(())
    }

    pub(super) fn has_copy(&self) -> bool {
        unpoisoned(self.state.lock()).copy.is_some()
    }

    /// Makes the copy if there is none yet, with these links in it.
    pub fn make_copy(&self, links: &[(Utf8PathBuf, Utf8PathBuf)]) -> Result<()> {
        let state = &mut *unpoisoned(self.state.lock());
        let tree = match &mut state.copy {
            Some(tree) => tree,
            vacant => vacant.insert(
                self.copy
                    .make()
                    .context("cannot copy the workspace for the tests that write to it")?,
            ),
        };
        self.copy.add_links(tree, links)
    }

    /// Undoes what tests have written, and says whether there was anything.
    pub fn clear(&self) -> Result<bool> {
        let state = &mut *unpoisoned(self.state.lock());
        Ok(state.build_folders.restore()?
            | state.home.restore()?
            | state.copy.as_mut().map_or(Ok(false), Tree::restore)?)
    }
}

impl Drop for Places {
    fn drop(&mut self) {
        if unpoisoned(self.state.lock())
            .build_folders
            .restore()
            .is_ok()
        {
            let _ = files::remove(&self.backups);
        }
        let _ = files::remove(&self.scratch);
    }
}

fn real_paths(paths: impl Iterator<Item = Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    paths.filter_map(|path| real_path(&path).ok()).collect()
}
