//! Landlock: the outer fence where tests are watched, and the only one where they are not.

use anyhow::{Result, ensure};
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};

use super::writes::HARMLESS_DEVICES;
use crate::exec::process::{Access, Sandbox};

/// Binds this thread, and whatever it starts, for good. An older kernel leaves out the rights that it does not know.
pub fn confine(sandbox: &Sandbox) -> Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    // With 1 for a process id, `kill(-id)` would reach every process of the user.
    let ruleset = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal)?;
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
    let rules = ruleset
        .create()?
        .add_rules(path_beneath_rules(open, writes))?;
    let is_enforced = rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced;
    ensure!(
        is_enforced || sandbox.is_watched,
        "this kernel has no Landlock"
    );
    Ok(())
}
