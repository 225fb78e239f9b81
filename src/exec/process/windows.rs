//! The platform seam for Windows. A job object holds a launcher and all that its tests start.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::rc::Rc;

use camino::Utf8Path;
use win32job::{ExtendedLimitInfo, Job};
use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::JobObjects::IsProcessInJob;
use windows_sys::Win32::System::ProcessStatus::{
    K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS as MemoryCounters,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_TERMINATE,
    TerminateProcess,
};

use super::watchdog::Reading;
use super::{Ending, Sandbox, ServiceAccess, Usage};

pub use super::integrity::confine;
pub use super::unwatched::*;

/// Starts a launcher's tests.
pub struct Starter {
    pub fence: Fence,
    job: Rc<Job>,
}

/// The job object ends a launcher's tests with it, so there is nothing to watch over.
pub struct Guardian;

impl Guardian {
    pub fn start(command: &mut Command) -> io::Result<(std::process::Child, Guardian)> {
        Ok((command.spawn()?, Guardian))
    }

    pub fn end_orphans(&self) {}
}

pub fn spare_children() {}

/// A test's process, and all that it starts: each process of the job but the launcher.
pub struct Family {
    job: Rc<Job>,
}

impl Starter {
    pub fn new(
        sandbox: &Sandbox,
        temporary: &Utf8Path,
        board: &Utf8Path,
    ) -> anyhow::Result<Starter> {
        // SAFETY: a null handler only tells the console not to end this process on Ctrl-C.
        unsafe { SetConsoleCtrlHandler(None, 1) };
        // A child is in its parent's job from its first instruction, so none can start another before it is held.
        let job = Rc::new(Job::create_with_limit_info(
            ExtendedLimitInfo::new().limit_kill_on_job_close(),
        )?);
        job.assign_current_process()?;
        // Closing the job would end this process too, so its handle lasts as long as we do.
        std::mem::forget(Rc::clone(&job));
        Ok(Starter {
            fence: Fence::new(sandbox, temporary, board)?,
            job,
        })
    }

    /// `exited` is called on another thread, with how the leader ended and what it used.
    pub fn start(
        &self,
        mut command: Command,
        access: ServiceAccess,
        exited: impl FnOnce(Ending, Usage) + Send + 'static,
    ) -> io::Result<Family> {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
        let mut child = self.fence.spawn(command, access)?;

        std::thread::Builder::new().spawn(move || {
            // The codes of unhandled exceptions are negative.
            let code = child
                .wait()
                .ok()
                .and_then(|status| status.code())
                .filter(|code| *code >= 0);
            exited(
                code.map_or(Ending::Killed, Ending::Exited),
                Usage {
                    peak_memory: memory(&child).PeakWorkingSetSize as u64,
                    ..Usage::default()
                },
            );
        })?;
        Ok(Family {
            job: Rc::clone(&self.job),
        })
    }
}

impl Family {
    pub fn nameless_bytes(&self) -> u64 {
        0
    }

    /// Here a hang is known only by the clock.
    pub fn reading(&self, _: bool) -> Reading {
        Reading {
            resident_bytes: self.resident_bytes(),
            ..Reading::default()
        }
    }

    fn resident_bytes(&self) -> u64 {
        self.members()
            .iter()
            .map(|process| memory(process).WorkingSetSize as u64)
            .sum()
    }

    fn members(&self) -> Vec<OwnedHandle> {
        // Wine tells a process's job only with the full right to query, where Windows needs the limited one.
        let open = |id: usize| {
            // SAFETY: a handle that is not null is open, and nothing else owns it.
            unsafe {
                let handle =
                    OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_TERMINATE, 0, id as u32);
                (!handle.is_null()).then(|| OwnedHandle::from_raw_handle(handle))
            }
        };
        // A member may have ended since the list was made, and another program's process may have its id now.
        let is_member = |process: &OwnedHandle| {
            let mut answer = 0;
            // SAFETY: both handles are open, and the answer outlives the call.
            unsafe { IsProcessInJob(process.as_raw_handle(), self.job.handle() as _, &mut answer) };
            answer != 0
        };
        let ids = self.job.query_process_id_list().unwrap_or_default();
        ids.into_iter()
            .filter(|id| *id != std::process::id() as usize)
            .filter_map(open)
            .filter(is_member)
            .collect()
    }

    pub fn kill(&self) {
        let end = |process: &OwnedHandle| {
            // SAFETY: the handle is open.
            unsafe { TerminateProcess(process.as_raw_handle(), u32::MAX) != 0 }
        };
        // One may start another until it has ended. Ending a process for the second time fails.
        while self.members().into_iter().filter(end).count() > 0 {}
    }

    pub fn end(self) {
        self.kill();
    }
}

fn memory(process: &impl AsRawHandle) -> MemoryCounters {
    let mut counters = MemoryCounters::default();
    // SAFETY: the handle is open, and the struct is as long as the size that we pass.
    unsafe {
        K32GetProcessMemoryInfo(
            process.as_raw_handle(),
            &mut counters,
            size_of::<MemoryCounters>() as u32,
        )
    };
    counters
}

pub fn kill_tree(root: u32) {
    let _ = Command::new("taskkill")
        .args(["/T", "/F", "/PID", &root.to_string()])
        .output();
}

pub fn was_interrupted(status: ExitStatus) -> bool {
    status.code() == Some(STATUS_CONTROL_C_EXIT)
}
