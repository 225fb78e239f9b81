//! A private view on Linux: a mount namespace, with an overlay file system over each folder.
//!
//! The changes go to a tmpfs that only this namespace has, so they are gone when the launcher ends.

use std::ffi::CString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;

use crate::exec::process::View;

pub struct Entered {
    /// The tmpfs. A view of `/tmp` hides its path.
    changes: File,
    layers: usize,
}

impl Entered {
    /// Only for a process with a single thread. The folders in `writable` stay the real ones.
    pub fn enter(view: &View, writable: &[Utf8PathBuf]) -> Result<Entered> {
        refuse_mounts_inside(&view.folders)?;
        unshare().context("this system denies namespaces")?;
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount::mount_change("/", private).context("this system denies mounts")?;
        mount::mount(
            "tmpfs",
            view.mount_point.as_str(),
            "tmpfs",
            MountFlags::empty(),
            None,
        )?;
        let entered = Entered {
            changes: File::open(&view.mount_point)?,
            layers: view.folders.len(),
        };
        let is_covered =
            |path: &&Utf8PathBuf| view.folders.iter().any(|folder| path.starts_with(folder));
        let real: Vec<_> = writable
            .iter()
            .filter(is_covered)
            .filter_map(|path| Some((File::open(path).ok()?, path)))
            .collect();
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
            let lower = File::open(folder)?;
            fs_err::set_permissions(&upper, lower.metadata()?.permissions())?;
            let [upper, work, links, lower] =
                [&upper, &work, &links, &by_descriptor(&lower)].map(|it| it.display().to_string());
            let options = CString::new(format!(
                "lowerdir={links}:{lower},upperdir={upper},workdir={work},userxattr"
            ))?;
            mount::mount(
                "overlay",
                folder.as_str(),
                "overlay",
                MountFlags::empty(),
                options.as_c_str(),
            )
            .with_context(|| format!("`{folder}` cannot be overlaid"))?;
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
        (0..self.layers).any(|at| {
            !self
                .path("upper", at)
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none())
        })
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

/// Root needs no user namespace, and would lose its rights to other users' files in one.
fn unshare() -> Result<()> {
    // SAFETY: neither flag parts the table of descriptors from another thread's, and there is no other thread.
    let unshare = |flags| unsafe { rustix::thread::unshare_unsafe(flags) };
    let (user, group) = (
        rustix::process::geteuid().as_raw(),
        rustix::process::getegid().as_raw(),
    );
    if unshare(UnshareFlags::NEWNS).is_err() {
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(())
}

/// An overlay shows one file system, so what is mounted inside a folder would vanish.
fn refuse_mounts_inside(folders: &[Utf8PathBuf]) -> Result<()> {
    for mount in procfs::process::Process::myself()?.mountinfo()? {
        // The kernel writes a space as an escape, which the library leaves as it is.
        let point = Utf8PathBuf::from(mount.mount_point.to_string_lossy().replace("\\040", " "));
        if folders
            .iter()
            .any(|folder| point.starts_with(folder) && point != *folder)
        {
            bail!("`{point}` is a mount of its own");
        }
    }
    Ok(())
}
