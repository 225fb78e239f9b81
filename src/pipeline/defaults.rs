//! The packages, targets and features that a run takes when none are typed.

use crate::events::Events;
use crate::results::gate;
use crate::results::gate::accepted::FILE_NAME;
use crate::source::workspace::{CargoFlags, Workspace};
use crate::words::some_of;
use anyhow::{Context, Result};

/// The typed flags, with what the project says in place of each group that is empty. `check` takes what the accepted
/// findings were measured with.
pub fn flags(typed: &CargoFlags, is_check: bool, workspace: &Workspace) -> Result<CargoFlags> {
    let mut flags = typed.clone();
    let has_packages = !typed.packages.arguments().is_empty();
    flags.packages.workspace |= !has_packages && workspace.takes_all_members();
    let Some(measured) = (if is_check {
        gate::measured(workspace)?
    } else {
        None
    }) else {
        return Ok(flags);
    };
    let recorded = CargoFlags::parse(&measured.flags)
        .with_context(|| format!("cannot use the `flags` of `measured` in {FILE_NAME}"))?;
    if !has_packages
        && !flags.packages.workspace
        && workspace
            .packages
            .iter()
            .any(|it| !it.selected && !measured.without.contains(&it.name))
    {
        let taken = workspace
            .packages
            .iter()
            .filter(|it| it.selected || !measured.without.contains(&it.name));
        flags.packages = workspace.choosing(&Vec::from_iter(taken.map(|it| it.name.clone())));
    }
    if typed.targets.arguments().is_empty() {
        flags.targets = recorded.targets;
    }
    if typed.compilation.arguments().is_empty() {
        flags.compilation = recorded.compilation;
    }
    Ok(flags)
}

/// A member that the user has not named is easily overlooked.
pub fn say_what_is_left_out(typed: &CargoFlags, workspace: &Workspace, events: Events) {
    let left_out = workspace
        .packages
        .iter()
        .filter(|it| !it.selected)
        .map(|it| it.name.clone());
    if let Some(members) = some_of(left_out).filter(|_| typed.packages.arguments().is_empty()) {
        let help = "`--workspace` takes every member, and so does `workspace = true` under [workspace.metadata.discover]";
        events.status("Leaving", format!("out {members}; {help}"));
    }
}
