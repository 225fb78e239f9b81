//! The platform seam for Linux, macOS and other Unix systems.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use libc::pid_t;
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use super::terminal::{Original, Terminal};
use super::watchdog::Reading;
use super::{Ending, Sandbox, ServiceAccess, Usage};
use crate::parallel::unpoisoned;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod kernel;

pub use kernel::{free_resources, has_mount_inside};

#[cfg(not(target_os = "linux"))]
pub use kernel::confine;

/// Starts a launcher's tests.
pub struct Starter {
    pub fence: kernel::Fence,
    terminal: Option<Terminal>,
}

impl Starter {
    /// Leaves the terminal's session, so that Ctrl-C reaches only the tool, and the tests' children can find our board by
    /// their session. Only for a process with a single thread.
    pub fn new(sandbox: &Sandbox, temporary: &Utf8Path, board: &Utf8Path) -> Result<Starter> {
        let original = Original::read();
        let _ = process::setsid();
        let _ = process::setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        );
        kernel::adopt_orphans();
        if original.is_some() {
            // SAFETY: ignoring a signal installs no code. A test may set up the terminal before we have handed it over, and
            // must not be stopped for that.
            unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
        }
        let fence = kernel::Fence::new(sandbox, temporary, board)?;
        Ok(Starter {
            fence,
            terminal: original.and_then(|original| Terminal::open(original).ok()),
        })
    }

    /// `exited` is called on another thread, with how the leader ended and what it used.
    pub fn start(
        &self,
        mut command: Command,
        access: ServiceAccess,
        exited: impl FnOnce(Ending, Usage) + Send + 'static,
    ) -> io::Result<Family> {
        if let Some(terminal) = &self.terminal {
            terminal.reset();
        }
        command.process_group(0);
        let child = self.fence.spawn(command, access)?;
        if let Some(terminal) = &self.terminal {
            terminal.hand_to(Pid::from_child(&child));
        }
        Family::of(child.id() as pid_t, exited)
    }
}

/// Our children that are not a killed launcher's tests: the launchers, and what a build has left running.
static SPARED: Mutex<Vec<pid_t>> = Mutex::new(Vec::new());

/// Ends the tests of a launcher that is killed. They become our own children then.
pub struct Guardian(pid_t);

impl Guardian {
    pub fn start(command: &mut Command) -> io::Result<(std::process::Child, Guardian)> {
        let mut spared = unpoisoned(SPARED.lock());
        kernel::adopt_orphans();
        let child = command.spawn()?;
        spared.push(child.id() as pid_t);
        Ok((child, Guardian(spared[spared.len() - 1])))
    }

    /// The launcher must have been waited for.
    pub fn end_orphans(&self) {
        let spared = unpoisoned(SPARED.lock());
        loop {
            let orphans: Vec<pid_t> = kernel::children(own_id())
                .into_iter()
                .filter(|id| !spared.contains(id))
                .collect();
            if orphans.is_empty() {
                return;
            }
            orphans.iter().for_each(|id| kill_tree(*id as u32));
            for id in orphans {
                let _ = process::waitpid(Pid::from_raw(id), process::WaitOptions::empty());
            }
        }
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        unpoisoned(SPARED.lock()).retain(|id| *id != self.0);
    }
}

/// A build can leave a server running, as sccache does, and that is not ours to end.
pub fn spare_children() {
    unpoisoned(SPARED.lock()).extend(kernel::children(own_id()));
}

/// A test's process, and all that it starts. Only a launcher may make one, and one at a time,
/// since it takes every child of this process for a member.
pub struct Family {
    leader: pid_t,
}

impl Family {
    fn of(
        leader: pid_t,
        exited: impl FnOnce(Ending, Usage) + Send + 'static,
    ) -> io::Result<Family> {
        let family = Family { leader };
        let waiter = std::thread::Builder::new().spawn(move || {
            // Orphans that end meanwhile are reaped too, so that the test sees them gone.
            let (status, usage) = std::iter::from_fn(|| reap(0))
                .find_map(|(id, status, usage)| (id == leader).then_some((status.code(), usage)))
                .unwrap_or_default();
            exited(status.map_or(Ending::Killed, Ending::Exited), usage);
        });
        waiter.inspect_err(|_| family.kill()).map(|_| family)
    }

    pub fn reading(&self, spares_build_tools: bool) -> Reading {
        let each = descendants(own_id())
            .into_iter()
            .map(|id| kernel::reading(id, spares_build_tools));
        let total = each.reduce(|a, b| Reading {
            resident_bytes: a.resident_bytes + b.resident_bytes,
            spared_bytes: a.spared_bytes + b.spared_bytes,
            stored_bytes: 0,
            tasks: a.tasks + b.tasks,
            processor_time: a.processor_time + b.processor_time,
            waiting: a.waiting.max(b.waiting),
            wake_ups: a.wake_ups + b.wake_ups,
        });
        total.unwrap_or_default()
    }

    /// The bytes of the files that are open but have no name, as `tempfile()` makes them.
    pub fn nameless_bytes(&self) -> u64 {
        descendants(own_id())
            .into_iter()
            .map(kernel::nameless_bytes)
            .sum()
    }

    pub fn kill(&self) {
        kill_group(self.leader);
        descendants(own_id()).into_iter().for_each(kill);
    }

    /// Ends what the leader left running, and waits until it has gone.
    pub fn end(self) {
        kill_group(self.leader);
        while let Some((reaped, ..)) = reap(libc::WNOHANG) {
            if reaped == 0 {
                let left = descendants(own_id());
                left.iter().copied().for_each(kill);
                if left.is_empty() || reap(0).is_none() {
                    return;
                }
            }
        }
    }
}

/// Waits for any child. Gives the id 0 if none has ended yet, and `None` if there is none.
fn reap(options: libc::c_int) -> Option<(pid_t, ExitStatus, Usage)> {
    loop {
        let mut status = 0;
        // SAFETY: `rusage` is plain integers, for which zero is valid, and both pointers are valid.
        let (id, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::wait4(-1, &mut status, options, &mut usage), usage)
        };
        if id >= 0 {
            let time = |time: libc::timeval| {
                Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
            };
            let (peak_memory, processor_time) = (
                usage.ru_maxrss as u64 * kernel::MAXRSS_UNIT,
                time(usage.ru_utime) + time(usage.ru_stime),
            );
            return Some((
                id,
                ExitStatus::from_raw(status),
                Usage {
                    peak_memory,
                    processor_time,
                    ..Usage::default()
                },
            ));
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
}

// discover: skip - with 1 in its place, a launcher would try to end every process
fn own_id() -> pid_t {
    std::process::id() as pid_t
}

fn descendants(root: pid_t) -> Vec<pid_t> {
    let mut found = kernel::children(root);
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(kernel::children(parent));
        next += 1;
    }
    found
}

fn kill(id: pid_t) {
    let _ = Pid::from_raw(id).map(|id| process::kill_process(id, Signal::KILL));
}

fn kill_group(leader: pid_t) {
    let _ = Pid::from_raw(leader).map(|leader| process::kill_process_group(leader, Signal::KILL));
}

pub fn kill_tree(root: u32) {
    let root = root as pid_t;
    // A stopped root cannot start another child while we list them.
    let _ = Pid::from_raw(root).map(|root| process::kill_process(root, Signal::STOP));
    descendants(root).into_iter().chain([root]).for_each(kill);
}

pub fn was_interrupted(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::INT.as_raw())
}
