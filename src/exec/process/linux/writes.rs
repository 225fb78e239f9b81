//! Decides which writes a test may make, and removes what it has made in shared folders.
//!
//! A call that would fail under `cargo test` too is passed on, so that the test gets the kernel's own error. So each refusal
//! that is noted here is a true difference from `cargo test`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use filetime::FileTime;
use rustix::fs::{AtFlags, CWD};

use super::seccomp::Answer;
use super::view::Entered;
use crate::exec::process::{Access, Sandbox};
use crate::exec::{Footprint, Refusal};
use crate::files;

pub const HARMLESS_DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];
/// As in the kernel.
const MOST_LINKS: usize = 40;
/// Of the paths that a footprint lists as written or refused. A runaway could add to them without end.
const MOST_NOTED: usize = 1_000;

/// Tells a file from a later one of the same name.
type Identity = (u64, Option<SystemTime>);

pub struct Writes {
    sandbox: Arc<Sandbox>,
    view: Option<Arc<Entered>>,
    temporary: Utf8PathBuf,
    /// The entries that tests have made in shared folders. Once a test has asked to remove one, it comes with what it was
    /// then, since another program may take the name afterwards.
    made: BTreeMap<PathBuf, Option<Identity>>,
    /// The folders that hold those entries, each with the time that it had before.
    folder_times: BTreeMap<PathBuf, FileTime>,
    /// The files opened for writing, outside the view and the temporary folder.
    pub real_files: BTreeSet<PathBuf>,
}

impl Writes {
    pub fn new(sandbox: Arc<Sandbox>, view: Option<Arc<Entered>>, temporary: &Utf8Path) -> Writes {
        Writes {
            sandbox,
            view,
            temporary: temporary.to_owned(),
            made: BTreeMap::new(),
            folder_times: BTreeMap::new(),
            real_files: BTreeSet::new(),
        }
    }

    pub fn open(&mut self, path: &Path, flags: i32, footprint: &mut Footprint) -> Answer {
        let exists = path.symlink_metadata().is_ok();
        let only_makes = flags & libc::O_EXCL != 0
            || flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_TRUNC) == 0;
        let answer = if flags & libc::O_TMPFILE == libc::O_TMPFILE {
            return Answer::Proceed;
        } else if !exists && flags & libc::O_CREAT != 0 {
            self.make(path, footprint)
        } else if !exists || only_makes || path.is_dir() || !may_write(path) {
            return Answer::Proceed;
        } else {
            self.change(path, footprint)
        };
        let is_real =
            self.sandbox.area(path).1 != Access::Viewed && !path.starts_with(&self.temporary);
        if matches!(answer, Answer::Proceed) && is_real {
            self.real_files.insert(path.to_owned());
        }
        answer
    }

    pub fn make(&mut self, path: &Path, footprint: &mut Footprint) -> Answer {
        let Some(folder) = path.parent().filter(|folder| may_write(folder)) else {
            return Answer::Proceed;
        };
        if path.symlink_metadata().is_ok() {
            return Answer::Proceed;
        }
        if self.sandbox.area(path).1 == Access::NewEntries
            && self.sandbox.is_confined
            && !self.is_new(folder)
        {
            self.made.insert(path.to_owned(), None);
            // All programs change the time of a shared temporary folder, which has the sticky bit.
            if let Ok(found) = folder.metadata()
                && found.mode() & libc::S_ISVTX == 0
            {
                self.folder_times
                    .entry(folder.to_owned())
                    .or_insert(FileTime::from_last_modification_time(&found));
            }
        }
        self.decide(path, footprint)
    }

    pub fn change(&mut self, path: &Path, footprint: &mut Footprint) -> Answer {
        if path.symlink_metadata().is_err() {
            Answer::Proceed
        } else {
            self.decide(path, footprint)
        }
    }

    pub fn remove(&mut self, path: &Path, footprint: &mut Footprint) -> Answer {
        if !path.parent().is_some_and(may_write) {
            return Answer::Proceed;
        }
        let answer = self.change(path, footprint);
        if let Some(entry @ None) = self.made.get_mut(path) {
            *entry = identity(path);
        }
        answer
    }

    pub fn rename(&mut self, from: &Path, to: &Path, footprint: &mut Footprint) -> Answer {
        if from.symlink_metadata().is_err() {
            return Answer::Proceed;
        }
        if let refusal @ Answer::Fail(_) = self.remove(from, footprint) {
            return refusal;
        }
        if self.view.as_ref().is_some_and(|view| {
            self.sandbox.area(from).1 == Access::Viewed && view.has_real_folder(from)
        }) {
            // An overlay cannot move a folder of the layer below it.
            note(footprint, from);
        }
        if to.symlink_metadata().is_err() {
            return self.make(to, footprint);
        }
        let answer = self.change(to, footprint);
        if matches!(answer, Answer::Proceed)
            && let Some(entry) = self.made.get_mut(to)
        {
            *entry = None;
        }
        answer
    }

    /// Through a second name, the test could write to the first.
    pub fn link(&mut self, from: &Path, to: &Path, footprint: &mut Footprint) -> Answer {
        match self.change(from, footprint) {
            // Programs take this error as a sign to copy instead.
            Answer::Fail(_) => Answer::Fail(libc::EXDEV),
            _ => self.make(to, footprint),
        }
    }

    fn decide(&self, path: &Path, footprint: &mut Footprint) -> Answer {
        if path.starts_with(&self.temporary) || is_harmless(path) {
            return Answer::Proceed;
        }
        let (area, access) = self.sandbox.area(path);
        let is_allowed = match access {
            Access::Own | Access::Viewed | Access::Opened => true,
            Access::NewEntries => self.is_new(path),
            Access::Closed => false,
        };
        if !is_allowed && self.sandbox.is_confined {
            note(footprint, path);
            return Answer::Fail(libc::EACCES);
        }
        if access == Access::Viewed
            && self
                .view
                .as_ref()
                .is_some_and(|view| view.cannot_copy_up(path))
        {
            note(footprint, path);
        }
        if footprint.wrote.len() < MOST_NOTED {
            footprint.wrote.insert(text(path));
            if !matches!(access, Access::Own | Access::Viewed) {
                let top: PathBuf = path.iter().take(area.iter().count() + 1).collect();
                footprint.claims.insert(text(&top).into_string());
            }
        }
        Answer::Proceed
    }

    /// Whether a test has made it in a shared folder, or has made a folder that holds it.
    pub fn is_new(&self, path: &Path) -> bool {
        path.ancestors().any(|each| {
            self.made
                .get(each)
                .is_some_and(|was| was.is_none() || *was == identity(each))
        })
    }

    pub fn clear_up(&mut self) -> Result<()> {
        for path in self.made.keys().filter(|path| self.is_new(path)) {
            files::remove(path)?;
        }
        self.made.clear();
        for (folder, time) in std::mem::take(&mut self.folder_times) {
            // Only its owner may set a folder's time.
            let _ = filetime::set_file_mtime(folder, time);
        }
        Ok(())
    }
}

fn note(footprint: &mut Footprint, path: &Path) {
    if footprint.refusals.len() < MOST_NOTED {
        footprint.refusals.insert(Refusal::Write(text(path)));
    }
}

fn text(path: &Path) -> Utf8PathBuf {
    path.to_string_lossy().into_owned().into()
}

fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata()
        .ok()
        .map(|found| (found.ino(), found.created().ok()))
}

/// Whether the kernel itself would allow it. If we cannot find that out, we assume that it would.
fn may_write(path: &Path) -> bool {
    use rustix::io::Errno;
    let answer = rustix::fs::accessat(CWD, path, rustix::fs::Access::WRITE_OK, AtFlags::empty());
    !matches!(
        answer,
        Err(Errno::ACCESS | Errno::ROFS | Errno::NOENT | Errno::NOTDIR)
    )
}

/// A harmless device, or a process's own entry in `/proc`.
fn is_harmless(path: &Path) -> bool {
    let process = path
        .strip_prefix("/proc")
        .ok()
        .and_then(|rest| rest.iter().next()?.to_str()?.parse::<u32>().ok());
    process.is_some()
        || HARMLESS_DEVICES
            .iter()
            .any(|device| path.starts_with(device))
}

/// The path as `thread` would resolve it, with every link followed. It need not exist.
pub fn followed(path: &Path, thread: u32) -> PathBuf {
    let mut left: Vec<OsString> = path.iter().rev().map(OsString::from).collect();
    let mut real = PathBuf::new();
    let mut links = 0;
    while let Some(part) = left.pop() {
        if part == ".." {
            real.pop();
        } else if real == Path::new("/proc") && (part == "self" || part == "thread-self") {
            real.push(thread.to_string());
        } else if part != "." {
            real.push(part);
            if links < MOST_LINKS
                && let Ok(destination) = real.read_link()
            {
                links += 1;
                real.pop();
                left.extend(destination.iter().rev().map(OsString::from));
            }
        }
    }
    real
}

/// The same, but a link at the very end stays as it is.
pub fn without_links(path: &Path, thread: u32) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => followed(folder, thread).join(name),
        _ => followed(path, thread),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(answer: Answer) -> bool {
        matches!(answer, Answer::Fail(_))
    }

    fn shared_folder() -> (tempfile::TempDir, PathBuf, Writes) {
        let guard = tempfile::tempdir().unwrap();
        let folder = guard.path().canonicalize().unwrap();
        std::fs::write(folder.join("theirs"), "").unwrap();
        let sandbox = Sandbox {
            is_confined: true,
            areas: vec![(text(&folder), Access::NewEntries)],
            ..Sandbox::default()
        };
        (
            guard,
            folder,
            Writes::new(Arc::new(sandbox), None, "/nowhere".into()),
        )
    }

    #[test]
    fn only_what_a_test_has_made_is_its_to_change() {
        let (_guard, folder, mut writes) = shared_folder();
        let (ours, theirs, seen) = (
            folder.join("ours"),
            folder.join("theirs"),
            &mut Footprint::default(),
        );
        assert!(!is_refused(writes.open(
            &ours,
            libc::O_CREAT | libc::O_WRONLY,
            seen
        )));
        std::fs::write(&ours, "").unwrap();
        assert!(!is_refused(writes.change(&ours, seen)));
        assert!(!is_refused(writes.remove(&folder.join("absent"), seen)));
        assert_eq!(seen.refusals.len(), 0);
        assert!(is_refused(writes.open(&theirs, libc::O_WRONLY, seen)));
        assert!(is_refused(writes.remove(&theirs, seen)));
        assert!(is_refused(writes.link(
            &theirs,
            &folder.join("second"),
            seen
        )));
        assert!(is_refused(writes.rename(&ours, &theirs, seen)));
        assert_eq!(seen.refused_writes().collect::<Vec<_>>(), [&theirs]);
        assert_eq!(seen.claims, [text(&ours).into_string()].into());
        writes.clear_up().unwrap();
        assert!(theirs.exists() && !ours.exists());
    }

    #[test]
    fn a_name_that_another_program_has_taken_since_is_left_alone() {
        let (_guard, folder, mut writes) = shared_folder();
        let (path, seen) = (folder.join("name"), &mut Footprint::default());
        writes.make(&path, seen);
        std::fs::write(&path, "").unwrap();
        writes.remove(&path, seen);
        std::fs::rename(folder.join("theirs"), &path).unwrap();
        writes.clear_up().unwrap();
        assert!(path.exists());
    }

    #[test]
    fn a_link_leads_where_the_kernel_would_go() {
        let (_guard, folder, _) = shared_folder();
        std::os::unix::fs::symlink("a/../absent", folder.join("link")).unwrap();
        assert_eq!(followed(&folder.join("./link"), 1), folder.join("absent"));
        assert_eq!(without_links(&folder.join("link"), 1), folder.join("link"));
        assert_eq!(
            followed("/proc/self/absent".as_ref(), 77),
            Path::new("/proc/77/absent")
        );
    }
}
