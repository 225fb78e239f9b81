//! The sandbox on Linux, and what `/proc` says of the tests and the machine.
//!
//! A [`Fence`] starts tests from threads that `landlock` and a `seccomp` filter bind, and the tests inherit both. The kernel
//! stops a test at each call that the filter picks out. `calls` reads it, and `watch` answers it, by the rules of `writes`
//! and `network`. Where namespaces can be made, all of that happens inside a `view`. Where the kernel will not
//! let us answer, `unwatched` refuses more instead.

mod calls;
mod landlock;
mod machine;
mod network;
mod seccomp;
mod texts;
mod unwatched;
mod usage;
mod view;
mod watch;
mod writes;

use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::exec::Footprint;
use crate::exec::process::{Sandbox, ServiceAccess};
use crate::parallel::locked;
use seccomp::Listener;
use view::Entered;
use watch::Watch;

pub use machine::free_resources;
pub use usage::{MAXRSS_UNIT, adopt_orphans, children, nameless_bytes, reading};
pub use view::has_mount_inside;

pub struct Fence {
    sandbox: Arc<Sandbox>,
    view: Option<Arc<Entered>>,
    watch: Arc<Mutex<Watch>>,
    /// For trials, and for first unchanged runs. Only the second kind pays for having its reads watched.
    spawners: [std::cell::OnceCell<Spawner>; 2],
}

/// A thread that the sandbox binds for good, and that does nothing but start processes.
struct Spawner {
    commands: Sender<Command>,
    children: Receiver<io::Result<Child>>,
}

impl Fence {
    /// Only for a process with a single thread.
    pub fn new(sandbox: &Sandbox, temporary: &Utf8Path, board: &Utf8Path) -> Result<Fence> {
        // If memory runs out all the same, the kernel is to end our tests before anything of the user's.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        let view = sandbox
            .view
            .as_ref()
            .map(|view| Entered::enter(view, &sandbox.areas).map(Arc::new))
            .transpose()?;
        if sandbox.has_own_network {
            if view.is_none() {
                view::unshare()?;
            }
            unwatched::enter_own_network().context("this system denies network namespaces")?;
        }
        let sandbox = Arc::new(sandbox.clone());
        let watch = Watch::new(Arc::clone(&sandbox), view.clone(), temporary, board)?;
        Ok(Fence {
            sandbox,
            view,
            watch: Arc::new(Mutex::new(watch)),
            spawners: Default::default(),
        })
    }

    pub fn spawn(&self, command: Command, access: ServiceAccess) -> io::Result<Child> {
        let is_first_run = access == ServiceAccess::FirstRun;
        let cell = &self.spawners[usize::from(is_first_run)];
        let spawner = match cell.get() {
            Some(spawner) => spawner,
            None => {
                let spawner = self
                    .new_spawner(is_first_run)
                    .map_err(|error| io::Error::other(format!("{error:#}")))?;
                cell.get_or_init(|| spawner)
            }
        };
        locked(&self.watch).begin(access);
        spawner.commands.send(command).map_err(io::Error::other)?;
        spawner.children.recv().map_err(io::Error::other)?
    }

    fn new_spawner(&self, watches_reads: bool) -> Result<Spawner> {
        let (commands, orders) = mpsc::channel::<Command>();
        let (answers, children) = mpsc::channel();
        let (ready, readiness) = mpsc::channel();
        let sandbox = Arc::clone(&self.sandbox);
        thread::Builder::new().spawn(move || {
            let _ = ready.send(bind_this_thread(&sandbox, watches_reads));
            for mut command in orders {
                let child = command.spawn();
                // The command holds the ends of the test's pipe, which must close for its output to end.
                drop(command);
                let _ = answers.send(child);
            }
        })?;
        if let Some(listener) = readiness.recv()?? {
            let watch = Arc::clone(&self.watch);
            thread::Builder::new()
                .spawn(move || listener.serve(|notice| locked(&watch).answer(notice)))?;
        }
        Ok(Spawner { commands, children })
    }

    /// Of the run that has just ended, with the count of its threads and processes if that is known.
    pub fn take_footprint(&self) -> (Footprint, Option<u64>) {
        locked(&self.watch).take_footprint()
    }

    /// Whether the next footprint is to have the `texts` of the files that were written.
    pub fn keep_written_files(&self, keeps: bool) {
        locked(&self.watch).texts = keeps.then(Default::default);
    }

    /// Removes the entries that tests have made in shared folders.
    pub fn clear_up(&self) -> Result<()> {
        locked(&self.watch).writes.clear_up()
    }

    /// The real files that this run has opened for writing, outside its temporary folder.
    pub fn written_files(&self) -> Vec<PathBuf> {
        locked(&self.watch)
            .writes
            .real_files
            .iter()
            .cloned()
            .collect()
    }

    pub fn has_changed_view(&self) -> bool {
        self.view.as_deref().is_some_and(Entered::has_changed)
    }

    pub fn view_bytes(&self) -> u64 {
        self.view.as_deref().map_or(0, Entered::bytes)
    }
}

fn bind_this_thread(sandbox: &Sandbox, watches_reads: bool) -> Result<Option<Listener>> {
    if sandbox.is_confined {
        landlock::confine(sandbox)?;
    }
    if sandbox.is_watched {
        return Ok(Some(
            seccomp::listen(&calls::rules(watches_reads))
                .context("this system does not let us watch tests")?,
        ));
    }
    if sandbox.is_confined {
        unwatched::confine(sandbox)?;
    }
    Ok(None)
}
