//! What only Linux offers: Landlock, a private view, adopting orphans, and `/proc`.

use std::time::Duration;

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use libc::pid_t;

use crate::process::Sandbox;
use crate::process::watchdog::{Reading, Waiting};

#[path = "view.rs"]
mod view;
pub use view::Entered;

pub const MAXRSS_UNIT: u64 = 1024;

const HARMLESS_DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// Needs Linux 6.7.
pub fn can_deny_ports() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessNet::BindTcp).and_then(Ruleset::create).is_ok()
}

pub fn has_sandbox() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_write(ABI::V1)).and_then(Ruleset::create).is_ok()
}

/// Binds this thread, and whatever it starts, for good.
///
/// An older kernel leaves out the rights that it does not know. Before 6.2 it lets any file be truncated. Before 5.19 it
/// refuses every rename or link from one folder to another, with `EXDEV`, which we read as a refusal of the sandbox.
pub fn confine(sandbox: &Sandbox) -> Result<Option<Entered>> {
    // First, since Landlock forbids mounts.
    let entered = sandbox.view.as_ref().map(|view| Entered::enter(view, &sandbox.writable)).transpose()?;
    let writes = AccessFs::from_write(ABI::V3);
    // With 1 for a process id, `kill(-id)` would reach every process of the user.
    let mut ruleset = Ruleset::default().handle_access(writes)?.scope(Scope::Signal)?;
    if !sandbox.allows_fixed_ports {
        ruleset = ruleset.handle_access(AccessNet::BindTcp)?;
    }
    let in_view = sandbox.view.iter().flat_map(|view| &view.folders);
    let writable = sandbox.writable.iter().chain(in_view).map(|path| path.as_str()).chain(HARMLESS_DEVICES);
    let mut rules = ruleset.create()?.add_rules(path_beneath_rules(writable, writes))?;
    if !sandbox.allows_fixed_ports {
        rules = rules.add_rule(NetPort::new(0, AccessNet::BindTcp))?;
    }
    ensure!(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced, "the kernel does not enforce Landlock");
    Ok(entered)
}

/// Makes a process that leaves its parent, as a daemon does, a child of ours.
pub fn adopt_orphans() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

pub fn children(parent: pid_t) -> Vec<pid_t> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

pub fn reading(process: pid_t) -> Reading {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    // Counted from the state, which follows the name.
    let fields: Vec<&str> = status.rsplit(") ").next().unwrap_or_default().split(' ').collect();
    let number = |at: usize| fields.get(at).and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
    let ticks: u64 = (11..=14).map(number).sum();
    let mut reading = Reading {
        resident_bytes: number(21) * rustix::param::page_size() as u64,
        processor_time: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
        waiting: if matches!(fields[0], "S" | "Z") { Waiting::ForEachOther } else { Waiting::No },
        wake_ups: 0,
    };
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        if reading.waiting == Waiting::No || fields[0] == "Z" && number(17) == 1 {
            break;
        }
        let read = |name: &str| std::fs::read_to_string(thread.path().join(name)).unwrap_or_default();
        match read("schedstat").split_whitespace().nth(2).and_then(|count| count.parse::<u64>().ok()) {
            Some(wake_ups @ 1..) => {
                reading.wake_ups += wake_ups;
                reading.waiting = reading.waiting.max(waiting_in(&read("syscall")));
            }
            _ => reading.waiting = Waiting::No,
        }
    }
    reading
}

/// From the number and the arguments of the system call that a thread is in.
fn waiting_in(call: &str) -> Waiting {
    const FUTEX_PRIVATE: u64 = 128;
    let mut words = call.split(' ');
    let number = words.next().and_then(|word| word.parse::<libc::c_long>().ok());
    let arguments: Vec<u64> = words.filter_map(|word| u64::from_str_radix(word.get(2..)?, 16).ok()).collect();
    let (Some(number), [_, second, third, fourth, ..]) = (number, arguments.as_slice()) else { return Waiting::No };
    let is_endless = |milliseconds: &u64| (*milliseconds as i32) < 0;
    match number {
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
