//! What only Linux offers: Landlock, a private view, adopting orphans, and `/proc`.

use std::time::Duration;

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use libc::pid_t;
use procfs::process::{Process, Syscall};

use crate::exec::process::Sandbox;
use crate::exec::process::watchdog::{Reading, Waiting};

#[path = "view.rs"]
mod view;
pub use view::Entered;

pub const MAXRSS_UNIT: u64 = 1024;

const HARMLESS_DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// Needs Linux 6.7.
pub fn can_deny_ports() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict
        .handle_access(AccessNet::BindTcp)
        .and_then(Ruleset::create)
        .is_ok()
}

pub fn has_sandbox() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict
        .handle_access(AccessFs::from_write(ABI::V1))
        .and_then(Ruleset::create)
        .is_ok()
}

/// Binds this thread, and whatever it starts, for good.
///
/// An older kernel leaves out the rights that it does not know. Before 6.2 it lets any file be truncated. Before 5.19 it
/// refuses every rename or link from one folder to another, with `EXDEV`, which we read as a refusal of the sandbox.
pub fn confine(sandbox: &Sandbox) -> Result<Option<Entered>> {
    // First, since Landlock forbids mounts.
    let entered = sandbox
        .view
        .as_ref()
        .map(|view| Entered::enter(view, &sandbox.writable))
        .transpose()?;
    let writes = AccessFs::from_write(ABI::V3);
    // With 1 for a process id, `kill(-id)` would reach every process of the user.
    let mut ruleset = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal)?;
    if !sandbox.allows_fixed_ports {
        ruleset = ruleset.handle_access(AccessNet::BindTcp)?;
    }
    let in_view = sandbox.view.iter().flat_map(|view| &view.folders);
    let writable = sandbox
        .writable
        .iter()
        .chain(in_view)
        .map(|path| path.as_str())
        .chain(HARMLESS_DEVICES);
    let mut rules = ruleset
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?;
    if !sandbox.allows_fixed_ports {
        rules = rules.add_rule(NetPort::new(0, AccessNet::BindTcp))?;
    }
    ensure!(
        rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced,
        "the kernel does not enforce Landlock"
    );
    Ok(entered)
}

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
pub fn reading(id: pid_t) -> Reading {
    let Ok((process, stat)) =
        Process::new(id).and_then(|process| process.stat().map(|stat| (process, stat)))
    else {
        return Reading::default();
    };
    let ticks = stat.utime + stat.stime + (stat.cutime + stat.cstime).unsigned_abs();
    let mut reading = Reading {
        resident_bytes: stat.rss * procfs::page_size(),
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
    reading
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
        _ => Waiting::No,
    }
}
