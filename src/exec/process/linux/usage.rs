//! What `/proc` says of a test's processes.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use libc::pid_t;
use procfs::process::{Process, Syscall};

use crate::exec::process::stored::size;
use crate::exec::process::watchdog::{Reading, Waiting};

use procfs::process::{FDInfo, FDTarget};
pub const MAXRSS_UNIT: u64 = 1024;

/// Makes a process that leaves its parent, as a daemon does, a child of ours.
pub fn adopt_orphans() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

pub fn children(parent: pid_t) -> Vec<pid_t> {
    let threads = Process::new(parent)
        .and_then(|process| process.tasks())
        .into_iter()
        .flatten()
        .flatten();
    threads
        .flat_map(|thread| thread.children())
        .flatten()
        .map(|id| id as pid_t)
        .collect()
}

/// A process that has gone reads as one that uses nothing.
pub fn reading(id: pid_t, spares_build_tools: bool) -> Reading {
    let Ok((process, stat)) =
        Process::new(id).and_then(|process| process.stat().map(|stat| (process, stat)))
    else {
        return Reading::default();
    };
    let ticks = stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
    let resident = stat.rss * procfs::page_size();
    let is_spared = spares_build_tools && !is_built_by_cargo(&process);
    let mut reading = Reading {
        resident_bytes: if is_spared { 0 } else { resident },
        spared_bytes: if is_spared { resident } else { 0 },
        stored_bytes: 0,
        tasks: stat.num_threads.unsigned_abs(),
        processor_time: Duration::from_millis(ticks * 1000 / procfs::ticks_per_second()),
        waiting: if matches!(stat.state, 'S' | 'Z') {
            Waiting::ForEachOther
        } else {
            Waiting::No
        },
        wake_ups: 0,
    };
    if stat.state == 'Z' && stat.num_threads == 1 {
        return reading;
    }
    for thread in process.tasks().into_iter().flatten().flatten() {
        if reading.waiting == Waiting::No {
            break;
        }
        let wake_ups = thread.schedstat().map_or(0, |counts| counts.pcount);
        let waiting = match thread.syscall() {
            Ok(call) if wake_ups > 0 => waiting_in(&call),
            _ => Waiting::No,
        };
        reading.wake_ups += wake_ups;
        reading.waiting = reading.waiting.max(waiting);
    }
    if reading.waiting < Waiting::ForTime && has_a_timer(&process) {
        reading.waiting = Waiting::ForTime;
    }
    reading
}

/// Whether a `timerfd` is armed, or there is a timer that sends a signal. The `procfs` crate reads neither.
fn has_a_timer(process: &Process) -> bool {
    let read = |name: String| {
        std::fs::read_to_string(format!("/proc/{}/{name}", process.pid)).unwrap_or_default()
    };
    let is_timer = |file: &FDInfo| matches!(&file.target, FDTarget::AnonInode(kind) if kind.contains("timerfd"));
    let mut timers = process
        .fd()
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_timer);
    timers.any(|timer| !read(format!("fdinfo/{}", timer.fd)).contains("it_value: (0, 0)"))
        || !read("timers".to_owned()).is_empty()
}

/// Whether it is a test, a doctest, or a program of the workspace.
fn is_built_by_cargo(process: &Process) -> bool {
    let Ok(program) = process.exe() else {
        return false;
    };
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    name == "rust_out"
        || !name.starts_with("build")
            && program.iter().any(|part| part == crate::exec::PLAIN_TARGET)
}

pub fn nameless_bytes(id: pid_t) -> u64 {
    let open = std::fs::read_dir(format!("/proc/{id}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    let files = open.filter_map(|entry| entry.path().metadata().ok());
    files
        .filter(|file| file.is_file() && file.nlink() == 0)
        .map(|file| size(&file))
        .sum()
}

fn waiting_in(call: &Syscall) -> Waiting {
    const FUTEX_PRIVATE: u64 = 128;
    let Syscall::Blocked {
        syscall_number,
        argument_registers: [_, second, third, fourth, ..],
        ..
    } = call
    else {
        return Waiting::No;
    };
    let is_endless = |milliseconds: &u64| (*milliseconds as i32) < 0;
    match *syscall_number as libc::c_long {
        libc::SYS_futex if *fourth == 0 && second & FUTEX_PRIVATE != 0 => Waiting::ForEachOther,
        libc::SYS_futex if *fourth == 0 => Waiting::ForInput,
        libc::SYS_wait4 | libc::SYS_waitid => Waiting::ForEachOther,
        libc::SYS_read => Waiting::ForInput,
        libc::SYS_ppoll if *third == 0 => Waiting::ForInput,
        libc::SYS_epoll_pwait if is_endless(fourth) => Waiting::ForInput,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll if is_endless(third) => Waiting::ForInput,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait if is_endless(fourth) => Waiting::ForInput,
        _ => Waiting::ForTime,
    }
}
