//! What only Linux offers: Landlock, a private view, adopting orphans, and `/proc`.

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use libc::pid_t;

use crate::process::Sandbox;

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

pub fn resident_bytes(process: pid_t) -> u64 {
    let sizes = std::fs::read_to_string(format!("/proc/{process}/statm")).unwrap_or_default();
    let page = rustix::param::page_size() as u64;
    sizes.split(' ').nth(1).and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(0) * page
}
