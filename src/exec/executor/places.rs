//! The folders that tests may write to, and what clears them.

use std::sync::Mutex;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::litter::{self, Strays};
use crate::exec::mirror::{Copy, Entry, Tree};
use crate::files::{self, real_path};
use crate::hash::stable_hash;
use crate::parallel::unpoisoned;
use crate::source::workspace::Workspace;

/// Lists the `OUT_DIR` that each numbered folder beside it is a backup of.
const BACKUP_LIST: &str = "list.json";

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
    pub viewed: Vec<Utf8PathBuf>,
    backups: Utf8PathBuf,
    strays: Strays,
    state: Mutex<State>,
    _scratch: tempfile::TempDir,
}

#[derive(Default)]
struct State {
    copy: Option<Tree>,
    build_folders: Tree,
    out_dirs: Vec<Utf8PathBuf>,
}

impl Places {
    /// `folder` is `target/discover`, whose lock the caller holds.
    pub fn new(workspace: &Workspace, folder: &Utf8Path, strays: Strays) -> Result<Places> {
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
        let own = workspace.roots().into_iter().chain(workspace.outputs());
        let mut viewed: Vec<Utf8PathBuf> = own
            .chain(litter::temporary_folders())
            .filter_map(|it| real_path(&it).ok())
            .collect();
        viewed.sort();
        viewed.dedup_by(|inner, outer| inner.starts_with(outer));
        let places = Places {
            copy: Copy::new(workspace, scratch.join("_")),
            target_tmp: folder.join("tmp"),
            boards: folder.join("boards"),
            backups: folder.join("backups"),
            state: Mutex::default(),
            _scratch: guard,
            scratch,
            viewed,
            strays,
        };
        places.recover_out_dirs()?;
        files::renew_folder(&places.boards)?;
        files::make_folder(&places.mount_point())?;
        unpoisoned(places.state.lock())
            .build_folders
            .add(places.target_tmp.clone().into(), Entry::Folder);
        places.clear().map(|_| places)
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
        Ok(
            state.build_folders.restore()?
                | state.copy.as_mut().map_or(Ok(false), Tree::restore)?,
        )
    }

    /// The same for the shared temporary folders, as far as we can tell what is ours.
    pub fn clear_strays(&self) -> Result<bool> {
        self.strays.remove()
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
