//! Landlock: the outer fence where tests are watched, and the only one where they are not.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, AccessNet, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};
use procfs::net::TcpState;

use super::writes::HARMLESS_DEVICES;
use crate::exec::Service;
use crate::exec::process::{Access, Sandbox};

/// The ports that Linux hands to a server which asks for any.
const PASSING_PORTS: std::ops::RangeInclusive<u16> = 32_768..=60_999;

/// Binds this thread, and whatever it starts, for good. An older kernel leaves out the rights that it does not know.
pub fn confine(sandbox: &Sandbox) -> Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    // With 1 for a process id, `kill(-id)` would reach every process of the user.
    let mut ruleset = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal)?;
    let limits_ports = !sandbox.is_watched && !sandbox.services.all;
    if limits_ports {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut open = HARMLESS_DEVICES.to_vec();
    for (folder, access) in &sandbox.areas {
        match access {
            Access::Own | Access::Viewed | Access::Opened => open.push(folder.as_str()),
            Access::NewEntries if sandbox.is_watched => open.push(folder.as_str()),
            Access::NewEntries | Access::Closed => {}
        }
    }
    if sandbox.is_watched {
        open.push("/proc");
    }
    let mut rules = ruleset
        .create()?
        .add_rules(path_beneath_rules(open, writes))?;
    if limits_ports {
        for port in safe_ports(sandbox) {
            rules = rules.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
    }
    let is_enforced = rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced;
    ensure!(
        is_enforced || sandbox.is_watched,
        "this kernel has no Landlock"
    );
    Ok(())
}

/// The ports that the user has allowed, and those that only a test's own server can come to have.
fn safe_ports(sandbox: &Sandbox) -> Vec<u16> {
    let sockets = [procfs::net::tcp(), procfs::net::tcp6()]
        .into_iter()
        .flatten()
        .flatten();
    let taken: HashSet<u16> = sockets
        .filter(|it| it.state == TcpState::Listen)
        .map(|it| it.local_address.port())
        .collect();
    let mut ports: Vec<u16> = PASSING_PORTS.filter(|port| !taken.contains(port)).collect();
    for service in &sandbox.services.listed {
        if let Service::Address(address) = service {
            ports.push(address.port());
        }
    }
    ports
}
