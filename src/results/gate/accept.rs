//! `cargo discover accept`.

use anyhow::{Result, bail};

use super::accepted::{FILE_NAME, command_with};
use super::file::read_accepted;
use crate::events::Events;
use crate::files;
use crate::results::saved::SavedRun;
use crate::source::workspace::Location;
use crate::words::counted;

/// Returns a line that says what the file holds now.
pub fn accept(location: &Location, reason: &str, events: Events) -> Result<String> {
    let SavedRun {
        workspace,
        verdicts,
        ..
    } = SavedRun::whole(location, events)?;
    let (mut earlier, text) = read_accepted(&workspace)?;
    if let Some(measured) = &earlier.measured
        && measured.flags != verdicts.scope.build_flags
    {
        let gated = command_with(&measured.flags);
        let last = command_with(&verdicts.scope.build_flags);
        bail!(
            "the gate measures with `{gated}`, but the last run was `{last}`\n\
             help: run `{gated}` and accept again; or, to change what is gated, first delete the line `measured` in {FILE_NAME}"
        );
    }
    let inventory = crate::source::scan::scan(&workspace);
    let codes = super::following::Codes::of(&inventory);
    let exists = |file: &str| workspace.root.join(file).exists();
    earlier.follow(&codes, &exists);
    let mut accepted = earlier.updated(&verdicts, &exists);
    for (key, entry) in &mut accepted.entries {
        entry.code = codes.to_note(key).unwrap_or_else(|| entry.code.clone());
    }
    let members = workspace
        .packages
        .iter()
        .map(|package| &package.name)
        .filter(|name| !verdicts.scope.packages.contains(name));
    // A member whose findings were once accepted stays in the gate.
    let without = members.filter(|name| {
        earlier
            .measured
            .as_ref()
            .is_none_or(|it| it.without.contains(*name))
    });
    accepted.measured = Some(super::accepted::Measured {
        without: without.cloned().collect(),
        flags: verdicts.scope.build_flags.clone(),
    });
    let new = accepted
        .entries
        .iter_mut()
        .filter(|(id, _)| !earlier.entries.contains_key(*id));
    let mut added = 0;
    for (_, entry) in new {
        entry.reason = reason.to_owned();
        added += 1;
    }
    files::deliver(&workspace.root.join(FILE_NAME), accepted.write_over(&text)?)?;
    if let Some(part) = verdicts.part() {
        events.warn(format!(
            "only a part has been measured ({part}), so the other entries stay as they are"
        ));
    }
    if added > 0 && !verdicts.scope.test_filters.is_empty() {
        events.warn("some tests did not run, so what only they check is now accepted too; a whole run and another `accept` drop it again");
    }
    let stale = earlier.stale(&verdicts, &exists);
    for id in &stale {
        events.status("Dropped", format!("the stale entry {id}"));
    }
    Ok(format!(
        "{FILE_NAME} holds {}: {added} added, {} dropped\n",
        counted(accepted.entries.len(), "function"),
        stale.len()
    ))
}
