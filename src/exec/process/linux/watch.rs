//! Answers each call that a test is stopped at, and notes it in the footprint.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::calls::{self, Call};
use super::network::Network;
use super::seccomp::{Answer, Notice};
use super::view::Entered;
use super::writes::{Writes, followed, without_links};
use crate::exec::process::{Sandbox, ServiceAccess};
use crate::exec::{Footprint, Refusal};

/// These change by themselves, so they are no input that a result could rest on.
const RESTLESS_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
/// The loader looks for each library in such a folder under each folder of its search path.
const LOADER_FOLDERS: [&str; 6] = [
    "glibc-hwcaps",
    "tls",
    "haswell",
    "avx512_1",
    "xeon_phi",
    std::env::consts::ARCH,
];

pub struct Watch {
    pub writes: Writes,
    pub texts: Option<super::texts::Texts>,
    network: Network,
    footprint: Footprint,
    temporary: Utf8PathBuf,
    board: (Utf8PathBuf, File),
    is_watched: bool,
    is_first_run: bool,
    tasks: u64,
}

impl Watch {
    pub fn new(
        sandbox: Arc<Sandbox>,
        view: Option<Arc<Entered>>,
        temporary: &Utf8Path,
        board: &Utf8Path,
    ) -> io::Result<Watch> {
        Ok(Watch {
            is_watched: sandbox.is_watched,
            network: Network::new(sandbox.services.clone(), view.clone()),
            writes: Writes::new(sandbox, view, temporary),
            texts: None,
            footprint: Footprint::default(),
            temporary: temporary.to_owned(),
            board: (
                board.to_owned(),
                File::options().read(true).write(true).open(board)?,
            ),
            is_first_run: false,
            tasks: 0,
        })
    }

    pub fn begin(&mut self, access: ServiceAccess) {
        self.is_first_run = access == ServiceAccess::FirstRun;
        self.tasks = 0;
        self.footprint = Footprint::default();
        self.writes.real_files.clear();
        self.network.begin(access);
    }

    pub fn take_footprint(&mut self) -> (Footprint, Option<u64>) {
        let mut footprint = std::mem::take(&mut self.footprint);
        footprint.texts = self
            .texts
            .take()
            .map(|texts| texts.finish())
            .unwrap_or_default();
        footprint
            .texts
            .retain(|path, _| path.parent() != self.board.0.parent());
        footprint.read.retain(|path| {
            *path != self.board.0
                && !footprint.ran.contains(path)
                && !self.writes.is_new(path.as_std_path())
                && !is_loader_guess(path)
        });
        (
            footprint,
            (self.is_watched && self.is_first_run).then_some(self.tasks),
        )
    }

    pub fn answer(&mut self, notice: &Notice) -> Answer {
        let call = match calls::read(notice) {
            Ok(call) => call,
            // The call is faulty, or its thread has gone. The kernel will say so.
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(libc::EFAULT | libc::ENOENT | libc::ESRCH)
                ) =>
            {
                return Answer::Proceed;
            }
            Err(_) if calls::only_reads(notice) => return Answer::Proceed,
            Err(_) => Call::Unwatchable("a process that we may not look into"),
        };
        let thread = notice.thread;
        let footprint = &mut self.footprint;
        match call {
            Call::Read(path) => footprint.read.extend(input(path, &self.temporary)),
            Call::List(path) if self.writes.is_new(&path) => {}
            Call::List(path) => footprint.listed.extend(input(path, &self.temporary)),
            Call::Run(path) => footprint.ran.extend(input(path, &self.temporary)),
            Call::StartTask => self.tasks += 1,
            // A process that has dropped its rights could not open the board by itself.
            Call::Open(path, _) if path == self.board.0 => {
                return Answer::Give(self.board.1.as_raw_fd());
            }
            Call::Open(path, flags) => {
                if self.is_first_run && flags & libc::O_RDWR != 0 {
                    footprint.read.extend(input(path.clone(), &self.temporary));
                }
                let keeps_link = flags & (libc::O_NOFOLLOW | libc::O_EXCL) != 0;
                let path = if keeps_link {
                    without_links(&path, thread)
                } else {
                    followed(&path, thread)
                };
                if let Some(texts) = &mut self.texts {
                    texts.note_write(&path);
                }
                return self.writes.open(&path, flags, footprint);
            }
            Call::Make(path) => return self.writes.make(&without_links(&path, thread), footprint),
            Call::Remove(path) => {
                let path = without_links(&path, thread);
                if let Some(texts) = &mut self.texts {
                    texts.read(&path);
                }
                return self.writes.remove(&path, footprint);
            }
            Call::Change { path, follows_link } => {
                let path = if follows_link {
                    followed(&path, thread)
                } else {
                    without_links(&path, thread)
                };
                return self.writes.change(&path, footprint);
            }
            Call::Rename(from, to) => {
                let (from, to) = (without_links(&from, thread), without_links(&to, thread));
                if let Some(texts) = &mut self.texts {
                    texts.note_rename(&from, &to);
                }
                return self.writes.rename(&from, &to, footprint);
            }
            Call::Link(from, to) => {
                return self.writes.link(
                    &followed(&from, thread),
                    &without_links(&to, thread),
                    footprint,
                );
            }
            Call::Bind(socket, address) => {
                if let Some(path) = self.network.bind(notice, socket, address, footprint) {
                    return self.writes.make(&path, footprint);
                }
            }
            Call::Listen(socket) => self.network.listen(notice, socket),
            Call::Connect(socket, address) => {
                return self.network.connect(notice, socket, address, footprint);
            }
            Call::Unwatchable(what) => {
                footprint
                    .refusals
                    .insert(Refusal::Unwatchable(what.to_owned()));
                return Answer::Fail(libc::ENOSYS);
            }
        }
        Answer::Proceed
    }
}

/// The path in its plain form, unless it cannot be an input of the test.
fn input(path: PathBuf, temporary: &Utf8Path) -> Option<Utf8PathBuf> {
    let is_input = !path.starts_with(temporary)
        && !RESTLESS_FOLDERS
            .iter()
            .any(|folder| path.starts_with(folder));
    is_input.then(|| {
        path.components()
            .collect::<PathBuf>()
            .to_string_lossy()
            .into_owned()
            .into()
    })
}

/// Each process makes dozens of these, and they say nothing about the test.
fn is_loader_guess(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_library = name.ends_with(".so") || name.contains(".so.");
    (is_library
        || path
            .iter()
            .rev()
            .take(2)
            .any(|part| LOADER_FOLDERS.contains(&part)))
        && !path.exists()
}
