//! A private view on Linux: a mount namespace, with an overlay file system over each folder.
//!
//! The changes go to a tmpfs that only this namespace has, so they are gone when the launcher ends.

use std::ffi::CString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;

use crate::exec::process::system::kernel::locked;
use crate::exec::process::{Access, View};

pub struct Entered {
    /// The tmpfs. A view of `/tmp` hides its path.
    changes: File,
    /// Each folder, with a descriptor of the real one under its overlay.
    layers: Vec<(Utf8PathBuf, File)>,
    /// The real sockets that are mounted into the view.
    shown: std::sync::Mutex<std::collections::HashSet<PathBuf>>,
    /// Whether it is in a user namespace of its own, where other users' files have no owner.
    has_own_users: bool,
}

/// The owner that a user namespace shows for the files of users whom it does not know.
const UNKNOWN_OWNER: u32 = 65_534;

impl Entered {
    /// Only for a process with a single thread. The areas that are ours, or that the user has opened, stay the real ones.
    pub fn enter(view: &View, areas: &[(Utf8PathBuf, Access)]) -> Result<Entered> {
        let has_own_users = unshare().context("this system denies namespaces")?;
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount::mount_change("/", private).context("this system denies mounts")?;
        mount::mount(
            "tmpfs",
            view.mount_point.as_str(),
            "tmpfs",
            MountFlags::empty(),
            None,
        )?;
        let mut entered = Entered {
            changes: File::open(&view.mount_point)?,
            layers: Vec::new(),
            shown: Default::default(),
            has_own_users,
        };
        let mut real = Vec::new();
        for (path, _) in areas
            .iter()
            .filter(|(_, access)| matches!(access, Access::Own | Access::Opened))
        {
            if view.folders.iter().any(|folder| path.starts_with(folder))
                && let Ok(opened) = File::open(path)
            {
                real.push((opened, path));
            }
        }
        for (at, folder) in view.folders.iter().enumerate() {
            let [upper, work, links] =
                ["upper", "work", "links"].map(|name| entered.path(name, at));
            [&upper, &work, &links]
                .into_iter()
                .try_for_each(fs_err::create_dir)?;
            for (link, destination) in &view.links {
                let Ok(within) = link.strip_prefix(folder) else {
                    continue;
                };
                fs_err::create_dir_all(links.join(within.parent().unwrap_or(within)))?;
                std::os::unix::fs::symlink(destination, links.join(within))?;
            }
            // By descriptor, since a path could hold the commas and colons that part the options.
            let below = File::open(folder)?;
            fs_err::set_permissions(&upper, below.metadata()?.permissions())?;
            let [upper, work, links, lower] =
                [&upper, &work, &links, &by_descriptor(&below)].map(|it| it.display().to_string());
            // Without `xino`, a file would seem to be on another device than its folder.
            let options = CString::new(format!(
                "lowerdir={links}:{lower},upperdir={upper},workdir={work},userxattr,xino=on"
            ))?;
            mount::mount(
                "overlay",
                folder.as_str(),
                "overlay",
                MountFlags::empty(),
                options.as_c_str(),
            )
            .with_context(|| format!("`{folder}` cannot be overlaid"))?;
            entered.layers.push((folder.clone(), below));
        }
        for (opened, path) in real {
            mount::mount_bind(by_descriptor(&opened), path.as_str())?;
        }
        Ok(entered)
    }

    fn path(&self, name: &str, layer: usize) -> PathBuf {
        by_descriptor(&self.changes).join(format!("{name}{layer}"))
    }

    pub fn has_changed(&self) -> bool {
        (0..self.layers.len()).any(|at| {
            !self
                .path("upper", at)
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none())
        })
    }

    /// A way to the real file that a path in the view stands for.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.layers.iter().find_map(|(folder, below)| {
            Some(by_descriptor(below).join(path.strip_prefix(folder).ok()?))
        })
    }

    pub fn has_real_folder(&self, path: &Path) -> bool {
        self.real_path(path)
            .and_then(|real| real.symlink_metadata().ok())
            .is_some_and(|found| found.is_dir())
    }

    /// Whether a write there would fail, since the overlay cannot make its own copy of what another user owns.
    pub fn cannot_copy_up(&self, path: &Path) -> bool {
        let mut viewed = path
            .ancestors()
            .take_while(|each| self.layers.iter().all(|(folder, _)| folder != each));
        self.has_own_users
            && viewed.any(|each| {
                each.symlink_metadata()
                    .is_ok_and(|it| [it.uid(), it.gid()].contains(&UNKNOWN_OWNER))
            })
    }

    /// An overlay shows a socket's file but refuses connections to it, so this mounts the real one there.
    pub fn show_socket(&self, path: &Path) {
        if let Some(real) = self.real_path(path)
            && locked(&self.shown).insert(path.to_owned())
        {
            let _ = mount::mount_bind(real, path);
        }
    }

    /// The memory that the changes take.
    pub fn bytes(&self) -> u64 {
        rustix::fs::fstatvfs(&self.changes)
            .map_or(0, |sizes| (sizes.f_blocks - sizes.f_bfree) * sizes.f_frsize)
    }
}

fn by_descriptor(file: &File) -> PathBuf {
    Path::new("/proc/self/fd").join(file.as_raw_fd().to_string())
}

/// Says whether that took a user namespace too. Root needs none, and would lose its rights to other users' files in one.
pub fn unshare() -> Result<bool> {
    // SAFETY: neither flag parts the table of descriptors from another thread's, and there is no other thread.
    let unshare = |flags| unsafe { rustix::thread::unshare_unsafe(flags) };
    let (user, group) = (
        rustix::process::geteuid().as_raw(),
        rustix::process::getegid().as_raw(),
    );
    if unshare(UnshareFlags::NEWNS).is_ok() {
        return Ok(false);
    }
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(true)
}

/// An overlay shows one file system, so what is mounted inside a folder would vanish.
pub fn has_mount_inside(folder: &Utf8Path) -> bool {
    let Ok(mounts) = procfs::process::Process::myself().and_then(|us| us.mountinfo()) else {
        return true;
    };
    mounts.into_iter().any(|mount| {
        // The kernel writes a space as an escape, which the library leaves as it is.
        let point = Utf8PathBuf::from(mount.mount_point.to_string_lossy().replace("\\040", " "));
        point.starts_with(folder) && point != folder
    })
}
